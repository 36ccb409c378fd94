"""Finding the places of a photo whose noise is also somewhere else in it."""

import cv2
import numpy as np

from prnuloc.clues.repeated.candidates import Candidate, fit_group, follows, group_matches
from prnuloc.clues.repeated.extent import outline
from prnuloc.clues.repeated.landmarks import Matches, find_landmarks, match_landmarks
from prnuloc.clues.repeated.pair import Patch, Repeat, box_around, corners, facing, moved, resamples
from prnuloc.clues.repeated.sameness import rounding_noise, strength
from prnuloc.compute import parallel_map
from prnuloc.noise.residual import Analysis

PROVEN = 0.3
"""The strength that proves a pair."""

_PROBE = 56
"""Half the side of the crop in which a strength is measured."""
_GROUPS, _GROUPS_PER_MEGAPIXEL = 32, 8
_MOST_REPEATS = 32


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
    matches, rounding, rated = rate_candidates(grey)
    repeats: list[Repeat] = []
    for value, candidate in rated:
        if value < least or len(repeats) == _MOST_REPEATS:
            break
        if not any(_explains(side, candidate) for known in repeats for side in (known, known.reversed())):
            repeats += _outlined(grey, ignore, matches, rounding, candidate, value)
    return repeats


def rate_candidates(grey: np.ndarray) -> tuple[Matches, float, list[tuple[float, Candidate]]]:
    """The matches, the rounding noise, and each candidate with its strength, strongest first."""
    matches = match_landmarks(*find_landmarks(grey))
    # Every group has a twin that runs the other way.
    groups = [
        g for g in group_matches(matches) if (matches.there[g] - matches.here[g]).mean(0) @ (1, 3.7) > -1
    ]
    groups = groups[: _GROUPS + int(_GROUPS_PER_MEGAPIXEL * grey.size / 1e6)]
    rounding = rounding_noise(grey) if groups else 0.0

    def rate(group: np.ndarray) -> tuple[float, Candidate] | None:
        if (candidate := fit_group(matches, group)) is None:
            return None
        count, mapping, values = len(candidate.places), candidate.mapping, []
        for x, y in candidate.places[: count // 2 : max(count // 8, 20)].astype(int).tolist():
            box = x - _PROBE, y - _PROBE, x + _PROBE, y + _PROBE
            values.append(
                strength(facing(grey, box), facing(grey, box, mapping), rounding, resamples(mapping))
            )
        return max(values), candidate

    return matches, rounding, sorted(filter(None, parallel_map(rate, groups)), key=lambda pair: -pair[0])


def _explains(repeat: Repeat, candidate: Candidate) -> bool:
    """Whether most of a candidate lies in side a, and goes where that goes."""
    places = candidate.places
    agrees = np.abs(moved(places, repeat.mapping) - moved(places, candidate.mapping)).max(1) < 2
    x, y = (places - repeat.a.box[:2]).astype(int).T
    height, width = repeat.a.mask.shape
    boxed = agrees & (x >= 0) & (y >= 0) & (x < width) & (y < height)
    return 2 * np.count_nonzero(repeat.a.mask[y[boxed], x[boxed]]) > len(places)


def _outlined(
    grey: np.ndarray,
    ignore: np.ndarray | None,
    matches: Matches,
    rounding: float,
    candidate: Candidate,
    value: float,
) -> list[Repeat]:
    """The repeat that a candidate belongs to, with all pieces that share its mapping."""
    mapping = candidate.mapping
    places = np.r_[candidate.places, matches.here[follows(matches, mapping)]]
    a, correlation = outline(grey, mapping, places, rounding)
    if not a.area:
        return []
    mask, back = a.mask, cv2.invertAffineTransform(mapping)
    if ignore is not None:
        left_out = Patch((0, 0, *grey.shape[::-1]), ignore)
        mask = mask & ~left_out.seen(a.box) & ~left_out.seen(a.box, mapping)
    if np.abs(moved(moved(corners(a.box), mapping), mapping) - corners(a.box)).max() < 2:
        # A mirroring is its own inverse, so the outline holds both sides. Keep the half before its axis.
        step = (moved(candidate.places[:1], mapping) - candidate.places[:1])[0]
        slope = step @ (mapping - np.eye(2, 3))
        y, x = np.ogrid[a.box[1] : a.box[3], a.box[0] : a.box[2]]
        mask = mask & (slope[0] * x + slope[1] * y + slope[2] > 0)
    if not mask.any():
        return []
    a = Patch.tight(a.box, mask)
    box = box_around(moved(corners(a.box), mapping), 2, grey.shape)
    b = Patch.tight(box, a.seen(box, back))
    return [Repeat(a=a, b=b, mapping=mapping, correlation=correlation, strength=value)]
