"""How far a repeat reaches under a known mapping, to the pixel."""

import cv2
import numpy as np

from prnuloc.blocks import cell_colours
from prnuloc.clues.repeated.pair import Patch, PixelBox, box_around, corners, facing, resamples
from prnuloc.clues.repeated.sameness import allowance, detail, local_energy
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


def outline(
    grey: np.ndarray, mapping: np.ndarray, places: np.ndarray, rounding: float
) -> tuple[Patch, float]:
    """The pixels around some places (n x 2) that a mapping takes to the same noise, and its correlation."""
    box, margin = box_around(places, _MARGIN, grey.shape), _MARGIN
    while True:
        a, b = (cv2.GaussianBlur(detail(side), (3, 3), 0.6) for side in _sides(grey, box, mapping))
        both, apart = local_energy(a) + local_energy(b), local_energy(a - b)
        said = both / (both + np.float32(_NOTHING))
        unlike = apart / (both + np.float32(1e-6))
        # In texture a like scene correlates too, but it differs by far more than a copy may.
        excess = apart / (6 * allowance(rounding, both, resamples(mapping)))
        evidence = said * np.clip(2 * (1 - np.maximum(unlike / _UNLIKE, excess)), -1, 1)
        cells = smooth_choice(cell_colours(evidence)[..., 0] - 0.02, _BORDER)
        found = Patch.tight(
            box, cv2.resize(cells.view(np.uint8), a.shape[::-1], interpolation=cv2.INTER_NEAREST)
        )
        if not cells.any() or _holds(box, box_around(corners(found.box), 2 * CELL, grey.shape)):
            break
        margin *= 2
        box = box_around(
            np.r_[corners(box), corners(box_around(corners(found.box), margin, grey.shape))], 0, grey.shape
        )
    mask = _to_pixels(cells, 1 - unlike, said)
    mask &= Patch((0, 0, *grey.shape[::-1]), np.ones(grey.shape, bool)).seen(box, mapping)
    return Patch.tight(box, mask), float(((1 - unlike) * said)[mask].sum() / (said[mask].sum() + 1e-9))


def smooth_choice(evidence: np.ndarray, border: float) -> np.ndarray:
    """The cells with the most evidence in all, less `border` for each cell's length of their outline."""
    lengths = np.hypot(*np.transpose(NEIGHBOURS))
    weights = np.broadcast_to(border / lengths / (1 + 2**0.5), (*evidence.shape, len(lengths)))
    return minimum_cut(-evidence, weights)


def soft_pixels(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Chosen cells as a plane that falls from 1 to 0 over about three cells."""
    return enlarge(cv2.GaussianBlur(cells.astype(np.float32), (5, 5), 0.9), (shape[0], shape[1]), CELL)


def _sides(grey: np.ndarray, box: PixelBox, mapping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return facing(grey, box), facing(grey, box, mapping)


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
