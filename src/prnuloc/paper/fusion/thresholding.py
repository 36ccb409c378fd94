"""The decision of the method st: threshold, drop small regions, dilate."""

import cv2
import numpy as np

from prnuloc.settings import CELL, SimpleThresholdSettings


def simple_threshold(grid: np.ndarray, settings: SimpleThresholdSettings, threshold: float) -> np.ndarray:
    """The forged cells of one probability map, as bool."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((grid > threshold).view(np.uint8))
    large = stats[:, cv2.CC_STAT_AREA] * CELL**2 >= settings.smallest_area
    large[0] = False
    reach = settings.dilation_radius // CELL
    offsets = np.arange(-reach, reach + 1) * CELL
    disk = np.hypot(offsets[:, None], offsets) <= settings.dilation_radius
    return cv2.dilate(large.take(np.asarray(labels, np.int32)).view(np.uint8), disk.view(np.uint8)).view(bool)
