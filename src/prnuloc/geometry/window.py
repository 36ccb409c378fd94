"""Finding the picture in a photo that has borders, caption bars or filled corners, or is a screenshot."""

import cv2
import numpy as np

from prnuloc.geometry.correlation import SMALLEST_SIDE

Window = tuple[int, int, int, int]
"""Left, top, right and bottom."""

_SAMPLES = 256
"""Of each line."""
_RINGING = 7.0
"""Grey levels by which JPEG compression disturbs a flat colour next to an edge."""


def find_window(grey: np.ndarray) -> Window | None:
    """The box around the busiest part whose sides are straight edges with a blank colour beyond."""
    height, width = grey.shape
    if not any(_is_blank(line).any() for line in (grey[[0, -1]], grey[:, [0, -1]].T)):
        return None
    step = max(min(height, width) // 200, 1)
    small = np.ascontiguousarray(grey[::step, ::step])
    busy = (cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0.3).astype(np.uint8)
    busy = np.pad(cv2.medianBlur(busy, 7), 1)
    _, depth, _, place = cv2.minMaxLoc(cv2.distanceTransform(busy, cv2.DIST_C, 3))
    x, y = (
        min(max(coordinate - 1, 0) * step, side - 1)
        for coordinate, side in zip(place, (width, height), strict=True)
    )
    half = max(int(depth * step), 8)
    left, right = max(x - half, 0), x + half
    for _ in range(2):  # The second time, each side is judged along its whole length.
        top, bottom = _extent(grey[:, left:right], y)
        left, right = _extent(grey[top:bottom].T, x)
    window = left, top, right, bottom
    return (
        window
        if min(right - left, bottom - top) >= SMALLEST_SIDE and window != (0, 0, width, height)
        else None
    )


def filled_corners(grey: np.ndarray) -> np.ndarray:
    """H x W bool: triangles of one noiseless colour in the corners, as rotating a photo leaves them."""
    filled = np.zeros(grey.shape, np.uint8)
    for down, across in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        view = grey[::down, ::across]
        if np.ptp(view[:3, :3]) > 1:
            continue
        # Each leg runs along a side, for as long as the corner's colour does.
        legs = [
            int(np.append(np.abs(line - view[0, 0]) > _RINGING, True).argmax())
            for line in (view[0], view[:, 0])
        ]
        shape = np.zeros(grey.shape, np.uint8)
        cv2.fillConvexPoly(shape, np.array([(0, 0), (legs[0] * 0.8, 0), (0, legs[1] * 0.8)], np.int32), (1,))
        if np.mean(np.abs(view[shape > 0] - view[0, 0]) < 0.6) > 0.7:
            cv2.fillConvexPoly(shape, np.array([(0, 0), (legs[0], 0), (0, legs[1])], np.int32), (1,))
            filled |= (shape & (np.abs(view - view[0, 0]) <= _RINGING))[::down, ::across]
    return cv2.dilate(filled, np.ones((5, 5), np.uint8)).view(bool)


def _is_blank(lines: np.ndarray) -> np.ndarray:
    """Which rows are mostly one colour, without the noise that even a clear sky has."""
    lines = lines[:, :: max(lines.shape[1] // _SAMPLES, 1)]
    return (np.abs(lines - np.median(lines, axis=1, keepdims=True)) < 0.6).mean(1) > 0.6


def _extent(plane: np.ndarray, inside: int) -> tuple[int, int]:
    """The first row of the picture that holds row `inside`, and the row after its last."""
    lines = plane[:, :: max(plane.shape[1] // _SAMPLES, 1)]
    return inside + 1 - _run(lines[inside::-1]), inside + _run(lines[inside:])


def _run(lines: np.ndarray) -> int:
    """How many rows come before the first edge of a border."""
    colours = np.median(lines, axis=1, keepdims=True)
    flat = (np.abs(lines - colours) <= _RINGING).mean(1) > 0.85
    sharp = (np.abs(lines[:-1] - colours[1:]) > 2 * _RINGING).mean(1) > 0.3
    edges = np.flatnonzero(flat[1:] & sharp) + 1
    return next((int(edge) for edge in edges if _is_blank(lines[edge : edge + 17]).any()), len(lines))
