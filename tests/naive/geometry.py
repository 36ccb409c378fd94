"""Tile correlations and their sums, one value at a time."""

import cv2
import numpy as np
from PIL import Image


def plain_surfaces(photo, pattern, side, reach):
    height, width = photo.shape
    around, span = np.pad(pattern, reach), range(2 * reach + 1)
    products = [[photo * around[y : y + height, x : x + width] for x in span] for y in span]
    return np.array(
        [
            np.sum(np.array(products)[..., top : top + side, left : left + side], (2, 3))
            for top in range(0, height, side)
            for left in range(0, width, side)
        ]
    )


def plain_nearest_sum(values, moves):
    places = np.floor(moves + values.shape[1] / 2).astype(int).clip(0, values.shape[1] - 1)
    return sum(surface[y, x] for surface, (x, y) in zip(values, places, strict=True))


def plain_cubic(surface, x, y):
    return (
        Image.fromarray(surface)
        .resize((1, 1), Image.Resampling.BICUBIC, (x, y, x + 1, y + 1))
        .getpixel((0, 0))
    )


def plain_levelled(residual, grey):
    """For sides of any length."""
    squares = np.pad(np.square(residual), [(0, -side % 4) for side in residual.shape], "edge")
    variance = cv2.GaussianBlur(squares.reshape(len(squares) // 4, 4, -1, 4).mean((1, 3)), (3, 3), 0.8)
    floor = np.median(np.append(variance[::4, ::4], 0.01))
    weights = cv2.resize(1 / (variance + floor), None, fx=4, fy=4)
    return residual * np.sqrt(grey) * weights[: len(residual), : residual.shape[1]]
