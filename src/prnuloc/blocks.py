"""Sums over a regular grid of blocks, and over the square windows made of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.compute import kernel, vector_kernel
from prnuloc.decision import Shape, enlarge_mask
from prnuloc.settings import CELL

HALF_CELL = CELL // 2
"""Side of the blocks that make up any window centred on a cell."""


def grid_shape(shape: tuple[int, ...], side: int = CELL) -> Shape:
    """Rows and columns of the blocks that cover an image; the last ones may overhang."""
    return -(-shape[0] // side), -(-shape[1] // side)


@dataclass(frozen=True)
class CellGrid:
    """The cells of a photo. The first ones overhang it by `margin` rows and columns."""

    shape: Shape
    margin: Shape = (0, 0)

    def pad(self, image: np.ndarray) -> np.ndarray:
        """An image of the photo's size, with the margin."""
        margins = [(self.margin[0], 0), (self.margin[1], 0), (0, 0)]
        return np.pad(image, margins[: image.ndim], "reflect") if any(self.margin) else image

    def crop(self, image: np.ndarray) -> np.ndarray:
        """The inverse of `pad`."""
        return np.ascontiguousarray(image[self.margin[0] :, self.margin[1] :])

    def shares(self, mask: np.ndarray) -> np.ndarray:
        """The part of each cell that an H x W bool mask covers."""
        return cell_colours(self.pad(mask.view(np.uint8) * np.uint8(255)))[..., 0] / 255

    def pixels(self, cells: np.ndarray) -> np.ndarray:
        """The pixels that lie in some cells, H x W bool."""
        padded = self.shape[0] + self.margin[0], self.shape[1] + self.margin[1]
        return self.crop(enlarge_mask(cells, padded, CELL))


def cell_centres(length: int) -> np.ndarray:
    """The central pixel of each cell along one axis, kept inside the image."""
    return np.minimum(np.arange(HALF_CELL, length + HALF_CELL, CELL), length - 1)


def cell_colours(pixels: np.ndarray) -> np.ndarray:
    """The mean colour of each cell: cells x C float32."""
    rows, columns = grid_shape(pixels.shape)
    below, right = (-length % CELL for length in pixels.shape[:2])
    if below or right:
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return resize_colours(pixels, (rows, columns))


def resize_colours(pixels: np.ndarray, shape: Shape) -> np.ndarray:
    """The mean colours on any grid that spans the image: rows x columns x C float32."""
    return (
        cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA).reshape(*shape, -1).astype(np.float32)
    )


def block_sums(planes: np.ndarray, side: int) -> np.ndarray:
    """Sum P x H x W float32 planes over blocks: rows x columns x (P + 1) float64, the pixel count last."""
    sums = np.empty((*grid_shape(planes.shape[1:], side), len(planes) + 1))
    _sum_blocks(planes, side, np.zeros(sums.shape[1] * side, np.float32), sums)
    return sums


@vector_kernel
def _sum_blocks(planes: np.ndarray, side: int, line: np.ndarray, sums: np.ndarray) -> None:
    depth, height, width = planes.shape
    for row in range(sums.shape[0]):
        top, bottom = row * side, min(row * side + side, height)
        for plane in range(depth):
            for x in range(width):
                line[x] = 0
            for y in range(top, bottom):
                values = planes[plane, y]
                for x in range(width):
                    line[x] += values[x]
            for column in range(sums.shape[1]):
                total = 0.0
                for x in range(column * side, column * side + side):
                    total += line[np.uint64(x)]
                sums[row, column, plane] = total
        for column in range(sums.shape[1]):
            sums[row, column, depth] = (bottom - top) * min(side, width - column * side)


class SquareWindows:
    """Sums over square windows of any size, from an integral image of block sums.

    Parameters
    ----------
    blocks
        Rows x columns x N, as `block_sums` gives them.
    side
        Side of a block in pixels.
    """

    def __init__(self, blocks: np.ndarray, side: int) -> None:
        self._side = side
        self._integral = np.zeros((blocks.shape[0] + 1, blocks.shape[1] + 1, blocks.shape[2]))
        _integrate(blocks, self._integral)

    def at(self, tops: np.ndarray, lefts: np.ndarray, window: int) -> np.ndarray:
        """Sums over the windows with these top and left edges, cut off at the border: tops x lefts x N.

        All lengths are in pixels, and multiples of the block's side.
        """
        sums = np.empty((len(tops), len(lefts), self._integral.shape[2]))
        _difference(self._integral, tops // self._side, lefts // self._side, window // self._side, sums)
        return sums

    def around_cells(self, shape: Shape, window: int) -> np.ndarray:
        """Sums over the window centred on each cell of an image. The blocks must be `HALF_CELL` wide."""
        tops, lefts = (np.arange(cells) * CELL + HALF_CELL - window // 2 for cells in grid_shape(shape))
        return self.at(tops, lefts, window)


@kernel
def _integrate(blocks: np.ndarray, integral: np.ndarray) -> None:
    rows, columns, depth = blocks.shape
    for y in range(rows):
        for k in range(depth):
            total = 0.0
            for x in range(columns):
                total += blocks[y, x, k]
                integral[y + 1, x + 1, k] = integral[y, x + 1, k] + total


@kernel
def _difference(
    integral: np.ndarray, tops: np.ndarray, lefts: np.ndarray, side: int, sums: np.ndarray
) -> None:
    rows, columns = integral.shape[0] - 1, integral.shape[1] - 1
    for i in range(len(tops)):
        above, below = integral[max(tops[i], 0)], integral[min(tops[i] + side, rows)]
        for j in range(len(lefts)):
            left, right = max(lefts[j], 0), min(lefts[j] + side, columns)
            for k in range(sums.shape[2]):
                sums[i, j, k] = (below[right, k] - above[right, k]) - (below[left, k] - above[left, k])
