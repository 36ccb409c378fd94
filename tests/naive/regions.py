"""Regions as boolean images, built one at a time."""

import numpy as np
from scipy import ndimage


def turned_rectangle(shape, cell, scale, aspect, angle):
    """The pixels whose centres lie in a window around the middle of a cell."""
    y, x = np.indices(shape) + 0.5001 - (8 * np.array(cell) + 4)[:, None, None]
    turned = (x + 1j * y) * np.exp(-1j * angle)
    width = int(scale / aspect**0.5)
    return (abs(turned.real) < aspect * width / 2) & (abs(turned.imag) < width / 2)


def disk(radius):
    y, x = np.indices((2 * radius + 1,) * 2) - radius
    return x * x + y * y <= radius * radius


def similar_region(pixels, cell, settings):
    height, width = pixels.shape[:2]
    y, x, half = min(8 * cell[0] + 4, height - 1), min(8 * cell[1] + 4, width - 1), settings.window // 2
    window = np.s_[y : y + 2 * half, x : x + 2 * half]
    inside = np.pad(np.ones((height, width), bool), half)[window]
    region = np.pad(np.abs(pixels.astype(float) - pixels[y, x]).mean(axis=2) < settings.similarity, half)[
        window
    ]
    region = ndimage.binary_dilation(region, disk(settings.closing_radius))
    region = ndimage.binary_erosion(region, disk(settings.closing_radius), border_value=1)
    parts = ndimage.label(region, np.ones((3, 3)))[0]
    region = parts == parts[half, half]
    while (region & inside).sum() < min(settings.smallest_area, inside.sum()):
        region = ndimage.binary_dilation(region, disk(settings.growth_radius))
    whole = np.zeros((height + 2 * half, width + 2 * half), bool)
    whole[window] = region
    return whole[half:-half, half:-half]


def blobs(shape, count, seed):
    """Labels of irregular regions, numbered without gaps."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(count, *shape)), (0, 4, 4))
    return np.unique(fields.argmax(axis=0), return_inverse=True)[1].reshape(shape).astype(np.int32)
