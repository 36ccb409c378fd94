"""ERS and Algorithm 1 as they are printed: every candidate's whole objective, computed afresh."""

from collections import deque
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.special import xlogy

from prnuloc.paper.segmentation.colour import LAB_UNIT


def f(x):
    return xlogy(x, x) / np.log(2)


def canonical(labels):
    """The same partition, numbered in the order of appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse].reshape(labels.shape)


def greedy_ers(rgb, count, balance=0.5, sigma=5.0):
    height, width = rgb.shape[:2]
    size, edges = height * width, []
    for y, x, (dy, dx) in product(range(height), range(width), [(0, 1), (1, 0), (1, 1), (1, -1)]):
        if y + dy < height and 0 <= x + dx < width:
            distance = np.abs(rgb[y, x].astype(float) - rgb[y + dy, x + dx]).sum() * np.hypot(dy, dx)
            edges.append((y * width + x, (y + dy) * width + x + dx, np.exp(-(distance**2) / (18 * sigma**2))))
    i, j, w = map(np.array, zip(*edges, strict=True))
    w /= 2 * w.sum()
    loops, trees, weight = np.bincount(i, w, size) + np.bincount(j, w, size), np.arange(size), None
    for _ in range(size - count):
        ci, cj = np.maximum(loops[i] - w, 0), np.maximum(loops[j] - w, 0)
        entropy = f(w + ci) + f(w + cj) - f(ci) - f(cj) - 2 * f(w)
        shares = np.bincount(trees)[trees] / size
        balancing = 1 + f(shares[i]) + f(shares[j]) - f(shares[i] + shares[j])
        weight = balance * count * entropy.max() / balancing.max() if weight is None else weight
        best = np.argmax(np.where(trees[i] != trees[j], entropy + weight * balancing, -np.inf))
        loops[[i[best], j[best]]] -= w[best]
        trees[trees == trees[j[best]]] = trees[i[best]]
    return canonical(trees.reshape(height, width))


def label_sums(labels, planes):
    """K x (P + 1): each label's sums of P x H x W planes, and its size."""
    return np.stack([np.bincount(labels.ravel(), p.ravel()) for p in [*planes, np.ones(labels.shape)]], 1)


def to_pixels(blocks, rows, columns):
    return blocks.repeat(np.diff(rows), 0).repeat(np.diff(columns), 1)


def energy(labels, lab, settings, planes=None, probability=None, entropy_weight=0):
    """Eq. (4) without its two constraints."""
    values = np.concatenate([lab / LAB_UNIT, np.sqrt(settings.etps_position) * np.indices(labels.shape)])
    sums = label_sums(labels, values)
    total = ((values - (sums[:, :5] / sums[:, 5:]).T[:, labels]) ** 2).sum()
    framed, (height, width) = np.pad(labels, 1, constant_values=-1), labels.shape
    for dy, dx in product(range(3), repeat=2):
        other = framed[dy : dy + height, dx : dx + width]
        total += settings.etps_boundary * ((other != labels) & (other >= 0)).sum()
    if entropy_weight:
        p = np.array([probability(row) for row in label_sums(labels, planes)])
        total += entropy_weight * ((255 * (f(p) + f(1 - p))) ** 2)[labels].sum()
    return total


def is_whole(region):
    """One 4-connected part without holes."""
    return ndimage.label(region)[1] == 1 and ndimage.label(~np.pad(region, 1), np.ones((3, 3)))[1] == 1


def refine(blocks, rows, columns, smallest, energy_of):
    """Lines 8 to 21 of Algorithm 1. Returns the new labels, and the energy at first and after each move."""

    def neighbours(y, x):
        around = [(y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)]
        return [(v, u) for v, u in around if 0 <= v < blocks.shape[0] and 0 <= u < blocks.shape[1]]

    queue = deque(i for i in np.ndindex(blocks.shape) if any(blocks[j] != blocks[i] for j in neighbours(*i)))
    energies = [energy_of(to_pixels(blocks, rows, columns))]
    while queue:
        i = queue.popleft()
        own, best, lowest = blocks[i], None, energies[-1] - 1e-6
        for other in dict.fromkeys(blocks[j] for j in neighbours(*i) if blocks[j] != own):
            trial = blocks.copy()
            trial[i] = other
            labels = to_pixels(trial, rows, columns)
            allowed = (
                (labels == own).sum() >= smallest[own] and is_whole(trial == own) and is_whole(trial == other)
            )
            if allowed and (value := energy_of(labels)) < lowest:
                best, lowest = trial, value
        if best is not None:
            blocks = best
            energies.append(lowest)
            queue.extend([j for j in neighbours(*i) if j not in queue])
    return blocks, energies
