"""What an examiner can tell the search."""

import os
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from prnuloc.decision import Shape
from prnuloc.errors import PhotoError, SettingsError
from prnuloc.geometry.correlation import SMALLEST_SIDE
from prnuloc.geometry.resampling import corners as corners_of
from prnuloc.geometry.resampling import scaling, whole
from prnuloc.geometry.wording import dimensions

_SAME_SHAPE = 0.12
"""How far the proportions of a picture that is seen at an angle may be from the frame's."""


@dataclass(frozen=True, eq=False, init=False)
class Hints:
    """Where to start the search, and what to leave out. All are in the photo's pixels as stored.

    Parameters
    ----------
    corners : 4 x 2, the x and y of the picture's corners, clockwise from its top left
    transform : instead, the 2 x 3 or 3 x 3 matrix that took the camera's own frame to this photo, as
        OpenCV's ``warpAffine`` and ``warpPerspective`` take it
    leave_out : an H x W array or an image's path, true or white where the photo is not to be examined
    """

    corners: np.ndarray | None
    transform: np.ndarray | None
    leave_out: np.ndarray | None

    def __init__(
        self,
        *,
        corners: ArrayLike | None = None,
        transform: ArrayLike | None = None,
        leave_out: ArrayLike | str | os.PathLike[str] | None = None,
    ) -> None:
        if corners is not None and transform is not None:
            raise SettingsError("give the corners or a transform, not both")
        object.__setattr__(self, "corners", None if corners is None else _checked_corners(corners))
        object.__setattr__(self, "transform", None if transform is None else _checked_transform(transform))
        object.__setattr__(self, "leave_out", None if leave_out is None else _checked_mask(leave_out))

    @property
    def places_photo(self) -> bool:
        """Whether corners or a transform were given."""
        return self.corners is not None or self.transform is not None

    def check(self, shape: Shape, name: str) -> None:
        """Raise `PhotoError` unless the hints suit a photo of this size."""
        if self.leave_out is not None and self.leave_out.shape != shape:
            size = dimensions(self.leave_out.shape)
            raise PhotoError(f"{name}: the photo is {dimensions(shape)}, and the mask to leave out {size}")
        if self.corners is not None and np.abs(self.corners / shape[::-1] - 0.5).max() > 1:
            raise PhotoError(f"{name}: the corners lie far beyond the photo, which is {dimensions(shape)}")

    def straightened(self, frame: Shape) -> tuple[np.ndarray, Shape]:
        """The homography from the photo to a view that undoes what was given, and that view's size."""
        if self.transform is not None:
            return scaling(1, (0.5, 0.5)) @ np.linalg.inv(self.transform) @ scaling(1, (-0.5, -0.5)), frame
        assert self.corners is not None
        sides = np.hypot(*(self.corners - np.roll(self.corners, -1, 0)).T)
        size = np.array([sides[1::2].mean(), sides[::2].mean()])
        for like in (frame, frame[::-1]):
            if np.ptp(np.log(size / like)) < _SAME_SHAPE:
                size = np.multiply(like, (size / like).mean())
        height, width = size.round().astype(int).tolist()
        ends = self.corners.astype(np.float32), corners_of(whole((height, width))).astype(np.float32)
        return cv2.getPerspectiveTransform(*ends), (height, width)

    def to_dict(self) -> dict[str, Any]:
        """What was given, in types that JSON can hold. The mask is the lengths of its runs, row by row."""
        arrays = {"corners": self.corners, "transform": self.transform}
        given = {name: value.tolist() for name, value in arrays.items() if value is not None}
        if (mask := self.leave_out) is not None:
            ends = np.append(np.flatnonzero(np.diff(mask.ravel(), prepend=False)), mask.size)
            runs = " ".join(map(str, np.diff(ends, prepend=0)))
            given["leave_out"] = {"height": mask.shape[0], "width": mask.shape[1], "runs": runs}
        return given

    @classmethod
    def from_dict(cls, given: dict[str, Any]) -> "Hints":
        """The inverse of `to_dict`."""
        mask = None
        if coded := given.get("leave_out"):
            runs = [int(run) for run in coded["runs"].split()]
            mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(coded["height"], coded["width"])
        return cls(corners=given.get("corners"), transform=given.get("transform"), leave_out=mask)


def _numbers(given: ArrayLike, counts: tuple[int, ...], problem: str) -> np.ndarray:
    try:
        numbers = np.array(given, float).ravel()
    except (TypeError, ValueError):
        raise SettingsError(problem) from None
    if len(numbers) not in counts or not (np.abs(numbers) < 1e6).all():
        raise SettingsError(problem)
    return numbers


def _checked_corners(given: ArrayLike) -> np.ndarray:
    points = _numbers(given, (8,), "the corners are four pairs of numbers, x and y").reshape(4, 2)
    sides = (np.roll(points, -1, 0) - points) @ (1, 1j)
    if np.abs(sides).min() < SMALLEST_SIDE or (np.roll(sides, -1) * sides.conj()).imag.min() <= 0:
        raise SettingsError(
            f"the corners must run clockwise around a picture, {SMALLEST_SIDE} px or more apart"
        )
    return points


def _checked_transform(given: ArrayLike) -> np.ndarray:
    numbers = _numbers(given, (6, 9), "the transform is a 2 x 3 or 3 x 3 matrix of numbers")
    matrix = np.append(numbers, (0, 0, 1))[:9].reshape(3, 3)
    stretches = np.linalg.svd(matrix[:2, :2] - np.outer(matrix[:2, 2], matrix[2, :2]) / (matrix[2, 2] or 1))[
        1
    ]
    if not 0.05 * abs(matrix[2, 2]) < stretches.min() <= stretches.max() < 20 * abs(matrix[2, 2]):
        raise SettingsError("the transform must resize by a factor between 0.05 and 20")
    return matrix


def _checked_mask(given: ArrayLike | str | os.PathLike[str]) -> np.ndarray:
    if isinstance(given, str | os.PathLike):
        from prnuloc.imaging.reading import read_photo

        pixels = read_photo(given).pixels.max(axis=2)
        return pixels > pixels.max() / 2
    mask = np.asarray(given)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise SettingsError("the mask to leave out is an image's path, or an H x W array")
    return mask != 0


NO_HINTS: Hints = Hints()
