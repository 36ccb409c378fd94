"""Finding the places of a photo whose noise is also somewhere else in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.clues.repeated.candidates import Candidate, fit_group, followers, group_matches
from prnuloc.clues.repeated.extent import outline
from prnuloc.clues.repeated.landmarks import find_landmarks, match_landmarks
from prnuloc.clues.repeated.pair import IDENTITY, Patch, Repeat, box_around, corners, facing, moved, resamples
from prnuloc.clues.repeated.sameness import rounding_noise, strength
from prnuloc.compute import parallel_map
from prnuloc.noise.residual import Analysis

PROVEN = 0.3
"""The strength that proves a pair."""

_PROBE = 56
"""Half the side of the crop in which a strength is measured."""
_GROUPS, _GROUPS_PER_MEGAPIXEL = 32, 8
"""How many groups of matches are tried. Only scenes full of text or tiles have more."""
_MOST_REPEATS = 32
_CROWD, _STRICTER = 4, 0.6
"""What repeats at this many offsets may be a tiling, and is allowed only this share of the difference,
and no more than at JPEG quality 88."""


@dataclass(frozen=True, eq=False)
class _Rated:
    candidate: Candidate
    strength: float


def find_repeats(
    analysis: Analysis, ignore: np.ndarray | None = None, *, least: float = PROVEN
) -> list[Repeat]:
    """The pairs of places that share their noise, strongest first. It needs no camera.

    Parameters
    ----------
    ignore : H x W bool, pixels that neither side may use
    least : the lowest strength to report
    """
    grey = analysis.grey
    if ignore is not None and ignore.any():
        grey = np.where(ignore, np.float32(0), grey)
    matches = match_landmarks(*find_landmarks(grey))
    groups = group_matches(matches)[: _GROUPS + int(_GROUPS_PER_MEGAPIXEL * grey.size / 1e6)]
    candidates = [candidate for group in groups if (candidate := fit_group(matches, group))]
    if not candidates:
        return []
    rounding = rounding_noise(grey)
    rated = _rate_all(grey, candidates, rounding, min(least, PROVEN / 2))
    if _offsets([one.candidate for one in rated if one.strength >= PROVEN / 2]) >= _CROWD:
        rated = _rate_all(grey, [one.candidate for one in rated], min(_STRICTER * rounding, 1.0), least)
    if not (rated := [one for one in rated if one.strength >= least]):
        return []

    usable = Patch(
        (0, 0, grey.shape[1], grey.shape[0]), np.ones(grey.shape, bool) if ignore is None else ~ignore
    )
    repeats: list[Repeat] = []
    for one in rated:
        candidate, mapping = one.candidate, one.candidate.mapping
        if any(_explains(side, candidate) for known in repeats for side in (known, known.reversed())):
            continue
        side, correlation = outline(
            grey, mapping, np.r_[candidate.places, followers(matches, mapping)], rounding
        )
        if (sides := _both_sides(side, candidate, usable)) is not None:
            a, b = sides
            repeats.append(Repeat(a=a, b=b, mapping=mapping, correlation=correlation, strength=one.strength))
        if len(repeats) == _MOST_REPEATS:
            break
    return repeats


def _rate_all(grey: np.ndarray, candidates: list[Candidate], rounding: float, least: float) -> list[_Rated]:
    """Those that reach a strength, strongest first."""
    rated = parallel_map(lambda candidate: _rate(grey, candidate, rounding), candidates)
    return sorted((one for one in rated if one.strength >= least), key=lambda one: -one.strength)


def _offsets(candidates: list[Candidate]) -> int:
    """How many different ways they go."""
    return len({tuple((moved(one.places[0], one.mapping) - one.places[0] + 0.5) // 16) for one in candidates})


def _rate(grey: np.ndarray, candidate: Candidate, rounding: float) -> _Rated:
    """By the best of up to five crops around its best supported places."""
    count, mapping = len(candidate.places), candidate.mapping
    centres = candidate.places[: count // 2 : max(count // 8, 10)].astype(int).tolist()
    boxes = [(x - _PROBE, y - _PROBE, x + _PROBE, y + _PROBE) for x, y in centres]
    crops = ((facing(grey, box), facing(grey, box, mapping)) for box in boxes)
    return _Rated(candidate, max(strength(a, b, rounding, resamples(mapping)) for a, b in crops))


def _explains(repeat: Repeat, candidate: Candidate) -> bool:
    """Whether most of a candidate lies in side a, and goes where that goes."""
    places = candidate.places
    agrees = np.abs(moved(places, repeat.mapping) - moved(places, candidate.mapping)).max(1) < 2
    x, y = (places - repeat.a.box[:2]).astype(int).T
    height, width = repeat.a.mask.shape
    boxed = agrees & (x >= 0) & (y >= 0) & (x < width) & (y < height)
    return bool(2 * np.count_nonzero(repeat.a.mask[y[boxed], x[boxed]]) > len(places))


def _both_sides(side: Patch, candidate: Candidate, usable: Patch) -> tuple[Patch, Patch] | None:
    """An outline and its image, as far as both are usable."""
    if not side.area:
        return None
    box, mapping = side.box, candidate.mapping
    mask = side.mask & usable.seen(box) & usable.seen(box, mapping)
    if np.abs(moved(moved(corners(box), mapping), mapping) - corners(box)).max() < 2:
        # A mirroring is its own inverse, so the outline holds both sides. Keep the half before its axis.
        slope = (moved(candidate.places[0], mapping) - candidate.places[0]) @ (mapping - IDENTITY)
        y, x = np.ogrid[box[1] : box[3], box[0] : box[2]]
        mask &= slope[0] * x + slope[1] * y + slope[2] > 0
    if not mask.any():
        return None
    a = Patch.tight(box, mask)
    box = box_around(moved(corners(a.box), mapping), 2, usable.mask.shape)
    return a, Patch.tight(box, a.seen(box, cv2.invertAffineTransform(mapping)))
