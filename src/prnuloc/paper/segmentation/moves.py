"""The inner loop of Algorithm 1: hand boundary macropixels to neighbours while Eq. (4) falls.

A macropixel's eight neighbours are the bits of a byte: left, right, above, below, then the corners above
left, above right, below left and below right. Indices are unsigned, which spares Numba's test for negatives.
"""

import math

import numpy as np

from prnuloc.compute import inline_kernel, kernel
from prnuloc.paper.planes import COUNT
from prnuloc.paper.predictor import forgery_probability
from prnuloc.paper.segmentation.colour import LAB_UNIT

MOMENTS = 6
"""A region's moments are its sums of L, a, b, y and x, and its size. All are exact in float64."""
_SIZE = MOMENTS - 1
_LEAST_GAIN = 1e-6
"""A smaller fall in energy may be rounding, and could undo itself for ever."""
_SIDES = 0b1111


def _is_simple(bits: int) -> bool:
    """Whether a region with these neighbours can gain or lose the centre and keep its parts and holes."""
    ring = [bits >> k & 1 for k in (0, 4, 2, 5, 1, 7, 3, 6, 0)]
    return sum(ring[k] - ring[k] * ring[k + 1] * ring[k + 2] for k in range(0, 8, 2)) == 1


_SIMPLE = np.array([_is_simple(bits) for bits in range(256)])
_CONTACTS = np.array([[(bits & part).bit_count() for part in (3, 12, 240)] for bits in range(256)], np.uint8)
_LOWEST = np.array([max((bits & -bits).bit_length() - 1, 0) for bits in range(16)], np.uint8)

Moments = tuple[float, float, float, float, float, float]


@inline_kernel
def block_moments(integral: np.ndarray, top: int, bottom: int, left: int, right: int) -> Moments:
    """The moments of a rectangle of pixels."""
    t, b, u, v = np.uintp(top), np.uintp(bottom), np.uintp(left), np.uintp(right)
    size = float((bottom - top) * (right - left))
    return (
        float(np.int32(integral[b, v, 0] - integral[b, u, 0] - integral[t, v, 0] + integral[t, u, 0])),
        float(np.int32(integral[b, v, 1] - integral[b, u, 1] - integral[t, v, 1] + integral[t, u, 1])),
        float(np.int32(integral[b, v, 2] - integral[b, u, 2] - integral[t, v, 2] + integral[t, u, 2])),
        size * (top + bottom - 1) / 2,
        size * (left + right - 1) / 2,
        size,
    )


@inline_kernel
def _scatter_change(moments: np.ndarray, label: int, block: Moments, sign: float, position: float) -> float:
    """The change of Eq. (5) and (6) over a superpixel that gains (sign 1) or loses (-1) a block."""
    k, n = np.uint32(label), block[_SIZE]
    size = moments[k, _SIZE]
    light, a = n * moments[k, 0] - size * block[0], n * moments[k, 1] - size * block[1]
    b = n * moments[k, 2] - size * block[2]
    y, x = n * moments[k, 3] - size * block[3], n * moments[k, 4] - size * block[4]
    distance = (light * light + a * a + b * b) * LAB_UNIT**-2.0 + position * (y * y + x * x)
    return sign * distance / (n * size * (size + sign * n))


@kernel
def _entropy_change(sums: np.ndarray, block: np.ndarray, sign: float, table: np.ndarray) -> float:
    """The change of Eq. (8), summed over the pixels of a superpixel that gains or loses a block."""
    after = np.empty(COUNT + 1)
    for k in range(COUNT + 1):
        after[k] = sums[k] + sign * block[k]
    return _entropy_energy(after, table) - _entropy_energy(sums, table)


@kernel
def _entropy_energy(sums: np.ndarray, table: np.ndarray) -> float:
    p = forgery_probability(sums, table)
    entropy = -p * math.log2(p) - (1 - p) * math.log2(1 - p) if 0 < p < 1 else 0.0
    return sums[COUNT] * (255 * entropy) ** 2


@inline_kernel
def _members(around: tuple[int, ...], label: int) -> np.uintp:
    sides = (around[0] == label) | (around[1] == label) << 1 | (around[2] == label) << 2
    corners = (around[4] == label) | (around[5] == label) << 1 | (around[6] == label) << 2
    return np.uintp(sides | (around[3] == label) << 3 | corners << 4 | (around[7] == label) << 7)


