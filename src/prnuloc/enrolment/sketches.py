"""Sorting reference photos by device and orientation, from small sketches of their residuals.

Leave-one-out alone cannot do this: several photos of a second device, or several turned ones, vouch for
each other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from prnuloc.camera.references import is_copy
from prnuloc.compute import parallel_map
from prnuloc.decision import Shape
from prnuloc.imaging.orientation import TURNS, inverse, then, turn

_SKETCH_PIXELS = 2**20
_ALL_SKETCH_PIXELS = 2**26
"""With many photos each sketch is smaller, so that together they take at most 16 MB."""
_LINKED = 5.0
"""Standard deviations of correlation from which two groups share a pattern."""
_COHESION = 0.3
"""Two groups of one device correlate at least this much as well as the weaker does within itself."""
_SHOULD_LINK = 20.0
"""Standard deviations that two groups would have reached, from which failing to means two devices."""
_COPY_MARGIN = 0.3


@dataclass(frozen=True, eq=False)
class Sketch:
    """The centre of a residual in two bits a pixel, turned to landscape."""

    bits: np.ndarray
    """2 x N uint64: where the residual is positive, and where it is clearly not zero."""
    shape: Shape
    turned: int
    """The orientation code that made it landscape."""

    @classmethod
    def of(cls, residual: np.ndarray, photos: int) -> "Sketch":
        """The sketch of one of so many photos."""
        share = math.sqrt(min(_SKETCH_PIXELS, _ALL_SKETCH_PIXELS / photos, residual.size) / residual.size)
        height, width = residual.shape
        top, left = (int(length * (1 - share) / 2) for length in residual.shape)
        turned = 8 if height > width else 1
        centre = turn(residual[top : height - top, left : width - left], turned)
        size = np.abs(centre)
        return cls(_pack([centre > 0, size > size.mean() / 2]), (centre.shape[0], centre.shape[1]), turned)

    def bits_after(self, orientation: int) -> np.ndarray:
        """`bits` of the turned sketch."""
        planes = np.unpackbits(self.bits.view(np.uint8), axis=1, count=math.prod(self.shape))
        return _pack([turn(plane.reshape(self.shape), orientation) for plane in planes])


@dataclass(frozen=True)
class Grouping:
    """What the sketches say. Photos are known by their index."""

    orientations: dict[int, int]
    """The photos to enrol, and how each is turned from a common frame."""
    kin: list[int]
    """Those of them that are seen to share one pattern."""
    strangers: list[list[int]]
    """Groups of photos that share another pattern."""
    copies: dict[int, int]
    """Photos that repeat the noise of an earlier one, and which."""


def group(sketches: Sequence[Sketch]) -> Grouping:
    """Group photos of one size. Those with too little signal to tell are kept, for leave-one-out to judge."""
    square = sketches[0].shape[0] == sketches[0].shape[1]
    codes = [code for code in TURNS if square or code <= 4]
    correlations, scores = _compare(sketches, codes)
    groups = _Groups(scores, codes, [sketch.turned for sketch in sketches])
    groups.merge_all()
    main = max(groups.members, key=lambda label: len(groups.members[label]))
    strangers = [sorted(photos) for label, photos in groups.members.items() if groups.differ(label, main)]
    kin = sorted(groups.members[main])
    copies = _find_copies(correlations.max(axis=0), kin)
    frame = mode(groups.turns[photo] for photo in kin)
    orientations = {
        photo: then(frame, inverse(groups.turns[photo]))
        if photo in groups.members[main]
        else (1 if square or (sketch.turned > 4) == (frame > 4) else 6)
        for photo, sketch in enumerate(sketches)
        if photo not in copies and not any(photo in photos for photos in strangers)
    }
    return Grouping(orientations, [photo for photo in kin if photo not in copies], strangers, copies)


def _pack(planes: list[np.ndarray]) -> np.ndarray:
    packed = np.stack([np.packbits(plane) for plane in planes])
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _compare(sketches: Sequence[Sketch], codes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Correlations and their standard scores, O x N x N: of photo i, turned by code o, with photo j."""
    count = len(sketches)
    bits = np.stack([sketch.bits for sketch in sketches])
    correlations, scores = np.zeros((2, len(codes), count, count), np.float32)

    def compare_with_earlier(i: int) -> None:
        for o, code in enumerate(codes):
            signs, clear = sketches[i].bits_after(code)
            both = bits[:i, 1] & clear
            pairs = np.bitwise_count(both).sum(axis=1, dtype=np.int32)
            both &= bits[:i, 0] ^ signs
            excess = pairs - 2 * np.bitwise_count(both).sum(axis=1, dtype=np.int32)
            pairs, back = np.maximum(pairs, 1), codes.index(inverse(code))
            correlations[o, i, :i] = correlations[back, :i, i] = excess / (pairs + 100)
            scores[o, i, :i] = scores[back, :i, i] = excess / np.sqrt(pairs)

    parallel_map(compare_with_earlier, range(1, count))
    # Neighbouring pixels are not independent. The orientations that do not fit show by how much.
    misfits = np.sort(scores, axis=0)[:-1]
    spread = math.sqrt(np.square(misfits).sum() / (len(misfits) * max(count * (count - 1), 1)))
    return correlations, scores / max(spread, 1)


