"""Tile correlations and their sums, one value at a time."""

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
    places = np.floor(moves + values.shape[1] / 2).astype(int)
    inside = ((places >= 0) & (places < values.shape[1])).all(1)
    return sum(surface[y, x] for surface, (x, y) in zip(values[inside], places[inside], strict=True))


def plain_cubic(surface, x, y):
    return (
        Image.fromarray(surface)
        .resize((1, 1), Image.Resampling.BICUBIC, (x, y, x + 1, y + 1))
        .getpixel((0, 0))
    )


def plain_best_sum(values, across, down, margin):
    length = values.shape[2] - 2 * margin
    sums = np.array(
        [
            sum(values[r, c, margin + across[c] + row[r] :][:length] for r, c in np.ndindex(values.shape[:2]))
            for row in down
        ]
    )
    return sums.max(), *np.unravel_index(sums.argmax(), sums.shape)
