"""What a camera's references show about it, each against the fingerprint of the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.blocks import block_sums
from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import Evidence, calibrate, gather
from prnuloc.clues.missing.cells import measure_cells
from prnuloc.noise.residual import Analysis

ZONE = 8
"""Side in cells of the zones for which the fingerprint's quality is kept."""
_WINDOWS = (17, 7, 3, 1)
"""Sides in zones of the windows over which the quality is estimated, coarse to fine."""
_STIFFNESS = 2 / 0.15**2
"""At each of those sizes the quality is expected to stray by 0.15. Every pair of references counts twice."""
_TELLING = 40.0
"""The Σμ² of a window in which a hole is plain to see."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Prior:
    """What to expect of a photo of this camera."""

    gain: float
    """The typical factor between the ``strength`` network's prediction and the scores."""
    quality: np.ndarray = field(repr=False)
    """The fingerprint's relative strength, float32, on a grid that spans the sensor."""
    unevenness: float | None = None
    """How deep the holes in the references' own pattern are; see `unevenness`. None if not measured."""
    trait_effects: tuple[float, ...] = field(default=(), repr=False)
    """Only version 1 files have these. They are kept, and not used."""

    def is_plausible(self) -> bool:
        """Whether every value is of a kind and size that enrolment could give."""
        return bool(
            0 < self.gain < 1e6
            and (np.abs(self.trait_effects) < 10).all()
            and (self.quality.ndim, self.quality.dtype) == (2, np.float32)
            and self.quality.size
            and 0 < self.quality.min() <= self.quality.max() < 100
            and 0 <= (self.unevenness or 0) < 100
        )

    def expected_pce(self, evidence: Evidence) -> float:
        """Roughly the PCE that a photo with this content would reach if the camera had taken it."""
        return float(np.square(self.gain * evidence.predicted.sum()) / evidence.predicted.size)


class Sample(NamedTuple):
    """What one reference photo says about the prior."""

    gain: float
    zones: np.ndarray
    """As `zone_sums` gives them."""


def zone_sums(score: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Σμs and Σμ² of each zone: 2 x rows x columns."""
    sums = block_sums(np.stack([expected * score, expected * expected]), ZONE)
    return np.ascontiguousarray(sums.transpose(2, 0, 1)[:2], np.float32)


def unevenness(zones: np.ndarray) -> float:
    """How far the pattern falls short from place to place, beyond what noise explains.

    It is the spread of observed over expected strength, judged by the windows below 1 alone. They are just
    large enough to tell.
    """
    side = round(np.clip(np.sqrt(_TELLING / (zones[1].mean() + 1e-9)), 2, max(min(zones.shape[1:]) / 3, 2)))
    shown, expected = (_window_sums(plane, side) + 1e-6 for plane in zones)
    weight = np.minimum(expected, _TELLING) ** 2
    excess = 2 * np.minimum(shown / expected - 1, 0) ** 2 - 1 / expected
    return float(np.sqrt(np.clip((weight * excess).sum() / (weight.sum() + _TELLING**2), 0, 1)))


def measure_reference(analysis: Analysis, fingerprint: np.ndarray, model: EvidenceModel) -> Sample:
    """Calibrate a reference photo against the fingerprint of the others."""
    evidence = gather(measure_cells(analysis, fingerprint), model)
    fit = calibrate(evidence)
    return Sample(fit.gain, zone_sums(evidence.score, fit.expected))


def fit_prior(samples: Sequence[Sample]) -> Prior:
    """What the references say together."""
    # However strong a reference is, it tells a zone's quality only to about a fifth.
    capped = [sample.zones / (1 + 0.04 * sample.zones[1]) for sample in samples]
    total = np.sum(capped, axis=0)
    holes = []
    for sample, own in zip(samples, capped, strict=True):
        quality = _quality(total - own)
        holes.append(unevenness(sample.zones * np.stack([quality, quality**2])))
    return Prior(
        gain=float(np.median([sample.gain for sample in samples])),
        quality=_quality(total),
        unevenness=float(np.sqrt(np.square(holes).mean())),
    )


def _quality(zones: np.ndarray) -> np.ndarray:
    quality = np.ones_like(zones[0])
    for side in _WINDOWS:
        shown, expected = (_window_sums(zones[k] * quality ** (k + 1), side) + _STIFFNESS for k in (0, 1))
        quality *= cv2.blur((shown / expected).clip(0.3, 1.5), (side // 4 * 2 + 1,) * 2)
    return quality


def _window_sums(plane: np.ndarray, side: int) -> np.ndarray:
    return cv2.boxFilter(plane, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
