"""Once a photo is known to match: undoing whatever still displaces the pattern in part of it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.beam import likeliest_warp
from prnuloc.geometry.families import FIELD_MODES, FITTED_SPREADS, GENERAL, SMOOTH
from prnuloc.geometry.merged_frames import find_layers, has_layers
from prnuloc.geometry.nearby import REACH
from prnuloc.geometry.refinement import Fit, add_field, close_in, grow, simplify
from prnuloc.geometry.warps import find_warps

_PARTIAL, _WIDE = 0.45, 0.75
"""The `Fit.coverage` below which a search for another warp starts, and at which it ends."""
_WEAK = 0.6
"""The share of the pattern's usual strength below which a part may be out of step."""
_SLACK = 2.5
"""How much further a weak part is searched than the rest of the field leaves open."""


def refine(levelled: np.ndarray, fingerprint: np.ndarray, rough: Alignment, error: float) -> Alignment:
    """The simplest alignment that fits best near one that may be off by `error` pixels."""
    return simplify(_grown(levelled, fingerprint, rough, error), rough)


def settle(
    levelled: np.ndarray, fingerprint: np.ndarray, alignment: Alignment, *, layers: bool = True
) -> Alignment:
    """Refine a matching alignment, with a field and layers as needed. A look at large tiles spares most."""
    coarse = Fit.of(levelled, fingerprint, alignment, 128 if levelled.size > 5e5 else 32, REACH)
    partial = coarse.coverage < (_WIDE if alignment.warped else _PARTIAL)
    bent = partial or alignment.field or coarse.could_improve(GENERAL) or coarse.could_improve(SMOOTH)
    if not (bent or (layers and has_layers(coarse.surfaces, _reach(alignment)))):
        return alignment
    fit = _grown(levelled, fingerprint, alignment, 0)
    if partial and fit.coverage < _WIDE and not alignment.field:
        fit = _seek_rival(fit, alignment)
    smooth = fit if fit.alignment.field else None
    if smooth:
        points, information = fit.surfaces.centres, fit.information(fit.strengths()) + 1e-9
        nearest = GENERAL.fit(fit.alignment, points, fit.alignment.to_sensor(points), information)
        fit = _grown(levelled, fingerprint, nearest, 0)
    stiff = fit.under(simplify(fit, fit.alignment if alignment.field else alignment))
    if not (smooth := smooth or add_field(stiff)).outweighs(stiff):
        return _layered(stiff) if layers else stiff.alignment
    smooth = _revisit_weak_parts(smooth)
    if layers and (merged := _layered(stiff)).layers:
        smooth, stiff = smooth.under(_layered(smooth)), stiff.under(merged)
        return (smooth if smooth.outweighs(stiff) else stiff).alignment
    return _layered(smooth) if layers else smooth.alignment


def _reach(alignment: Alignment) -> int:
    """In the photo's pixels. A clone may have been made before the photo was shrunk."""
    return round(REACH * min(alignment.scale, 1))


def _layered(fit: Fit) -> Alignment:
    fine = Fit.of(
        fit.levelled, fit.fingerprint, fit.alignment, 28 if fit.levelled.size < 4e6 else 60, REACH + 2
    )
    return replace(fit.alignment, layers=find_layers(fine.surfaces, _reach(fit.alignment)))


def _grown(levelled: np.ndarray, fingerprint: np.ndarray, rough: Alignment, error: float) -> Fit:
    fit = Fit.of(levelled, fingerprint, rough)
    return grow(close_in(fit, error) if error else fit, SMOOTH if rough.field else GENERAL)


def _revisit_weak_parts(fit: Fit) -> Fit:
    """Search anew where a field shows little of the pattern: stuck a pixel off, it would look edited."""
    surfaces, alignment, points = fit.surfaces, fit.alignment, fit.surfaces.centres
    usual = fit.peaks.sum() / surfaces.variances.sum()
    scores, deviations = surfaces.pool(fit.peaks, 2)
    holds = (scores / deviations > _WEAK * usual).reshape(surfaces.grid).view(np.uint8)
    information = fit.information(usual * cv2.erode(holds, np.ones((3, 3), np.uint8)).ravel())
    modes = alignment.node_weights(points) @ FIELD_MODES.T * FITTED_SPREADS
    precision = (modes.T * information) @ modes + np.eye(modes.shape[1])
    moves = likeliest_warp(surfaces, _SLACK * modes @ np.linalg.inv(np.linalg.cholesky(precision)).T)[2]
    moved = SMOOTH.fit(alignment, points, alignment.to_sensor(points + moves), surfaces.variances + 1e-30)
    return max(fit, grow(fit.under(moved), SMOOTH), key=lambda one: one.score)


def _seek_rival(fit: Fit, start: Alignment) -> Fit:
    """Search the small warps for one that holds more widely.

    It must also hold where `start` does, or a large clone could take over the alignment.
    """
    held = fit.surfaces.centres[fit.under(start).strengths() > 0]
    peaks = sorted(
        find_warps(fit.levelled, fit.fingerprint, start), key=lambda peak: (peak.log_p, -peak.score)
    )
    for peak in peaks[:2]:
        if peak.log_p < math.log(0.01) and fit.coverage < _WIDE:
            rival = _grown(fit.levelled, fit.fingerprint, peak.alignment, 0)
            apart = np.hypot(*(rival.alignment.to_sensor(held) - start.to_sensor(held)).T)
            if rival.score > 1.1 * fit.score + 1 and apart.min(initial=REACH) < REACH / 4:
                fit = rival
    return fit
