"""Entropy rate superpixels (Liu et al., 2011), by exact lazy greedy selection.

An edge's gain only falls as trees grow, so a stale gain is an upper bound. Edges wait in narrow buckets of
gain instead of one large heap. When a bucket's turn comes, all its edges are re-evaluated in one vectorised
pass; most close a cycle or move on to a later bucket, and only the rest are sorted and taken one by one.

Gains are kept without the normalisation by the total weight, which scales them all alike, and without the
balancing term's constant. Weights are in fixed point, so that self-loops stay exact.
"""

import heapq
import math

import numpy as np

from prnuloc.compute import inline_kernel, kernel
from prnuloc.paper.segmentation.buckets import (
    BUCKETS,
    CHUNK,
    FINE_BITS,
    UNRANKED,
    Queue,
    new_queue,
    push,
    sort_keys,
    take,
)
from prnuloc.settings import SegmentationSettings

_ONE = 1 << 27
"""The largest weight; eight of them fit a vertex's 32-bit self-loop."""

# A vertex is its self-loop and its parent; a root holds its tree's negated size instead.
_LOOP, _PARENT = 0, 1
# An edge is one integer: its first vertex, one of four directions, and its L1 colour distance.
_DIRECTION_SHIFT, _VERTEX_SHIFT = 10, 12
_DISTANCES = 1 << _DIRECTION_SHIFT
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))
# A rank orders edges, best first: the bits of a float that grows as the gain falls. Its top is the bucket.
_BEST = 1 / 16
_BEST_BITS = int(np.float64(_BEST).view(np.int64))
_OCTAVE_BITS = 10
_SLOT = (1 << 32) - 1
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def ers(rgb: np.ndarray, count: int, settings: SegmentationSettings) -> np.ndarray:
    """Label an H x W x 3 uint8 image with exactly `count` 8-connected superpixels."""
    height, width = rgb.shape[:2]
    size = height * width
    squared_length = np.array([dy * dy + dx * dx for dy, dx in _STEPS])[:, None]
    similarity = np.exp(-squared_length * np.arange(_DISTANCES) ** 2 / (2 * (3 * settings.ers_sigma) ** 2))
    weights = np.rint(similarity * _ONE).astype(np.int32).ravel()
    offsets = np.array([dy * width + dx for dy, dx in _STEPS])
    vertices = np.zeros((size, 2), np.int32)
    vertices[:, _PARENT] = -1
    queue = new_queue(4 * size - 3 * (height + width) + 2)
    edges = queue.items[: queue.tails[UNRANKED]]
    _list_edges(rgb, weights, offsets, vertices, edges)
    if count < size:
        largest = max(_largest_entropy_gain(edges, weights, offsets, vertices), 1.0)
        balance = settings.ers_balance * count / max(size - 2, 1)
        held = np.empty((4, len(edges)), np.int64)  # Only as much is touched as one bucket needs.
        _grow(queue, held, weights, offsets, vertices, 1 / largest, balance, size - count)
    labels = np.full(size, -1, np.int32)
    _number_trees(vertices, labels)
    return labels.reshape(height, width)


@kernel
def _list_edges(
    rgb: np.ndarray, weights: np.ndarray, offsets: np.ndarray, vertices: np.ndarray, edges: np.ndarray
) -> None:
    """Write the 8-connected graph's edges, and add their weights to the self-loops."""
    height, width = rgb.shape[:2]
    count = 0
    for y in range(height):
        for direction in range(4):
            dy, dx = _STEPS[direction]
            if y + dy == height:
                continue
            for x in range(max(-dx, 0), width - max(dx, 0)):
                kind = direction << _DIRECTION_SHIFT
                for channel in range(3):
                    kind += int(abs(np.int64(rgb[y, x, channel]) - np.int64(rgb[y + dy, x + dx, channel])))
                first = y * width + x
                vertices[first, _LOOP] += weights[kind]
                vertices[first + offsets[direction], _LOOP] += weights[kind]
                edges[count] = first << _VERTEX_SHIFT | kind
                count += 1


