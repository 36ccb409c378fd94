"""Following up each clue, until every suspect region has its grounds. No method or error rate matters yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.clues.displaced import Source, find_source
from prnuloc.clues.missing.survey import Survey
from prnuloc.clues.repeated.direction import both_original, which_is_copy, whole_copy
from prnuloc.clues.repeated.pair import Patch, Repeat
from prnuloc.geometry.correlation import emphasise, levelled_residual
from prnuloc.geometry.nearby import REACH, strongest_nearby
from prnuloc.noise.residual import Analysis
from prnuloc.verdict.suspects import Suspect

_DECISIVE = np.log(9)
"""The log odds from which one side of a pair is called the copy."""
_TRACEABLE, _MOST_TRACED = 45.0, 3
"""With a smaller Σμ² a region could not stand out on its own sensor. A donor's pattern may be stronger."""
_TRACED = 1e-5
"""The p-value of such a search from which it names a source."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Copy:
    """One side of a proven pair."""

    patch: Patch
    repeat: Repeat
    """With this side as `a`."""
    decided: bool
    """Whether the pattern shows this side to be the copy. If not, the other is listed too."""

    def raise_in(self, probability: np.ndarray) -> None:
        """Let a map of the photo show this side as forged."""
        left, top, right, bottom = self.patch.box
        window = probability[top:bottom, left:right]
        np.maximum(window, self.patch.mask * np.float32(0.99 if self.decided else 0.7), out=window)


@dataclass(frozen=True, kw_only=True, eq=False)
class Lead:
    """A suspect region, and where else its pattern was found."""

    suspect: Suspect
    sources: tuple[tuple[str | None, Source], ...] = ()
    """Each with its donor's name, or None for the photo's own camera."""


def tell_copies(repeats: Sequence[Repeat], analysis: Analysis, projected: np.ndarray | None) -> list[Copy]:
    """The copied side of each pair, or both. Without a match there is no `projected` fingerprint to ask."""
    copies = []
    for repeat in repeats:
        if projected is not None and both_original(repeat, analysis, projected):
            continue
        odds = 0.0 if projected is None else which_is_copy(repeat, analysis, projected)
        if projected is not None and abs(odds) >= _DECISIVE:
            pair = repeat if odds > 0 else repeat.reversed()
            copies.append(Copy(patch=whole_copy(pair, analysis, projected), repeat=pair, decided=True))
        else:
            copies += [Copy(patch=pair.a, repeat=pair, decided=False) for pair in (repeat, repeat.reversed())]
    return copies


def follow_up(
    suspects: Sequence[Suspect],
    copies: Sequence[Copy],
    survey: Survey,
    analysis: Analysis,
    projected: np.ndarray,
    donors: Sequence[CameraModel],
) -> list[Lead]:
    """Seek each suspect's pattern a few pixels away; and if it is not there, everywhere else."""
    grid, leads, searches = survey.grid, [], 0
    copied = np.zeros(survey.odds.shape, bool)
    for copy in copies if suspects else ():
        copied |= grid.shares(copy.patch.full(grid.shape)) > 0.5
    for suspect in suspects:
        region = grid.pixels(suspect.cells)
        figures = suspect.figures._replace(nearby=_nearby(analysis, projected, region))
        found: list[tuple[str | None, Source | None]] = []
        if (
            figures.shown < figures.expected / 3
            and copied[suspect.cells].mean() < 0.5
            and searches < _MOST_TRACED
        ):
            if figures.expected >= _TRACEABLE:
                found.append((None, find_source(analysis, region, projected, power=figures.expected)))
            found += [
                (donor.name, find_source(analysis, region, donor.fingerprint, donor=True)) for donor in donors
            ]
            searches += bool(found)
        sources = tuple((name, one) for name, one in found if one and one.p_value * len(found) <= _TRACED)
        leads.append(
            Lead(suspect=replace(suspect, figures=figures._replace(traced=bool(sources))), sources=sources)
        )
    return leads


def _nearby(analysis: Analysis, projected: np.ndarray, region: np.ndarray) -> float:
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    margin = 2 * REACH
    window = np.s_[
        max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
    ]
    part = replace(analysis, residual=analysis.residual[window], grey=analysis.grey[window])
    return strongest_nearby(levelled_residual(part), emphasise(projected[window]), region[window]).score
