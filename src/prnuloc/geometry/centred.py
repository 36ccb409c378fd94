"""Every rotation and zoom about the centre at once: in log-polar coordinates they are shifts."""

import math

import cv2
import numpy as np

from prnuloc.compute import for_bands, parallel_map
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import emphasise
from prnuloc.geometry.fourier import at_all_shifts, fast_shape, spectrum
from prnuloc.geometry.resampling import rotation, scaling, shrink
from prnuloc.geometry.shifts import Peak

_LARGEST_RADIUS = 1100
"""In working pixels."""
_RING = 3.0
"""The outer radius over the inner. The disc inside holds little and would take most of the rows."""


def find_centred(levelled: np.ndarray, fingerprint: np.ndarray, lowest: float, highest: float) -> list[Peak]:
    """The best angle and scale of a photo that shares the frame's centre; also mirrored.

    The range of scales should span a factor of 2.5 at most.
    """
    usual = 1.25 * lowest
    radius = 0.4 * min(math.hypot(*levelled.shape) / usual, 1.25 * math.hypot(*fingerprint.shape))
    resolution = min(usual, float(np.clip(650 / radius, 0.55, 1)))
    photo = shrink(levelled, resolution / usual)
    pattern = emphasise(shrink(fingerprint, resolution), resolution)
    radius = min(radius * resolution, _LARGEST_RADIUS)
    columns = fast_shape((1, math.ceil(2 * math.pi * radius)))[1]
    step = 2 * math.pi / columns
    rings, zooms = round(math.log(_RING) / step), math.ceil(math.log(highest / lowest) / step) + 1
    shape = fast_shape((rings + zooms, columns))

    def unroll(plane: np.ndarray, centre: np.ndarray, outermost: float, rows: int) -> np.ndarray:
        radii = (outermost * np.exp(-step * np.arange(rows))).astype(np.float32)
        cos, sin = (part(step * np.arange(columns)).astype(np.float32) for part in (np.cos, np.sin))
        polar, (x, y) = np.zeros(shape, np.float32), (centre - 0.5).tolist()

        def unroll_band(start: int, stop: int) -> None:
            ring = radii[start:stop, None]
            cv2.remap(plane, ring * cos + x, ring * sin + y, cv2.INTER_CUBIC, polar[start:stop])

        for_bands(unroll_band, rows, 32)
        return polar

    centre, middle = np.divide(levelled.shape[::-1], 2), np.divide(fingerprint.shape[::-1], 2)
    polar = unroll(photo, centre * resolution / usual, radius, rings)
    polar[:rings] *= np.exp(-2 * step * np.arange(rings, dtype=np.float32))[:, None]  # A sample's area.
    frame = spectrum(unroll(pattern, middle * resolution, radius * usual / lowest, rings + zooms), shape)

    def search(mirrored: bool) -> Peak:
        seen = spectrum(np.roll(polar[:, ::-1], 1, 1) if mirrored else polar, shape)
        surface = at_all_shifts(frame, seen)[:zooms]
        spreads = surface[:, ::5].std(1)
        scores = surface.max(1) / (spreads + 0.01 * spreads.max() + 1e-30)
        zoom = int(scores.argmax())
        turned = rotation(step * int(surface[zoom].argmax())) @ np.diag([1, -1 if mirrored else 1, 1])
        matrix = scaling(math.exp(-step * zoom) / lowest, middle) @ turned @ scaling(1, -centre)
        alignment = Alignment.of_matrix(levelled.shape, fingerprint.shape, matrix)
        return Peak(float(scores[zoom]), 2 * surface.size, alignment, alignment.scale / resolution)

    return parallel_map(search, (False, True))
