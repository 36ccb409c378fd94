"""The eight EXIF orientations."""

import cv2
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

TURNS = {
    1: "not turned",
    3: "rotated by 180°",
    6: "rotated by 90° clockwise",
    8: "rotated by 90° anticlockwise",
    2: "mirrored left to right",
    4: "mirrored top to bottom",
    5: "mirrored and rotated by 90° anticlockwise",
    7: "mirrored and rotated by 90° clockwise",
}
"""What each EXIF orientation code does to an image, commonest first."""


def inverse(orientation: int) -> int:
    """The orientation code that undoes a turn."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def then(first: int, second: int) -> int:
    """The orientation code of one turn followed by another."""
    (swap, down, across), (swap_again, *again) = _STEPS[first], _STEPS[second]
    down, across = (across, down) if swap_again else (down, across)
    return ORIENTATIONS[list(_STEPS.values()).index((swap != swap_again, down * again[0], across * again[1]))]


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of an H x W (x C) array as it is meant to be shown."""
    transpose, down, across = _STEPS[orientation]
    return (stored.swapaxes(0, 1) if transpose else stored)[::down, ::across]


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(shown, inverse(orientation))


def turn(image: np.ndarray, orientation: int) -> np.ndarray:
    """Rotate or mirror an image. The result is contiguous, and is the input itself for orientation 1."""
    if orientation == 1:
        return image
    shape = upright(image, orientation).shape
    plane = cv2.transpose(image) if orientation > 4 else image
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return (plane if flip is None else cv2.flip(plane, flip)).reshape(shape)


def turn_back(image: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `turn`."""
    return turn(image, inverse(orientation))


def turned_shape(shape: tuple[int, ...], orientation: int) -> tuple[int, int]:
    """Height and width after `turn` or `turn_back`."""
    return (shape[1], shape[0]) if orientation > 4 else (shape[0], shape[1])


def turn_back_matrix(shape: tuple[int, ...], orientation: int) -> np.ndarray:
    """The 3 x 3 matrix that takes (x, y, 1) in a turned image of this shape to where `turn_back` puts it."""
    transpose, down, across = _STEPS[orientation]
    matrix = np.array([[across, 0, shape[1] * (across < 0)], [0, down, shape[0] * (down < 0)], [0, 0, 1.0]])
    return matrix[[1, 0, 2]] if transpose else matrix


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
