"""How far a repeat reaches under a known mapping, to the pixel."""

import cv2
import numpy as np

from prnuloc.blocks import cell_colours
from prnuloc.clues.repeated.pair import IDENTITY, Patch, PixelBox, box_around, corners, facing
from prnuloc.clues.repeated.sameness import detail, local_energy
from prnuloc.decision import enlarge
from prnuloc.graphcut import NEIGHBOURS, minimum_cut
from prnuloc.settings import CELL

_MARGIN = 96
_BORDER = 0.45
"""What one cell's length of outline costs. A cell's evidence is at most 1."""
_UNLIKE = 0.7
"""One minus the correlation at which a cell speaks neither for nor against a copy."""
_NOTHING = 0.04
"""The energy of what rounding leaves of flat or clipped parts, which say nothing."""
_BLANK = 0.02
"""What such a cell costs, so that it is taken in only where the copy surrounds it."""


def outline(
    grey: np.ndarray, mapping: np.ndarray, places: np.ndarray, rounding: float
) -> tuple[Patch, float]:
    """The pixels around some places (n x 2) that a mapping takes to the same noise, and its correlation."""
    margin = _MARGIN
    box = box_around(places, margin, grey.shape)
    while True:
        likeness, said, evidence = _compare(grey, box, mapping, rounding)
        cells = smooth_choice(cell_colours(evidence)[..., 0] - _BLANK, _BORDER)
        found = np.argwhere(cells)[:, ::-1] * CELL + box[:2]
        if not len(found) or _holds(box, box_around(found, 3 * CELL, grey.shape)):
            break
        margin *= 2
        box = box_around(np.r_[corners(box), corners(box_around(found, margin, grey.shape))], 0, grey.shape)
    mask = _to_pixels(cells, likeness, said)
    return Patch.tight(box, mask), float((likeness * said)[mask].sum() / (said[mask].sum() + 1e-9))


def smooth_choice(evidence: np.ndarray, border: float) -> np.ndarray:
    """The cells with the most evidence in all, less `border` for each cell's length of their outline."""
    lengths = np.hypot(*np.transpose(NEIGHBOURS))
    weights = np.broadcast_to(border / lengths / (1 + 2**0.5), (*evidence.shape, len(lengths)))
    return minimum_cut(-evidence, weights)


def soft_pixels(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Chosen cells as a plane that falls from 1 to 0 over about three cells."""
    return enlarge(cv2.GaussianBlur(cells.astype(np.float32), (5, 5), 0.9), (shape[0], shape[1]), CELL)


def _compare(
    grey: np.ndarray, box: PixelBox, mapping: np.ndarray, rounding: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel: the sides' correlation, how much it says (0 to 1), and the evidence (-1 to 1)."""
    a, b = (cv2.GaussianBlur(detail(facing(grey, box, way)), (3, 3), 0.6) for way in (IDENTITY, mapping))
    first, second, apart = local_energy(a), local_energy(b), local_energy(a - b)
    both = first + second
    # A copy of a blank part is blank but for its rounding.
    shown = 2 * np.minimum(first, second) + np.maximum(apart - np.float32(rounding / 2), 0)
    said, unlike = shown / (shown + np.float32(_NOTHING)), apart / (both + np.float32(1e-6))
    # In texture a like scene correlates too, but it differs by far more than a copy may.
    excess = apart / (6 * (rounding + np.float32(0.01) * both))
    return 1 - unlike, said, said * np.clip(2 - 2 * np.maximum(unlike / _UNLIKE, excess), -1, 1)


def _holds(outer: PixelBox, inner: PixelBox) -> bool:
    return min(np.subtract(inner, outer) * (1, 1, -1, -1)) >= 0


def _to_pixels(cells: np.ndarray, likeness: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Near the cells' outline, put the edge where the likeness has fallen by a set share of that inside."""
    rough = soft_pixels(cells, likeness.shape)
    core = cv2.erode(cells.view(np.uint8), np.ones((3, 3), np.uint8)) + np.float32(0.01) * cells
    total, weight = (
        cv2.blur(cell_colours(plane)[..., 0] * core, (9, 9)) for plane in (likeness * said, said)
    )
    inside = enlarge(total / (weight + np.float32(1e-6)), (rough.shape[0], rough.shape[1]), CELL)
    nearby = cv2.GaussianBlur(said * (likeness - np.float32(0.48) * inside), (0, 0), 2.5)
    return (rough > 0.98) | ((rough > 0.02) & (nearby + np.float32(0.4) * (rough - np.float32(0.5)) > 0))
