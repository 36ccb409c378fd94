"""Removing from a residual or fingerprint the patterns that cameras of one model share."""

from itertools import count

import cv2
import numpy as np

from prnuloc.compute import for_bands, parallel_map, vector_kernel
from prnuloc.noise.shrinkage import LANES, REACH, SPAN, local_gain

TILE = 2048
"""Longest side of one DFT. Larger planes are cleaned in tiles, so that time and memory stay linear."""


def clean(plane: np.ndarray) -> np.ndarray:
    """Remove row and column means of each 2x2 sub-lattice, then the peaks of the spectrum. H x W float32."""
    return clean_in_place(np.array(plane, np.float32, order="C"))


def clean_in_place(plane: np.ndarray) -> np.ndarray:
    """`clean` a contiguous float32 plane, and return it."""
    height = len(plane)
    sums = sum(for_bands(lambda start, stop: _centre_rows(plane, start, stop), height))
    means = (sums / np.array([[(height + 1) // 2], [max(height // 2, 1)]])).astype(np.float32)
    parallel_map(lambda tile: _flatten_spectrum(plane[tile], means[:, tile[1]]), tiles(plane.shape))
    return plane


def tiles(shape: tuple[int, ...], longest: int = TILE) -> list[tuple[slice, slice]]:
    """Cut a plane into nearly equal tiles, at multiples of 16 px."""

    def spans(length: int) -> list[slice]:
        side = -(-length // (16 * -(-length // longest))) * 16
        return [slice(start, min(start + side, length)) for start in range(0, length, side)]

    return [(rows, columns) for rows in spans(shape[0]) for columns in spans(shape[1])]


@vector_kernel
def _centre_rows(plane: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Subtract the means of each row's even and odd pixels. Returns the column sums by row parity."""
    width = plane.shape[1]
    columns = np.empty((2, width), np.float32)
    columns[:] = 0
    for y in range(start, stop):
        row, sums = plane[y], columns[y % 2]
        total = odd = np.float32(0)
        for x in range(width):
            total += row[x]
            odd += row[x] * np.float32(x & 1)
        even_mean, odd_mean = (
            np.float32((total - odd) / ((width + 1) // 2)),
            np.float32(odd / max(width // 2, 1)),
        )
        for x in range(width):
            row[x] -= odd_mean if x & 1 else even_mean
            sums[x] += row[x]
    return columns


def _flatten_spectrum(tile: np.ndarray, means: np.ndarray) -> None:
    """In place, subtract the even and odd rows' column `means`, and shrink the DFT's magnitudes.

    The tile is padded with zeros to a size that transforms fast.
    """
    rows, columns = tile.shape
    height, width = _fast_length(rows), 2 * cv2.getOptimalDFTSize((columns + 1) // 2)
    # OpenCV packs a half spectrum into the signal's own shape. With one more column on each side, only its
    # first and last columns must be unpacked to give pairs of real and imaginary parts throughout.
    spectrum, shrunk = np.empty((2, height, width + 2), np.float32)
    packed = spectrum[:, 1:-1]
    packed[rows:] = packed[:, columns:] = 0
    for parity in range(2):
        np.subtract(tile[parity::2], means[parity], out=packed[parity:rows:2, :columns])
    # The mean power of an unnormalised DFT is the signal's energy.
    energy = cv2.norm(packed, cv2.NORM_L2SQR)
    if energy < 1e-20:
        tile[:] = 0
        return
    packed[:] = cv2.dft(packed, packed)
    spectrum[:, :2], spectrum[:, -2:] = _unpack(packed[:, 0]), _unpack(packed[:, -1])
    for_bands(lambda start, stop: _shrink(spectrum, start, stop, energy, shrunk), height)
    packed = shrunk[:, 1:-1]
    packed[:, 0], packed[:, -1] = _pack(shrunk[:, :2]), _pack(shrunk[:, -2:])
    tile[:] = cv2.idft(packed, packed, cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[:rows, :columns]


def _fast_length(least: int) -> int:
    """The next length without a prime factor above 11."""
    return next(length for length in count(least) if pow(2 * 3 * 5 * 7 * 11, 32, length) == 0)


def _unpack(packed: np.ndarray) -> np.ndarray:
    """The N x 2 parts of a real signal's spectrum, from Re 0, Re 1, Im 1, Re 2, Im 2 and so on."""
    count = len(packed)
    half = np.r_[packed[0], 0, packed[1:], [0] * (1 - count % 2)].reshape(-1, 2)
    return np.vstack([half, half[(count - 1) // 2 : 0 : -1] * (1, -1)])


def _pack(parts: np.ndarray) -> np.ndarray:
    return np.r_[parts[0, 0], parts[1:].ravel()][: len(parts)]


@vector_kernel
def _shrink(spectrum: np.ndarray, start: int, stop: int, variance: float, shrunk: np.ndarray) -> None:
    """Shrink rows of a half spectrum, given as pairs of floats. Its margins follow from its symmetry."""
    height, width = spectrum.shape[0], spectrum.shape[1] // 2
    period = 2 * (width - 1)
    padded = -(-width // LANES) * LANES
    power = np.zeros((SPAN, padded + LANES), np.float32)
    sums, gain = np.empty((4, padded + LANES), np.float32), np.empty(padded, np.float32)
    for y in range(start - REACH, stop + REACH):
        row, slot, done = y % height, y % SPAN, y - REACH
        for x in range(width):
            power[slot, x + REACH] = spectrum[row, 2 * x] ** 2 + spectrum[row, 2 * x + 1] ** 2
        for margin in range(2 * REACH):
            column = margin if margin < REACH else width + margin
            x = (column - REACH) % period
            source, x = (row, x) if x < width else (-y % height, period - x)
            power[slot, column] = spectrum[source, 2 * x] ** 2 + spectrum[source, 2 * x + 1] ** 2
        if done >= start:
            local_gain(power, done, variance, sums, gain)
            for x in range(width):
                shrunk[done, 2 * x] = spectrum[done, 2 * x] * gain[x]
                shrunk[done, 2 * x + 1] = spectrum[done, 2 * x + 1] * gain[x]
