"""Growing groups of photos of one sensor, strongest links first.

A group is compared with all others through one sketch of its summed noise, which is quick, and far more
sensitive than any one photo. Each link found so is then tested on the photos themselves.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.grouping.links import SPREAD, link, shared_detail
from prnuloc.grouping.sketch import Sketch, best_agreement, clear_signs, stack
from prnuloc.imaging.orientation import inverse, then

FALSE_LINKS = 1e-3
"""The chance, for a whole collection, that noise alone links photos of two sensors."""
_ANCHORS = 24
"""The photos that stand for a group. Only their sketches are kept."""
_BATCH = 256
"""Photos join this many at a time, so that later ones meet groups instead of all their members."""
_LEEWAY = 1.5
"""Standard deviations by which a first comparison may fall short and still be tested."""
_COHESION = 0.55
"""Two groups of one sensor correlate at least this much as well as the looser does within itself."""
_WEAKEST_MEMBER = 0.05
"""And this much as well as the larger does. Cameras of one model may share a faint pattern."""


class Group:
    """Photos of one sensor, known by their numbers."""

    def __init__(self, photo: int, sketch: Sketch) -> None:
        self.turns = {photo: sketch.orientation}
        """For each photo, the orientation code that brings it into the group's frame."""
        self.scores = {photo: 0.0}
        """For each photo, the `Link.score` by which it first joined others."""
        self.first, self.anchors, self.summed = photo, [sketch], sketch
        self.cohesion, self._pairs = 0.0, 0
        """The mean correlation of its photos with each other, and the pairs on which that rests."""

    def __len__(self) -> int:
        return len(self.turns)

    @property
    def strength(self) -> float:
        """About the score that it would reach with as many other photos of its sensor."""
        return self.cohesion * len(self) * math.sqrt(0.3 * math.prod(self.summed.noise.shape)) / SPREAD

    def absorb(self, other: "Group", orientation: int, threshold: float) -> bool:
        """Take in a group that is no larger, if, so turned, it shares this one's pattern."""
        anchors = [anchor.turned(orientation) for anchor in other.anchors]
        redundancy = math.prod(1 + (len(each.anchors) - 1) * each.cohesion for each in (self, other))
        found = link(self.anchors, anchors, redundancy)
        needed = max(_COHESION * min(self.cohesion, other.cohesion), _WEAKEST_MEMBER * self.cohesion)
        if found.score < threshold or found.correlation < needed:
            return False
        parts = (self.cohesion, self._pairs), (other.cohesion, other._pairs), (found.correlation, found.pairs)
        self._pairs = sum(pairs for _, pairs in parts)
        self.cohesion = sum(mean * pairs for mean, pairs in parts) / self._pairs
        self.scores[self.first] = self.scores[self.first] or found.score
        self.scores |= {photo: score or found.score for photo, score in other.scores.items()}
        self.turns |= {photo: then(code, orientation) for photo, code in other.turns.items()}
        self.anchors = (self.anchors + anchors)[:_ANCHORS]
        return True

    def sum_anchors(self) -> None:
        """Bring `summed` up to date."""
        total = sum(anchor.noise.values() for anchor in self.anchors)
        self.summed = replace(self.summed, noise=clear_signs(np.asarray(total, np.float32)))


class _Lead(NamedTuple):
    """Two photos whose groups may share a pattern."""

    score: float
    photo: int
    partner: int
    orientation: int
    """The code that turns the photo into its partner's frame."""


def form_groups(sketches: Iterable[tuple[int, Sketch]], count: int) -> list[Group]:
    """Sort at most `count` numbered sketches into groups, largest first. A lone photo is a group of one."""
    trials = 4 * max(count, 8) ** 2
    threshold = -NormalDist().inv_cdf(FALSE_LINKS / trials)
    groups: dict[int, Group] = {}
    sketches = iter(sketches)
    while changed := [Group(*numbered) for numbered in islice(sketches, _BATCH)]:
        groups |= {group.first: group for group in changed}
        while changed:
            changed = _follow(_find_leads(changed, groups, threshold - _LEEWAY), groups, threshold)
            parallel_map(Group.sum_anchors, changed)
    return sorted(set(groups.values()), key=lambda group: (-len(group), min(group.turns)))


def _find_leads(changed: list[Group], groups: dict[int, Group], least: float) -> list[_Lead]:
    """Compare each changed group with every other, in each of its turns."""
    fresh = set(changed)
    queue = [*(group for group in dict.fromkeys(groups.values()) if group not in fresh), *changed]
    known = [(group, group.summed.kind, group.summed.noise.words.reshape(2, -1)) for group in queue]

    def compare_with_earlier(place: int) -> list[_Lead]:
        group, kind, _ = known[place]
        turned = [group.summed.turned(code) for code in group.summed.turns]
        choices, leads = stack([sketch.noise for sketch in turned]), []
        for other, other_kind, words in known[:place]:
            if other_kind != kind:
                continue
            choice, excess, total = best_agreement(choices, words)
            score = excess / (SPREAD * math.sqrt(total + 1))
            if score < least:
                continue
            if len(group) + len(other) > 2 or shared_detail(turned[choice], other.summed) is not None:
                into_other = then(group.turns[group.first], group.summed.turns[choice])
                code = then(into_other, inverse(other.turns[other.first]))
                leads.append(_Lead(score, group.first, other.first, code))
        return leads

    found = parallel_map(compare_with_earlier, range(len(queue) - len(changed), len(queue)))
    return sorted((lead for leads in found for lead in leads), reverse=True)


def _follow(leads: list[_Lead], groups: dict[int, Group], threshold: float) -> list[Group]:
    """Merge the groups of each lead that holds. Returns those that have new anchors."""
    grown, tried = set(), set()
    for _, photo, partner, orientation in leads:
        small, large = groups[photo], groups[partner]
        code = then(then(inverse(small.turns[photo]), orientation), large.turns[partner])
        if len(small) > len(large):
            small, large, code = large, small, inverse(code)
        attempt = small, len(small.anchors), large, len(large.anchors), code
        if small is large or attempt in tried:
            continue
        tried.add(attempt)
        has_room = len(large.anchors) < _ANCHORS
        if large.absorb(small, code, threshold):
            groups |= dict.fromkeys(small.turns, large)
            grown |= {large} if has_room else set()
    return [group for group in dict.fromkeys(groups.values()) if group in grown]
