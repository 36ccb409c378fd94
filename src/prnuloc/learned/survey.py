"""The learned method's whole view of one photo, which also backs the verdicts of the other methods."""

import math

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.decision import Decision
from prnuloc.learned import lens, significance
from prnuloc.learned.calibration import calibrate, gather
from prnuloc.learned.cells import CLIPPED, GREY, log_colour, measure_cells
from prnuloc.learned.outline import refine
from prnuloc.learned.pooling import pool
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL

THRESHOLD = 0.5
"""The default threshold on the probability."""
WEAKEST = 0.035
"""The least μ that counts as assessable. At this strength only an edit of about a megapixel would show."""
_DARKEST = log_colour(np.float32(10))


class Survey:
    """Evidence, calibration and pooled odds on the cell grid.

    Parameters
    ----------
    fingerprint : H x W, in the photo's frame
    sensitivity : h x w, the fingerprint's relative quality in each cell
    effects : the camera's prior for the calibration, if it has one
    """

    def __init__(
        self,
        analysis: Analysis,
        fingerprint: np.ndarray,
        sensitivity: np.ndarray | float,
        effects: np.ndarray | None,
    ) -> None:
        self._pixels = analysis.pixels

        def measure(pattern: np.ndarray) -> None:
            self.evidence = gather(measure_cells(analysis, pattern), sensitivity, effects)
            self.expected = calibrate(self.evidence).expected

        measure(fingerprint)
        self.bend = None
        if lens.varies_with_radius(self.evidence.score, self.expected):
            self.bend = lens.find_bend(analysis.residual, fingerprint)
        if self.bend is not None:
            measure(lens.bend(fingerprint, self.bend))
        # A score of μ/2 speaks for neither side, so the second run judges by looks alone.
        self.odds, looks = parallel_map(
            lambda score: pool(self.evidence.features, score, self.expected),
            (self.evidence.score, self.expected / 2),
        )
        self.visible = looks > -0.5

    def decide(self) -> Decision:
        """The learned method's decision."""
        probability = refine(self.odds, self._pixels, CELL)
        return Decision(grid=probability, shape=probability.shape, threshold=THRESHOLD)

    def assessable(self) -> np.ndarray:
        """The cells in which the pattern is strong enough to tell, h x w bool."""
        features = self.evidence.features
        usable = (features[CLIPPED] < 1.8) & (features[GREY] > _DARKEST)
        strength = np.sqrt(np.maximum(cv2.blur(np.square(self.expected * usable), (5, 5)), 0))
        return cv2.medianBlur(((strength >= WEAKEST) & usable).view(np.uint8), 5).view(bool)

    def test(self, shares: np.ndarray) -> tuple[np.ndarray, list[significance.Deficit]]:
        """Test the regions of a mask. A bend is never undone exactly, which adds to the misfit."""
        misfit = significance.MISFIT * (1 if self.bend is None else 1.5)
        return significance.examine_regions(self.evidence, shares, self.visible, misfit)

    def fades_all_round(self) -> bool:
        """Whether the pattern is missing along the whole border, as if the frame had been bent or tilted."""
        return lens.fades_all_round(self.evidence.score, self.expected)

    def smallest_edit(self, assessable: np.ndarray, level: float) -> int | None:
        """The side in pixels of a square that would be significant at the median assessable strength."""
        if not assessable.any():
            return None
        cells = significance.needed_cells(float(np.median(self.expected[assessable])), assessable.size, level)
        return None if cells > assessable.sum() else int(round(CELL * math.sqrt(cells), -1))
