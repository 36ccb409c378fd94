"""What the examination could have seen: where, and how small."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from prnuloc.blocks import block_sums
from prnuloc.clues.missing.cells import is_clipped, is_dark, is_flat
from prnuloc.clues.missing.prior import unevenness, zone_sums
from prnuloc.clues.missing.survey import Survey
from prnuloc.clues.outline import logistic
from prnuloc.settings import CELL
from prnuloc.verdict.significance import Significance

FOUND = 0.9
"""The smallest edit is the size that is found this often."""
_LEAST_TOTAL = 40.0
"""A place cannot be assessed if a whole photo like it would have a smaller Σμ²."""
_BLOCK = 2
"""Their sides are multiples of this many cells."""
_PLACES = 24
"""Squares are tried at this many places along each side."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Reach:
    """Shares are of the picture, without what lies outside it."""

    assessable: np.ndarray = field(repr=False)
    """h x w bool."""
    power: np.ndarray = field(repr=False)
    """Σμ² of each block; NaN outside the picture."""
    unevenness: float
    """Of the pattern where nothing is suspected."""
    noiseless_share: float
    """The largest area of one flat colour, clipped highlights aside."""
    blank_share: float
    """The largest area that is flat, clipped or black."""

    def smallest_edit(self, test: Significance) -> tuple[int, float] | tuple[None, None]:
        """The side in pixels and the share of the smallest square that is found 9 times in 10."""
        inside = ~np.isnan(self.power)
        sums = cv2.integral(np.nan_to_num(self.power), sdepth=cv2.CV_64F)
        sides = np.unique(np.geomspace(1, min(inside.shape), 80).astype(int))
        tops, lefts = (np.linspace(0, length - sides, _PLACES, axis=1).astype(int) for length in inside.shape)
        side, top, left = sides[:, None, None], tops[:, :, None], lefts[:, None]
        bottom, right, shares = top + side, left + side, side**2 / max(inside.sum(), 1)
        held = (sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]).clip(0)
        tried = inside[top + side // 2, left + side // 2]
        chances = (chance_of_finding(held, shares, self.unevenness, test) * tried).sum((1, 2))
        enough = chances >= FOUND * np.maximum(tried.sum((1, 2)), 1)
        if not enough.any():
            return None, None
        return -(-int(sides[enough][0]) * _BLOCK * CELL // 10) * 10, float(shares[enough].flat[0])


def measure_reach(survey: Survey, pixels_outside: np.ndarray | None) -> Reach:
    """`pixels_outside` is H x W bool: what is not of the picture."""
    features = survey.evidence.features
    outside = (
        np.zeros(survey.odds.shape, bool)
        if pixels_outside is None
        else survey.grid.shares(pixels_outside) > 0.5
    )
    clipped, flat = is_clipped(features), is_flat(features) & ~outside
    blank = (flat | clipped | is_dark(features)) & ~outside
    power = np.square(survey.expected) * ~(blank | outside)
    strong = cv2.blur(power, (5, 5)) * power.size >= _LEAST_TOTAL
    picture, blocks = max(int(np.count_nonzero(~outside)), 1), block_sums(np.stack([power, outside]), _BLOCK)
    return Reach(
        assessable=cv2.medianBlur((strong & ~blank).view(np.uint8), 5).view(bool) & ~outside,
        power=np.where(2 * blocks[..., 1] > blocks[..., 2], np.nan, blocks[..., 0]),
        unevenness=unevenness(zone_sums(survey.evidence.score, survey.expected * (survey.odds < 0))),
        noiseless_share=_largest(flat & ~clipped) / picture,
        blank_share=_largest(blank) / picture,
    )


def chance_of_finding(
    power: np.ndarray, share: np.ndarray | float, holes: float, test: Significance
) -> np.ndarray:
    """For squares that lack the pattern and show no other trace, at the default significance."""
    return logistic(chance_terms(power, share, (holes, test.camera_unevenness)) @ test.table["reach"])


def chance_terms(power: np.ndarray, share: np.ndarray | float, holes: tuple) -> np.ndarray:
    """What the log odds of finding a square are linear in: ... x 7.

    `power` is its Σμ², and `holes` the unevenness of the photo and of the camera.
    """
    terms = 1, np.log(power + 1), (power + 1) ** -0.5, np.log(share), share, *holes
    return np.stack(np.broadcast_arrays(*terms), -1)


def _largest(cells: np.ndarray) -> int:
    """The area of the largest solid part."""
    solid = cv2.morphologyEx(
        cv2.medianBlur(cells.view(np.uint8), 3), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)
    )
    return int(cv2.connectedComponentsWithStats(solid)[2][1:, cv2.CC_STAT_AREA].max(initial=0))