@inline_kernel
def _contact(bits: np.uintp, height: int, width: int) -> int:
    """The pairs of 8-adjacent pixels between a macropixel and these neighbours."""
    return _CONTACTS[bits, 0] * (3 * height - 2) + _CONTACTS[bits, 1] * (3 * width - 2) + _CONTACTS[bits, 2]


@kernel
def move_macropixels(
    labels: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    integral: np.ndarray,
    moments: np.ndarray,
    smallest: np.ndarray,
    blocks: np.ndarray,
    evidence: np.ndarray,
    table: np.ndarray,
    weights: tuple[float, float, float],
) -> None:
    """Lines 8 to 21 of Algorithm 1, on the flattened, framed `labels`. Updates `moments` and `evidence`.

    `weights` are λ_pos, λ_b and λ_etp; `blocks`, `evidence` and `table` are read only if the last is not 0.
    """
    position, boundary, entropy = weights
    at, stride, length = np.uintp, len(columns) + 1, len(labels)
    steps = (-1, 1, -stride, stride)
    queue, waiting = np.empty(length, np.int32), np.empty(length, np.bool_)
    for i in range(stride):
        waiting[i] = waiting[length - 1 - i] = False
    for i in range(stride, length - stride):
        own = labels[at(i)]
        left, right = labels[at(i - 1)], labels[at(i + 1)]
        above, below = labels[at(i - stride)], labels[at(i + stride)]
        sideways = (left != own) & (left >= 0) | (right != own) & (right >= 0)
        upright = (above != own) & (above >= 0) | (below != own) & (below >= 0)
        waiting[at(i)] = (own >= 0) & (sideways | upright)
    head = tail = 0
    for i in range(length):
        queue[at(tail)] = i
        tail += waiting[i]

    while head != tail:
        i = int(queue[at(head)])
        head = head + 1 if head + 1 < length else 0
        waiting[at(i)] = False
        own, up, down = labels[at(i)], i - stride, i + stride
        around = (
            labels[at(i - 1)],
            labels[at(i + 1)],
            labels[at(up)],
            labels[at(down)],
            labels[at(up - 1)],
            labels[at(up + 1)],
            labels[at(down - 1)],
            labels[at(down + 1)],
        )
        kin = _members(around, own)
        if not _SIMPLE[kin]:
            continue
        y = np.int64(np.uint32(i) // np.uint32(stride))
        x = i - y * stride
        top, bottom, start, stop = rows[at(y - 1)], rows[at(y)], columns[at(x - 1)], columns[at(x)]
        block = block_moments(integral, top, bottom, start, stop)
        if moments[np.uint32(own), _SIZE] - block[_SIZE] < smallest[np.uint32(own)]:
            continue
        # Eq. (4) counts each pair of pixels across a boundary from both sides.
        leaving = _scatter_change(moments, own, block, -1.0, position)
        leaving += 2 * boundary * _contact(kin, bottom - top, stop - start)
        if entropy:
            leaving += entropy * _entropy_change(evidence[own], blocks[i], -1.0, table)

        best, lowest, untried = own, -_LEAST_GAIN, ~np.int64(kin) & _SIDES
        while untried:
            other = labels[at(i + steps[_LOWEST[at(untried)]])]
            hosts = _members(around, other)
            untried &= ~np.int64(hosts)
            if other < 0:
                continue
            change = leaving + _scatter_change(moments, other, block, 1.0, position)
            change -= 2 * boundary * _contact(hosts, bottom - top, stop - start)
            if entropy:
                change += entropy * _entropy_change(evidence[other], blocks[i], 1.0, table)
            if (change < lowest) & _SIMPLE[hosts]:
                best, lowest = other, change
        if best == own:
            continue

        labels[at(i)] = best
        for k in range(MOMENTS):
            moments[np.uint32(own), k] -= block[k]
            moments[np.uint32(best), k] += block[k]
        for k in range(COUNT + 1 if entropy else 0):
            evidence[own, k] -= blocks[i, k]
            evidence[best, k] += blocks[i, k]
        for k in range(4):
            j = at(i + steps[k])
            joins = (around[k] >= 0) & ~waiting[j]
            queue[at(tail)] = j
            waiting[j] |= joins
            tail += joins
            tail = tail if tail < length else 0
