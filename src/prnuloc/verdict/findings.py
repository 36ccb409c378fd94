"""Which regions pass the test, and what a method's proposal makes of their outlines."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.blocks import CellGrid
from prnuloc.clues.missing.survey import Survey
from prnuloc.result import Ground, Region
from prnuloc.settings import CELL
from prnuloc.verdict.grounds import copied, lead_grounds
from prnuloc.verdict.leads import Copy, Lead
from prnuloc.verdict.significance import CERTAIN, Significance

DOUBTFUL = 0.1
"""An unproven region with a smaller p-value is too suspect to call the photo clean."""
_FRINGE = np.ones((5, 5), np.uint8)
"""What sticks out from a copy's exact outline by fewer cells than this is the network's blur."""

_Marked = tuple[np.ndarray, list[Ground]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    """Masks are H x W bool. Regions are sorted by their p-values."""

    mask: np.ndarray
    regions: tuple[Region, ...]
    doubtful_mask: np.ndarray
    doubtful: tuple[Region, ...]


def sort_out(
    proposal: np.ndarray,
    leads: Sequence[Lead],
    copies: Sequence[Copy],
    survey: Survey,
    test: Significance,
    level: float,
    outside: np.ndarray,
) -> Findings:
    """Outline the regions whose p-value is at most `level` by a method's `proposal`, H x W bool.

    Only the network's regions and the copies are tested, since the error rate was measured for those. So no
    method can accuse a photo that the default would not.
    """
    grid, certain = survey.grid, test.p_value(CERTAIN)
    pairs = [(copy.patch.full(grid.shape), [copied(copy, certain)]) for copy in copies]
    copied_cells = [grid.shares(pixels) > 0.5 for pixels, _ in pairs]
    proven: list[_Marked] = list(pairs) if certain <= level else []
    doubtful: list[_Marked] = [] if certain <= level else list(pairs)
    for lead in leads:
        grounds = lead_grounds(lead, test)
        if (p_value := min(ground.p_value for ground in grounds)) > max(level, DOUBTFUL):
            continue
        cells = lead.suspect.cells
        for shares, (_, own) in zip(copied_cells, pairs, strict=True):
            if (common := cells & shares).any():
                if 2 * common.sum() > shares.sum():
                    own += [ground for ground in grounds if ground.p_value <= DOUBTFUL]
                cells = cv2.morphologyEx((cells & ~shares).view(np.uint8), cv2.MORPH_OPEN, _FRINGE).view(bool)
        if cells.any():
            claim = _claim(cells, proposal, grid)
            (proven if p_value <= level else doubtful).append(
                (claim if claim.any() else grid.pixels(cells), grounds)
            )
    doubtful += [(pixels, grounds) for pixels, grounds in proven if not (pixels & proposal).any()]
    mask, doubts = np.zeros((2, *proposal.shape), bool)
    regions = _regions([(pixels & proposal & ~outside, grounds) for pixels, grounds in proven], mask, survey)
    unproven = _regions(
        [(pixels & ~outside & ~mask, grounds) for pixels, grounds in doubtful], doubts, survey
    )
    return Findings(mask=mask, regions=regions, doubtful_mask=doubts, doubtful=unproven)


def _claim(cells: np.ndarray, proposal: np.ndarray, grid: CellGrid) -> np.ndarray:
    """The proposal's pixels in and around some cells, with each of its parts that they mostly cover."""
    labels = cv2.connectedComponents((grid.shares(proposal) > 0).view(np.uint8))[1].astype(np.intp)
    covered = np.bincount(labels.ravel(), cells.ravel()) > np.bincount(labels.ravel()) / 2
    return proposal & grid.pixels(
        covered[labels] | cv2.dilate(cells.view(np.uint8), np.ones((3, 3))).view(bool)
    )


def _regions(marked: list[_Marked], mask: np.ndarray, survey: Survey) -> tuple[Region, ...]:
    """Add each part to the mask, less what an earlier one took, and describe it."""
    regions = []
    for pixels, grounds in marked:
        if not (part := pixels & ~mask).any():
            continue
        mask |= part
        left, top, width, height = cv2.boundingRect(part.view(np.uint8))
        # A score is a correlation times the root of the number of pixels. Each cell counts by its μ.
        weights = survey.grid.shares(part) * survey.expected
        expected, observed = (
            float((weights * plane).sum() / (weights.sum() + 1e-12) / CELL)
            for plane in (survey.expected, survey.evidence.score)
        )
        ordered = tuple(sorted(grounds, key=lambda ground: ground.p_value))
        regions.append(
            Region(
                area=int(np.count_nonzero(part)),
                box=(left, top, left + width, top + height),
                expected_correlation=expected,
                observed_correlation=observed,
                p_value=ordered[0].p_value,
                grounds=ordered,
            )
        )
    return tuple(sorted(regions, key=lambda region: (region.p_value, -region.area)))
