"""From matched landmarks to the mappings that many neighbouring matches agree on."""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.clues.repeated.landmarks import Matches
from prnuloc.clues.repeated.pair import moved
from prnuloc.compute import kernel

TOLERANCE = 1.0
"""By how many pixels a match may miss the mapping that it supports."""

_REACH = 40
_STRAIN = 0.25
"""How far neighbouring matches may drift apart for each pixel between them: 14°, or 25% in size."""
_FEWEST = 4
_NO_BETTER = 12.0
"""The χ² that two more parameters must gain. Most clones are plain shifts, by whole pixels."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A mapping, and the landmarks that it takes to their likes."""

    mapping: np.ndarray
    """2 x 3 float64, for x and y."""
    places: np.ndarray
    """n x 2, the best supported first."""


def group_matches(matches: Matches) -> list[np.ndarray]:
    """Indices of matches that move together, the largest group first, and in each the best supported."""
    columns, rows = (matches.here // _REACH).astype(np.int64).T
    stride = columns.max(initial=0) + 2
    cells = (matches.flips * (rows.max(initial=0) + 2) + rows) * stride + columns
    order = np.sort(cells << 32 | np.arange(len(cells))) & (2**32 - 1)
    starts = np.r_[0, np.bincount(cells, minlength=cells.max(initial=0) + stride + 2).cumsum()]
    here, there = matches.here.take(order, 0), matches.there.take(order, 0)
    roots, support = _link(here, there, matches.flips[order], cells[order], starts, stride)
    sizes = np.bincount(roots)[roots]
    kept = np.flatnonzero(sizes >= _FEWEST)
    kept = kept[np.lexsort((-support[kept], roots[kept], -sizes[kept]))]
    # Every group has a twin that runs the other way, unless it lies across a mirror's axis and is its own.
    heading = np.bincount(roots[kept], (there[kept] - here[kept]) @ (1, np.pi))
    kept = kept[heading[roots[kept]] > -sizes[kept]]
    return np.split(order[kept], np.flatnonzero(np.diff(roots[kept])) + 1) if len(kept) else []


def fit_group(matches: Matches, group: np.ndarray) -> Candidate | None:
    """The simplest shift, turn and scaling that most of a group supports, if enough of it does."""
    flips = int(matches.flips[group[0]])
    signs = np.array([1 - 2 * (flips & 1), 1 - (flips & 2)], np.float32)
    here, there = matches.here[group] * signs, matches.there[group]
    rough, agree = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=TOLERANCE, maxIters=50)
    if rough is None or np.count_nonzero(agree) < _FEWEST:
        return None
    agree = agree.ravel() > 0
    mapping = _simplest(rough, here[agree], there[agree])
    return Candidate(mapping * [*signs, 1], matches.here[group[agree]])


def followers(matches: Matches, mapping: np.ndarray) -> np.ndarray:
    """The places (n x 2) anywhere in the photo whose match a mapping explains, less lone ones."""
    missed = np.abs(moved(matches.here, mapping) - matches.there)
    places = matches.here[np.maximum(missed[:, 0], missed[:, 1]) < TOLERANCE]
    _, cell, counts = np.unique(places // (2 * _REACH) @ (1, 1j), return_inverse=True, return_counts=True)
    return places[counts[cell] > 1]


def _simplest(mapping: np.ndarray, here: np.ndarray, there: np.ndarray) -> np.ndarray:
    def misfit(model: np.ndarray) -> float:
        return float(np.square(moved(here, model) - there).sum())

    # Landmarks near each other err together, so no number of them fixes a shift to under 0.05 px.
    allowed = misfit(mapping) * (1 + _NO_BETTER / (2 * len(here) - 4)) + len(here) * 0.05**2
    shift = (there - here).mean(0, dtype=np.float64)
    models = np.c_[np.eye(2), shift.round()], np.c_[np.eye(2), shift]
    return next((model for model in models if misfit(model) <= allowed), mapping)


@kernel
def _root(parents: np.ndarray, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def _link(
    here: np.ndarray, there: np.ndarray, flips: np.ndarray, cells: np.ndarray, starts: np.ndarray, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each match's group, and how many neighbours move with it. Matches are sorted by flip and cell."""
    parents, support = np.arange(len(here)), np.zeros(len(here), np.int64)
    for i in range(len(here)):
        across, down, below = 1 - 2 * (flips[i] & 1 > 0), 1 - 2 * (flips[i] & 2 > 0), cells[i] + stride
        for start, stop in ((i + 1, starts[cells[i] + 2]), (starts[below - 1], starts[below + 2])):
            for j in range(start, stop):
                x, y = here[j, 0] - here[i, 0], here[j, 1] - here[i, 1]
                drift = (there[j, 0] - there[i, 0] - across * x) ** 2 + (
                    there[j, 1] - there[i, 1] - down * y
                ) ** 2
                if drift < TOLERANCE**2 + _STRAIN**2 * (x * x + y * y):
                    parents[_root(parents, j)] = _root(parents, i)
                    support[i] += 1
                    support[j] += 1
    for i in range(len(here)):
        parents[i] = _root(parents, i)
    return parents, support
