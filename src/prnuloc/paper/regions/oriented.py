"""Rectangular windows of several aspects and orientations, and the choice among them by Eq. (10)."""

import math
from collections.abc import Sequence

import numpy as np

from prnuloc.blocks import HALF_CELL
from prnuloc.compute import for_bands, vector_kernel
from prnuloc.paper.regions.labelled import ROW, START, STOP, Superpixels
from prnuloc.settings import CELL

_PLANES = 7
"""Fixed, so that the compiler unrolls the loops over planes."""
_LANES = 64
"""Neighbouring cells' windows fill a multiple of this, so that the loop over them is all vector code."""
_TILE = 144
"""Side in cells of the tiles that are summed at a time, so that their totals stay in the cache."""


class OrientedWindows:
    """Windows of about `scale`² pixels, centred on the middle of a cell.

    For each aspect there are that many `orientations`, evenly spaced from the horizontal.
    """

    def __init__(self, scale: int, aspects: Sequence[int], orientations: Sequence[int]) -> None:
        kinds = [
            (aspect, math.pi * turn / turns)
            for aspect, turns in zip(aspects, orientations, strict=True)
            for turn in range(turns)
        ]
        reach = math.ceil(scale * math.sqrt(max(aspects) + 1) / 2)
        self.spans = np.stack([_spans(scale, aspect, angle, reach) for aspect, angle in kinds])
        """Windows x 2·reach x 2: the first column and the one past the last in each row, from the centre."""
        self._elongations = np.array(
            [[math.log(a) * f(2 * angle) for f in (math.cos, math.sin)] for a, angle in kinds]
        )

    def choose(self, superpixels: Superpixels) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the window that shares most pixels with the superpixel at its centre, and how many.

        Of equal windows, the one closest to the superpixel in aspect and axis wins.
        """
        runs, starts = superpixels.grouped_runs()
        unlikeness = np.square(superpixels.elongations()[:, None] - self._elongations).sum(axis=2)
        labels = superpixels.at_cells
        chosen, overlap = np.empty((2, *labels.shape), np.int32)
        lanes = -(-len(self.spans) // _LANES) * _LANES
        spans = np.concatenate([self.spans + cell * CELL for cell in range(_LANES)])[:lanes]
        firsts, lasts = np.ascontiguousarray(spans.T, np.float32)
        _choose(labels, runs, starts, firsts, lasts, unlikeness, chosen, overlap)
        return chosen, overlap

    def sums(self, planes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Sum 7 x H x W planes over each cell's chosen window, within the image: cells x 8."""
        rows, columns = chosen.shape
        sums = np.zeros((rows, columns, _PLANES + 1))

        def sum_band(top: int, bottom: int) -> None:
            prefix = np.zeros((_TILE * CELL + self.spans.shape[1] + 1, sums.shape[2]))
            for left in range(0, columns, _TILE):
                _sum_tile(
                    planes, self.spans, chosen, top, bottom, left, min(left + _TILE, columns), prefix, sums
                )

        for_bands(sum_band, rows, _TILE)
        return sums


def _spans(scale: int, aspect: int, angle: float, reach: int) -> np.ndarray:
    """Each row's columns whose centres lie in a turned rectangle."""
    width = math.floor(scale / math.sqrt(aspect))
    offsets = np.arange(-reach, reach) + 0.5 + 1e-4  # A pixel centre on an edge counts on one side only.
    x, y = offsets[None], offsets[:, None]
    along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    inside = (np.abs(along) < width * aspect / 2) & (np.abs(across) < width / 2)
    first = inside.argmax(axis=1) - reach
    return np.column_stack([first, first + inside.sum(axis=1)]).astype(np.int32)


@vector_kernel
def _choose(
    labels: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    unlikeness: np.ndarray,
    chosen: np.ndarray,
    overlap: np.ndarray,
) -> None:
    """Intersect each of a superpixel's runs with all windows of a few of its cells in a row.

    Their spans are held as rows x (cells · windows), from the first cell's centre.
    """
    (lines, lanes), windows = firsts.shape, unlikeness.shape[1]
    shared = np.empty(lanes, np.float32)
    for row in range(labels.shape[0]):
        top, left, right = row * CELL + HALF_CELL - lines // 2, 0, 0
        while right < labels.shape[1]:
            left, label = right, labels[row, right]
            while right < min(left + lanes // windows, labels.shape[1]) and labels[row, right] == label:
                right += 1
            shared[:], centre = 0, left * CELL + HALF_CELL
            for run in range(np.uint64(starts[label]), np.uint64(starts[label + 1])):
                line = np.uint64(runs[run, ROW] - top)
                if line < np.uint64(lines):
                    start, stop = np.float32(runs[run, START] - centre), np.float32(runs[run, STOP] - centre)
                    for k in range(lanes):
                        common = min(lasts[line, k], stop) - max(firsts[line, k], start)
                        shared[k] += max(common, np.float32(0))
            for column in range(left, right):
                best, at = 0, (column - left) * windows
                for k in range(windows):
                    if (shared[at + k], unlikeness[label, best]) > (shared[at + best], unlikeness[label, k]):
                        best = k
                chosen[row, column], overlap[row, column] = best, shared[at + best]


@vector_kernel
def _sum_tile(
    planes: np.ndarray,
    spans: np.ndarray,
    chosen: np.ndarray,
    top: int,
    bottom: int,
    left: int,
    right: int,
    prefix: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Take the prefix sums of one image row at a time, and add its span to every window that crosses it."""
    height, width = planes.shape[1:]
    reach = spans.shape[1] // 2
    origin = max(left * CELL + HALF_CELL - reach, 0)
    length = min(right * CELL - HALF_CELL + reach, width) - origin
    for y in range(max(top * CELL + HALF_CELL - reach, 0), min(bottom * CELL - HALF_CELL + reach, height)):
        totals = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for x in range(length):
            v = planes[:, y, np.uint64(origin + x)]
            a, b, c, d, e, f, g = totals
            totals = a + v[0], b + v[1], c + v[2], d + v[3], e + v[4], f + v[5], g + v[6]
            for k in range(_PLANES):
                prefix[x + 1, k] = totals[k]
        for row in range(top, bottom):
            line = y - (row * CELL + HALF_CELL - reach)
            if not 0 <= line < 2 * reach:
                continue
            for column in range(np.uint64(left), np.uint64(right)):
                window, centre = np.uint64(chosen[row, column]), np.int64(column) * CELL + HALF_CELL - origin
                start = max(centre + spans[window, line, 0], 0)
                stop = min(centre + spans[window, line, 1], length)
                if start < stop:
                    for k in range(_PLANES):
                        sums[row, column, k] += prefix[np.uint64(stop), k] - prefix[np.uint64(start), k]
                    sums[row, column, _PLANES] += stop - start
