"""Testing the regions that a method proposes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.cells import CLIPPED, GREY, log_colour
from prnuloc.clues.missing.survey import Survey
from prnuloc.result import Ground, Region
from prnuloc.settings import CELL
from prnuloc.verdict.significance import Deficit, RegionTest

_WEAKEST = 0.035
"""The least μ that counts as assessable. At this strength only an edit of about a megapixel would show."""
_VISIBLE = -0.5
"""Log odds, by looks alone, above which an object stands out."""
_DOUBTFUL_P, _DOUBTFUL_SIGMAS, _DOUBTFUL_CELLS = 0.1, 1.0, 200
"""An unproven region is too suspect to call clean at this p-value, or at this shortfall and size."""
_DARKEST = log_colour(np.array(10, np.float32))


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    """What the test leaves of a method's proposal. Masks are H x W bool."""

    mask: np.ndarray
    assessable: np.ndarray
    regions: tuple[Region, ...] = ()
    doubtful: tuple[Region, ...] = ()
    doubtful_mask: np.ndarray
    smallest_edit: int | None = None


def judge_regions(proposal: np.ndarray, survey: Survey, model: EvidenceModel, level: float) -> Findings:
    """Keep the significant regions of an H x W mask, less what cannot be assessed."""
    test = RegionTest(survey.evidence, survey.looks > _VISIBLE, **model.table("constants"))
    assessable, mask, regions, smallest = _assessable(survey), np.zeros_like(proposal), [], None
    if assessable.any():
        cells = test.needed_cells(float(np.median(survey.expected[assessable])), level)
        smallest = None if cells > assessable.sum() else int(round(CELL * math.sqrt(cells), -1))
    proven, doubtful = _sort(test, survey.grid.shares(proposal), survey.odds > 0, level)
    for deficit in proven:
        if (part := proposal & survey.grid.pixels(deficit.cells & assessable)).any():
            mask |= part
            regions.append(_describe(part, deficit))
    doubts = assessable & _union(doubtful, assessable)
    return Findings(
        mask=mask,
        assessable=survey.grid.pixels(assessable & ~doubts),
        regions=tuple(regions),
        doubtful=tuple(
            _describe(survey.grid.pixels(one.cells), one) for one in doubtful if doubts[one.cells].any()
        ),
        doubtful_mask=survey.grid.pixels(doubts),
        smallest_edit=smallest,
    )


def _assessable(survey: Survey) -> np.ndarray:
    features = survey.evidence.features
    usable = (features[CLIPPED] < 1.8) & (features[GREY] > _DARKEST)
    strength = np.sqrt(np.maximum(cv2.blur(np.square(survey.expected * usable), (5, 5)), 0))
    return cv2.medianBlur(((strength >= _WEAKEST) & usable).view(np.uint8), 5).view(bool)


def _sort(
    test: RegionTest, shares: np.ndarray, own: np.ndarray, level: float
) -> tuple[list[Deficit], list[Deficit]]:
    """The proven regions and the doubtful ones.

    The allowance for searching is made for the network's `own` regions. A mask that differs from those can
    follow the noise more closely, so its regions must also be a third covered by proven ones of the
    network. These in turn stand in for a region that fails because it is partly untouched.
    """
    deficits, doubtful = test(shares), []
    proven = [deficit for deficit in deficits if deficit.significant(level)]
    if np.mean((shares > 0.5) != own) > 0.1 * own.mean():
        deficits = test(own.astype(np.float32))
        backed = _union((deficit for deficit in deficits if deficit.significant(level)), own)
        proven = [deficit for deficit in proven if backed[deficit.cells].mean() > 1 / 3]
    taken = _union(proven, own)
    # The size grows with the photo beyond 1080p, or every large photo would hold such a region by chance.
    large = _DOUBTFUL_CELLS * max(own.size / 32400, 1)
    for deficit in (deficit for deficit in deficits if not taken[deficit.cells].any()):
        if deficit.significant(level) and shares[deficit.cells].mean() > 0.5:
            proven.append(deficit)
        elif deficit.p_value <= _DOUBTFUL_P or (deficit.size >= large and deficit.sigmas >= _DOUBTFUL_SIGMAS):
            doubtful.append(deficit)
    return sorted(proven, key=lambda deficit: deficit.p_value), doubtful


def _union(deficits: Iterable[Deficit], like: np.ndarray) -> np.ndarray:
    return sum((deficit.cells for deficit in deficits), np.zeros_like(like))


def _describe(part: np.ndarray, deficit: Deficit) -> Region:
    left, top, width, height = cv2.boundingRect(part.view(np.uint8))
    return Region(
        area=int(np.count_nonzero(part)),
        box=(left, top, left + width, top + height),
        # A score is a correlation times the root of the number of pixels.
        expected_correlation=deficit.expected / CELL,
        observed_correlation=deficit.observed / CELL,
        p_value=deficit.p_value,
        grounds=(
            Ground(
                kind="pattern-missing",
                description=f"It holds {max(deficit.observed / deficit.expected, 0):.0%} of the pattern.",
                p_value=deficit.p_value,
            ),
        ),
    )
