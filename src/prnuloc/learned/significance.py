"""The test that every region of every method must pass before it is reported.

A region is compared with the rest of the same photo. The test allows for three things: noise, the error of
the calibration, and the search that produced the region.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.learned.calibration import Evidence, calibrate

MISFIT = 0.17
"""Spread of the log of the true over the expected strength, in a region of an untouched photo."""
_MISFIT_BY_TRAIT, _MISFIT_BY_SHARE = 0.06, 0.4
"""It grows as the region differs in content from the rest of the photo, and as it leaves less of a rest."""
SEARCH_TRIALS = 60.0
"""Independent chances of a false region that a search has, for each time the region fits into the photo."""
_OVERLAP = 0.4
"""Least intersection over union at which a region counts as the same as a visible object."""
_SMALLEST = 12
"""Cells; a smaller region is never reported."""


@dataclass(frozen=True, kw_only=True)
class Deficit:
    """How far the evidence in one connected region falls short."""

    label: int
    expected: float
    """Mean score of its cells if untouched, each cell weighted by its own."""
    observed: float
    sigmas: float
    """The shortfall in standard deviations."""
    p_value: float


def components(shares: np.ndarray) -> np.ndarray:
    """Number the connected groups of cells that a mask touches; 0 elsewhere."""
    return cv2.connectedComponents((shares > 0).view(np.uint8))[1]


def sigmas(shown: np.ndarray, expected: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """The root of the least cost of explaining Σμs = `shown` where Σμ² = `expected`, by noise and misfit.

    The misfit is a log-normal factor on μ of the given `spread`.
    """
    # A sum far below zero speaks against the model of the noise, and not for an edit.
    shown = np.maximum(shown, -np.sqrt(expected))
    logs = np.linspace(-4, 0, 201)[:, None]
    cost = np.maximum(np.exp(logs) * expected - shown, 0) ** 2 / (expected + 1e-12) + (logs / spread) ** 2
    return np.sqrt(cost.min(0))


def tail(deviations: float) -> float:
    """The chance that a standard normal variable exceeds this."""
    return 0.5 * math.erfc(deviations / math.sqrt(2))


def examine_regions(
    evidence: Evidence, shares: np.ndarray, visible: np.ndarray, misfit: float = MISFIT
) -> tuple[np.ndarray, list[Deficit]]:
    """Test each connected region of a mask. Returns the cells' region labels and the deficits.

    Half of the error rate goes to regions found by searching the evidence, of which there could be very many.
    The other half goes to the few objects that stand out to the eye, which are chosen without the evidence.

    Parameters
    ----------
    shares : h x w, the part of each cell that the mask covers
    visible : h x w bool, the cells of such objects
    """
    labels, objects = components(shares), components(visible)
    if not labels.any():
        return labels, []
    searched, seen = _Sums(evidence, labels, shares, misfit), None
    deficits = []
    for label in np.flatnonzero(searched.cells >= _SMALLEST):
        trials = SEARCH_TRIALS * labels.size / searched.cells[label]
        chance = trials * tail(searched.sigmas[label])
        if visible.any():
            seen = seen or _Sums(evidence, objects, visible.astype(np.float32), misfit)
            inside = labels == label
            common = np.bincount(objects[inside], shares[inside], len(seen.cells))
            same = (common > _OVERLAP * (searched.cells[label] + seen.cells - common)) & (
                seen.cells >= _SMALLEST
            )
            for other in np.flatnonzero(same):
                chance = min(chance, seen.cells.sum() / seen.cells[other] * tail(seen.sigmas[other]))
        deficits.append(
            Deficit(
                label=int(label),
                expected=float(searched.expected[label] / searched.weight[label]),
                observed=float(searched.shown[label] / searched.weight[label]),
                sigmas=float(searched.sigmas[label]),
                p_value=float(min(2 * chance, 1)),
            )
        )
    return labels, deficits


def needed_cells(strength: float, cells: int, level: float) -> float:
    """The size at which a searched region of this μ, wholly forged, is significant half of the time."""
    sizes = np.geomspace(_SMALLEST, cells, 120)
    deviations = sigmas(np.zeros(1), sizes * strength**2, MISFIT)
    enough = [
        2 * SEARCH_TRIALS * cells / size * tail(z) <= level for size, z in zip(sizes, deviations, strict=True)
    ]
    return float(sizes[np.argmax(enough)]) if any(enough) else math.inf


class _Sums:
    """Totals by label, with μ calibrated on the cells outside all regions. Label 0 has no cells."""

    def __init__(self, evidence: Evidence, labels: np.ndarray, shares: np.ndarray, misfit: float) -> None:
        trust = 1 - np.float32(0.98) * shares
        expected = calibrate(evidence, trust).expected
        inside = labels > 0
        index, share, strength = labels[inside], shares[inside], expected[inside]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(index, share * values)

        self.cells, self.weight = total(np.ones(1)), total(strength) + 1e-12
        self.shown, self.expected = total(strength * evidence.score[inside]), total(strength**2)
        outside = max(np.square(expected).sum() - self.expected.sum(), 1e-6)
        contrast = sum(
            (total(trait[inside]) / (self.cells + 1e-12) - (trait * trust).sum() / trust.sum()) ** 2
            for trait in evidence.traits
        )
        variance = misfit**2 + _MISFIT_BY_TRAIT**2 * contrast + (_MISFIT_BY_SHARE * self.cells / labels.size) ** 2
        self.sigmas = sigmas(self.shown, self.expected, np.sqrt(variance + 1 / outside))
