"""Where a photo lies on the sensor."""

import dataclasses
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from prnuloc.decision import Shape
from prnuloc.geometry.merged_frames import Layer, merge_layers
from prnuloc.geometry.resampling import Box, corners, resize, shrink, transform, warp, whole
from prnuloc.geometry.wording import steps_undone
from prnuloc.imaging.orientation import TURNS, turn, turn_back_matrix, turned_shape, upright

FIELD_NODES = 8
"""Along each side of the photo."""


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """A map from the photo's points to the sensor's: a homography, then a lens's bend, then a smooth field.

    Points are (x, y), and the first pixel spans 0 to 1.
    """

    shape: Shape
    """Height and width of the photo."""
    frame: Shape
    """Height and width of the fingerprint."""
    homography: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0)
    """The 3 x 3 matrix by rows, less its last entry, which is 1."""
    lens: tuple[float, ...] = ()
    """Points move out from the sensor's centre by these shares times r² and r⁴. At the corners r is 1."""
    field: tuple[float, ...] = ()
    """Sensor pixels across, and then down, for each of the `field_weights`."""
    layers: tuple[Layer, ...] = ()
    """Parts that hold the pattern a few pixels from where the map puts it, as in merged frames."""
    window: Box | None = None
    """Where the picture lies in the photo, if borders or bars surround it."""
    ignored: np.ndarray | None = dataclasses.field(default=None, compare=False, repr=False)
    """H x W bool: borders, filled corners, and what the examiner left out."""

    @classmethod
    def of_matrix(cls, shape: tuple[int, ...], frame: tuple[int, ...], matrix: np.ndarray) -> "Alignment":
        """From a 3 x 3 homography."""
        return cls(shape=(shape[0], shape[1]), frame=(frame[0], frame[1])).through(matrix, shape)

    @classmethod
    def of_box(
        cls, shape: tuple[int, ...], frame: tuple[int, ...], box: Box | None = None, orientation: int = 1
    ) -> "Alignment":
        """For a box of the frame (by default all of it) that was resized, and then rotated or mirrored."""
        (left, top, right, bottom), (height, width) = box or whole(frame), turned_shape(shape, orientation)
        onto = np.array([[(right - left) / width, 0, left], [0, (bottom - top) / height, top], [0, 0, 1]])
        return cls.of_matrix(shape, frame, onto @ turn_back_matrix(shape, orientation))

    def through(self, matrix: np.ndarray, shape: tuple[int, ...]) -> "Alignment":
        """The alignment, less any field, of an image whose points a homography takes to this photo's."""
        product = self.matrix @ matrix
        entries = tuple((product / product[2, 2]).ravel()[:8].tolist())
        return Alignment(shape=(shape[0], shape[1]), frame=self.frame, homography=entries, lens=self.lens)

    @property
    def matrix(self) -> np.ndarray:
        """The homography, 3 x 3."""
        return np.append(self.homography, 1.0).reshape(3, 3)

    def to_sensor(self, points: np.ndarray) -> np.ndarray:
        """Map ... x 2 points of the photo."""
        mapped = transform(self.matrix, points)
        if self.lens:
            centre = np.divide(self.frame[::-1], 2)
            squared = (np.square(mapped - centre).sum(-1, keepdims=True) / np.square(centre).sum()).clip(
                0, 1.5
            )
            mapped += (mapped - centre) * squared * (self.lens[0] + self.lens[1] * squared)
        if self.field:
            down, across = self.field_weights(points)
            nodes = np.reshape(self.field, (2, FIELD_NODES, FIELD_NODES))
            mapped += np.stack([((down @ part) * across).sum(-1) for part in nodes], -1)
        return mapped

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_sensor`."""
        inverse = np.linalg.inv(self.matrix)
        found = goal = transform(inverse, points)
        for _ in range(5 if self.lens or self.field else 0):
            found = found + goal - transform(inverse, self.to_sensor(found))
        return found

    def field_weights(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much each row of the field's nodes counts at some points, and each column."""
        places = points / self.shape[::-1] * (FIELD_NODES - 1)
        bells = np.exp(-np.square(places[..., None] - np.arange(FIELD_NODES)) / 1.5)
        return bells[..., 1, :], bells[..., 0, :]

    def node_weights(self, points: np.ndarray) -> np.ndarray:
        """How much each of the field's nodes counts at each of N points."""
        return np.einsum("nr,nc->nrc", *self.field_weights(points)).reshape(len(points), -1)

    @cached_property
    def slope(self) -> np.ndarray:
        """The homography's 2 x 2 derivative at the picture's centre."""
        centre = transform(self.matrix, corners(self.window or whole(self.shape)).mean(0))
        matrix, weight = self.matrix, self.matrix[2] @ (*corners(self.window or whole(self.shape)).mean(0), 1)
        return (matrix[:2, :2] - np.outer(centre, matrix[2, :2])) / weight

    @cached_property
    def orientation(self) -> int:
        """The EXIF code of the nearest quarter turn or mirroring: see `TURNS`."""
        return max(TURNS, key=lambda code: (turn_back_matrix((0, 0), code)[:2, :2] * self.slope).sum())

    @property
    def scale(self) -> float:
        """Pixels of the photo for each of the sensor."""
        return float(np.mean(1 / np.hypot(*self.slope)))

    @property
    def box(self) -> Box:
        """What the picture shows: left, top, right and bottom edge in the fingerprint's pixels."""
        return self._bounds(self.window or whole(self.shape))

    @property
    def warped(self) -> bool:
        """Whether the photo's rows and columns are no longer the sensor's."""
        skew = self.slope[turn_back_matrix((0, 0), self.orientation)[:2, :2] == 0]
        return bool(self.lens or self.field or any(self.homography[6:]) or skew.any())

    @property
    def resized(self) -> bool:
        """Whether the photo's pixels were resampled."""
        whole_pixels = not any(entry % 1 for entry in self.homography) and np.abs(self.slope).sum() == 2
        return self.warped or not whole_pixels

    @cached_property
    def outside(self) -> np.ndarray | None:
        """H x W bool: what is `ignored`, or not covered by the fingerprint. None if nothing is."""
        rim = np.linspace(corners(whole(self.shape)), np.roll(corners(whole(self.shape)), 1, 0), 9)
        mapped, slack = self.to_sensor(rim), 0.9 * max(1 / self.scale, 1)
        if (mapped > -slack).all() and (mapped < np.add(self.frame[::-1], slack)).all():
            return self.ignored
        beyond = warp(np.ones(self.frame, np.uint8), self.to_sensor, self.shape, how=cv2.INTER_NEAREST) ^ 1
        if self.warped:  # The fill was blended into its neighbours.
            beyond = cv2.dilate(beyond, np.ones((5, 5), np.uint8))
        return beyond.view(bool) if self.ignored is None else beyond.view(bool) | self.ignored

    def project(self, fingerprint: np.ndarray) -> np.ndarray:
        """The fingerprint as it lies in the photo, H x W float32, and 0 `outside`. Itself if aligned."""
        plane = self._warp(fingerprint) if self.warped else self._cut(fingerprint)
        if self.layers:
            plane = merge_layers(plane, self.layers)
        return plane if self.ignored is None else np.where(self.ignored, np.float32(0), plane)

    def project_zones(self, zones: np.ndarray) -> np.ndarray:
        """A small map that spans the sensor, as one as fine that spans the photo."""
        rows, columns = turned_shape(zones.shape, self.orientation)
        x, y = (np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows
        points = self.to_sensor(np.stack(np.meshgrid(x, y), -1) * self.shape[::-1])
        places = (points / self.frame[::-1] * zones.shape[1::-1] - 0.5).astype(np.float32)
        return cv2.remap(zones, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def block_offset(self, side: int) -> Shape:
        """How far the photo's top and left edges lie inside the sensor's blocks; 0 if it was resized."""
        if self.resized:
            return 0, 0
        left, top, right, bottom = map(int, self._bounds(whole(self.shape)))
        origins = np.array([[(top, left), (top, -right)], [(-bottom, left), (-bottom, -right)]])
        down, across = upright(origins, self.orientation)[0, 0] % side
        return turned_shape((int(down), int(across)), self.orientation)

    def sample(self, plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A plane of the photo at pixels of the sensor, by nearest pixel; 0 beyond the photo."""
        x, y = np.floor(self.to_photo(np.stack([columns, rows], -1) + 0.5)).astype(np.intp).T
        inside = (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
        return plane[y * inside, x * inside] * inside

    def describe(self) -> str:
        """What was done to the photo, in words."""
        return ", ".join(steps_undone(self)) or "aligned"

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON can hold."""
        return {
            "description": self.describe(),
            "orientation": self.orientation,
            "scale": round(self.scale, 6),
            "box": [round(edge, 2) for edge in self.box],
            "matrix": self.matrix.round(12).tolist(),
            "lens": [round(share, 6) for share in self.lens],
            "shifts": [list(layer.shift) for layer in self.layers if any(layer.shift)],
            "window": self.window and list(self.window),
        }

    def _bounds(self, box: Box) -> Box:
        points = replace(self, field=()).to_sensor(corners(box))
        left, top, right, bottom = np.append(points.min(0), points.max(0)).tolist()
        return left, top, right, bottom

    def _cut(self, fingerprint: np.ndarray) -> np.ndarray:
        box, shape = self._bounds(whole(self.shape)), turned_shape(self.shape, self.orientation)
        left, top, right, bottom = map(int, box)
        if shape == self.frame and box == whole(shape):
            plane = fingerprint
        elif not self.resized and min(box) >= 0 and bottom <= self.frame[0] and right <= self.frame[1]:
            plane = np.ascontiguousarray(fingerprint[top:bottom, left:right])
        else:
            plane = resize(fingerprint, box, shape)
        return turn(plane, self.orientation)

    def _warp(self, fingerprint: np.ndarray) -> np.ndarray:
        factor = self.scale if self.scale < 0.85 else 1
        return warp(shrink(fingerprint, factor), lambda points: factor * self.to_sensor(points), self.shape)
