"""Removing from a residual or fingerprint the patterns that cameras of one model share."""

import cv2
import numpy as np
from scipy import fft

from prnuloc.compute import for_bands, parallel_map, vector_kernel
from prnuloc.noise.shrinkage import REACH, local_gain

TILE = 2048
"""Longest side of one DFT. Larger planes are cleaned in tiles, so that time and memory stay linear."""


def clean(plane: np.ndarray) -> np.ndarray:
    """Remove row and column means of each 2x2 sub-lattice, then the peaks of the spectrum. H x W float32."""
    plane = np.ascontiguousarray(plane, np.float32)
    cleaned = _zero_mean(plane)
    parallel_map(lambda tile: _flatten_spectrum(cleaned[tile]), tiles(plane.shape))
    return cleaned


def tiles(shape: tuple[int, ...], longest: int = TILE) -> list[tuple[slice, slice]]:
    """Cut a plane into nearly equal tiles, at multiples of 16 px."""

    def spans(length: int) -> list[slice]:
        side = -(-length // (16 * -(-length // longest))) * 16
        return [slice(start, min(start + side, length)) for start in range(0, length, side)]

    return [(rows, columns) for rows in spans(shape[0]) for columns in spans(shape[1])]


def _zero_mean(plane: np.ndarray) -> np.ndarray:
    height = len(plane)
    centred = np.empty_like(plane)
    sums = sum(for_bands(lambda start, stop: _centre_rows(plane, start, stop, centred), height))
    means = (sums / np.array([[(height + 1) // 2], [max(height // 2, 1)]])).astype(np.float32)

    def centre_columns(start: int, stop: int) -> None:
        centred[start:stop:2] -= means[0]
        centred[start + 1 : stop : 2] -= means[1]

    for_bands(centre_columns, height)
    return centred


@vector_kernel
def _centre_rows(plane: np.ndarray, start: int, stop: int, centred: np.ndarray) -> np.ndarray:
    """Subtract the means of each row's even and odd pixels. Returns the column sums by row parity."""
    width = plane.shape[1]
    columns = np.empty((2, width), np.float32)
    columns[:] = 0
    for y in range(start, stop):
        row, target, sums = plane[y], centred[y], columns[y % 2]
        total = odd = np.float32(0)
        for x in range(width):
            total += row[x]
            odd += row[x] * np.float32(x & 1)
        even_mean, odd_mean = (
            np.float32((total - odd) / ((width + 1) // 2)),
            np.float32(odd / max(width // 2, 1)),
        )
        for x in range(width):
            target[x] = row[x] - (odd_mean if x & 1 else even_mean)
            sums[x] += target[x]
    return columns


def _flatten_spectrum(tile: np.ndarray) -> None:
    """Shrink the DFT's magnitudes in place. The tile is padded with zeros to a size that transforms fast."""
    rows, columns = tile.shape
    height, width = fft.next_fast_len(rows), 2 * fft.next_fast_len((columns + 1) // 2, real=True)
    # The mean power of an unnormalised DFT is the signal's energy.
    energy = cv2.norm(tile, cv2.NORM_L2SQR)
    if energy < 1e-20:
        return
    # OpenCV packs a half spectrum into the signal's own shape. With one more column on each side, only its
    # first and last columns must be unpacked to give pairs of real and imaginary parts throughout.
    spectrum, shrunk = np.empty((2, height, width + 2), np.float32)
    packed = spectrum[:, 1:-1]
    packed[:rows, :columns], packed[rows:], packed[:, columns:] = tile, 0, 0
    packed[:] = cv2.dft(packed, packed)
    spectrum[:, :2], spectrum[:, -2:] = _unpack(packed[:, 0]), _unpack(packed[:, -1])
    for_bands(lambda start, stop: _shrink(spectrum, start, stop, energy, shrunk), height, 64)
    packed = shrunk[:, 1:-1]
    packed[:, 0], packed[:, -1] = _pack(shrunk[:, :2]), _pack(shrunk[:, -2:])
    tile[:] = cv2.idft(packed, packed, cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[:rows, :columns]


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
    power = np.empty((stop - start + 2 * REACH, width + 2 * REACH), np.float32)
    scratch = np.empty((5, width + 2 * REACH), np.float32)
    for row in range(len(power)):
        y = start + row - REACH
        values, opposite, squares = spectrum[y % height], spectrum[-y % height], power[row, REACH:]
        for x in range(width):
            squares[x] = values[2 * x] * values[2 * x] + values[2 * x + 1] * values[2 * x + 1]
        for margin in range(2 * REACH):
            column = margin if margin < REACH else width + margin
            x = (column - REACH) % period
            source, x = (values, x) if x < width else (opposite, period - x)
            power[row, column] = source[2 * x] * source[2 * x] + source[2 * x + 1] * source[2 * x + 1]
    gain = scratch[4]
    for y in range(start, stop):
        local_gain(power, y - start, variance, scratch, gain)
        values, target = spectrum[y], shrunk[y]
        for x in range(width):
            target[2 * x], target[2 * x + 1] = values[2 * x] * gain[x], values[2 * x + 1] * gain[x]
