"""The test that every region of every method must pass before it is reported.

A region is compared with the rest of the same photo. The test allows for three things: noise, the error of
the calibration, and the search that produced the region.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from prnuloc.clues.missing.calibration import Evidence, calibrate

_OVERLAP = 0.4
"""Least intersection over union at which a region counts as the same as a visible object."""
_SMALLEST = 12
"""Cells; a smaller region is never reported."""
_PRESENT = 0.4
"""A region that holds this share of the expected pattern is in good part untouched, and is never reported."""
_WEAKENED, _UNMISTAKABLE = 0.12, 12.0
"""Nor is one that holds this share by this many standard deviations: its pattern is weak, not missing."""


@dataclass(frozen=True, kw_only=True)
class Deficit:
    """How far the evidence in one connected region falls short."""

    labels: np.ndarray = field(repr=False)
    label: int
    size: float
    """In cells."""
    expected: float
    """Mean score of its cells if untouched, each cell weighted by its own."""
    observed: float
    sigmas: float
    """The shortfall in standard deviations."""
    p_value: float

    @property
    def cells(self) -> np.ndarray:
        """Where it lies, h x w bool."""
        return self.labels == self.label

    def significant(self, level: float) -> bool:
        """Whether the pattern is missing from the region, at this error rate for the whole photo."""
        unmistakable = self.observed * math.sqrt(self.size) > _UNMISTAKABLE
        return (
            self.p_value <= level
            and self.observed < (_WEAKENED if unmistakable else _PRESENT) * self.expected
        )


@dataclass
class RegionTest:
    """Tests masks of one photo.

    Half of the error rate goes to regions found by searching the evidence, of which there could be very many.
    The other half goes to the few objects that stand out to the eye, which are chosen without the evidence.
    """

    evidence: Evidence
    visible: np.ndarray
    """The cells of such objects, h x w bool."""
    misfit: float
    """Spread of the log of the true over the expected strength, in a region of an untouched photo."""
    misfit_by_trait: float
    misfit_by_share: float
    """It grows as the region differs in content from the rest of the photo, and leaves less of a rest."""
    search_trials: float
    """Independent chances of a false region, for each time the region fits into the photo."""

    def __call__(self, shares: np.ndarray) -> list[Deficit]:
        """Test each connected region of a mask, given as the part of each cell that it covers."""
        if shares.sum() < _SMALLEST:
            return []
        regions = _Regions(self, shares)
        return [
            Deficit(
                labels=regions.labels,
                label=int(label),
                size=float(regions.cells[label]),
                expected=float(regions.expected[label] / regions.weight[label]),
                observed=float(regions.shown[label] / regions.weight[label]),
                sigmas=float(regions.sigmas[label]),
                p_value=min(
                    self._searched(regions.sigmas[label], regions.cells[label]),
                    self._as_object(shares * (regions.labels == label)),
                ),
            )
            for label in np.flatnonzero(regions.cells >= _SMALLEST)
        ]

    def needed_cells(self, strength: float, level: float) -> float:
        """The size at which a searched region of this μ, wholly forged, is significant half of the time."""
        cells = self.visible.size
        sizes = np.geomspace(_SMALLEST, cells, 120)
        spread = np.hypot(self.misfit, self.misfit_by_share * sizes / cells)
        pairs = zip(sizes.tolist(), sigmas(np.zeros(1), sizes * strength**2, spread), strict=True)
        return next((size for size, z in pairs if self._searched(z, size) <= level), math.inf)

    def _searched(self, deviations: float, size: float) -> float:
        return min(float(2 * self.search_trials * self.visible.size / size * _tail(deviations)), 1.0)

    @cached_property
    def _objects(self) -> "_Regions":
        return _Regions(self, self.visible.astype(np.float32))

    def _as_object(self, shares: np.ndarray) -> float:
        """The p-value of the visible object that a region coincides with. Objects share by area."""
        if not shares[self.visible].any():
            return 1.0
        objects = self._objects
        common = np.bincount(objects.labels[self.visible], shares[self.visible])
        same = np.flatnonzero(common > _OVERLAP * (shares.sum() + objects.cells - common))
        return min(
            [
                1.0,
                *(float(2 * objects.cells.sum() / objects.cells[i] * _tail(objects.sigmas[i])) for i in same),
            ]
        )


def sigmas(shown: np.ndarray, expected: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """The root of the least cost of explaining Σμs = `shown` where Σμ² = `expected`, by noise and misfit.

    The misfit is a log-normal factor on μ of the given `spread`.
    """
    # A sum far below zero speaks against the model of the noise, and not for an edit.
    shown = np.maximum(shown, -np.sqrt(expected))
    logs = np.linspace(-4, 0, 201)[:, None]
    cost = np.maximum(np.exp(logs) * expected - shown, 0) ** 2 / (expected + 1e-12) + (logs / spread) ** 2
    return np.sqrt(cost.min(0))


def _tail(deviations: float) -> float:
    """The chance that a standard normal variable exceeds this."""
    return 0.5 * math.erfc(deviations / math.sqrt(2))


class _Regions:
    """Totals over each connected region, with μ calibrated outside all of them. Label 0 has no cells."""

    def __init__(self, test: RegionTest, shares: np.ndarray) -> None:
        evidence, trust, inside = test.evidence, 1 - np.float32(0.98) * shares, shares > 0
        expected = calibrate(evidence, trust).expected
        self.labels = cv2.connectedComponents(inside.view(np.uint8))[1]
        index, share, strength = self.labels[inside], shares[inside], expected[inside]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(index, share * values)

        self.cells, self.weight = total(np.ones(1)), total(strength) + 1e-12
        self.shown, self.expected = total(strength * evidence.score[inside]), total(strength**2)
        outside = max(np.square(expected).sum() - self.expected.sum(), 1e-6)
        contrast = sum(
            (total(trait[inside]) / (self.cells + 1e-12) - (trait * trust).sum() / trust.sum()) ** 2
            for trait in evidence.traits
        )
        variance = (
            test.misfit**2
            + test.misfit_by_trait**2 * contrast
            + (test.misfit_by_share * self.cells / shares.size) ** 2
        )
        self.sigmas = sigmas(self.shown, self.expected, np.sqrt(variance + 1 / outside))
