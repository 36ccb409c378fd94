"""Each tile of a photo against the projected fingerprint, at every small shift.

Once these surfaces are known, the correlation under any small warp is a sum of one value from each.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from prnuloc.compute import for_bands, vector_kernel
from prnuloc.geometry.fourier import at_all_shifts, spectrum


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
        size = 8 * cv2.getOptimalDFTSize(math.ceil((side + 2 * margin) / 8))
        values, shifts = np.empty((rows, columns, span, span), np.float32), np.arange(span) - reach
        near = np.s_[:span, :span] if margin else np.ix_(shifts, shifts)

        def measure_row(row: int, _: int) -> None:
            top = row * side - margin
            strip, band = levelled[row * side : (row + 1) * side], pattern[max(top, 0) : top + size]
            above = max(-top, 0)
            around = cv2.copyMakeBorder(
                band, above, size - above - len(band), margin, size, cv2.BORDER_CONSTANT
            )
            for surface, left in zip(values[row], range(0, strip.shape[1], side), strict=True):
                tile = spectrum(strip[:, left : left + side], (size, size))
                np.divide(at_all_shifts(cv2.dft(around[:, left : left + size]), tile)[near], size**2, surface)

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

    def scores(self, basis: np.ndarray, trials: np.ndarray, amounts: ArrayLike = (1,)) -> np.ndarray:
        """Standard scores, M x A, of M warps times A amounts, at the nearest pixel.

        A warp shifts the tiles by `basis` (N x 2 x P) times its row of `trials` (M x P).
        """
        basis, amounts = np.ascontiguousarray(basis, np.float32), np.asarray(amounts, np.float32)

        def score_some(start: int, stop: int) -> np.ndarray:
            return _sum_nearest(
                self.values, basis, np.ascontiguousarray(trials[start:stop].T, np.float32), amounts
            )

        return np.hstack(for_bands(score_some, len(trials), 512)).T / np.sqrt(self.variances.sum() + 1e-30)

    def pool(self, values: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
        """Standard scores of N or N x M values over the tiles within a radius, and the deviations."""
        deviations = np.sqrt(_box_sums(self._floored, self.grid, radius)).astype(np.float32)
        return (_box_sums(values, self.grid, radius).T / deviations).T, deviations

    @cached_property
    def _floored(self) -> np.ndarray:
        """The variances, raised for slivers of tiles at an edge, which are far from normal."""
        return self.variances.clip(0.25 * np.median(np.append(self.variances[self.variances > 0], 1e-30)))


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
def _sum_nearest(
    values: np.ndarray, basis: np.ndarray, trials: np.ndarray, amounts: np.ndarray
) -> np.ndarray:
    """A x M sums, for P x M trials. Shifts out of reach read the surface's rim."""
    span, count = np.int32(values.shape[1]), trials.shape[1]
    middle, last = np.float32(span / 2), np.float32(span - 1)
    sums, moves = np.zeros((len(amounts), count), np.float32), np.empty((2, count), np.float32)
    places, across, down = np.empty(count, np.uint32), moves[0], moves[1]
    for tile in range(len(values)):
        flat = values[tile].ravel()
        moves[:] = 0
        for term in range(len(trials)):
            dx, dy, shares = basis[tile, 0, term], basis[tile, 1, term], trials[term]
            for i in range(count):
                across[i] += dx * shares[i]
                down[i] += dy * shares[i]
        for step in range(len(amounts)):
            amount, total = amounts[step], sums[step]
            for i in range(count):
                x = min(max(middle + across[i] * amount, np.float32(0)), last)
                y = min(max(middle + down[i] * amount, np.float32(0)), last)
                places[i] = np.int32(np.floor(y) * np.float32(span) + np.floor(x))
            for i in range(count):
                total[i] += flat[places[i]]
    return sums
