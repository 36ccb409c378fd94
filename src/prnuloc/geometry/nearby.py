"""Whether a region that seems to lack the pattern holds it a few pixels away."""

from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.geometry.fourier import at_all_shifts, fast_shape, spectrum

REACH = 16
"""Pixels, along each axis, by which merging frames moves the pattern. A clone comes from 24 px or more."""


class Nearby(NamedTuple):
    """The best of the (2 · reach + 1)² shifts, no shift included."""

    score: float
    """Standard normal at any one shift if the region lacks the pattern."""
    shift: tuple[int, int]
    """Across and down: the region holds the pattern that belongs this far away."""


def strongest_nearby(
    weighted: np.ndarray, projected: np.ndarray, region: np.ndarray, reach: int = REACH
) -> Nearby:
    """Correlate a region (H x W bool) of a weighted residual with the fingerprint at small shifts."""
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    if not width:
        return Nearby(0.0, (0, 0))
    inside, margin = np.s_[top : top + height, left : left + width], 2 * reach
    around = np.pad(projected, margin)[top : top + height + 2 * margin, left : left + width + 2 * margin]
    padded = fast_shape(around.shape)
    spectra = spectrum(around, padded), spectrum(weighted[inside] * region[inside], padded)
    surface = at_all_shifts(*spectra)[: 2 * margin + 1, : 2 * margin + 1]
    spread = 1.4826 * float(np.median(np.abs(surface)))  # Peaks must not raise it.
    _, peak, _, (across, down) = cv2.minMaxLoc(surface[reach:-reach, reach:-reach])
    return Nearby(peak / spread, (across - reach, down - reach)) if spread else Nearby(0.0, (0, 0))
