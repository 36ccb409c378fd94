"""The fusion rules one cell at a time, and minimum cuts by SciPy."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow


def edges(shape):
    for y, x in np.ndindex(shape):
        for k, (dy, dx) in enumerate([(0, 1), (1, 0), (1, 1), (1, -1)]):
            if y + dy < shape[0] and 0 <= x + dx < shape[1]:
                yield (y, x), (y + dy, x + dx), k


def energy(labels, cost, weights):
    return cost[labels].sum() + sum(weights[a][k] for a, b, k in edges(cost.shape) if labels[a] != labels[b])


def least_energy(cost, weights):
    """For integer costs."""
    index, source, sink = np.arange(cost.size).reshape(cost.shape), cost.size, cost.size + 1
    arcs = [
        (source, index[a], -cost[a]) if cost[a] < 0 else (index[a], sink, cost[a])
        for a in np.ndindex(cost.shape)
    ]
    for a, b, k in edges(cost.shape):
        arcs += [(index[a], index[b], weights[a][k]), (index[b], index[a], weights[a][k])]
    tails, heads, capacities = np.array(arcs, np.int32).T
    graph = csr_array((capacities, (tails, heads)), shape=(cost.size + 2,) * 2)
    return maximum_flow(graph, source, sink).flow_value + cost[cost < 0].sum()


def drifted_cost(values, tau, alpha, drift):
    total = 0
    for p in values:
        total += math.log(max(0.001, 1 - p / (2 * tau))) - math.log(max(0.001, 1 - (1 - p) / (2 * (1 - tau))))
        move = drift * (1 - math.exp(-30 * abs(p - 0.5) ** 2.5))
        tau = min(max(tau - move if p > tau else tau + move, 0.05), 0.95)
    return total / len(values) + alpha


def adaptive_value(values):
    held = values[0]
    for scale in range(1, len(values)):
        if abs(held - 0.5) >= 0.4:
            break
        if abs(values[scale] - 0.5) > abs(held - 0.5):
            held, before = values[scale], values[scale - 1]
            if abs(before - 0.5) > 0.25 and (before > 0.5) == (held > 0.5):
                break
    return held
