"""As many of a photo's own pixels as a page can hold, without loss."""

import hashlib
from dataclasses import dataclass

import cv2
import imagecodecs
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.imaging.jpeg import bare_jpeg
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.writing import as_bytes, encode_png
from prnuloc.result import Box

_TILE = 128
_MARGIN = 2
"""Tiles kept on each side of a region."""
_SMALL = 2_500_000
"""A photo of up to so many pixels is worth keeping whole, with regions or without."""
_LARGEST_JPEG = 32_000_000
"""Pixels that a phone's browser still decodes in one piece."""
_LONGEST_FILE = 64_000_000
_BATCH = 32


@dataclass(frozen=True)
class Patch:
    """An image file that decodes to the photo's pixels in `box`, as stored, rounded to 8 bits."""

    box: Box
    kind: str
    content: bytes


def own_pixels(photo: Photo, marked: np.ndarray, boxes: list[Box], budget: int) -> list[Patch]:
    """The photo's own JPEG data if that fits in `budget` bytes, or else PNG tiles in and around `boxes`.

    `marked` is H x W bool. Its outlines are served first, since that is where an edit leaves its traces.
    """
    height, width = photo.shape
    if (stream := _own_jpeg(photo, budget)) is not None:
        return [Patch((0, 0, width, height), "jpeg", stream)]

    def encode(tile: list[int]) -> Patch:
        top, left = tile[0] * _TILE, tile[1] * _TILE
        right, bottom = min(left + _TILE, width), min(top + _TILE, height)
        content = encode_png(as_bytes(photo.pixels[top:bottom, left:right]))
        return Patch((left, top, right, bottom), "png", content)

    tiles = _wanted_tiles(marked, boxes)
    patches: list[Patch] = []
    for start in range(0, len(tiles), _BATCH):
        for patch in parallel_map(encode, tiles[start : start + _BATCH]):
            if (budget := budget - len(patch.content)) < 0:
                return patches
            patches.append(patch)
    return patches


def _own_jpeg(photo: Photo, budget: int) -> bytes | None:
    """The file's picture without its metadata, if browsers decode it to the pixels that were examined."""
    if photo.path is None or photo.shape[0] * photo.shape[1] > _LARGEST_JPEG:
        return None
    try:
        with photo.path.open("rb") as file:
            data = file.read(_LONGEST_FILE) if file.peek(2).startswith(b"\xff\xd8") else b""
    except OSError:
        return None  # The file has gone since it was read.
    stream = bare_jpeg(data) if hashlib.sha256(data).hexdigest() == photo.file_sha256 else None
    if stream is None or len(stream) > budget:
        return None
    return stream if np.array_equal(np.atleast_3d(imagecodecs.jpeg8_decode(stream)), photo.pixels) else None


def _wanted_tiles(marked: np.ndarray, boxes: list[Box]) -> list[list[int]]:
    """Rows and columns of tiles: each box's centre and outline, and then what lies ever further from them.

    The boxes take turns, so that a large one leaves enough for the others.
    """
    shape = (-(-marked.shape[0] // _TILE), -(-marked.shape[1] // _TILE))
    seeds = _outline_tiles(marked, shape) if boxes else np.zeros(shape, bool)
    turn = np.full(shape, np.inf)
    for left, top, right, bottom in boxes:
        row, column = (top + bottom) // 2 // _TILE, (left + right) // 2 // _TILE
        rows, columns = _around(top, bottom, shape[0]), _around(left, right, shape[1])
        down, across = np.mgrid[rows, columns]
        from_centre = np.hypot(down - row, across - column)
        near = seeds[rows, columns] | (from_centre < 1.5)
        away = cv2.distanceTransform((~near).view(np.uint8), cv2.DIST_C, 3)
        order = np.lexsort((from_centre.ravel(), away.ravel()))
        turn[rows, columns] = np.minimum(turn[rows, columns], order.argsort().reshape(away.shape))
    wanted = turn.size if marked.size <= _SMALL else np.isfinite(turn).sum()
    return np.column_stack(np.unravel_index(turn.argsort(None, kind="stable")[:wanted], shape)).tolist()


def _around(start: int, stop: int, tiles: int) -> slice:
    first, last = np.clip([start // _TILE - _MARGIN, (stop - 1) // _TILE + _MARGIN], 0, tiles - 1)
    return slice(first, last + 1)


def _outline_tiles(marked: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    step = 4
    sample = np.ascontiguousarray(marked[::step, ::step]).view(np.uint8)
    rows, columns = np.nonzero(cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    tiles = np.zeros(shape, bool)
    tiles[rows * step // _TILE, columns * step // _TILE] = True
    return tiles
