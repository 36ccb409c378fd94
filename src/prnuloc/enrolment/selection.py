"""Which of the photos offered for enrolment are used, which way up, and why the others are not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from prnuloc.camera.references import SetAside
from prnuloc.decision import Shape
from prnuloc.enrolment.duplicates import find_duplicates
from prnuloc.enrolment.leave_one_out import Check, find_foreign
from prnuloc.errors import ModelError
from prnuloc.geometry.correlation import SMALLEST_SIDE
from prnuloc.geometry.wording import dimensions
from prnuloc.grouping.merging import form_groups
from prnuloc.grouping.sketch import Sketch
from prnuloc.imaging.orientation import inverse, then
from prnuloc.imaging.photo import Metadata, PhotoSource

_MOST_CORRECTIONS = 3
_SHOULD_LINK = 15.0
"""Standard deviations that two groups would have reached, from which failing to means two devices."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    """What is kept of a photo after its first reading."""

    source: PhotoSource
    name: str
    shape: Shape
    file_sha256: str | None
    pixel_sha256: str
    metadata: Metadata
    sketch: Sketch | None
    """None if the photo is too small or blank."""


class Selection:
    """`admit` every candidate, `sort_out` once, and then `revise` until nothing changes."""

    def __init__(self) -> None:
        self.members: dict[Candidate, int] = {}
        """The candidates in use, each with the orientation code by which it is turned from the frame."""
        self.strangers: list[list[Candidate]] = []
        """The groups that were set aside for sharing another pattern, as photos with one zoom also do."""
        self._reasons: dict[Candidate, str | None] = {}
        self._originals: dict[str, Candidate] = {}
        self._corrections: Counter[Candidate] = Counter()

    @property
    def set_aside(self) -> tuple[SetAside, ...]:
        """In the order in which the photos were given."""
        return tuple(
            SetAside(candidate.name, reason) for candidate, reason in self._reasons.items() if reason
        )

    def admit(self, candidate: Candidate) -> bool:
        """Note a candidate. Returns whether it may be of use."""
        self.members[candidate], self._reasons[candidate] = 1, None
        if (original := self._originals.setdefault(candidate.pixel_sha256, candidate)) is not candidate:
            self._drop(candidate, f"a duplicate of {original.name}")
        elif min(candidate.shape) < SMALLEST_SIDE:
            self._drop(
                candidate, f"too small: {dimensions(candidate.shape)}, under {SMALLEST_SIDE} px a side"
            )
        elif candidate.sketch is None:
            self._drop(candidate, "blank: it holds no noise")
        return candidate in self.members

    def readmit(self, stranger: Candidate) -> None:
        """Take back one of the `strangers`, in its place among the members."""
        self._reasons[stranger] = None
        self.members = {one: self.members.get(one, 1) for one, reason in self._reasons.items() if not reason}

    def sort_out(self) -> None:
        """Keep the commonest size and the largest group of one pattern, and find the orientations."""
        self._require_two()
        sizes = Counter(tuple(sorted(candidate.shape)) for candidate in self.members)
        size = max(sizes, key=lambda size: (sizes[size], size[0] * size[1]))
        for candidate in list(self.members):
            if tuple(sorted(candidate.shape)) != size:
                self._drop(candidate, f"another size: {dimensions(candidate.shape)}, not {dimensions(size)}")
        self._keep_one_device()
        self._require_two()
        self._settle_frame()

    def revise(self, checks: Sequence[Check]) -> bool:
        """Turn, or else set aside, the members that do not fit the others. Returns whether there were any."""
        before = dict(self.members)
        misturned = [
            (member, check)
            for member, check in zip(before, checks, strict=True)
            if check.misturn != 1 and self._corrections[member] < _MOST_CORRECTIONS
        ]
        # Only some are turned at once, or two halves would swap places for ever.
        for member, check in sorted(misturned, key=lambda pair: pair[1].pce)[: max(len(before) // 3, 1)]:
            self._corrections[member] += 1
            self.members[member] = then(check.misturn, before[member])
        if misturned:
            self._settle_frame()
            return True
        for member, check, foreign in zip(before, checks, find_foreign(checks), strict=True):
            if foreign:
                self._drop(
                    member,
                    f"another device, or zoomed or processed: "
                    f"no trace of the others' pattern (PCE {check.pce:.1f})",
                )
            elif before[member] != 1 and not check.shows_pattern:
                self._drop(member, "rotated, with too little of the sensor pattern to tell which way")
        self._require_two()
        return self.members != before

    def _keep_one_device(self) -> None:
        """Leave-one-out cannot do this: photos of a second device, or turned ones, vouch for each other.

        Photos with too little signal to tell are kept, for leave-one-out to judge.
        """
        photos = list(self.members)
        sketches = [photo.sketch for photo in photos if photo.sketch]
        main, *others = form_groups(enumerate(sketches), len(sketches))
        foreign = [sorted(one.turns) for one in others if one.strength * main.strength >= _SHOULD_LINK**2]
        kept = sorted(set(range(len(photos))).difference(*foreign))
        kin = [place for place, i in enumerate(kept) if i in main.turns]
        for copy, original in find_duplicates([sketches[i] for i in kept], kin).items():
            name = photos[kept[original]].name
            self._drop(photos[kept[copy]], f"a duplicate of {name}: the same noise or fine detail")
        majority = [photos[i] for i in sorted(main.turns) if photos[i] in self.members]
        for strangers in foreign:
            if len(strangers) >= len(majority):
                raise ModelError(
                    f"{_names(majority or [photos[main.first]])} and "
                    f"{_names([photos[i] for i in strangers])} come from two devices, and neither is the "
                    "majority; enrol one device at a time, or sort the photos with `prnuloc group`"
                )
            self.strangers.append([photos[i] for i in strangers])
            for i in strangers:
                self._drop(
                    photos[i], f"another device: one of {len(strangers)} photos with a different pattern"
                )
        frame = mode(main.turns.values())
        for i in (i for i in kept if photos[i] in self.members):
            upright = len(sketches[i].turns) > 4 or (sketches[i].orientation > 4) == (frame > 4)
            unknown = 1 if upright else 6
            self.members[photos[i]] = then(frame, inverse(main.turns[i])) if i in main.turns else unknown

    def _settle_frame(self) -> None:
        """Make the commonest orientation the fingerprint's; in a tie, a landscape one."""
        counts = Counter(self.members.values())
        landscape = {code: member.shape[1] >= member.shape[0] for member, code in self.members.items()}
        back = inverse(max(counts, key=lambda code: (counts[code], landscape[code])))
        self.members = {member: then(back, code) for member, code in self.members.items()}

    def _drop(self, candidate: Candidate, reason: str) -> None:
        del self.members[candidate]
        self._reasons[candidate] = reason

    def _require_two(self) -> None:
        if len(self.members) < 2:
            usable = f"only {_names(list(self.members))} is" if self.members else "no photo is"
            example = "".join(f" ({photo.name} is {photo.reason})" for photo in self.set_aside[:1])
            raise ModelError(
                f"enrolment needs at least 2 different photos of one size, and {usable} usable{example}"
            )


def _names(candidates: Sequence[Candidate]) -> str:
    return candidates[0].name + (f" (with {len(candidates) - 1} more)" if len(candidates) > 1 else "")
