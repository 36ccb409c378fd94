"""Where a photo lies on the sensor."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from prnuloc.compute import for_bands
from prnuloc.decision import Shape
from prnuloc.geometry import lens
from prnuloc.imaging.orientation import TURNS, as_stored, turn, turned_shape, upright

Box = tuple[float, float, float, float]
"""Left, top, right and bottom edge, in the fingerprint's pixels."""


def dimensions(shape: tuple[int, ...]) -> str:
    """Width by height, as users read it."""
    return f"{shape[1]} x {shape[0]} px"


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """The photo is a box of the sensor's frame, resized, rotated or mirrored, and then bent."""

    shape: Shape
    """Height and width of the photo."""
    frame: Shape
    """Height and width of the fingerprint."""
    box: Box
    """What the photo shows: left, top, right and bottom edge in the fingerprint's pixels."""
    orientation: int = 1
    """The EXIF code of the turn: see `TURNS`."""
    bend: tuple[float, ...] = ()
    """Of a lens correction: see `lens.find_bend`."""

    @property
    def scales(self) -> tuple[float, float]:
        """Pixels of the photo for each of the sensor, down and across the sensor."""
        (height, width), (left, top, right, bottom) = turned_shape(self.shape, self.orientation), self.box
        return height / (bottom - top), width / (right - left)

    @property
    def scale(self) -> float:
        """The factor by which the photo was resized."""
        return sum(self.scales) / 2

    @property
    def cropped(self) -> bool:
        """Whether more than a rounding error of the frame is missing."""
        missing = np.abs(np.subtract(self.box, (0, 0, self.frame[1], self.frame[0]))).max()
        return bool(missing >= (2 if self.resized else 1))

    @property
    def resized(self) -> bool:
        """Whether the photo's pixels were resampled."""
        return self.scales != (1, 1) or any(edge % 1 for edge in self.box)

    def project(self, fingerprint: np.ndarray) -> np.ndarray:
        """The fingerprint as it lies in the photo, H x W float32; the same array if the photo is aligned."""
        left, top, right, bottom = self.box
        height, width = turned_shape(self.shape, self.orientation)
        if (height, width) == self.frame and self.box == (0, 0, width, height):
            plane = fingerprint
        elif not self.resized and min(self.box) >= 0 and bottom <= self.frame[0] and right <= self.frame[1]:
            plane = np.ascontiguousarray(fingerprint[int(top) : int(bottom), int(left) : int(right)])
        else:
            down = resampling(top, bottom, height, self.frame[0])
            plane = resample(fingerprint, down, resampling(left, right, width, self.frame[1]))
        plane = turn(plane, self.orientation)
        return lens.bend(plane, np.array(self.bend)) if self.bend else plane

    def project_zones(self, zones: np.ndarray) -> np.ndarray:
        """A small map that spans the sensor, as one that spans the photo."""
        left, top, right, bottom = np.divide(self.box, self.frame[::-1] * 2)
        rows, columns = zones.shape
        x = (left + (right - left) * (np.arange(columns) + 0.5) / columns) * columns - 0.5
        y = (top + (bottom - top) * (np.arange(rows) + 0.5) / rows) * rows - 0.5
        across, down = np.meshgrid(x.astype(np.float32), y.astype(np.float32))
        part = cv2.remap(zones, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return turn(part, self.orientation)

    def block_offset(self, side: int) -> Shape:
        """How far the photo's top and left edges lie inside the sensor's blocks; 0 if it was resized."""
        if self.resized:
            return 0, 0
        left, top, right, bottom = map(int, self.box)
        corners = np.array([[(top, left), (top, -right)], [(-bottom, left), (-bottom, -right)]])
        down, across = upright(corners, self.orientation)[0, 0] % side
        return turned_shape((int(down), int(across)), self.orientation)

    def sample(self, plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A plane of the photo at points of the sensor, by nearest pixel; 0 outside the photo."""
        plane = as_stored(plane, self.orientation)
        y = np.floor((rows + 0.5 - self.box[1]) * self.scales[0]).astype(np.intp)
        x = np.floor((columns + 0.5 - self.box[0]) * self.scales[1]).astype(np.intp)
        inside = (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
        return plane[y * inside, x * inside] * inside

    def describe(self) -> str:
        """What was done to the photo, in words."""
        left, top, right, bottom = map(round, self.box)
        steps = [
            f"cropped to {dimensions((bottom - top, right - left))} at ({left}, {top})"
            if self.cropped
            else "",
            f"resized by {self.scale:.4g}" if self.resized else "",
            TURNS[self.orientation] if self.orientation != 1 else "",
            "bent as by a lens correction" if self.bend else "",
        ]
        return ", ".join(filter(None, steps)) or "aligned"

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON can hold."""
        return {
            "description": self.describe(),
            "orientation": self.orientation,
            "scale": round(self.scale, 6),
            "box": [round(edge, 2) for edge in self.box],
        }


def resampling(start: float, stop: float, count: int, length: int) -> Any:
    """The sparse `count` x `length` matrix that resizes the span from `start` to `stop` of a line.

    The filter is the Catmull-Rom cubic, widened when shrinking, as in most editors. Outside the line is 0.
    """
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


def resample(plane: np.ndarray, down: Any, across: Any) -> np.ndarray:
    """Apply two matrices from `resampling` to a contiguous plane."""
    out = np.empty((down.shape[0], across.shape[0]), np.float32)

    def resample_band(start: int, stop: int) -> None:
        cv2.transpose(across @ cv2.transpose(down[start:stop] @ plane), out[start:stop])

    for_bands(resample_band, len(out))
    return out
