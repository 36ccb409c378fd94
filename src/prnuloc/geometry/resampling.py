"""Resizing and warping planes."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from prnuloc.compute import for_bands
from prnuloc.decision import Shape

Box = tuple[float, float, float, float]
"""Left, top, right and bottom edge. The first pixel spans 0 to 1."""

_NODE = 8
"""Pixels between the points at which a warp is computed exactly."""


def resize(plane: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """A box of a plane at another size, float32.

    The filter is the Catmull-Rom cubic, widened when shrinking, as in most editors. Outside the plane is 0.
    """
    down = _filter(box[1], box[3], shape[0], plane.shape[0])
    across = _filter(box[0], box[2], shape[1], plane.shape[1])
    plane, out = np.ascontiguousarray(plane), np.empty(shape, np.float32)

    def resize_band(start: int, stop: int) -> None:
        cv2.transpose(across @ cv2.transpose(down[start:stop] @ plane), out[start:stop])

    for_bands(resize_band, len(out))
    return out


def shrink(plane: np.ndarray, factor: float) -> np.ndarray:
    """A plane in which every coordinate is `factor` times what it was; the plane itself for 1."""
    if factor == 1:
        return plane
    height, width = (max(round(side * factor), 1) for side in plane.shape)
    return resize(plane, (0, 0, width / factor, height / factor), (height, width))


def warp(
    plane: np.ndarray, source: Callable[[np.ndarray], np.ndarray], shape: Shape, *, how: int = cv2.INTER_CUBIC
) -> np.ndarray:
    """Fill `shape` from a plane, with 0 beyond it. `source` is smooth, and maps ... x 2 points into it."""
    x, y = ((np.arange(-1, side // _NODE + 2) + 0.5) * _NODE for side in shape[::-1])
    nodes = (source(np.stack(np.meshgrid(x, y), -1)) - 0.5).clip(-1e5, 1e5).astype(np.float32)
    out = np.empty((*shape, *plane.shape[2:]), plane.dtype)

    def warp_band(start: int, stop: int) -> None:
        places = cv2.resize(nodes[start // _NODE : stop // _NODE + 3], None, fx=_NODE, fy=_NODE)
        inner = places[_NODE : _NODE + stop - start, _NODE : _NODE + shape[1]]
        cv2.remap(plane, inner, None, how, out[start:stop])

    for_bands(warp_band, shape[0])
    return out


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 3 x 3 homography to ... x 2 points."""
    x, y = points[..., 0], points[..., 1]
    u, v, w = (row[0] * x + row[1] * y + row[2] for row in matrix)
    return np.stack([u / w, v / w], -1)


def scaling(factor: float, offset: Any = (0, 0)) -> np.ndarray:
    """The matrix that multiplies points by a factor and then adds an offset."""
    return np.array([[factor, 0, offset[0]], [0, factor, offset[1]], [0, 0, 1.0]])


def rotation(angle: float) -> np.ndarray:
    """The matrix that turns points about the origin by radians: clockwise, since y runs down."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def corners(box: Box) -> np.ndarray:
    """4 x 2, clockwise from the top left."""
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def lattice(shape: tuple[int, ...]) -> np.ndarray:
    """576 x 2 points, spread evenly over a plane."""
    return (np.indices((24, 24)).reshape(2, -1).T + 0.5) / 24 * shape[::-1]


def whole(shape: tuple[int, ...]) -> Box:
    """The box of a whole plane."""
    return 0, 0, shape[1], shape[0]


def _filter(start: float, stop: float, count: int, length: int) -> Any:
    """The sparse `count` x `length` matrix that resizes the span from `start` to `stop` of a line."""
    from scipy.sparse import csr_array

    step = (stop - start) / count
    centres = start + (np.arange(count) + 0.5) * step - 0.5
    stretch = max(step, 1.0)
    taps = np.ceil(centres - 2 * stretch).astype(np.int32)[:, None] + np.arange(
        np.ceil(4 * stretch), dtype=np.int32
    )
    d = np.minimum(np.abs(taps - centres[:, None]) / stretch, 2)
    weights = np.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)
    weights *= ((taps >= 0) & (taps < length)) / weights.sum(axis=1, keepdims=True)
    starts = np.arange(count + 1, dtype=np.int32) * taps.shape[1]
    return csr_array(
        (weights.astype(np.float32).ravel(), taps.clip(0, length - 1).ravel(), starts), (count, length)
    )
