"""Which verdict the findings support, and how to say so. Nothing here looks at a pixel."""

from dataclasses import dataclass
from typing import NamedTuple

from prnuloc.result import Region, Verdict

LARGEST_UNSEEN = 0.1
"""Finding nothing means something only if an edit of this share of the picture would have shown."""
LARGEST_NOISELESS = 0.01
"""A larger share of one flat colour may be paint."""
_MARGIN = 10
"""A non-match counts only if the predicted PCE is this many times the threshold, since predictions err."""
_TRACE = 0.001
"""A non-match with a smaller p-value still hints at the pattern."""

_BETTER_COPY = (
    "The photo's pattern is far fainter than the references'. "
    "Ask for the original file from the camera, not one that was sent through an app or saved again."
)
_BETTER_REFERENCES = (
    "Better references may help. Enrol 20 or more bright, plain photos, such as of an overcast sky, "
    "taken with the same lens, size and mode as this one."
)
_CONTROLS = "Examine untouched photos of like scenes from this camera, to see whether they show the same."
_EITHER = "Ask for the original file, and enrol the camera from 20 or more bright, plain photos."


@dataclass(frozen=True, kw_only=True)
class Facts:
    """All that a verdict depends on. EXIF data is not among it."""

    matched: bool
    pce: float
    threshold: float
    match_p_value: float
    hoped_pce: float | None = None
    """What the photo would reach if it were this camera's; None for an imported fingerprint."""
    reference_pce: float | None = None
    """The median of the references'."""
    regions: tuple[Region, ...] = ()
    doubtful: tuple[Region, ...] = ()
    assessable_share: float = 0.0
    smallest_edit: int | None = None
    smallest_share: float | None = None
    noiseless_share: float = 0.0
    blank_share: float = 0.0


class Judgement(NamedTuple):
    """A verdict, its grounds in words, and what to do next."""

    verdict: Verdict
    reason: str
    advice: str


def judge(facts: Facts) -> Judgement:
    """The verdict on a photo."""
    if facts.matched:
        return _tampered(facts.regions) if facts.regions else _nothing_proven(facts)
    verdict, reason, advice = _unmatched(facts)
    if facts.doubtful:
        reason += " Whichever camera took it, the marked parts repeat each other's noise, as a copy does."
    return Judgement(verdict, reason, advice)


def _tampered(regions: tuple[Region, ...]) -> Judgement:
    kinds = [{ground.kind for ground in region.grounds} for region in regions]
    copies = sum("copied" in own for own in kinds)
    moved = sum("pattern-displaced" in own and "copied" not in own for own in kinds)
    clauses = (
        (copies, "the noise of {} is repeated elsewhere in the photo"),
        (moved, "the pattern in {} belongs to another place or camera"),
        (len(regions) - copies - moved, "the pattern is missing from {}"),
    )
    found = ", and ".join(words.format(_count(count)) for count, words in clauses if count)
    return Judgement(
        "tampered",
        f"The photo carries this camera's sensor pattern, but {found}.",
        "Look at each region closely.",
    )


def _nothing_proven(facts: Facts) -> Judgement:
    faint = facts.smallest_share is None or facts.smallest_share > LARGEST_UNSEEN
    if facts.doubtful:
        return Judgement(
            "inconclusive",
            f"The sensor pattern is weaker than expected in {_count(len(facts.doubtful))}, "
            "but untouched photos show as much too often to call it an edit.",
            f"Look at what is marked as doubtful. {_weak_side(facts, facts.pce) if faint else _CONTROLS}",
        )
    if facts.noiseless_share >= LARGEST_NOISELESS or facts.blank_share >= LARGEST_UNSEEN:
        return Judgement(
            "inconclusive",
            f"An area of {facts.blank_share:.0%} of the photo holds no noise, so it cannot be checked. "
            "Paint leaves that, and so do clipping and strong compression.",
            "Look at whether the blank area belongs to the scene, and ask for the original file. "
            "To have the rest judged, leave that area out with --leave-out.",
        )
    if faint:
        size = (
            "even a very large edit"
            if facts.smallest_edit is None
            else f"an edit of up to {facts.smallest_edit} x {facts.smallest_edit} px"
        )
        return Judgement(
            "inconclusive",
            f"The photo matches the camera and nothing was found, but the pattern is too faint or uneven: "
            f"{size} could have been missed.",
            _weak_side(facts, facts.pce),
        )
    return Judgement(
        "no-tampering-found",
        f"The sensor pattern is as expected wherever it can be assessed ({facts.assessable_share:.0%} of the "
        f"photo). An edit of {facts.smallest_edit} x {facts.smallest_edit} px would be found 9 times in 10; "
        "smaller ones can go unnoticed.",
        "",
    )


def _unmatched(facts: Facts) -> Judgement:
    if facts.pce >= facts.threshold:
        return Judgement(
            "inconclusive",
            "The photo correlates with the fingerprint, but as other cameras' photos might.",
            "Enrol the camera from photos of plain surfaces, which share no scene with this one.",
        )
    missed = (
        "The camera's sensor pattern was not found in this photo "
        f"(PCE {facts.pce:.1f}, where {facts.threshold:.0f} is needed)"
    )
    advice = _weak_side(facts, facts.hoped_pce or 0)
    if facts.match_p_value < _TRACE:
        reason = f"{missed}. There is a trace of it, too faint to work with."
        return Judgement("inconclusive", reason, _weak_side(facts, facts.pce))
    if facts.hoped_pce is None:
        reason = f"{missed}. An imported fingerprint does not say whether it should have shown."
        return Judgement("inconclusive", reason, advice)
    if facts.hoped_pce < _MARGIN * facts.threshold:
        reason = f"{missed}, but the photo or the fingerprint is too poor for it to show."
        return Judgement("inconclusive", reason, advice)
    return Judgement(
        "camera-not-matched",
        f"{missed}, although a photo like this should show it. The photo may come from another camera, "
        "or have been transformed in a way that was not searched.",
        "Try --search full, and references from the device's other lenses and modes.",
    )


def _weak_side(facts: Facts, pce: float) -> str:
    if facts.reference_pce is None:
        return _EITHER
    usable = facts.reference_pce >= _MARGIN * facts.threshold
    return _BETTER_COPY if usable and pce < facts.reference_pce / 4 else _BETTER_REFERENCES


def _count(regions: int) -> str:
    return "one region" if regions == 1 else f"{regions} regions"
