"""Extended topology preserving segmentation, plain and entropy-guided: Eq. (4) and Algorithm 1."""

from typing import NamedTuple

import numpy as np

from prnuloc.compute import kernel, vector_kernel
from prnuloc.paper.planes import COUNT
from prnuloc.paper.segmentation.moves import MOMENTS, block_moments, move_macropixels
from prnuloc.paper.segmentation.seeds import regular_grid
from prnuloc.settings import SegmentationSettings


class Guidance(NamedTuple):
    """What the entropy term of Eq. (8) needs."""

    planes: np.ndarray
    """The evidence, 7 x H x W float32."""
    table: np.ndarray
    """`Predictor.table`."""
    weight: float
    """λ_etp."""


def etps(
    integral: np.ndarray, count: int, settings: SegmentationSettings, guidance: Guidance | None = None
) -> np.ndarray:
    """Label an image, given as its CIELAB integral, with about `count` 4-connected superpixels."""
    partition = Partition(integral, count, settings)
    while True:
        reliable = partition.macropixel >= settings.etps_entropy_macropixel
        partition.refine(guidance if reliable else None)
        if partition.macropixel == 1:
            return np.ascontiguousarray(partition.labels[1:-1, 1:-1])
        partition.bisect()


class Partition:
    """Superpixels made of macropixels, which lie on a grid with the edges `rows` and `columns`.

    `labels` holds each macropixel's superpixel, inside a frame of -1. `moments` holds each superpixel's
    running sums of colour and position, and its size.
    """

    def __init__(self, integral: np.ndarray, count: int, settings: SegmentationSettings) -> None:
        self._integral, self._settings = integral, settings
        self.rows, self.columns = regular_grid((integral.shape[0] - 1, integral.shape[1] - 1), count)
        heights, widths = np.diff(self.rows), np.diff(self.columns)
        cells = np.arange(len(heights) * len(widths), dtype=np.int32).reshape(len(heights), -1)
        self.labels = np.pad(cells, 1, constant_values=-1)
        self._smallest = np.maximum(settings.etps_minimal_size * np.outer(heights, widths).ravel(), 1.0)
        self._divide(
            *(np.clip(-(-sides // settings.etps_macropixel), 2, sides) for sides in (heights, widths))
        )
        self.moments = np.zeros((cells.size, MOMENTS))
        _sum_moments(integral, self.rows, self.columns, self.labels, self.moments)

    @property
    def macropixel(self) -> int:
        """m: the longest side of any macropixel."""
        return int(max(np.diff(self.rows).max(), np.diff(self.columns).max()))

    def bisect(self) -> None:
        """Bisect or quadrisect every macropixel that can be divided."""
        self._divide(np.minimum(np.diff(self.rows), 2), np.minimum(np.diff(self.columns), 2))

    def _divide(self, down: np.ndarray, across: np.ndarray) -> None:
        """Cut each row of macropixels into `down` equal parts, and each column into `across`."""
        self.rows, row_parents = _cut(self.rows, down)
        self.columns, column_parents = _cut(self.columns, across)
        self.labels = self.labels.take(column_parents, axis=1).take(row_parents, axis=0)

    def refine(self, guidance: Guidance | None) -> np.ndarray:
        """Move boundary macropixels while that lowers the energy. Returns the running evidence, K x 8."""
        evidence = np.zeros((len(self.moments), COUNT + 1))
        if guidance is None:
            blocks, table, entropy = evidence, evidence, 0.0  # Never read.
        else:
            blocks, table, entropy = np.zeros((self.labels.size, COUNT + 1)), guidance.table, guidance.weight
            _sum_evidence(guidance.planes, self.rows, self.columns, self.labels, blocks, evidence)
        weights = float(self._settings.etps_position), float(self._settings.etps_boundary), float(entropy)
        move_macropixels(
            self.labels.reshape(-1),
            self.rows,
            self.columns,
            self._integral,
            self.moments,
            self._smallest,
            blocks,
            evidence,
            table,
            weights,
        )
        return evidence


def _cut(edges: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Finer edges along one axis, and for each framed new interval the framed old one that it lies in."""
    parents = np.repeat(np.arange(len(parts)), parts)
    position = np.arange(len(parents)) - (np.cumsum(parts) - parts)[parents]
    starts = edges[parents] + np.diff(edges)[parents] * position // parts[parents]
    return np.append(starts, edges[-1]), np.concatenate([[0], parents + 1, [len(parts) + 1]])


@kernel
def _sum_moments(
    integral: np.ndarray, rows: np.ndarray, columns: np.ndarray, labels: np.ndarray, moments: np.ndarray
) -> None:
    for y in range(len(rows) - 1):
        for x in range(len(columns) - 1):
            block = block_moments(integral, rows[y], rows[y + 1], columns[x], columns[x + 1])
            for k in range(MOMENTS):
                moments[labels[y + 1, x + 1], k] += block[k]


@vector_kernel
def _sum_evidence(
    planes: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    labels: np.ndarray,
    blocks: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Sum the planes over each macropixel, in the order of the framed labels, and over each superpixel."""
    line = np.empty(planes.shape[2], np.float32)
    for row in range(len(rows) - 1):
        for plane in range(COUNT + 1):
            for x in range(len(line)):
                line[x] = rows[row + 1] - rows[row] if plane == COUNT else 0
            for y in range(rows[row], rows[row + 1] if plane < COUNT else 0):
                values = planes[plane, y]
                for x in range(len(line)):
                    line[x] += values[x]
            for column in range(len(columns) - 1):
                total = 0.0
                for x in range(columns[column], columns[column + 1]):
                    total += line[np.uintp(x)]
                blocks[(row + 1) * labels.shape[1] + column + 1, plane] = total
                evidence[labels[row + 1, column + 1], plane] += total
