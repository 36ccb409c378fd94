"""Cyclic correlation through OpenCV's packed spectra."""

import cv2
import numpy as np

from prnuloc.compute import vector_kernel
from prnuloc.decision import Shape


def fast_shape(shape: tuple[int, ...]) -> Shape:
    """The smallest size that holds `shape` and transforms fast."""
    return 8 * cv2.getOptimalDFTSize(-(-shape[0] // 8)), 16 * cv2.getOptimalDFTSize(-(-shape[1] // 16))


def spectrum(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The packed DFT of a plane that is padded with zeros to `shape`."""
    if plane.shape == shape:
        return cv2.dft(plane)
    padding = 0, shape[0] - plane.shape[0], 0, shape[1] - plane.shape[1]
    padded = cv2.copyMakeBorder(plane, *padding, cv2.BORDER_CONSTANT)
    return cv2.dft(padded, padded)


def at_all_shifts(pattern: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """From two spectra, the correlation times its size. A peak at d: the photo holds what lies d further."""
    product = cross_spectrum(pattern, photo)
    return cv2.idft(product, product, cv2.DFT_REAL_OUTPUT)


@vector_kernel
def cross_spectrum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The first times the second's conjugate, for even sides. `cv2.mulSpectrums` is four times slower."""
    (height, width), product = first.shape, np.empty_like(first)
    for y in range(height):
        a, b, out = first[y, 1:], second[y, 1:], product[y, 1:]
        for x in range(width // 2 - 1):
            real = a[2 * x] * b[2 * x] + a[2 * x + 1] * b[2 * x + 1]
            out[2 * x], out[2 * x + 1] = real, a[2 * x + 1] * b[2 * x] - a[2 * x] * b[2 * x + 1]
    for x in (0, width - 1):  # These columns are packed downwards.
        for y in (0, height - 1):
            product[y, x] = first[y, x] * second[y, x]
        for y in range(1, height - 1, 2):
            product[y, x] = first[y, x] * second[y, x] + first[y + 1, x] * second[y + 1, x]
            product[y + 1, x] = first[y + 1, x] * second[y, x] - first[y, x] * second[y + 1, x]
    return product
