"""Region and boundary F1, Eq. (12) to (15)."""

import math

import cv2
import numpy as np

THRESHOLDS = tuple(k / 25 for k in range(1, 25))
TOLERANCE = 0.0075
"""θ in Eq. (15), as a share of the image's diagonal."""


class Truth:
    """An H x W bool ground truth, prepared for scoring many masks of its size. An empty mask scores 0."""

    def __init__(self, forged: np.ndarray) -> None:
        self.forged = forged
        reach = TOLERANCE * math.hypot(*forged.shape)
        offsets = np.arange(-math.floor(reach), math.floor(reach) + 1)
        self._disk = (np.hypot(offsets[:, None], offsets) < reach).astype(np.uint8)
        self._contour = _contour(forged)
        self._near = cv2.dilate(self._contour, self._disk)

    def f1(self, mask: np.ndarray) -> tuple[float, float]:
        """Region and boundary F1."""
        return region_f1(self.forged, mask), self.boundary_f1(mask)

    def boundary_f1(self, mask: np.ndarray) -> float:
        """Eq. (14)."""
        contour = _contour(mask)
        return _f1(_share(contour, self._near), _share(self._contour, cv2.dilate(contour, self._disk)))


def region_f1(truth: np.ndarray, mask: np.ndarray) -> float:
    """Eq. (12) for two bool arrays of one size."""
    return _f1(_share(mask, truth), _share(truth, mask))


def boundary_f1(truth: np.ndarray, mask: np.ndarray) -> float:
    """Eq. (14) for two bool arrays of one size."""
    return Truth(truth).boundary_f1(mask)


def _contour(mask: np.ndarray) -> np.ndarray:
    """The mask's pixels that touch an unmarked one. The image's frame is no contour."""
    marked = mask.astype(np.uint8)
    return marked - cv2.erode(marked, np.ones((3, 3), np.uint8))


def _share(pixels: np.ndarray, within: np.ndarray) -> float:
    return int(np.count_nonzero(pixels & within)) / max(int(np.count_nonzero(pixels)), 1)


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0
