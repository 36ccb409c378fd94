"""Which cells do not share the JPEG history of the rest of the photo.

Saving as JPEG puts each DCT coefficient on a multiple of a step. Saving again with finer steps leaves some
multiples nearly empty. Pixels that came in between the two savings fill those gaps, and pixels that came in
after the last lie off its steps. All is read from the pixels, so the file's format does not matter.
"""

from functools import cache

import numpy as np

from prnuloc.blocks import grid_shape
from prnuloc.clues.missing.dct import transform
from prnuloc.compute import for_bands, kernel, vector_kernel
from prnuloc.noise.residual import Analysis
from prnuloc.noise.wavelet import as_rows
from prnuloc.settings import CELL

BREAKS = 3
"""The log-likelihood ratio for filling the gaps, how far a cell lies off the steps, and the share ignored."""
_BINS, _IGNORED = 4, 255
"""Magnitudes are counted in so many bins a unit. The last takes larger ones, and all of a clipped cell."""
EDGES = np.arange(_IGNORED + 1) / _BINS
_MAGNITUDES = (EDGES[:-1] + EDGES[1:]) / 2
_STEPS = np.arange(1, 41)
_MULTIPLES = np.rint(_MAGNITUDES / _STEPS[:, None]).astype(np.intp)
_DISTANCES = np.abs(_MAGNITUDES - _MULTIPLES * _STEPS[:, None])
"""Steps x magnitudes: which multiple is nearest, and how far it is."""
_ROUNDING = 0.35
"""The spread that rounding the pixels gives a coefficient."""
_ON_STEP = 0.6
"""The mean nearness from which coefficients lie on a step. If all do it is 0.71; by chance, up to 0.44."""
_SPREADS = np.geomspace(0.25, 64, 13)
"""Of the normal distributions whose mixture stands for coefficients without a history."""
_COUNTED = 40_000
"""About the most cells that are counted."""


def history_breaks(analysis: Analysis) -> np.ndarray:
    """BREAKS x h x w, compressed to a few units. Cells that stand out are higher than the rest."""
    rows, columns = grid_shape(analysis.grey.shape)
    bins, samples = np.empty((rows, CELL * CELL, columns), np.uint8), as_rows(analysis.pixels)
    stride = -(-rows * columns // _COUNTED)

    def count(start: int, stop: int) -> np.ndarray:
        _bin(analysis.grey, samples, start, bins[start:stop])
        return _count(bins[start:stop], -start % stride, stride)

    counts = np.sum(for_bands(count, rows, 24), axis=0)[:, :_IGNORED]
    tables = np.zeros((CELL * CELL, _IGNORED + 1, BREAKS), np.float32)
    tables[1:, :_IGNORED, :2], tables[1:, _IGNORED, 2] = _tables(counts[1:]), 1 / 63
    planes = np.zeros((BREAKS, rows, columns), np.float32)
    for_bands(lambda start, stop: _look_up(bins, tables, start, stop, planes), rows, 72)
    return np.arcsinh(planes, out=planes)


def last_steps(counts: np.ndarray) -> np.ndarray:
    """For each histogram of magnitudes over `EDGES`, the largest step on which most lie; or else 1."""
    # Magnitudes that round to zero lie on every step.
    telling = (np.maximum(_STEPS[:, None] / 2, 3 * _ROUNDING) < _MAGNITUDES).astype(float)
    nearness = np.exp(-np.square(_DISTANCES / _ROUNDING) / 2) * telling
    on_step = np.einsum("km,sm->ks", counts, nearness) > _ON_STEP * (
        np.einsum("km,sm->ks", counts, telling) + 3
    )
    return np.where(on_step, _STEPS, 1).max(1)


def _tables(counts: np.ndarray) -> np.ndarray:
    """What each magnitude of each coefficient adds to the first two planes."""
    steps = last_steps(counts)
    multiples = _MULTIPLES[steps - 1]
    places = multiples + _IGNORED * np.arange(len(counts))[:, None]
    seen = np.bincount(places.ravel(), counts.ravel(), counts.size).reshape(len(counts), -1)[:, :65]
    shapes = _shapes()[steps - 1]
    weights = np.repeat(seen.sum(1, keepdims=True) / len(_SPREADS), len(_SPREADS), 1)
    for _ in range(20):
        smooth = np.einsum("ks,ksm->km", weights, shapes) + 1e-9
        weights *= np.einsum("km,ksm->ks", seen / smooth, shapes)
    floor = 0.02 * smooth + 4
    gaps = np.take_along_axis(np.log((smooth + floor) / (seen + floor)), multiples, 1)
    return np.stack([gaps, (_DISTANCES[steps - 1] - 2 * _ROUNDING).clip(0, 1.5)], -1)


@cache
def _shapes() -> np.ndarray:
    """Steps x spreads x multiples: the share of each normal distribution that rounds to each multiple."""
    densities = np.exp(-np.square(_MAGNITUDES / _SPREADS[:, None]) / 2)
    densities /= densities.sum(1, keepdims=True)
    return np.array([[np.bincount(own, density, 65) for density in densities] for own in _MULTIPLES])


@vector_kernel
def _bin(grey: np.ndarray, samples: np.ndarray, first: int, bins: np.ndarray) -> None:
    height, count = len(grey), bins.shape[2]
    blocks = np.empty((2, CELL * CELL, count), np.float32)
    span = CELL * samples.shape[1] // grey.shape[1]
    clipped, least = np.empty(count * span, np.uint8), np.empty(count, np.uint8)
    for row in range(len(bins)):
        transform(grey, first + row, blocks[1], blocks[0])
        clipped[:] = 0
        for y in range((first + row) * CELL, min((first + row + 1) * CELL, height)):
            line = samples[y]
            for x in range(len(line)):
                clipped[x] |= np.uint8(line[x] < 1) | np.uint8(line[x] > 254)
        for cell in range(count):
            least[cell] = _IGNORED * clipped[cell * span : (cell + 1) * span].any()
        for k in range(CELL * CELL):
            values, target = blocks[0, k], bins[row, k]
            for x in range(count):
                target[x] = (
                    np.uint8(np.int32(min(abs(values[x]) * np.float32(_BINS), np.float32(_IGNORED))))
                    | least[x]
                )


@kernel
def _count(bins: np.ndarray, first: int, stride: int) -> np.ndarray:
    counts = np.zeros((CELL * CELL, _IGNORED + 1), np.int32)
    for row in range(first, len(bins), stride):
        for x in range(bins.shape[2]):
            for k in range(CELL * CELL):
                counts[k, bins[row, k, x]] += 1
    return counts


@kernel
def _look_up(bins: np.ndarray, tables: np.ndarray, start: int, stop: int, planes: np.ndarray) -> None:
    for row in range(start, stop):
        gaps, distances, ignored = planes[0, row], planes[1, row], planes[2, row]
        for k in range(CELL * CELL):
            line, table = bins[row, k], tables[k]
            for x in range(len(line)):
                gaps[x] += table[line[x], 0]
                distances[x] += table[line[x], 1]
                ignored[x] += table[line[x], 2]
