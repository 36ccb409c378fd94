"""The learned method's whole view of one photo, which also backs the verdicts of the other methods."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.blocks import cell_colours, grid_shape
from prnuloc.clues.missing.calibration import calibrate, gather
from prnuloc.clues.missing.cells import CLIPPED, GREY, ZEROED_HIGH, ZEROED_LOW, log_colour, measure_cells
from prnuloc.clues.missing.pooling import pool
from prnuloc.clues.outline import refine
from prnuloc.compute import parallel_map
from prnuloc.decision import Decision, Shape, enlarge, enlarge_mask
from prnuloc.geometry import lens
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL
from prnuloc.verdict import significance

THRESHOLD = 0.5
"""The default threshold on the probability."""
WEAKEST = 0.035
"""The least μ that counts as assessable. At this strength only an edit of about a megapixel would show."""
_VISIBLE = -0.5
"""Log odds, by looks alone, above which an object stands out."""
_DOUBTFUL_P, _DOUBTFUL_SIGMAS, _DOUBTFUL_CELLS = 0.1, 1.0, 200
"""An unproven region is too suspect to call clean at this p-value, or at this shortfall and size."""
_DARKEST = log_colour(np.array(10, np.float32))


class Findings(NamedTuple):
    """The regions that matter."""

    proven: list[significance.Deficit]
    doubtful: list[significance.Deficit]
    faded: bool
    """The pattern is missing along the whole border, as if the frame was bent or tilted."""


def _suspect(deficit: significance.Deficit) -> bool:
    # The size grows with the photo beyond 1080p, or every large photo would hold such a region by chance.
    large = (
        deficit.size >= _DOUBTFUL_CELLS * max(deficit.labels.size / 32400, 1)
        and deficit.sigmas >= _DOUBTFUL_SIGMAS
    )
    return large or deficit.p_value <= _DOUBTFUL_P


def _blockiness(analysis: Analysis, fingerprint: np.ndarray) -> float:
    """Highest where the cells are the blocks of the harshest JPEG compression."""
    return float(measure_cells(analysis, fingerprint).features[[ZEROED_LOW, ZEROED_HIGH]].mean())


class Survey:
    """Evidence, calibration and pooled odds on the cell grid.

    Parameters
    ----------
    fingerprint : H x W, in the photo's frame
    sensitivity : the fingerprint's relative quality, on any grid that spans the photo
    effects : the camera's prior for the calibration, if it has one
    margin : rows and columns by which the first cells overhang the photo, so that a crop's cells are the
        camera's JPEG blocks. It is dropped if the blocks of a later saving are the stronger.
    """

    def __init__(
        self,
        analysis: Analysis,
        fingerprint: np.ndarray,
        sensitivity: np.ndarray,
        effects: np.ndarray | None,
        margin: Shape = (0, 0),
    ) -> None:
        self._margin = margin
        if any(margin):
            planes = {name: self._pad(getattr(analysis, name)) for name in ("pixels", "grey", "residual")}
            padded = replace(analysis, **planes), self._pad(fingerprint)
            if _blockiness(*padded) > _blockiness(analysis, fingerprint):
                analysis, fingerprint = padded
            else:
                self._margin = 0, 0
        self._pixels = analysis.pixels
        sensitivity = enlarge(sensitivity, grid_shape(fingerprint.shape), None)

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
        # A bend is never undone exactly, which adds to the misfit.
        misfit = significance.MISFIT * (1 if self.bend is None else 2)
        self._test = significance.RegionTest(self.evidence, looks > _VISIBLE, misfit)

    def decide(self) -> Decision:
        """The learned method's decision."""
        probability = self._crop(refine(self.odds, self._pixels, CELL))
        return Decision(grid=probability, shape=probability.shape, threshold=THRESHOLD)

    def assessable(self) -> np.ndarray:
        """The cells in which the pattern is strong enough to tell, h x w bool."""
        features = self.evidence.features
        usable = (features[CLIPPED] < 1.8) & (features[GREY] > _DARKEST)
        strength = np.sqrt(np.maximum(cv2.blur(np.square(self.expected * usable), (5, 5)), 0))
        return cv2.medianBlur(((strength >= WEAKEST) & usable).view(np.uint8), 5).view(bool)

    def pixels_of(self, cells: np.ndarray) -> np.ndarray:
        """The photo's pixels that lie in some cells, H x W bool."""
        return self._crop(enlarge_mask(cells, (self._pixels.shape[0], self._pixels.shape[1]), CELL))

    def findings(self, mask: np.ndarray, level: float) -> Findings:
        """Sort the regions of an H x W mask.

        The allowance for searching is made for the network's regions. A mask that differs from those can
        follow the noise more closely, so its regions must also be a third covered by proven ones of the
        network. These in turn stand in for a region that fails because it is partly untouched.
        """
        shares = cell_colours(self._pad(mask.view(np.uint8) * np.uint8(255)))[..., 0] / 255
        deficits = self._test(shares)
        proven = [deficit for deficit in deficits if deficit.significant(level)]
        own, doubtful = self.odds > 0, []
        if np.mean((shares > 0.5) != own) > 0.1 * own.mean():
            deficits = self._test(own.astype(np.float32))
            backed = self._union(deficit for deficit in deficits if deficit.significant(level))
            proven = [deficit for deficit in proven if backed[deficit.cells].mean() > 1 / 3]
        taken = self._union(proven)
        for deficit in deficits:
            if taken[deficit.cells].any():
                continue
            if deficit.significant(level) and shares[deficit.cells].mean() > 0.5:
                proven.append(deficit)
            elif _suspect(deficit):
                doubtful.append(deficit)
        if (proven or doubtful) and lens.fades_all_round(self.evidence.score, self.expected):
            return Findings([], proven + doubtful, faded=True)
        return Findings(sorted(proven, key=lambda deficit: deficit.p_value), doubtful, faded=False)

    def smallest_edit(self, assessable: np.ndarray, level: float) -> int | None:
        """The side in pixels of a square that would be significant at the median assessable strength."""
        if not assessable.any():
            return None
        cells = significance.needed_cells(float(np.median(self.expected[assessable])), assessable.size, level)
        return None if cells > assessable.sum() else int(round(CELL * math.sqrt(cells), -1))

    def _union(self, deficits: Iterable[significance.Deficit]) -> np.ndarray:
        return sum((deficit.cells for deficit in deficits), np.zeros(self.odds.shape, bool))

    def _pad(self, image: np.ndarray) -> np.ndarray:
        margins = [(self._margin[0], 0), (self._margin[1], 0), (0, 0)]
        return np.pad(image, margins[: image.ndim], "reflect") if any(self._margin) else image

    def _crop(self, image: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(image[self._margin[0] :, self._margin[1] :])
