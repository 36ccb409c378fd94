"""Judging references, and the fingerprint as a whole, by leave-one-out PCE."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from prnuloc.camera.references import Reference
from prnuloc.geometry.correlation import USUAL_THRESHOLD, correlate, weighted_residual
from prnuloc.imaging.orientation import TURNS, turn, turned_shape
from prnuloc.noise.residual import Analysis

_TRACE = 3.5
"""The `Correlation.score` from which a reference shows the pattern."""
_SHOULD_SHOW = 120.0
"""The expected PCE from which showing no trace means another device."""
_WEAK_PER_MEGAPIXEL = 100.0
_FEW_PHOTOS = 10
_WHAT_TO_SHOOT = (
    "Add 20 or more bright, unclipped photos of something plain, such as an overcast sky or a defocused "
    "wall, at the lowest ISO and best quality, without zoom or HDR."
)


@dataclass(frozen=True)
class Check:
    """One reference against the fingerprint of the others."""

    pce: float
    score: float
    misturn: int
    """The orientation code by which it is still turned from the others; 1 if it is not."""
    capacity: float
    """(Σ I²)² / Σ (r·I)², less clipped pixels: the PCE of a device's photos is roughly proportional to it."""

    @property
    def shows_pattern(self) -> bool:
        """Whether the photo holds at least a trace of the others' pattern."""
        return self.score >= _TRACE


def check(analysis: Analysis, fingerprint: np.ndarray) -> Check:
    """Correlate a reference with a fingerprint made without it, and find which way up it fits best."""
    weighted, shape = weighted_residual(analysis), fingerprint.shape
    # Even a match can be the wrong way up, since references that are turned alike vouch for each other.
    turns = [code for code in TURNS if turned_shape(shape, code) == shape]
    best = max(turns, key=lambda code: np.einsum("yx,yx->y", weighted, turn(fingerprint, code)).sum())
    stored, misturn = correlate(weighted, fingerprint), 1
    if best != 1 and correlate(weighted, turn(fingerprint, best)).score > max(stored.score, _TRACE + 1):
        misturn = best
    grey = analysis.grey[::3, ::3]
    signal = np.square(grey * (grey < 250)).sum(dtype=np.float64)
    noise = np.square(weighted[::3, ::3]).sum(dtype=np.float64)
    return Check(*stored, misturn, float(signal**2 / (noise + 1)))


def find_foreign(checks: Sequence[Check]) -> list[bool]:
    """Which references should have shown the pattern, and did not. Dark or busy ones may simply be weak."""
    expected = _expected_pces(checks)
    return [not one.shows_pattern and due >= _SHOULD_SHOW for one, due in zip(checks, expected, strict=True)]


def find_faint(checks: Sequence[Check]) -> list[int]:
    """The places of references that show far less than they should, as warped ones do; the most due first."""
    expected = _expected_pces(checks, 0.75)
    faint = [i for i, due in enumerate(expected) if due >= _SHOULD_SHOW and checks[i].pce < due / 5]
    return sorted(faint, key=lambda i: checks[i].pce - expected[i])


def _expected_pces(checks: Sequence[Check], quantile: float = 0.5) -> list[float]:
    rates = [one.pce / one.capacity for one in checks if one.pce >= USUAL_THRESHOLD and one.capacity]
    return [float(np.quantile(rates or 0, quantile)) * one.capacity for one in checks]


def advise(references: Sequence[Reference], pixels: int) -> tuple[str, ...]:
    """What is weak about a fingerprint of so many pixels, and what to shoot."""
    typical = median(reference.pce for reference in references)
    unconfirmed = [reference.name for reference in references if reference.pce < _TRACE**2]
    if typical < USUAL_THRESHOLD:
        return (
            f"The fingerprint is too weak: most references do not match the others "
            f"(median PCE {typical:.0f}; "
            f"a match needs {USUAL_THRESHOLD:.0f}). Check that they all come from one device, unedited. "
            + _WHAT_TO_SHOOT,
        )
    advice = []
    if typical / (pixels / 1e6) < _WEAK_PER_MEGAPIXEL:
        advice.append(
            f"The fingerprint is weak (median PCE {typical:.0f}): only large edits will show. "
            + _WHAT_TO_SHOOT
        )
    elif len(references) < _FEW_PHOTOS:
        advice.append(f"With only {len(references)} references, small edits will be missed. {_WHAT_TO_SHOOT}")
    if unconfirmed:
        advice.append(
            f"Too dark, clipped or busy to confirm that they are this device's: {', '.join(unconfirmed)}."
        )
    return tuple(advice)