@inline_kernel
def _xlog2x(x: float) -> float:
    """x·log₂x to ten digits, and 0 at 0, in plain arithmetic so that loops over it vectorise."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    t = (mantissa - 1) / (mantissa + 1)
    s = t * t
    series = (1 + s * (1 / 3)) + s * s * ((1 / 5 + s * (1 / 7)) + s * s * (1 / 9 + s * (1 / 11)))
    return x * (np.int32(exponent) + (2 / math.log(2)) * t * series)


@inline_kernel
def _entropy_gain(weight: float, first_loop: float, second_loop: float) -> float:
    first = _xlog2x(first_loop) - _xlog2x(first_loop - weight)
    second = _xlog2x(second_loop) - _xlog2x(second_loop - weight)
    return first + second - 2 * _xlog2x(weight)


@inline_kernel
def _unpack(edge: int, weights: np.ndarray, offsets: np.ndarray) -> tuple[np.uintp, np.uintp, int]:
    """An edge's two vertices and its weight."""
    first = edge >> _VERTEX_SHIFT
    second = first + offsets[edge >> _DIRECTION_SHIFT & 3]
    return np.uintp(first), np.uintp(second), weights[edge & (1 << _VERTEX_SHIFT) - 1]


@kernel
def _largest_entropy_gain(
    edges: np.ndarray, weights: np.ndarray, offsets: np.ndarray, vertices: np.ndarray
) -> float:
    terms, gains, largest = np.empty((3, CHUNK)), np.empty(CHUNK), 0.0
    for start in range(0, len(edges), CHUNK):
        length = min(CHUNK, len(edges) - start)
        for i in range(length):
            first, second, terms[0, i] = _unpack(edges[start + i], weights, offsets)
            terms[1, i], terms[2, i] = vertices[first, _LOOP], vertices[second, _LOOP]
        for i in range(length):
            gains[i] = _entropy_gain(terms[0, i], terms[1, i], terms[2, i])
        for i in range(length):
            largest = max(largest, gains[i])
    return largest


@kernel
def _number_trees(vertices: np.ndarray, labels: np.ndarray) -> None:
    count = 0
    for vertex in range(len(labels)):
        root = _root(vertices, np.uintp(vertex))
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[vertex] = labels[root]


@kernel
def _rank_edges(
    edges: np.ndarray,
    length: int,
    weights: np.ndarray,
    offsets: np.ndarray,
    vertices: np.ndarray,
    scale: float,
    balance: float,
    terms: np.ndarray,
    ranks: np.ndarray,
) -> int:
    """Drop those of the first `length` edges that close a cycle, rank the rest, and return their number.

    `terms` receives each edge's weight, its two self-loops and its two trees' sizes. The loops are kept apart
    and free of branches so that their cache misses overlap.
    """
    for i in range(length):
        first, second, terms[0, i] = _unpack(edges[i], weights, offsets)
        terms[1, i], terms[2, i] = vertices[first, _LOOP], vertices[second, _LOOP]
        terms[3, i], terms[4, i] = _up(vertices, first), _up(vertices, second)
    for i in range(length):
        terms[3, i], terms[4, i] = _up(vertices, np.uintp(terms[3, i])), _up(vertices, np.uintp(terms[4, i]))
    kept = 0
    for i in range(length):
        edge = edges[i]
        first, second, _ = _unpack(edge, weights, offsets)
        one, other = _root(vertices, np.uintp(terms[3, i])), _root(vertices, np.uintp(terms[4, i]))
        vertices[first, _PARENT] = vertices[first, _PARENT] if one == first else np.int32(one)
        vertices[second, _PARENT] = vertices[second, _PARENT] if other == second else np.int32(other)
        k = np.uintp(kept)
        edges[k], terms[0, k], terms[1, k], terms[2, k] = edge, terms[0, i], terms[1, i], terms[2, i]
        terms[3, k], terms[4, k] = -vertices[one, _PARENT], -vertices[other, _PARENT]
        kept += one != other
    for i in range(kept):
        a, b = float(terms[3, i]), float(terms[4, i])
        entropy = _entropy_gain(float(terms[0, i]), float(terms[1, i]), float(terms[2, i]))
        loss = 1 - scale * entropy + balance * (_xlog2x(a + b) - (_xlog2x(a) + _xlog2x(b)))
        bits = np.float64(_BEST + loss).view(np.int64) - _BEST_BITS
        ranks[i] = min(max(bits >> 52 - _OCTAVE_BITS - FINE_BITS, 0), (BUCKETS << FINE_BITS) - 1)
    return kept


