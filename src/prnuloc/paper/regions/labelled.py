"""Sums over superpixels, which are held as horizontal runs of pixels."""

import numpy as np

from prnuloc.blocks import cell_centres, grid_shape
from prnuloc.compute import kernel, vector_kernel
from prnuloc.settings import CELL

ROW, START, STOP, LABEL = range(4)
"""Columns of `Superpixels.runs`."""


class Superpixels:
    """The regions of an H x W int32 label image, numbered from 0 without gaps."""

    def __init__(self, labels: np.ndarray) -> None:
        self.shape = labels.shape
        self.runs = _find_runs(labels, int(np.count_nonzero(labels[:, 1:] != labels[:, :-1])) + len(labels))
        """N x 4 int32, in raster order."""
        self.count = int(self.runs[:, LABEL].max()) + 1
        self.at_cells = labels[np.ix_(*map(cell_centres, labels.shape))]
        """The label at the centre of each cell."""

    def sums(self, planes: np.ndarray) -> np.ndarray:
        """Sum P x H x W float32 planes: count x (P + 1) float64, the pixel count last."""
        sums = np.zeros((self.count, len(planes) + 1))
        _sum_runs(planes, self.runs, sums)
        return sums

    def to_cells(self, values: np.ndarray) -> np.ndarray:
        """Give each pixel its superpixel's float32 value, and average over cells."""
        totals, areas = np.zeros((2, *grid_shape(self.shape)))
        _spread(values, self.runs, totals, areas)
        return (totals / areas).astype(np.float32)

    def elongations(self) -> np.ndarray:
        """count x 2: the log of each one's aspect, times the cosine and sine of twice its axis's angle.

        Both come from the second moments, so a rectangle gets its own aspect.
        """
        moments = np.zeros((6, self.count))
        _add_moments(self.runs, moments)
        x, y, xx, xy, yy = moments[1:] / moments[0]
        xx, xy, yy = xx - x * x + 1 / 12, xy - x * y, yy - y * y + 1 / 12
        stretch = np.hypot(xx - yy, 2 * xy)
        log_aspect = np.arctanh(stretch / (xx + yy))
        return np.column_stack([xx - yy, 2 * xy]) * (log_aspect / np.maximum(stretch, 1e-9))[:, None]

    def grouped_runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The runs sorted by label, and the count + 1 indices at which each label starts."""
        starts = np.append(0, np.bincount(self.runs[:, LABEL]).cumsum())
        grouped = np.empty_like(self.runs)
        _group(self.runs, starts.copy(), grouped)
        return grouped, starts


@kernel
def _find_runs(labels: np.ndarray, count: int) -> np.ndarray:
    runs, found = np.empty((count, 4), np.int32), 0
    height, width = labels.shape
    for y in range(height):
        row, start, label = labels[y], 0, labels[y, 0]
        for x in range(width + 1):
            if x == width or row[x] != label:
                runs[found, ROW], runs[found, START], runs[found, STOP], runs[found, LABEL] = (
                    y,
                    start,
                    x,
                    label,
                )
                found, start, label = found + 1, x, row[min(x, width - 1)]
    return runs


@vector_kernel
def _sum_runs(planes: np.ndarray, runs: np.ndarray, sums: np.ndarray) -> None:
    depth = len(planes)
    for run in range(len(runs)):
        y, start, stop, label = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, LABEL]
        for plane in range(depth):
            total = np.float32(0)
            for x in range(np.uint64(start), np.uint64(stop)):
                total += planes[plane, y, x]
            sums[label, plane] += total
        sums[label, depth] += stop - start


@kernel
def _spread(values: np.ndarray, runs: np.ndarray, totals: np.ndarray, areas: np.ndarray) -> None:
    for run in range(len(runs)):
        row, start, stop = runs[run, ROW] // CELL, runs[run, START], runs[run, STOP]
        for column in range(start // CELL, (stop - 1) // CELL + 1):
            length = min(stop, (column + 1) * CELL) - max(start, column * CELL)
            totals[row, column] += length * values[runs[run, LABEL]]
            areas[row, column] += length


@kernel
def _add_moments(runs: np.ndarray, moments: np.ndarray) -> None:
    """Σ of 1, x, y, x², xy and y²."""
    for run in range(len(runs)):
        y, length = float(runs[run, ROW]), float(runs[run, STOP] - runs[run, START])
        x = runs[run, START] + (length - 1) / 2
        for k, mean in enumerate((1.0, x, y, x * x + (length * length - 1) / 12, x * y, y * y)):
            moments[k, runs[run, LABEL]] += length * mean


@kernel
def _group(runs: np.ndarray, places: np.ndarray, grouped: np.ndarray) -> None:
    for run in range(len(runs)):
        label = runs[run, LABEL]
        for k in range(4):
            grouped[places[label], k] = runs[run, k]
        places[label] += 1
