"""Outlines of edits: blobs, polygons, limbed figures, brush strokes and boxes."""

import cv2
import numpy as np

_CANVAS = 384


def random_shape(shape: tuple[int, ...], area: float, rng: np.random.Generator) -> np.ndarray:
    """An object-like mask of about `area` pixels (less where the border cuts it), H x W bool."""
    height, width = shape[:2]
    canvas = np.zeros((_CANVAS, _CANVAS), np.uint8)
    drawings = (_blob, _polygon, _figure, _stroke, _box)
    drawings[rng.choice(len(drawings), p=(0.3, 0.2, 0.3, 0.1, 0.1))](canvas, rng)
    scale = np.sqrt(area / np.count_nonzero(canvas))
    stretch = np.exp(rng.normal(0, 0.3))
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn @ np.diag([stretch, 1 / stretch])
    centre = rng.uniform(0.08, 0.92, 2) * (width, height)
    matrix = np.column_stack([linear, centre - linear @ np.argwhere(canvas).mean(0)[::-1]])
    return cv2.warpAffine(cv2.blur(canvas, (3, 3)), matrix, (width, height)) > 127


def _points(coordinates: np.ndarray) -> np.ndarray:
    """Canvas pixels of points given between -1 and 1."""
    return ((np.clip(coordinates, -0.97, 0.97) + 1) * _CANVAS / 2).astype(np.int32)


def _star(canvas: np.ndarray, angles: np.ndarray, radii: np.ndarray) -> None:
    cv2.fillPoly(canvas, [_points(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))], 255)


def _blob(canvas: np.ndarray, rng: np.random.Generator, size: float = 0.45) -> None:
    angles, orders = np.linspace(0, 2 * np.pi, 180), np.arange(2, 20)[:, None]
    heights = rng.uniform(0.15, 0.7) * rng.normal(size=orders.shape) / orders ** rng.uniform(1, 1.8)
    waves = heights * np.cos(orders * angles + rng.uniform(0, 2 * np.pi, orders.shape))
    _star(canvas, angles, size * np.exp(waves.sum(0)))


def _polygon(canvas: np.ndarray, rng: np.random.Generator) -> None:
    corners = rng.integers(4, 14)
    angles = (np.arange(corners) + rng.uniform(-0.4, 0.4, corners)) * 2 * np.pi / corners
    _star(canvas, angles, rng.uniform(rng.uniform(0.2, 0.7), 0.9, corners))


def _stroke(canvas: np.ndarray, rng: np.random.Generator) -> None:
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.6, rng.integers(2, 7)))
    steps = rng.uniform(0.12, 0.25) * np.column_stack([np.cos(headings), np.sin(headings)])
    path = np.cumsum(np.vstack([rng.normal(0, 0.07, 2), steps]), axis=0)
    cv2.polylines(canvas, [_points(path)], False, 255, int(rng.integers(12, 50)))


def _figure(canvas: np.ndarray, rng: np.random.Generator) -> None:
    _blob(canvas, rng, rng.uniform(0.18, 0.35))
    for _ in range(rng.integers(1, 5)):
        _stroke(canvas, rng)


def _box(canvas: np.ndarray, rng: np.random.Generator) -> None:
    for _ in range(rng.integers(1, 4)):
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform(0.15, 0.5, 2)
        cv2.fillPoly(canvas, [_points(corners + rng.normal(0, 0.12, 2) + rng.normal(0, 0.02, (4, 2)))], 255)
