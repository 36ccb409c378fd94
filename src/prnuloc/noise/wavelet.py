"""The db4 wavelet transform with symmetric borders, and the shrinkage of its details to noise."""

import numpy as np

from prnuloc.compute import for_bands, kernel, vector_kernel
from prnuloc.noise.shrinkage import REACH, local_gain

LOW = np.array(
    [
        -0.010597401785069032,
        0.0328830116668852,
        0.030841381835560764,
        -0.18703481171909309,
        -0.027983769416859854,
        0.6308807679298589,
        0.7148465705529157,
        0.2303778133088965,
    ],
    np.float32,
)
HIGH = LOW[::-1] * np.array([-1, 1] * 4, np.float32)
NO_DETAILS = np.empty((0, 0, 0), np.float32)
_BAND = 48


def halved(shape: tuple[int, ...]) -> tuple[int, int]:
    """The shape of each sub-band of a plane."""
    return (shape[0] + 7) // 2, (shape[1] + 7) // 2


def split(plane: np.ndarray, sigma: float, weight: float, details: np.ndarray) -> np.ndarray:
    """Transform one level. Add `weight` times the noise in its details to `details`; return the rest."""
    coarse = np.empty(halved(plane.shape), np.float32)
    for_bands(
        lambda start, stop: _split(plane, start, stop, sigma**2, weight, coarse, details), len(coarse), _BAND
    )
    return coarse


def merge(coarse: np.ndarray, details: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Invert one level, giving a plane of `shape`. `details` is 3 x h x w, or `NO_DETAILS`."""
    plane = np.empty(shape, np.float32)
    for_bands(lambda start, stop: _merge(coarse, details, start, stop, plane), len(plane))
    return plane


@kernel
def _mirror(index: int, length: int) -> int:
    index %= 2 * length
    return index if index < length else 2 * length - 1 - index


@vector_kernel
def _filter_columns(plane: np.ndarray, y: int, taps: np.ndarray, line: np.ndarray) -> None:
    """Output row `y` of the vertical filter, with 6 mirrored samples before it and at least 7 after."""
    height, width = plane.shape
    r0, r1 = plane[_mirror(2 * y + 1, height)], plane[_mirror(2 * y, height)]
    r2, r3 = plane[_mirror(2 * y - 1, height)], plane[_mirror(2 * y - 2, height)]
    r4, r5 = plane[_mirror(2 * y - 3, height)], plane[_mirror(2 * y - 4, height)]
    r6, r7 = plane[_mirror(2 * y - 5, height)], plane[_mirror(2 * y - 6, height)]
    t0, t1, t2, t3, t4, t5, t6, t7 = taps[0], taps[1], taps[2], taps[3], taps[4], taps[5], taps[6], taps[7]
    inner = line[6:]
    for x in range(width):
        near = t0 * r0[x] + t1 * r1[x] + t2 * r2[x] + t3 * r3[x]
        inner[x] = near + t4 * r4[x] + t5 * r5[x] + t6 * r6[x] + t7 * r7[x]
    for x in range(6):
        line[x] = inner[_mirror(x - 6, width)]
    for x in range(width, len(inner)):
        inner[x] = inner[_mirror(x, width)]


@vector_kernel
def _filter_row(
    line: np.ndarray, even: np.ndarray, odd: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    for x in range(len(even)):
        even[x], odd[x] = line[2 * x], line[2 * x + 1]
    for x in range(len(low)):
        smooth = rough = np.float32(0)
        for j in range(4):
            smooth += LOW[7 - 2 * j] * even[x + j] + LOW[6 - 2 * j] * odd[x + j]
            rough += HIGH[7 - 2 * j] * even[x + j] + HIGH[6 - 2 * j] * odd[x + j]
        low[x], high[x] = smooth, rough


@vector_kernel
def _split(
    plane: np.ndarray,
    start: int,
    stop: int,
    variance: float,
    weight: float,
    coarse: np.ndarray,
    details: np.ndarray,
) -> None:
    height, width = coarse.shape
    rows = stop - start + 2 * REACH
    bands = np.empty((4, rows, width), np.float32)
    power = np.empty((rows, width + 2 * REACH), np.float32)
    line = np.empty(2 * width + 6, np.float32)
    scratch = np.empty((5, width + 2 * REACH), np.float32)
    even, odd, gain = scratch[0, : width + 3], scratch[1, : width + 3], scratch[4]
    bands[:] = 0
    power[:] = 0
    for y in range(max(start - REACH, 0), min(stop + REACH, height)):
        row = y - start + REACH
        _filter_columns(plane, y, LOW, line)
        _filter_row(line, even, odd, coarse[y] if start <= y < stop else bands[3, row], bands[0, row])
        _filter_columns(plane, y, HIGH, line)
        _filter_row(line, even, odd, bands[1, row], bands[2, row])
    share = np.float32(weight)
    for band in range(3):
        for row in range(rows):
            values, squares = bands[band, row], power[row, REACH:]
            for x in range(width):
                squares[x] = values[x] * values[x]
        for row in range(stop - start):
            local_gain(power, row, variance, scratch, gain)
            values, target = bands[band, row + REACH], details[band, start + row]
            for x in range(width):
                target[x] += share * gain[x] * values[x]


@vector_kernel
def _add_columns(band: np.ndarray, y: int, taps: np.ndarray, line: np.ndarray) -> None:
    first, phase = y // 2, 1 - y % 2
    r0, r1, r2, r3 = band[first], band[first + 1], band[first + 2], band[first + 3]
    t0, t1, t2, t3 = taps[phase], taps[phase + 2], taps[phase + 4], taps[phase + 6]
    for x in range(len(line)):
        line[x] += t0 * r0[x] + t1 * r1[x] + t2 * r2[x] + t3 * r3[x]


@vector_kernel
def _merge(coarse: np.ndarray, details: np.ndarray, start: int, stop: int, plane: np.ndarray) -> None:
    width = coarse.shape[1]
    lines = np.empty((2, width), np.float32)
    line = np.empty(2 * width, np.float32)
    low, high = lines[0], lines[1]
    for y in range(start, stop):
        lines[:] = 0
        _add_columns(coarse, y, LOW, low)
        if len(details):
            _add_columns(details[1], y, HIGH, low)
            _add_columns(details[0], y, LOW, high)
            _add_columns(details[2], y, HIGH, high)
        for x in range(width - 3):
            even = odd = np.float32(0)
            for j in range(4):
                even += LOW[2 * j + 1] * low[x + j] + HIGH[2 * j + 1] * high[x + j]
                odd += LOW[2 * j] * low[x + j] + HIGH[2 * j] * high[x + j]
            line[2 * x], line[2 * x + 1] = even, odd
        target = plane[y]
        for x in range(len(target)):
            target[x] = line[x]
