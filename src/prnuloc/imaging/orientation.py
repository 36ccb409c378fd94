"""The eight EXIF orientations."""

import numpy as np

_STEPS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
"""Whether to transpose, and then the direction in which to run down and across."""

ORIENTATIONS = tuple(_STEPS)


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of an H x W (x C) array as it is meant to be shown."""
    transpose, down, across = _STEPS[orientation]
    return (stored.swapaxes(0, 1) if transpose else stored)[::down, ::across]


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(shown, {6: 8, 8: 6}.get(orientation, orientation))


def upright_box(
    box: tuple[int, int, int, int], shape: tuple[int, int], orientation: int
) -> tuple[int, int, int, int]:
    """Where a box (left, top, right, bottom) in stored pixels lies in the upright photo."""
    transpose, down, across = _STEPS[orientation]
    (left, top, right, bottom), (height, width) = box, shape
    if transpose:
        left, top, right, bottom, height, width = top, left, bottom, right, width, height
    if down < 0:
        top, bottom = height - bottom, height - top
    if across < 0:
        left, right = width - right, width - left
    return left, top, right, bottom
