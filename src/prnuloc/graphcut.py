"""The exact minimum cut of an 8-connected grid, by Boykov and Kolmogorov's two search trees.

The graph is implicit: the grid gets a border of isolated nodes, so that a neighbour is a fixed offset away.
Capacities are integers, which makes the cut exact and, among equal cuts, always the smallest set.
"""

import numpy as np

from prnuloc.compute import kernel

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""The row and column steps of a cell's four edges. Directions 4 to 7 are their reverses."""

_LARGEST = 2**29
"""The largest cost after scaling. An edge's residual capacity is at most twice that, and fits in 32 bits."""
_FREE, _SOURCE, _SINK = 0, 1, 2
_ROOT, _ORPHAN = 8, 9
"""Stand in for the direction of a node's parent."""
_FAR = 2**30
_TILE = 4


def minimum_cut(cost: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The set of cells that minimises Σ cost over the set + Σ weights over the edges that leave it.

    Parameters
    ----------
    cost : H x W
    weights : H x W x 4
        Not negative. Edge k joins a cell to the one ``NEIGHBOURS[k]`` away; edges off the grid are ignored.

    Returns
    -------
    H x W bool
    """
    height, width = cost.shape
    scale = _LARGEST / max(float(np.abs(cost).max()), float(weights.max()), 1e-12)
    nodes = (height + 2) * (width + 2)
    steps = np.array([sign * (dy * (width + 2) + dx) for sign in (1, -1) for dy, dx in NEIGHBOURS])
    excess = np.pad(np.rint(cost * -scale).astype(np.int64), 1).ravel()
    capacity = np.zeros((nodes, 8), np.int32)
    _link(np.ascontiguousarray(weights, np.float32), scale, steps, capacity)
    _gather(excess, capacity, steps, height, width)
    tree, parent, queued = np.zeros((3, nodes), np.uint8)
    stamp, depth, active, orphans = np.zeros((4, nodes), np.int32)
    _maximum_flow(excess, capacity, steps, tree, parent, queued, stamp, depth, active, orphans)
    return tree.reshape(height + 2, width + 2)[1:-1, 1:-1] == _SOURCE


@kernel
def _link(weights: np.ndarray, scale: float, steps: np.ndarray, capacity: np.ndarray) -> None:
    height, width = weights.shape[:2]
    for y in range(height):
        for x in range(width):
            node = (y + 1) * (width + 2) + x + 1
            for k, (dy, dx) in enumerate(NEIGHBOURS):
                if y + dy < height and 0 <= x + dx < width:
                    capacity[node, k] = capacity[node + steps[k], k + 4] = int(weights[y, x, k] * scale + 0.5)


@kernel
def _gather(excess: np.ndarray, capacity: np.ndarray, steps: np.ndarray, height: int, width: int) -> None:
    """Move excess towards one corner of each small tile, so that fewer paths carry the same flow."""
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            if x % _TILE or y % _TILE:
                node, k = y * (width + 2) + x, 0 if x % _TILE else 1
                other = node + steps[k]
                flow = max(min(excess[node], capacity[node, k]), -capacity[other, k + 4])
                excess[node] -= flow
                excess[other] += flow
                capacity[node, k] -= flow
                capacity[other, k + 4] += flow


@kernel
def _maximum_flow(
    excess: np.ndarray,
    capacity: np.ndarray,
    steps: np.ndarray,
    tree: np.ndarray,
    parent: np.ndarray,
    queued: np.ndarray,
    stamp: np.ndarray,
    depth: np.ndarray,
    active: np.ndarray,
    orphans: np.ndarray,
) -> None:
    """Grow both trees until they touch, augment along that path, mend the trees, and repeat.

    `active` and `orphans` are ring buffers. `depth` is the distance to the root as of time `stamp`.
    """
    nodes = len(excess)
    head = tail = clock = 0
    for node in range(nodes):
        if excess[node] != 0:
            tree[node], parent[node] = _SOURCE if excess[node] > 0 else _SINK, _ROOT
            tail = _activate(node, queued, active, tail)

    while head != tail:
        node = active[head]
        side, bridge = tree[node], -1
        for k in range(8 if side != _FREE else 0):
            other = node + steps[k]
            if tree[other] == side:
                if (
                    stamp[other] <= stamp[node]
                    and depth[other] > depth[node] + 1
                    and _open(capacity, side, node, other, k)
                ):
                    parent[other], stamp[other], depth[other] = k ^ 4, stamp[node], depth[node] + 1
            elif _open(capacity, side, node, other, k):
                if tree[other] != _FREE:
                    bridge = k
                    break
                tree[other], parent[other], stamp[other], depth[other] = (
                    side,
                    k ^ 4,
                    stamp[node],
                    depth[node] + 1,
                )
                tail = _activate(other, queued, active, tail)
        if bridge < 0:
            queued[node], head = 0, head + 1 if head + 1 < nodes else 0
            continue

        clock += 1
        if side == _SINK:
            node, bridge = node + steps[bridge], bridge ^ 4
        first, last = 0, _augment(node, bridge, excess, capacity, steps, parent, orphans)
        while first != last:
            node, first = orphans[first], first + 1 if first + 1 < nodes else 0
            side, nearest = tree[node], _FAR
            for k in range(8):
                other = node + steps[k]
                if tree[other] == side and _open(capacity, side, other, node, k ^ 4):
                    distance = _distance_to_root(other, clock, steps, parent, stamp, depth)
                    if distance < nearest:
                        nearest, bridge = distance, k
            if nearest < _FAR:
                parent[node], stamp[node], depth[node] = bridge, clock, nearest + 1
                continue
            tree[node] = _FREE
            for k in range(8):
                other = node + steps[k]
                if tree[other] == side:
                    if _open(capacity, side, other, node, k ^ 4):
                        tail = _activate(other, queued, active, tail)
                    if parent[other] == k ^ 4:
                        parent[other], orphans[last] = _ORPHAN, other
                        last = last + 1 if last + 1 < nodes else 0


@kernel
def _open(capacity: np.ndarray, side: int, node: int, child: int, direction: int) -> bool:
    """Whether a tree can grow from `node` to `child`: flow leaves the source's root and enters the sink's."""
    return (capacity[node, direction] if side == _SOURCE else capacity[child, direction ^ 4]) > 0


@kernel
def _activate(node: int, queued: np.ndarray, active: np.ndarray, tail: int) -> int:
    if queued[node]:
        return tail
    queued[node], active[tail] = 1, node
    return tail + 1 if tail + 1 < len(active) else 0


@kernel
def _augment(
    start: int,
    bridge: int,
    excess: np.ndarray,
    capacity: np.ndarray,
    steps: np.ndarray,
    parent: np.ndarray,
    orphans: np.ndarray,
) -> int:
    """Fill the path from root to root over the edge `bridge` of `start`. Returns the number of orphans."""
    end = start + steps[bridge]
    flow, node = np.int64(capacity[start, bridge]), start
    while parent[node] != _ROOT:
        k = parent[node]
        node += steps[k]
        flow = min(flow, capacity[node, k ^ 4])
    flow, node = min(flow, excess[node]), end
    while parent[node] != _ROOT:
        k = parent[node]
        flow = min(flow, capacity[node, k])
        node += steps[k]
    flow = min(flow, -excess[node])

    capacity[start, bridge] -= flow
    capacity[end, bridge ^ 4] += flow
    count = 0
    for half in range(2):
        node, upward = (end, flow) if half else (start, -flow)
        while parent[node] != _ROOT:
            k = parent[node]
            above = node + steps[k]
            capacity[node, k] -= upward
            capacity[above, k ^ 4] += upward
            if capacity[node, k] == 0 or capacity[above, k ^ 4] == 0:
                parent[node], orphans[count] = _ORPHAN, node
                count += 1
            node = above
        excess[node] += upward
        if excess[node] == 0:
            parent[node], orphans[count] = _ORPHAN, node
            count += 1
    return count


@kernel
def _distance_to_root(
    start: int, clock: int, steps: np.ndarray, parent: np.ndarray, stamp: np.ndarray, depth: np.ndarray
) -> int:
    """The length of the path to the root, noted along it for later calls; `_FAR` if it ends in an orphan."""
    node, length = start, 0
    while stamp[node] != clock:
        k = parent[node]
        if k == _ORPHAN:
            return _FAR
        if k == _ROOT:
            stamp[node], depth[node] = clock, 0
        else:
            node, length = node + steps[k], length + 1
    total, node = length + depth[node], start
    for walked in range(length):
        stamp[node], depth[node] = clock, total - walked
        node += steps[parent[node]]
    return total
