"""The regions of the method sg: around each cell, the connected pixels that resemble the central one.

Thirty-two windows are worked on at once, each in one bit of a uint32 array, so that one OR dilates them all.
"""

import math

import numpy as np

from prnuloc.blocks import cell_centres, grid_shape
from prnuloc.compute import for_bands, kernel
from prnuloc.settings import SegmentationGuidedSettings

_BITS = 32
_BIT_NUMBER = np.zeros(37, np.int64)
"""Powers of two differ modulo 37, which tells a lone bit's place."""
_BIT_NUMBER[2 ** np.arange(_BITS) % 37] = np.arange(_BITS)
_BAND = 16
_UNLIKE = 1e6
"""The colour of the pixels beyond the border."""


def similar_sums(pixels: np.ndarray, planes: np.ndarray, settings: SegmentationGuidedSettings) -> np.ndarray:
    """Sum P x H x W planes over each cell's region: cells x (P + 1) float64, the pixel count last.

    The region is the window's pixels of similar colour, closed with a disk, cut down to the part that is
    8-connected to the centre, and dilated until it is large enough or fills the window.
    """
    height, width = pixels.shape[:2]
    side, half = settings.window, settings.window // 2
    rows, columns = cell_centres(height), cell_centres(width)
    closing, growth = _disk(settings.closing_radius), _disk(settings.growth_radius)
    spanned = [
        np.minimum(c + half, n) - np.maximum(c - half, 0) for c, n in ((rows, height), (columns, width))
    ]
    wanted = np.minimum(np.outer(*spanned), settings.smallest_area)
    sums = np.empty((*grid_shape(pixels.shape), len(planes) + 1))

    def sum_strip(first: int, last: int, left: int) -> None:
        """Cell rows `first` to `last`, and 32 cell columns from `left` on."""
        ys, xs = rows[first:last] - rows[first], columns[left : left + _BITS] - columns[left]
        top, start = rows[first] - half, columns[left] - half
        source = np.s_[max(top, 0) : rows[last - 1] + half, max(start, 0) : start + xs[-1] + side]
        part = pixels[source]
        y, x = max(-top, 0), max(-start, 0)
        colours = np.full((3, ys[-1] + side, xs[-1] + side), _UNLIKE, np.float32)
        colours[:, y : y + part.shape[0], x : x + part.shape[1]] = part.transpose(2, 0, 1)
        prefix = np.zeros((colours.shape[1], colours.shape[2] + 1, sums.shape[2]))
        values = prefix[y : y + part.shape[0], x + 1 : x + 1 + part.shape[1]]
        values[..., :-1], values[..., -1] = planes[:, *source].transpose(1, 2, 0), 1
        _accumulate(prefix)
        region, other, work = np.empty((3, side, side), np.uint32)
        for row, y in enumerate(ys, first):
            _mark_similar(colours, y, xs, np.float32(3 * settings.similarity), region)
            _dilate(region, closing, work, other)
            _dilate(np.invert(other, out=other), closing, work, region)
            _keep_connected(np.invert(region, out=other), region)
            cells = np.s_[row, left : left + _BITS]
            _sum_grown(region, prefix[y:], xs, wanted[cells], growth, work, other, sums[cells])

    def sum_band(first: int, last: int) -> None:
        for left in range(0, len(columns), _BITS):
            sum_strip(first, last, left)

    for_bands(sum_band, len(rows), _BAND)
    return sums


def _disk(radius: int) -> np.ndarray:
    """Half the width of a disk at each distance from its middle row."""
    return np.array([math.isqrt(radius**2 - dy**2) for dy in range(radius + 1)])


@kernel
def _accumulate(prefix: np.ndarray) -> None:
    for y in range(len(prefix)):
        row = prefix[y]
        for x in range(len(row) - 1):
            for k in range(row.shape[1]):
                row[x + 1, k] += row[x, k]