class _Groups:
    """Average-linkage clustering in which each merge also chooses a turn."""

    def __init__(self, scores: np.ndarray, codes: list[int], turns: list[int]) -> None:
        self.members = {photo: [photo] for photo in range(len(turns))}
        self.turns = turns
        """For each photo, the turn that brings it into its group's frame."""
        self._codes = codes
        self._between = scores
        """O x N x N: the sum of scores between group a, turned by code o, and group b."""
        self._within, self._sizes = np.zeros(len(turns)), np.ones(len(turns))

    def merge_all(self) -> None:
        """Merge the closest pair of linked groups until none is left."""
        while True:
            labels = np.array(list(self.members))
            sums = self._between[:, labels[:, None], labels]
            best, pairs = sums.max(axis=0), np.outer(self._sizes[labels], self._sizes[labels])
            cohesion = self._cohesion()[labels]
            linked = (best >= _LINKED * np.sqrt(pairs)) & (
                best / pairs >= _COHESION * np.minimum.outer(cohesion, cohesion)
            )
            if not linked.any():
                return
            b, a = np.unravel_index(np.tril(linked * best / pairs).T.argmax(), linked.shape)
            self._merge(int(labels[a]), self._codes[sums[:, a, b].argmax()], int(labels[b]))

    def differ(self, a: int, b: int) -> bool:
        """Whether two groups would have been merged, had they been of one device."""
        expected = self._cohesion() * self._sizes
        return a != b and math.sqrt(expected[a] * expected[b]) >= _SHOULD_LINK

    def _cohesion(self) -> np.ndarray:
        """The mean score within each group; 0 for a single photo."""
        return self._within / np.maximum(self._sizes * (self._sizes - 1) / 2, 1)

    def _merge(self, a: int, orientation: int, b: int) -> None:
        between, index = self._between, self._codes.index
        self._within[b] += self._within[a] + between[index(orientation), a, b]
        self._sizes[b] += self._sizes[a]
        for code in self._codes:
            between[index(code), b] += between[index(then(orientation, code)), a]
        for code in self._codes:
            between[index(inverse(code)), :, b] = between[index(code), b]
        between[:, b, b] = 0
        for photo in self.members.pop(a):
            self.turns[photo] = then(self.turns[photo], orientation)
            self.members[b].append(photo)


def _find_copies(correlations: np.ndarray, photos: list[int]) -> dict[int, int]:
    """Pairs that correlate far better than either does with the device's other photos."""
    table = correlations[np.ix_(photos, photos)]
    # Sorted, a row starts with the photo's own zero. Two photos alone cannot tell what is usual.
    usual = np.sort(table)[:, len(photos) // 2] if len(photos) > 2 else np.full(len(photos), 0.5)
    repeats = np.tril(is_copy(table, np.maximum.outer(usual, usual), _COPY_MARGIN))
    return {photos[i]: photos[row.argmax()] for i, row in enumerate(repeats) if row.any()}
