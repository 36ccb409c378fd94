"""Refining an outline from cells to pixels, along the image's edges."""

import cv2
import numpy as np

from prnuloc.compute import for_bands, kernel
from prnuloc.decision import enlarge

_CONTRAST = 0.2
"""A cell lies on an outline if the probability around it varies by this much."""
_SHARP = 0.8
"""The R² at which the regression takes over altogether."""
_COLOUR_NOISE = 12.0
"""Variance of a colour channel that counts as no edge."""


def logistic(odds: np.ndarray) -> np.ndarray:
    """Log odds as probabilities."""
    return 0.5 + 0.5 * np.tanh(odds / 2)


def refine(odds: np.ndarray, pixels: np.ndarray, cell: int | None = None) -> np.ndarray:
    """The probability of each pixel, H x W float32, from the log odds of a grid. `cell` is as in `Decision`.

    Around each cell on an outline, the interpolated probability is regressed on colour. The better colour
    explains it, the more the regression replaces it: a visible edge attracts the outline, texture does not.
    """
    height, width = pixels.shape[:2]
    grid = logistic(odds)
    coarse = enlarge(grid, (height, width), cell)
    fine = coarse.copy()
    square = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(grid, square), cv2.dilate(grid, square)
    down, across = (float(cell), float(cell)) if cell else (height / grid.shape[0], width / grid.shape[1])
    pixels = pixels.view()
    pixels.flags.writeable = False
    for_bands(
        lambda start, stop: _snap(pixels, coarse, low, high, down, across, start, stop, fine), len(grid), 16
    )
    return fine


@kernel
def _snap(
    pixels: np.ndarray,
    coarse: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    down: float,
    across: float,
    start: int,
    stop: int,
    fine: np.ndarray,
) -> None:
    height, width, channels = pixels.shape
    stride = max(int(down / 4), 1)
    moments, sample = np.empty((channels + 2, channels + 2)), np.empty(channels + 2)
    last = channels + 1
    for row in range(start, stop):
        for column in range(low.shape[1]):
            if high[row, column] - low[row, column] < _CONTRAST:
                continue
            moments[:] = 0
            for y in range(max(int((row - 1) * down), 0), min(int((row + 2) * down) + 1, height), stride):
                for x in range(
                    max(int((column - 1) * across), 0), min(int((column + 2) * across) + 1, width), stride
                ):
                    sample[0], sample[last] = 1, coarse[y, x]
                    for c in range(channels):
                        sample[1 + c] = pixels[y, x, c]
                    for i in range(last + 1):
                        for j in range(i, last + 1):
                            moments[i, j] += sample[i] * sample[j]
            weight = _regress(moments, sample)
            for y in range(int(row * down + 0.5), min(int((row + 1) * down + 0.5), height)):
                for x in range(int(column * across + 0.5), min(int((column + 1) * across + 0.5), width)):
                    fitted = sample[0]
                    for c in range(channels):
                        fitted += sample[1 + c] * pixels[y, x, c]
                    fitted = min(max(fitted, low[row, column]), high[row, column])
                    fine[y, x] += weight * (fitted - coarse[y, x])


@kernel
def _regress(moments: np.ndarray, slopes: np.ndarray) -> float:
    """Ridge regression from the upper moments of (1, colours, probability). Returns its weight."""
    last = len(moments) - 1
    total = moments[last, last] - moments[0, last] ** 2 / moments[0, 0] + 1e-9
    for i in range(1, last):
        moments[i, i] += _COLOUR_NOISE * moments[0, 0]
    for pivot in range(last):
        for i in range(pivot + 1, last + 1):
            for j in range(i, last + 1):
                moments[i, j] -= moments[pivot, i] * moments[pivot, j] / moments[pivot, pivot]
    for i in range(last - 1, -1, -1):
        slopes[i] = moments[i, last]
        for j in range(i + 1, last):
            slopes[i] -= moments[i, j] * slopes[j]
        slopes[i] /= moments[i, i]
    return min((1 - moments[last, last] / total) / _SHARP, 1.0) ** 2