@kernel
def _mark_similar(
    colours: np.ndarray, top: int, lefts: np.ndarray, limit: np.float32, region: np.ndarray
) -> None:
    side = len(region)
    for y in range(side):
        row = region[y]
        for x in range(side):
            row[x] = 0
        for bit in range(len(lefts)):
            left, flag = lefts[bit], np.uint32(1 << bit)
            middle = colours[:, top + side // 2, left + side // 2]
            r, g, b = middle[0], middle[1], middle[2]
            red, green, blue = (
                colours[0, top + y, left:],
                colours[1, top + y, left:],
                colours[2, top + y, left:],
            )
            for x in range(side):
                distance = abs(red[x] - r) + abs(green[x] - g) + abs(blue[x] - b)
                row[x] |= flag if distance < limit else np.uint32(0)


@kernel
def _merge(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(min(len(source), len(target))):
        target[i] |= source[i]


@kernel
def _dilate(source: np.ndarray, disk: np.ndarray, widened: np.ndarray, out: np.ndarray) -> None:
    """From the disk's rim to its middle, widen the rows further and merge them in above and below."""
    side = len(source)
    flat, wide, merged = source.ravel(), widened.ravel(), out.ravel()
    for i in range(len(flat)):
        wide[i], merged[i] = flat[i], 0
    reach = 0
    for dy in range(len(disk) - 1, -1, -1):
        while reach < disk[dy]:
            reach += 1
            for y in range(side):
                _merge(source[y, reach:], widened[y])
                _merge(source[y], widened[y, reach:])
        _merge(wide[dy * side :], merged)
        _merge(wide, merged[dy * side :])


@kernel
def _keep_connected(allowed: np.ndarray, reached: np.ndarray) -> None:
    """Flood from the centre, sweeping down and up until nothing more is reached."""
    side = len(allowed)
    for y in range(side):
        for x in range(side):
            reached[y, x] = 0
    centre = side // 2
    reached[centre, centre] = allowed[centre, centre]
    _flood_row(allowed[centre], reached[centre])
    step, quiet = 1, 0
    while quiet < 2:
        quiet += 1
        for y in range(1, side):
            y = y if step > 0 else side - 1 - y
            before, row, open_ = reached[y - step], reached[y], allowed[y]
            gained = (before[0] | before[1]) & open_[0] & ~row[0]
            row[0] |= gained
            new = (before[side - 2] | before[side - 1]) & open_[side - 1]
            gained |= new & ~row[side - 1]
            row[side - 1] |= new
            for x in range(side - 2):
                new = (before[x] | before[x + 1] | before[x + 2]) & open_[x + 1]
                gained |= new & ~row[x + 1]
                row[x + 1] |= new
            if gained:
                _flood_row(open_, row)
                quiet = 1
        step = -step


@kernel
def _flood_row(allowed: np.ndarray, row: np.ndarray) -> None:
    carried = row[0]
    for x in range(len(row)):
        row[x] = carried = row[x] | (carried & allowed[x])
    for x in range(len(row) - 1, -1, -1):
        row[x] = carried = row[x] | (carried & allowed[x])


@kernel
def _sum_grown(
    region: np.ndarray,
    prefix: np.ndarray,
    lefts: np.ndarray,
    wanted: np.ndarray,
    disk: np.ndarray,
    work: np.ndarray,
    grown: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum each region from the ends of its runs, and dilate those that are still too small."""
    side, depth = len(region), sums.shape[1]
    pending = (1 << len(lefts)) - 1
    while True:
        for bit in range(len(lefts)):
            for k in range(depth if pending >> bit & 1 else 0):
                sums[bit, k] = 0
        for y in range(side):
            before = 0
            for x in range(side + 1):
                here = region[y, x] & pending if x < side else 0
                ends, before = here ^ before, here
                while ends:
                    flag = ends & -ends
                    ends ^= flag
                    bit, sign = _BIT_NUMBER[flag % 37], -1.0 if here & flag else 1.0
                    for k in range(depth):
                        sums[bit, k] += sign * prefix[y, lefts[bit] + x, k]
        for bit in range(len(lefts)):
            if sums[bit, depth - 1] >= wanted[bit]:
                pending &= ~(1 << bit)
        if not pending:
            return
        _dilate(region, disk, work, grown)
        region, grown = grown, region
