"""Procedural landscapes, and a balloon to paste into them. Images are H x W x 3 float32, RGB, 0-255."""

import cv2
import numpy as np

from prnuloc.decision import Shape

_MAP = 1024
"""Side of the maps of terrain and cloud."""
_WALLS = ((232, 224, 205), (214, 180, 130), (170, 70, 55), (225, 205, 150), (200, 200, 205))
_FABRICS = ((215, 50, 45), (245, 195, 50), (40, 95, 175), (240, 235, 225), (235, 125, 35), (45, 140, 105))


def random_scene(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Mountains under a cloudy sky, with a village among trees, seen across a lake or a meadow."""
    height, width = shape
    ground = max(int(height * rng.uniform(0.6, 0.72)), 1)
    haze = _colour(200, 216, 232) + rng.uniform(0, 1) ** 2 * _colour(40, -5, -50)
    far = _sky((ground, width), haze, rng)
    _add_mountains(far, haze, rng)
    _add_village(far, rng)
    scene = far
    if ground < height:
        near = (
            _lake(far, height - ground, rng) if rng.random() < 0.6 else _meadow((height - ground, width), rng)
        )
        scene = np.vstack([far, near])
    y, x = _coordinates(shape)
    scene *= (rng.uniform(0.95, 1.08) - 0.25 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))[..., None]
    return cv2.GaussianBlur(scene, (0, 0), 0.7).clip(0, 255)


def add_balloon(
    scene: np.ndarray, centre: tuple[float, float], radius: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The scene with a hot-air balloon around `centre` (row, column), and the balloon's H x W bool mask."""
    y = ((np.arange(scene.shape[0]) - centre[0]) / radius)[:, None]
    x = ((np.arange(scene.shape[1]) - centre[1]) / radius)[None]
    # A sphere, which continues below into the cone that touches it.
    girth = np.where(y < 0.6, np.sqrt(np.maximum(1 - y * y, 0)), 1.25 - 0.75 * y) * (y < 1.42)
    across = np.clip(x / np.maximum(girth, 1e-6), -1, 1)
    gore = np.arcsin(across) * 12 / np.pi + 6.5
    fabrics = rng.permutation(np.array(_FABRICS, np.float32))[:3]
    tier = np.floor(3 * (y + 0.1 * girth * np.sqrt(1 - across**2))).astype(int)
    light = 0.55 + 0.4 * girth * np.sqrt(1 - across**2) - 0.17 * x - 0.15 * y
    paint = (
        fabrics[(gore.astype(int) + tier) % 3]
        * (light * (0.85 + 0.15 * np.sin(np.pi * (gore % 1))))[..., None]
    )
    basket = (np.abs(y - 1.64) < 0.07) & (np.abs(x) < 0.09)
    ropes = (np.abs(y - 1.5) < 0.09) & (np.abs(np.abs(x) - 0.13 + 0.6 * (y - 1.5)) < 0.012)
    paint[basket | ropes] = (95, 68, 45)
    mask = (np.abs(x) < girth) | basket | ropes
    return np.where(mask[..., None], paint, scene).astype(np.float32).clip(0, 255), mask


def _sky(shape: Shape, haze: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    y, x = _coordinates(shape)
    sky = _mix(_colour(70, 125, 205) + rng.uniform(0, 25), haze, y**1.4)
    distance = 1 / (1.25 - y)
    field = _fractal((_MAP, _MAP), 6, 0.58, rng) + rng.uniform(-0.5, 0.2)
    across, away = _MAP * (0.5 + 0.24 * (x - 0.5) * distance), _MAP * 0.3 * (distance - 0.8)
    cloud, sunward = _sample(field, across, away), _sample(field, across - 4, away - 8)
    colour = _mix(_colour(240, 240, 240), _colour(165, 174, 192), 0.25 * cloud + 0.5 * (sunward - cloud))
    return _mix(sky, colour, np.tanh(np.maximum(cloud, 0) * 1.6) * (1 - y**3))


def _add_mountains(image: np.ndarray, haze: np.ndarray, rng: np.random.Generator) -> None:
    """Look across a map of heights: each pixel shows the nearest point that rises above it."""
    height, width = image.shape[:2]
    relief = _fractal((_MAP, _MAP), 4, 0.5, rng, ridged=True)
    away = np.linspace(0, 1, _MAP, dtype=np.float32)[:, None]
    terrain = np.maximum(2.2 + relief, 0.3) ** 1.3 * away**0.9 * np.float32(rng.uniform(0.2, 0.27))
    down, right = np.gradient(terrain * np.float32(0.3 * _MAP))
    slope, patches = np.hypot(down, right), _fractal((_MAP, _MAP), 16, 0.85, rng)
    cover = _mix(_colour(48, 74, 44), _colour(112, 132, 68), 0.4 + 0.6 * patches)
    cover = _mix(cover, _colour(138, 128, 118), 5 * (terrain - 0.55) + 0.6 * slope + 0.4 * patches)
    cover = _mix(cover, _colour(240, 242, 248), 9 * (terrain - rng.uniform(0.6, 0.9)) - slope + 0.8 * patches)
    sun = (0.7 + rng.choice((-0.7, 0.7)) * right + 0.2 * down) / np.sqrt(1 + slope**2)
    cover *= _mix(_colour(0.42, 0.48, 0.6), _colour(1.08, 1.04, 0.98), sun)
    cover = _mix(cover, haze * _colour(0.85, 0.9, 0.97), 0.08 + 0.5 * away)

    x, distance = _coordinates((1, width))[1] - 0.5, 0.6 + 1.4 * away
    skyline = np.maximum.accumulate(_sample(terrain, _MAP * (0.5 + x * distance / 2), away * _MAP) / distance)
    elevation, steps = np.linspace(1.35, 0, height), np.arange(_MAP)
    seen = np.column_stack([np.interp(elevation, column, steps) for column in skyline.T]).astype(np.float32)
    land = _sample(cover, _MAP * (0.5 + x * (0.3 + 0.7 * seen / _MAP)), seen)
    land *= (1 + 0.07 * (1 - seen / _MAP) * _fractal((height, width), 90, 0.9, rng))[..., None]
    image[:] = _mix(image, land, (skyline[-1] - elevation[:, None]).astype(np.float32) * height)


def _add_village(image: np.ndarray, rng: np.random.Generator) -> None:
    height, width = image.shape[:2]
    unit, middle = width / 100, rng.uniform(0.2, 0.8) * width
    for rise in (2.2, 1.5, 0.8, 0.0):
        foot = height - rise * unit
        for x in rng.choice(rng.uniform(0, width, 7), 110) + rng.normal(0, 5 * unit, 110):
            if rise > 1 or abs(x - middle) > 14 * unit:
                _draw_fir(image, x, foot + rng.uniform(0, 0.7) * unit, rng.uniform(1.6, 3.8) * unit, rng)
        for x in rng.normal(middle, 8 * unit, 5):
            _draw_house(image, x, foot, rng.uniform(0.8, 1.2) * unit, rng)


def _draw_fir(image: np.ndarray, x: float, foot: float, tall: float, rng: np.random.Generator) -> None:
    levels = np.linspace(0, 1, 12)
    green = _colour(38, 62, 42) * rng.uniform(0.7, 1.35) + _colour(14, 8, 0) * rng.random()
    for side, light in ((-1, 1.15), (1, 0.8)):
        boughs = side * tall * 0.24 * (1 - levels) * np.resize((1, 0.55), 12) * rng.uniform(0.7, 1.2, 12)
        _fill(image, np.append(x + boughs, x), np.append(foot - tall * levels, foot), green * light)


def _draw_house(image: np.ndarray, x: float, foot: float, size: float, rng: np.random.Generator) -> None:
    wall, roof = rng.choice(_WALLS) * rng.uniform(0.8, 0.95), _colour(125, 72, 56) * rng.uniform(0.6, 1.1)
    length, eaves = rng.uniform(1.4, 2.4), rng.uniform(0.9, 1.4)
    ridge = eaves + 0.65
    parts: list[tuple[tuple, tuple, np.ndarray]] = [
        ((0, length, length, 0), (0, 0, eaves, eaves), wall),
        ((-1, 0, 0, -0.5, -1), (0, 0, eaves, ridge, eaves), wall * 0.68),
        ((0, length + 0.1, length - 0.4, -0.5), (eaves, eaves, ridge, ridge), roof),
    ]
    for left in np.arange(0.2, length - 0.3, 0.5):
        xs, sill = (left, left + 0.2, left + 0.2, left), eaves - 0.5
        parts.append((xs, (sill, sill, sill + 0.3, sill + 0.3), _colour(55, 58, 66)))
    for xs, ys, colour in parts:
        _fill(image, x + size * np.array(xs), foot - size * np.array(ys), colour)


def _lake(far: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    height, width = far.shape[:2]
    y, x = _coordinates((rows, width))
    ripples = _on_ground(_fractal((_MAP, _MAP), 90, 0.6, rng), y, x, 1.6)
    mirrored = height - 1 - y * rows * 1.15 + ripples * (0.004 + 0.022 * y) * height
    reflection = cv2.blur(_sample(far, width * (x + 0.002 * y * ripples), mirrored), (1, 3))
    return _mix(reflection * 0.9, _colour(45, 85, 110), 0.15 + 0.3 * y + 0.03 * ripples)


def _meadow(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    y, x = _coordinates(shape)
    patches = _on_ground(_fractal((_MAP, _MAP), 8, 0.8, rng), y, x, 0.8)
    grass = _mix(_colour(84, 118, 52), _colour(158, 160, 84), 0.55 + 0.25 * patches - 0.2 * y)
    blades = cv2.blur(rng.standard_normal(shape, np.float32), (1, 4))
    return grass * (1 + (0.05 + 0.25 * y) * blades)[..., None]


def _on_ground(texture: np.ndarray, y: np.ndarray, x: np.ndarray, squeeze: float) -> np.ndarray:
    """A texture laid flat and seen in perspective."""
    distance = 0.35 / (0.35 + y)
    return _sample(texture, _MAP * (0.5 + (x - 0.5) * distance), _MAP * squeeze * distance)


def _fractal(
    shape: Shape, bumps: int, roughness: float, rng: np.random.Generator, ridged: bool = False
) -> np.ndarray:
    """Noise of unit variance: `bumps` across, and ever finer octaves that weaken by `roughness`."""
    total: np.ndarray = np.zeros((2, 2), np.float32)
    weight = 1.0
    while True:
        coarse = rng.standard_normal((max(bumps * shape[0] // shape[1], 2), bumps), np.float32)
        size = min(8 * bumps, shape[1]), min(8 * len(coarse), shape[0])
        total, octave = (cv2.resize(part, size, interpolation=cv2.INTER_CUBIC) for part in (total, coarse))
        total = total + weight * (-np.abs(octave) if ridged else octave)
        bumps, weight = 2 * bumps, weight * roughness
        if 2 * bumps > shape[1]:
            total = cv2.resize(total, shape[::-1])
            return (total - total.mean()) / (total.std() + 1e-6)


def _coordinates(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """A column of y and a row of x, each from 0 to 1."""
    y, x = (np.linspace(0, 1, length, dtype=np.float32) for length in shape)
    return y[:, None], x[None]


def _sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = (np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(x, y))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _mix(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return (under + (over - under) * share.clip(0, 1)[..., None]).astype(np.float32, copy=False)


def _fill(image: np.ndarray, xs: np.ndarray, ys: np.ndarray, colour: np.ndarray) -> None:
    cv2.fillPoly(image, [np.rint(16 * np.column_stack([xs, ys])).astype(np.int32)], colour.tolist(), shift=4)


def _colour(red: float, green: float, blue: float) -> np.ndarray:
    return np.array([red, green, blue], np.float32)
