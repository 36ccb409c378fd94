"""Whether two sets of photos share a sensor pattern, rather than a scene, a caption or a pasted patch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prnuloc.grouping.sketch import Sketch

SPREAD = 1.25
"""Neighbouring pixels are not independent, so chance agreement varies this much more than coin tosses."""
_LEAST_DETAIL = 12
"""The signs that make a tile hold detail."""
_SAME_SCENE = 0.25
"""The share of the tiles with detail from which two photos show one scene."""
_SAME_SHADING = 0.4
"""The correlation of shading from which they do too. Dust and the sensor's pattern give less."""
_OUTLYING = 3.0
"""In standard deviations."""


class Link(NamedTuple):
    """The agreement of all pairs of one photo from each set."""

    score: float
    """In standard deviations of what chance gives."""
    correlation: float
    """Of the signs of an average pair."""
    pairs: int
    """Those that counted."""


def shared_detail(one: Sketch, other: Sketch) -> np.ndarray | None:
    """The tiles in which two photos show the same thing; None if they are of one scene altogether."""
    excess, total = one.shading.agreement(other.shading).sum(axis=1)
    if excess > max(_SAME_SHADING * total, _OUTLYING * math.sqrt(total)):
        return None
    counts = one.detail.counts(), other.detail.counts()
    shared = one.detail.agreement(other.detail)[0] >= np.maximum(
        0.5 * np.sqrt(counts[0] * counts[1]), _LEAST_DETAIL
    )
    return None if shared.sum() > _SAME_SCENE * (np.maximum(*counts) >= _LEAST_DETAIL).sum() else shared


def link(ones: Sequence[Sketch], others: Sequence[Sketch], redundancy: float = 1.0) -> Link:
    """Compare sketches in one frame. Photos of a set resemble each other, which multiplies the variance of
    chance by `redundancy`.

    A sensor's pattern covers the whole frame, so tiles that stand out from the rest do not count.
    """
    tiles = [
        one.noise.agreement(other.noise) * ~shared
        for one in ones
        for other in others
        if (shared := shared_detail(one, other)) is not None
    ]
    if not np.any(tiles):
        return Link(0.0, 0.0, 0)
    sums = np.sum(tiles, axis=0)
    excess, total = sums[:, sums[1] > 0]
    scores, chance = excess / np.sqrt(total), SPREAD * math.sqrt(redundancy)
    middle = np.median(scores)
    spread = max(1.4826 * np.median(np.abs(scores - middle)), chance)
    usual = scores <= middle + _OUTLYING * spread
    excess, total = excess[usual].sum(), total[usual].sum()
    # A strong pattern spreads the tiles too, so their spread is believed only so far.
    return Link(float(excess / math.sqrt(total) / min(spread, 2 * chance)), float(excess / total), len(tiles))
