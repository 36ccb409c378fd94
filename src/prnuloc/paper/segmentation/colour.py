"""CIELAB in fixed point, so that sums over regions are exact."""

import numpy as np

from prnuloc.compute import kernel

LAB_UNIT = 64
"""Stored steps to one CIELAB unit."""

_STEPS = 1 << 15
_XYZ_OF_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert H x W x 3 uint8 sRGB to 3 x H x W int16 CIELAB (D65), in steps of 1 / `LAB_UNIT`."""
    level = np.arange(256) / 255
    linear = np.where(level > 0.04045, ((level + 0.055) / 1.055) ** 2.4, level / 12.92)
    relative_to_white = _XYZ_OF_RGB / _XYZ_OF_RGB.sum(axis=1, keepdims=True)
    shares = np.rint(relative_to_white[:, :, None] * linear * _STEPS).astype(np.uint16)
    ratio = np.arange(_STEPS + 3) / _STEPS
    root = np.where(ratio > 0.008856, np.cbrt(ratio), 7.787 * ratio + 16 / 116)
    root = (root * LAB_UNIT).astype(np.float32)
    lab = np.empty((3, *rgb.shape[:2]), np.int16)
    _convert(rgb, shares, root, lab)
    return lab


@kernel
def _convert(rgb: np.ndarray, shares: np.ndarray, root: np.ndarray, lab: np.ndarray) -> None:
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            r, g, b = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            fx = root[shares[0, 0, r] + shares[0, 1, g] + shares[0, 2, b]]
            fy = root[shares[1, 0, r] + shares[1, 1, g] + shares[1, 2, b]]
            fz = root[shares[2, 0, r] + shares[2, 1, g] + shares[2, 2, b]]
            lab[0, y, x] = np.float32(116) * fy - np.float32(16 * LAB_UNIT)
            lab[1, y, x] = np.float32(500) * (fx - fy)
            lab[2, y, x] = np.float32(200) * (fy - fz)


def integrate(lab: np.ndarray) -> np.ndarray:
    """The (H+1) x (W+1) x 3 integral image. It wraps at 32 bits, which cancels in a macropixel's sum."""
    integral = np.zeros((lab.shape[1] + 1, lab.shape[2] + 1, 3), np.int32)
    _integrate(lab, integral)
    return integral


@kernel
def _integrate(lab: np.ndarray, integral: np.ndarray) -> None:
    for y in range(lab.shape[1]):
        light = a = b = 0
        for x in range(lab.shape[2]):
            light += lab[0, y, x]
            a += lab[1, y, x]
            b += lab[2, y, x]
            integral[y + 1, x + 1, 0] = integral[y, x + 1, 0] + light
            integral[y + 1, x + 1, 1] = integral[y, x + 1, 1] + a
            integral[y + 1, x + 1, 2] = integral[y, x + 1, 2] + b
