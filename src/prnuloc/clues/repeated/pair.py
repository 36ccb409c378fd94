"""Two places that hold the same noise, and how to lay one over the other."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

PixelBox = tuple[int, int, int, int]
"""Left, top, right and bottom edge."""

IDENTITY = np.eye(2, 3)


@dataclass(frozen=True, eq=False)
class Patch:
    """Some pixels of a photo."""

    box: PixelBox
    mask: np.ndarray
    """Bool, of the box's size."""

    @classmethod
    def tight(cls, box: PixelBox, mask: np.ndarray) -> "Patch":
        """The same pixels in the smallest box."""
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        left, top = box[0] + x, box[1] + y
        return cls((left, top, left + width, top + height), mask[y : y + height, x : x + width].copy())

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def full(self, shape: tuple[int, ...]) -> np.ndarray:
        """As a mask of the whole photo, H x W bool."""
        return self.seen((0, 0, shape[1], shape[0]))

    def seen(self, box: PixelBox, mapping: np.ndarray = IDENTITY) -> np.ndarray:
        """Which pixels of a box a mapping takes into the patch."""
        local = mapping - np.c_[np.zeros((2, 2)), self.box[:2]]
        return facing(self.mask.view(np.uint8), box, local, cv2.INTER_NEAREST).view(bool)


@dataclass(frozen=True, kw_only=True, eq=False)
class Repeat:
    """Two sides with the same noise. One is a copy of the other, or both are of a third."""

    a: Patch
    b: Patch
    mapping: np.ndarray
    """2 x 3: takes x and y in `a` to those in `b`."""
    correlation: float
    """Of the two sides' noise, over the whole outline."""
    strength: float
    """From 0 to 1: see `prnuloc.clues.repeated.sameness`."""

    def reversed(self) -> "Repeat":
        """With the sides swapped."""
        return replace(self, a=self.b, b=self.a, mapping=cv2.invertAffineTransform(self.mapping))

    def describe(self) -> str:
        """How the sides differ besides their place, such as "mirrored, turned by 4°"; empty if not at all."""
        (xx, xy, _), (yx, yy, _) = self.mapping
        determinant, angle = xx * yy - xy * yx, abs(math.degrees(math.atan2(yx, xx)))
        words = ["mirrored"] if determinant < 0 else []
        if (angle := min(angle, 180 - angle) if words else angle) >= 0.5:
            words.append(f"turned by {angle:.0f}°")
        if (growth := math.exp(abs(math.log(abs(determinant))) / 2) - 1) >= 0.005:
            words.append(f"resized by {growth:.0%}")
        return ", ".join(words)


def facing(
    plane: np.ndarray, box: PixelBox, mapping: np.ndarray = IDENTITY, method: int = cv2.INTER_CUBIC
) -> np.ndarray:
    """A plane's values where a mapping takes the pixels of a box. Zero off the plane."""
    left, top, right, bottom = box
    local = np.c_[mapping[:, :2], mapping @ (left, top, 1)]
    method = method if resamples(mapping) else cv2.INTER_NEAREST
    return cv2.warpAffine(plane, local, (right - left, bottom - top), flags=method | cv2.WARP_INVERSE_MAP)


def resamples(mapping: np.ndarray) -> bool:
    """Whether a mapping takes pixels to places between pixels."""
    return bool((mapping % 1).any())


def moved(places: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    """Where a mapping takes points, n x 2."""
    return places @ mapping[:, :2].T + mapping[:, 2]


def box_around(places: np.ndarray, margin: int, shape: tuple[int, ...]) -> PixelBox:
    """The box that holds points (n x 2) with a margin, within a photo."""
    edges = np.r_[np.floor(places.min(0)) - margin, np.ceil(places.max(0)) + margin]
    left, top, right, bottom = np.clip(edges, 0, [shape[1], shape[0]] * 2).astype(int).tolist()
    return left, top, right, bottom


def corners(box: PixelBox) -> np.ndarray:
    """4 x 2."""
    return np.array([(x, y) for x in box[::2] for y in box[1::2]])
