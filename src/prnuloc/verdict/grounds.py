"""Each clue about a region as a `Ground`, in words and figures."""

from prnuloc.clues.displaced import Source
from prnuloc.imaging.orientation import TURNS
from prnuloc.result import Ground
from prnuloc.verdict.leads import Copy, Lead
from prnuloc.verdict.significance import EDITED, Significance


def copied(copy: Copy, p_value: float) -> Ground:
    """The region repeats the noise of another."""
    repeat = copy.repeat
    figures = "; ".join(filter(None, [f"correlation {repeat.correlation:.2f}", repeat.describe()]))
    which = (
        "The sensor pattern shows this one to be the copy."
        if copy.decided
        else "One is a copy of the other, and the sensor pattern cannot tell which."
    )
    description = f"It repeats the noise of another part of the photo ({figures}). {which}"
    return Ground(kind="copied", description=description, p_value=p_value, source=repeat.b.box)


def lead_grounds(lead: Lead, test: Significance) -> list[Ground]:
    """The region lacks its own pattern, and may hold that of another place or camera."""
    figures = lead.suspect.figures
    description = (
        f"The sensor pattern's strength here is {figures.shown / figures.expected**0.5:.1f}, where an "
        f"untouched area would have {figures.expected**0.5:.1f} (standard deviations above chance)."
    )
    if figures.edited > EDITED:
        description += " Its seams, grain or JPEG history also suggest an edit."
    alone, traced = (test.p_value(test.points(one)) for one in (figures._replace(traced=False), figures))
    missing = Ground(kind="pattern-missing", description=description, p_value=alone)
    return [*(_displaced(name, source, traced) for name, source in lead.sources), missing]


def _displaced(donor: str | None, source: Source, p_value: float) -> Ground:
    turn = "" if source.orientation == 1 else f", {TURNS[source.orientation]}"
    figures = f"{source.score:.1f} standard deviations above chance{turn}"
    description = (
        f"It holds the pattern of another place on this sensor ({figures}), so it came from there, "
        "in this photo or another by the same camera."
        if donor is None
        else f"It holds the sensor pattern of {donor} ({figures}), so it came from a photo by that camera."
    )
    box = source.box if donor is None else None
    return Ground(
        kind="pattern-displaced", description=description, p_value=p_value, source=box, camera=donor
    )
