"""Multi-orientation fusion at one scale: Eq. (9) to (11)."""

import numpy as np

from prnuloc.paper.planes import COUNT
from prnuloc.paper.predictor import Predictor
from prnuloc.paper.regions.labelled import Superpixels
from prnuloc.paper.regions.oriented import OrientedWindows


def superpixel_count(pixels: int, scale: int, xi: float) -> int:
    """Eq. (11): K = N / (ξ·w²), rounded."""
    return max(round(pixels / (xi * scale**2)), 1)


def superpixel_map(superpixels: Superpixels, planes: np.ndarray, predictor: Predictor) -> np.ndarray:
    """Each superpixel's forgery probability, averaged over cells."""
    return superpixels.to_cells(predictor.probabilities(superpixels.sums(planes)))


def oriented_map(
    superpixels: Superpixels, windows: OrientedWindows, planes: np.ndarray, predictor: Predictor
) -> np.ndarray:
    """Eq. (9): P = r·P_window + (1 - r)·P_superpixel, r being the share of the window in the superpixel.

    Eq. (10) picks the window from overlaps alone, so only that one is summed.
    """
    chosen, overlap = windows.choose(superpixels)
    sums = windows.sums(planes, chosen)
    share = (overlap / np.maximum(sums[..., COUNT], 1)).astype(np.float32)
    return share * predictor.probabilities(sums) + (1 - share) * superpixel_map(
        superpixels, planes, predictor
    )
