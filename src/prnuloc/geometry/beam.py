"""Searching warps that are too many to try, when no part of the photo shows the pattern on its own.

A beam search: the warp is settled patch by patch, outward from the richest one, and only the likeliest
beginnings are continued. Each choice has a prior, and the priors of all warps add up to 1. So a warp may
count as one of 1 / prior trials, and Bonferroni's bound still holds.
"""

import math
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from prnuloc.compute import parallel_map, vector_kernel
from prnuloc.geometry.tiles import Surfaces

_PATCHES = 28, 70
"""A search that loses the pattern early never regains it, so it is run with two sizes of patch."""
_BEAM, _MOST_CHILDREN = 2500, 200_000
_STEP = 0.95
"""Pixels between the choices for a patch."""
_RANGE = 2.6
"""Standard deviations that the choices span, either way."""
_SETTLED = 0.5
"""Pixels of doubt at which a patch needs no choice."""
_FAINTEST = 16.0
"""The standard score of the whole photo that the search is tuned to."""


def likeliest_warp(surfaces: Surfaces, prior: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Score, number of trials, and the tiles' shifts.

    `prior` is N x P: how the tiles move, along either axis, with each of P standard normal amounts.
    """
    found = parallel_map(partial(_search, surfaces, prior), _PATCHES)
    score, trials, moves = min(found, key=lambda one: math.log(one[1]) - max(one[0], 0) ** 2 / 2)
    return score, trials * len(found), moves


def _search(surfaces: Surfaces, prior: np.ndarray, patches: int) -> tuple[float, float, np.ndarray]:
    deviation, doubt = math.sqrt(surfaces.variances.sum() + 1e-30), prior.copy()
    modes, amounts = np.zeros((0, len(prior)), np.float32), np.zeros((1, 2, 0), np.float32)
    cost, evidence = np.zeros(1), np.zeros(1)

    def sums(patch: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return _sum_choices(surfaces.values[patch], np.tensordot(amounts, modes[:, patch], 1), offsets)

    for patch in _patches(surfaces, patches):
        while (found := _next_mode(doubt, patch, len(cost))) is not None:
            mode, choices = found
            prices = np.square(choices) / 2 + np.log(np.exp(-np.square(choices) / 2).sum())
            prices = prices[:, None] + prices
            merits = sums(patch, np.outer(mode[patch], choices)) * np.float32(_FAINTEST / deviation) - prices
            merits += (evidence * _FAINTEST / deviation - cost).astype(np.float32)[:, None, None]
            kept = np.argpartition(merits, max(merits.size - _BEAM, 0), None)[-_BEAM:]
            parent, down, across = np.unravel_index(kept, merits.shape)
            amounts = np.dstack([amounts[parent], choices[np.stack([across, down], -1)]])
            modes, cost, evidence = (
                np.vstack([modes, mode]),
                cost[parent] + prices[down, across],
                evidence[parent],
            )
        evidence += sums(patch, np.zeros((len(patch), 1), np.float32)).ravel()
    best = int(np.argmax(np.square(evidence.clip(0) / deviation) / 2 - cost))
    moves = (amounts[best] @ modes).T
    return float(surfaces.at(moves).sum() / deviation), math.exp(cost[best]), moves


def _next_mode(doubt: np.ndarray, patch: np.ndarray, parents: int) -> tuple[np.ndarray, np.ndarray] | None:
    """What moves a patch most, and the amounts of it to try. It is taken out of `doubt`, but for rounding."""
    _, sizes, directions = np.linalg.svd(doubt[patch], full_matrices=False)
    if (spread := sizes[0] / math.sqrt(len(patch))) < _SETTLED:
        return None
    count = min(round(_RANGE * spread / _STEP), math.isqrt(_MOST_CHILDREN // parents) // 2)
    mode, step = doubt @ directions[0], _RANGE / count
    doubt -= (1 - step / math.sqrt(12 + step**2)) * np.outer(mode, directions[0])
    return mode.astype(np.float32), np.linspace(-_RANGE, _RANGE, 2 * count + 1, dtype=np.float32)


def _patches(surfaces: Surfaces, count: int) -> Iterator[np.ndarray]:
    """The tiles of each patch that holds evidence. Next comes the richest near those that went before."""
    rows, columns = np.indices(surfaces.grid) // max(round(math.sqrt(len(surfaces.values) / count)), 2)
    labels = (rows * (columns.max() + 1) + columns).ravel()
    riches = np.bincount(labels, surfaces.variances).reshape(rows.max() + 1, -1)
    waiting, done = riches > 0.05 * riches.mean(), np.zeros(riches.shape)
    appeal = cv2.GaussianBlur(riches, (5, 5), 1, borderType=cv2.BORDER_CONSTANT)
    while waiting.any():
        label = int(np.where(waiting, appeal, -1).argmax())
        waiting.flat[label], done.flat[label] = False, 1
        appeal = np.sqrt(riches) * cv2.GaussianBlur(done, (9, 9), 1, borderType=cv2.BORDER_CONSTANT)
        yield np.flatnonzero(labels == label)


@vector_kernel
def _sum_choices(values: np.ndarray, moves: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """W x C x C sums of T surfaces, at W x 2 x T shifts plus each of T x C offsets down and each across."""
    span, count = values.shape[1], offsets.shape[1]
    middle, last = np.float32(span / 2), np.float32(span - 1)
    sums, places = (
        np.zeros((count, count, len(moves)), np.float32),
        np.empty((2, count, len(moves)), np.uint32),
    )
    for tile in range(len(values)):
        flat = values[tile].ravel()
        for axis in range(2):
            centres, stride = moves[:, axis, tile] + middle, np.float32(span if axis else 1)
            for choice in range(count):
                offset, place = offsets[tile, choice], places[axis, choice]
                for i in range(len(place)):
                    place[i] = np.int32(np.floor(min(max(centres[i] + offset, np.float32(0)), last)) * stride)
        for down in range(count):
            for across in range(count):
                total, rows, columns = sums[down, across], places[1, down], places[0, across]
                for i in range(len(total)):
                    total[i] += flat[rows[i] + columns[i]]
    return sums.transpose(2, 0, 1)
