"""The db4 wavelet transform with symmetric borders, and the shrinkage of its details to noise."""

import numpy as np

from prnuloc.compute import for_bands, kernel, vector_kernel
from prnuloc.noise.shrinkage import LANES, REACH, SPAN, local_gain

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
_BAND = 96
_TAPS = len(LOW)


def halved(shape: tuple[int, ...]) -> tuple[int, int]:
    """The shape of each sub-band of a plane."""
    return (shape[0] + 7) // 2, (shape[1] + 7) // 2


def as_rows(image: np.ndarray) -> np.ndarray:
    """Each row's samples, read-only, so that one compiled version serves read-only and writable images."""
    rows = image.reshape(len(image), -1).view()
    rows.flags.writeable = False
    return rows


def split(
    image: np.ndarray, channel: int, sigma: float, weight: float, details: np.ndarray, *, add: bool
) -> np.ndarray:
    """Transform one channel of an H x W (x C) image by one level, and return the approximation.

    `weight` times the noise in its details is put into `details`, or added to them.
    """
    coarse, rows, width = np.empty(halved(image.shape), np.float32), as_rows(image), image.shape[1]
    for_bands(
        lambda start, stop: _split(rows, width, channel, start, stop, sigma**2, weight, add, coarse, details),
        len(coarse),
        _BAND,
    )
    return coarse


def merge(coarse: np.ndarray, details: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Invert one level into `plane`, and return that. `details` is 3 x h x w, or `NO_DETAILS`."""
    for_bands(lambda start, stop: _merge(coarse, details, start, stop, plane), len(plane))
    return plane


@kernel
def _mirror(index: int, length: int) -> int:
    index %= 2 * length
    return index if index < length else 2 * length - 1 - index


@vector_kernel
def _filter_row(
    rows: np.ndarray, y: int, width: int, channel: int, pairs: np.ndarray, ring: np.ndarray
) -> None:
    """Filter row `y` along its length, into its place among the last eight rows' low and high bands."""
    source, count, slot = rows[_mirror(y, len(rows)), channel:], rows.shape[1] // width, y % _TAPS
    if count == 1:  # Constant strides let the loops vectorise.
        for x in range(width // 2):
            pairs[0, x + 3], pairs[1, x + 3] = source[2 * x], source[2 * x + 1]
    else:
        for x in range(width // 2):
            pairs[0, x + 3], pairs[1, x + 3] = source[6 * x], source[6 * x + 3]
    for edge in range(14):
        x = edge if edge < 6 else width // 2 * 2 + edge
        pairs[x % 2, x // 2] = source[count * _mirror(x - 6, width)]
    for x in range(ring.shape[2]):
        smooth = rough = np.float32(0)
        for j in range(4):
            smooth += LOW[7 - 2 * j] * pairs[0, x + j] + LOW[6 - 2 * j] * pairs[1, x + j]
            rough += HIGH[7 - 2 * j] * pairs[0, x + j] + HIGH[6 - 2 * j] * pairs[1, x + j]
        ring[0, slot, x], ring[1, slot, x] = smooth, rough


@vector_kernel
def _filter_columns(ring: np.ndarray, half: int, last: int, bands: np.ndarray, slot: int) -> None:
    """Filter across the eight rows up to `last`, in one `half` of the ring, which gives two of four bands."""
    for x in range(ring.shape[2]):
        smooth = rough = np.float32(0)
        for j in range(_TAPS):
            value = ring[half, (last - j) & (_TAPS - 1), x]
            smooth += LOW[j] * value
            rough += HIGH[j] * value
        bands[half, slot, x], bands[half + 2, slot, x] = smooth, rough


@vector_kernel
def _split(
    rows: np.ndarray,
    width: int,
    channel: int,
    start: int,
    stop: int,
    variance: float,
    weight: float,
    add: bool,
    coarse: np.ndarray,
    details: np.ndarray,
) -> None:
    """Rows pass through small rings, which stay in the processor's cache however large the image is."""
    height, length = coarse.shape
    padded = -(-length // LANES) * LANES
    pairs = np.zeros((2, padded + LANES), np.float32)
    ring = np.empty((2, _TAPS, padded), np.float32)
    bands = np.empty((4, REACH + 1, padded), np.float32)
    power = np.zeros((3, SPAN, padded + LANES), np.float32)
    sums, gain = np.empty((4, padded + LANES), np.float32), np.empty(padded, np.float32)
    share, first = np.float32(weight), max(start - REACH, 0)
    for y in range(2 * first - 6, 2 * first):
        _filter_row(rows, y, width, channel, pairs, ring)
    for y in range(first, stop + REACH):
        slot, done = y % (REACH + 1), y - REACH
        if y < height:
            for half in range(2):
                _filter_row(rows, 2 * y + half, width, channel, pairs, ring)
            for half in range(2):
                _filter_columns(ring, half, 2 * y + 1, bands, slot)
        else:
            bands[:, slot] = 0
        if start <= y < stop:
            for x in range(length):
                coarse[y, x] = bands[0, slot, x]
        for band in range(3):
            for x in range(length):
                power[band, y % SPAN, x + REACH] = bands[band + 1, slot, x] * bands[band + 1, slot, x]
            if done < start:
                continue
            local_gain(power[band], done, variance, sums, gain)
            middle = done % (REACH + 1)
            if add:
                for x in range(length):
                    details[band, done, x] += share * gain[x] * bands[band + 1, middle, x]
            else:
                for x in range(length):
                    details[band, done, x] = share * gain[x] * bands[band + 1, middle, x]


@vector_kernel
def _merge(coarse: np.ndarray, details: np.ndarray, start: int, stop: int, plane: np.ndarray) -> None:
    """Two rows at a time, from an even `start`."""
    length, width = coarse.shape[1], plane.shape[1]
    low, high = np.zeros((2, length), np.float32), np.zeros((2, length), np.float32)
    for top in range(start // 2, (stop + 1) // 2):
        if len(details):
            _merge_columns(coarse, details[1], top, low)
            _merge_columns(details[0], details[2], top, high)
        else:
            _merge_columns(coarse, None, top, low)
        for phase in range(min(2, stop - 2 * top)):
            target = plane[2 * top + phase]
            for x in range(width // 2):
                even = odd = np.float32(0)
                for j in range(4):
                    even += LOW[2 * j + 1] * low[phase, x + j] + HIGH[2 * j + 1] * high[phase, x + j]
                    odd += LOW[2 * j] * low[phase, x + j] + HIGH[2 * j] * high[phase, x + j]
                target[2 * x], target[2 * x + 1] = even, odd
            if width % 2:
                even, x = np.float32(0), width // 2
                for j in range(4):
                    even += LOW[2 * j + 1] * low[phase, x + j] + HIGH[2 * j + 1] * high[phase, x + j]
                target[-1] = even


@vector_kernel
def _merge_columns(smooth: np.ndarray, rough: np.ndarray | None, top: int, lines: np.ndarray) -> None:
    for x in range(lines.shape[1]):
        even = odd = np.float32(0)
        for j in range(4):
            even += LOW[2 * j + 1] * smooth[top + j, x]
            odd += LOW[2 * j] * smooth[top + j, x]
            if rough is not None:
                even += HIGH[2 * j + 1] * rough[top + j, x]
                odd += HIGH[2 * j] * rough[top + j, x]
        lines[0, x], lines[1, x] = even, odd
