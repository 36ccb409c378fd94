"""An alignment in words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from prnuloc.geometry.resampling import Box, corners, transform, whole
from prnuloc.imaging.orientation import TURNS, turn_back_matrix, turned_shape

if TYPE_CHECKING:
    from prnuloc.geometry.alignment import Alignment


def dimensions(shape: tuple[int, ...]) -> str:
    """Width by height, as users read it."""
    return f"{shape[1]} x {shape[0]} px"


def steps_undone(alignment: "Alignment") -> Iterator[str]:
    """What was done to the photo, one phrase a step."""
    picture = corners(alignment.window or whole(alignment.shape))
    unturned = alignment.slope @ turn_back_matrix((0, 0), alignment.orientation)[:2, :2].T
    tilt = math.degrees(math.atan2(unturned[0, 1] - unturned[1, 0], unturned.trace()))
    # The part of the homography that no rotation and zoom explain.
    mapped = transform(alignment.matrix, picture)
    square = turn_back_matrix((0, 0), alignment.orientation)[:2, :2]
    before, after = ((points - points.mean(0)) @ (1, 1j) for points in (picture @ square.T, mapped))
    keystone = np.abs(after - before * np.vdot(before, after) / np.vdot(before, before)).max()

    if not alignment.warped:
        yield from _box_steps(alignment)
    elif abs(alignment.scale - 1) >= 0.001:
        same_size = turned_shape(alignment.shape, alignment.orientation) == alignment.frame
        yield f"{'zoomed' if same_size and not alignment.window else 'resized'} by {alignment.scale:.4g}"
    if alignment.orientation != 1:
        yield TURNS[alignment.orientation]
    if alignment.warped:
        if abs(tilt) >= 0.01:
            yield f"tilted by {abs(tilt):.2f}° {'clockwise' if tilt > 0 else 'anticlockwise'}"
        across, down = np.round(mapped.mean(0) - np.divide(alignment.frame[::-1], 2)).astype(int)
        if across or down:
            yield f"centred ({across}, {down}) px from the sensor's centre"
        if keystone >= 0.2:
            yield f"changed in perspective by up to {keystone:.1f} px"
    if alignment.lens:
        bend = sum(alignment.lens)
        yield f"bent by {abs(bend):.2%} ({'barrel' if bend > 0 else 'pincushion'})"
    if alignment.field:
        rim = np.linspace(picture[[0, 3]], picture[[1, 2]], 9)
        grid = np.linspace(rim[:, 0], rim[:, 1], 9)
        moves = alignment.to_sensor(grid) - replace(alignment, field=()).to_sensor(grid)
        yield f"warped locally by up to {np.linalg.norm(moves, axis=-1).max():.1f} px"
    if alignment.layers:
        farthest = max(math.hypot(*layer.shift) for layer in alignment.layers)
        yield f"merged from frames up to {farthest:.0f} px apart"
    if alignment.window:
        yield f"framed: the picture is {_place(alignment.window)}"


def _box_steps(alignment: "Alignment") -> Iterator[str]:
    inward = np.subtract(alignment.box, whole(alignment.frame)) * (1, 1, -1, -1)
    overlaid = (
        alignment.shape == alignment.frame and not alignment.resized and not alignment.matrix[:2, 2].any()
    )
    inward *= not overlaid
    rounding = 2 if alignment.resized else 1
    if inward.min() <= -rounding:
        yield f"reaching beyond the fingerprint, over {_place(alignment.box)}"
    elif inward.max() >= rounding:
        yield f"cropped to {_place(alignment.box)}"
    if alignment.resized and abs(alignment.scale - 1) < 5e-4:
        yield "moved by a fraction of a pixel"
    elif alignment.resized:
        yield f"resized by {alignment.scale:.4g}"


def _place(box: Box) -> str:
    left, top, right, bottom = map(round, box)
    return f"{dimensions((bottom - top, right - left))} at ({left}, {top})"
