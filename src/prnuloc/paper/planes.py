"""The per-pixel quantities whose sums over a region give every statistic in the paper.

There are seven planes: r·z, r² and z², with r the residual and z = K·I the expected signal, and then the
four features of Chen et al. "Sums" are eight float64: those seven over a region, and its pixel count.
"""

import math
from collections.abc import Callable

import numpy as np

from prnuloc.blocks import block_sums, grid_shape
from prnuloc.compute import for_bands, vector_kernel
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL

PRODUCT, RESIDUAL_ENERGY, SIGNAL_ENERGY, INTENSITY, TEXTURE, FLATTENING, TEXTURE_INTENSITY, COUNT = range(8)
BAND = 32
"""Rows worked on at a time, so that their planes stay in the processor's cache."""

_SATURATION = 250.0
_FLATNESS = 0.03


def planes(analysis: Analysis, fingerprint: np.ndarray) -> np.ndarray:
    """The seven planes of a photo, 7 x H x W float32, given an H x W fingerprint in the photo's frame."""
    out, fill = np.empty((COUNT, *analysis.grey.shape), np.float32), _filler(analysis, fingerprint)
    for_bands(lambda start, stop: fill(start, stop, out, start), out.shape[1], BAND)
    return out


def grid_sums(analysis: Analysis, fingerprint: np.ndarray, side: int = CELL) -> np.ndarray:
    """Sums over blocks, ceil(H / side) x ceil(W / side) x 8, without ever holding whole planes.

    `side` must divide `BAND`.
    """
    height, width = analysis.grey.shape
    sums, fill = np.empty((*grid_shape((height, width), side), COUNT + 1)), _filler(analysis, fingerprint)

    def sum_band(start: int, stop: int) -> None:
        band = np.empty((COUNT, stop - start, width), np.float32)
        fill(start, stop, band, 0)
        sums[start // side : -(-stop // side)] = block_sums(band, side)

    for_bands(sum_band, height, BAND)
    return sums


def _filler(analysis: Analysis, fingerprint: np.ndarray) -> Callable[[int, int, np.ndarray, int], None]:
    """A function that writes the planes of rows `start` to `stop` into `out`, from its row `at` on."""
    grey, highpass, residual = analysis.grey, analysis.highpass, analysis.residual

    def fill(start: int, stop: int, out: np.ndarray, at: int) -> None:
        rows = slice(start, stop)
        band = out[:, at : at + stop - start]
        signal = np.multiply(fingerprint[rows], grey[rows], out=band[SIGNAL_ENERGY])
        np.multiply(residual[rows], signal, out=band[PRODUCT])
        np.square(residual[rows], out=band[RESIDUAL_ENERGY])
        np.square(signal, out=signal)
        _fill_features(grey, highpass, start, stop, np.empty((3, grey.shape[1] + 4), np.float32), out, at)

    return fill


@vector_kernel
def _local_variance(plane: np.ndarray, y: int, scratch: np.ndarray) -> np.ndarray:
    """The 5 x 5 variance along one row, with the border repeated. The result is a row of `scratch`."""
    last, width = plane.shape[0] - 1, plane.shape[1]
    a, b, c = plane[max(y - 2, 0)], plane[max(y - 1, 0)], plane[y]
    d, e = plane[min(y + 1, last)], plane[min(y + 2, last)]
    sums, squares, variance = scratch[0], scratch[1], scratch[2]
    for x in range(width):
        sums[x + 2] = a[x] + b[x] + c[x] + d[x] + e[x]
    for x in range(width):
        squares[x + 2] = a[x] * a[x] + b[x] * b[x] + c[x] * c[x] + d[x] * d[x] + e[x] * e[x]
    for k in range(2):
        scratch[k, 0] = scratch[k, 1] = scratch[k, 2]
        scratch[k, width + 2] = scratch[k, width + 3] = scratch[k, width + 1]
    share = np.float32(1 / 25)
    for x in range(width):
        mean = share * (sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3] + sums[x + 4])
        square = share * (squares[x] + squares[x + 1] + squares[x + 2] + squares[x + 3] + squares[x + 4])
        variance[x] = max(square - mean * mean, np.float32(0))
    return variance


@vector_kernel
def _fill_features(
    grey: np.ndarray,
    highpass: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
    out: np.ndarray,
    at: int,
) -> None:
    width = grey.shape[1]
    zero, one = np.float32(0), np.float32(1)
    for y in range(start, stop):
        level, row = grey[y], y - start + at
        intensity, texture = out[INTENSITY, row], out[TEXTURE, row]
        flattening, product = out[FLATTENING, row], out[TEXTURE_INTENSITY, row]

        saturated = 0
        for x in range(width):
            intensity[x] = level[x] * np.float32(1 / _SATURATION)
            saturated += level[x] > np.float32(_SATURATION)
        for x in range(width if saturated else 0):
            if level[x] > _SATURATION:
                intensity[x] = math.exp(-((level[x] - _SATURATION) ** 2) / 6)

        variance = _local_variance(highpass, y, scratch)
        for x in range(width):
            texture[x] = one / (one + variance[x])
        for x in range(width):
            product[x] = intensity[x] * texture[x]

        variance = _local_variance(grey, y, scratch)
        for x in range(width):
            flattening[x] = one if variance[x] < np.float32(_FLATNESS**2) * level[x] * level[x] else zero
