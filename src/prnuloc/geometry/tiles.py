"""Each tile of a photo against the projected fingerprint, at every small shift.

Once these surfaces are known, the correlation under any small warp is a sum of one value from each.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.compute import for_bands, vector_kernel


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Tiles run row by row."""

    values: np.ndarray
    """N x D x D float32, D = 2 · reach + 1. A peak at reach + d: the tile holds the pattern from d away."""
    variances: np.ndarray
    """N: of a tile's values by chance. With a levelled residual, its peak is in proportion too."""
    grid: tuple[int, int]
    side: int

    @classmethod
    def measure(cls, levelled: np.ndarray, pattern: np.ndarray, side: int, reach: int) -> "Surfaces":
        """Correlate two H x W planes. In tiles of 128 px or more shifts wrap around, at little loss."""
        rows, columns = (-(-length // side) for length in levelled.shape)
        margin, span = reach * (side < 128), 2 * reach + 1
        size = 2 * cv2.getOptimalDFTSize(side // 2 + margin)
        around = cv2.copyMakeBorder(pattern, margin, size, margin, size, cv2.BORDER_CONSTANT)
        values, shifts = np.zeros((rows, columns, span, span), np.float32), np.arange(span) + margin - reach

        def measure_row(row: int, _: int) -> None:
            top, strip = row * side, levelled[row * side : (row + 1) * side]
            tile, surfaces = np.zeros((size, size), np.float32), np.empty((columns, size, size), np.float32)
            for column, surface in enumerate(surfaces):
                left = column * side
                part = strip[:, left : left + side]
                tile[: len(part), : part.shape[1]], tile[:side, part.shape[1] : side] = part, 0
                spectra = cv2.dft(around[top : top + size, left : left + size]), cv2.dft(tile, None, 0, side)
                product = cv2.mulSpectrums(*spectra, 0, conjB=True)
                cv2.idft(product, surface, cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE, span if margin else 0)
            values[row] = surfaces[:, shifts][:, :, shifts]

        for_bands(measure_row, rows, 1)
        values = values.reshape(-1, span, span)
        rim = np.concatenate([values[:, [0, 1, -2, -1]], values[:, :, [0, 1, -2, -1]].swapaxes(1, 2)], 1)
        return cls(values, np.square(rim, dtype=np.float64).mean((1, 2)), (rows, columns), side)

    @property
    def reach(self) -> int:
        """The largest shift."""
        return self.values.shape[1] // 2

    @property
    def centres(self) -> np.ndarray:
        """N x 2: x and y."""
        return (np.indices(self.grid)[::-1].reshape(2, -1).T + 0.5) * self.side

    def at(self, moves: np.ndarray) -> np.ndarray:
        """Each tile's value at its own shift (N x 2), by cubic interpolation; 0 out of reach."""
        return _interpolate(self.values, np.ascontiguousarray(moves + self.reach, np.float32))

    def scores(self, warps: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Standard scores, M x A, of M warps (N x M x 2 shifts) times A amounts, at the nearest pixel."""
        warps, amounts = np.ascontiguousarray(warps, np.float32), np.asarray(amounts, np.float32)
        sums = for_bands(lambda a, b: _sum_nearest(self.values[a:b], warps[a:b], amounts), len(warps), 256)
        return np.sum(sums, axis=0) / np.sqrt(self.variances.sum() + 1e-30)

    def pool(self, values: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
        """Standard scores of N or N x M values over the tiles within a radius, and the deviations."""
        # A sliver of a tile, at an edge, is far from normal.
        floor = 0.25 * np.median(np.append(self.variances[self.variances > 0], 1e-30))
        deviations = np.sqrt(_box_sums(self.variances.clip(floor), self.grid, radius)).astype(np.float32)
        return (_box_sums(values, self.grid, radius).T / deviations).T, deviations


def _box_sums(values: np.ndarray, grid: tuple[int, int], radius: int) -> np.ndarray:
    if not radius:
        return values
    rows, columns = (
        (np.abs(np.subtract.outer(np.arange(n), np.arange(n))) <= radius).astype(values.dtype) for n in grid
    )
    return (columns @ (rows @ values.reshape(grid[0], -1)).reshape(*grid, -1)).reshape(values.shape)


@vector_kernel
def _interpolate(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    found, last = np.zeros(len(values)), values.shape[1] - 2
    for tile in range(len(values)):
        x, y = places[tile]
        if 1 <= x < last and 1 <= y < last:
            for row in range(int(y) - 1, int(y) + 3):
                for column in range(int(x) - 1, int(x) + 3):
                    found[tile] += _cubic(abs(row - y)) * _cubic(abs(column - x)) * values[tile, row, column]
    return found


@vector_kernel
def _cubic(d: float) -> float:
    return (1.5 * d - 2.5) * d * d + 1 if d < 1 else ((2.5 - 0.5 * d) * d - 4) * d + 2


@vector_kernel
def _sum_nearest(values: np.ndarray, warps: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    span = values.shape[1]
    sums, middle = np.zeros((warps.shape[1], len(amounts)), np.float32), np.float32(span / 2)
    flat, places = np.zeros(span * span + 1, np.float32), np.empty(len(amounts), np.uint32)
    for tile in range(len(values)):
        flat[:-1] = values[tile].ravel()  # The last stays 0, for what is out of reach.
        for index in range(len(sums)):
            across, down, total = warps[tile, index, 0], warps[tile, index, 1], sums[index]
            for step in range(len(amounts)):
                x, y = middle + across * amounts[step], middle + down * amounts[step]
                within = (x >= 0) & (x < span) & (y >= 0) & (y < span)
                places[step] = np.int32(y) * span + np.int32(x) if within else span * span
            for step in range(len(amounts)):
                total[step] += flat[places[step]]
    return sums
