"""Clones of every kind that `benchmarks.repeats` measures, made from any photo."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from prnuloc.clues.repeated.pair import Patch
from prnuloc.simulation.edits import heal, splice
from prnuloc.simulation.shapes import random_shape

KINDS = ("on-grid", "off-grid", "sub-pixel", "mirrored", "turned", "scaled", "overlapping", "small")


@dataclass(frozen=True)
class Clone:
    pixels: np.ndarray
    mask: np.ndarray
    mapping: np.ndarray
    """2 x 3: from the copy to its source."""

    def visible(self) -> np.ndarray:
        """The part of the copy whose source it did not cover."""
        frame = 0, 0, self.mask.shape[1], self.mask.shape[0]
        return self.mask & ~Patch(frame, self.mask).seen(frame, self.mapping)


def make_clone(host: np.ndarray, kind: str, rng: np.random.Generator) -> Clone:
    """Copy a part of the photo, blend it in one of three ways, and save it at JPEG quality 90 to 95."""
    height, width = host.shape[:2]
    side = (
        100 if kind == "small" else int(rng.uniform(*((450, 700) if kind == "overlapping" else (200, 450))))
    )
    if kind == "small":
        shape = np.hypot(*np.ogrid[-50:50, -50:50]) < 50
    else:
        shape = random_shape((side, side), 0.4 * side**2, rng)
    while True:
        corner, origin = rng.integers(48, np.subtract((width, height), side + 48), (2, 2))
        apart = np.abs(origin - corner).max()
        if 40 < apart < side / 3 if kind == "overlapping" else apart > side:
            break
    shift = (origin - corner) // 16 * 16 if kind == "on-grid" else origin - corner
    angle = rng.choice([-1, 1]) * rng.uniform(2, 10) if kind == "turned" else 0
    scale = rng.uniform(1.02, 1.1) ** rng.choice([-1, 1]) if kind == "scaled" else 1
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * [-1 if kind == "mirrored" else 1, 1]
    centre = corner + side // 2
    fraction = rng.uniform(0.25, 0.75, 2) if kind == "sub-pixel" else 0
    mapping = np.c_[linear, centre + shift + fraction - linear @ centre]
    moved = cv2.warpAffine(host, mapping, (width, height), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    mask = np.zeros((height, width), bool)
    mask[corner[1] : corner[1] + side, corner[0] : corner[0] + side] = shape
    near = np.s_[corner[1] - 32 : corner[1] + side + 32, corner[0] - 32 : corner[0] + side + 32]
    pixels = host.copy()
    pixels[near] = (splice, heal, _seamless)[rng.integers(3)](host[near], moved[near], mask[near])
    return Clone(saved(pixels, int(rng.integers(90, 96))), mask, mapping)


def saved(pixels: np.ndarray, quality: int) -> np.ndarray:
    """After a trip through JPEG with halved colour."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality, subsampling="4:2:0")
    return np.asarray(Image.open(file))


def _seamless(host: np.ndarray, source: np.ndarray, mask: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    centre = left + width // 2, top + height // 2
    return cv2.seamlessClone(source, host.copy(), mask * np.uint8(255), centre, cv2.NORMAL_CLONE)