@inline_kernel
def _up(vertices: np.ndarray, vertex: np.uintp) -> np.int32:
    parent = vertices[vertex, _PARENT]
    return np.int32(vertex) if parent < 0 else parent


@inline_kernel
def _root(vertices: np.ndarray, vertex: np.uintp) -> np.uintp:
    while vertices[vertex, _PARENT] >= 0:
        vertex = np.uintp(vertices[vertex, _PARENT])
    return vertex


@kernel
def _grow(
    queue: Queue,
    held: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    vertices: np.ndarray,
    scale: float,
    balance: float,
    merges: int,
) -> None:
    """Take the best edge between two trees, `merges` times."""
    edges, ranks, terms = np.empty(CHUNK, np.int64), np.empty(CHUNK, np.int64), np.empty((5, CHUNK), np.int32)
    candidates, joint_sizes, keys, order = held[0], held[1], held[2], held[3]
    late = [0]  # A heap of the keys whose rank grew, but not out of the bucket.
    for bucket in range(UNRANKED, BUCKETS):
        count, floor = 0, bucket << FINE_BITS
        while queue.heads[bucket] >= 0:
            length = take(queue, bucket, edges)
            kept = _rank_edges(edges, length, weights, offsets, vertices, scale, balance, terms, ranks)
            for i in range(kept):
                if ranks[i] >> FINE_BITS > bucket:
                    push(queue, ranks[i] >> FINE_BITS, edges[i])
                else:
                    candidates[count], joint_sizes[count] = edges[i], terms[3, i] + terms[4, i]
                    keys[count] = max(ranks[i] - floor, 0) << 32 | count
                    count += 1
        if count == 0:
            continue
        sort_keys(keys, count, order)
        late.clear()
        position = 0
        while position < count or len(late):
            if len(late) and (position == count or late[0] < order[position]):
                slot = heapq.heappop(late) & _SLOT
            else:
                slot = order[position] & _SLOT
                position += 1
            first, second, weight = _unpack(candidates[slot], weights, offsets)
            one, other = _root(vertices, first), _root(vertices, second)
            if one == other:
                continue
            joint_size = -vertices[one, _PARENT] - vertices[other, _PARENT]
            if joint_size == joint_sizes[slot]:  # Neither tree has grown, so the rank is current.
                if vertices[one, _PARENT] > vertices[other, _PARENT]:
                    one, other = other, one
                vertices[one, _PARENT], vertices[other, _PARENT] = -joint_size, one
                vertices[first, _LOOP] -= weight
                vertices[second, _LOOP] -= weight
                merges -= 1
                if merges == 0:
                    return
                continue
            edges[0], joint_sizes[slot] = candidates[slot], joint_size
            _rank_edges(edges, len(edges[:1]), weights, offsets, vertices, scale, balance, terms, ranks)
            if ranks[0] >> FINE_BITS > bucket:
                push(queue, ranks[0] >> FINE_BITS, edges[0])
            else:
                heapq.heappush(late, max(ranks[0] - floor, 0) << 32 | slot)
