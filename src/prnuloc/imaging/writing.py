"""Encoding images."""

import cv2
import numpy as np
import simplejpeg


def encode_png(array: np.ndarray) -> bytes:
    """A PNG file of an H x W, H x W x 1 or RGB array: uint8, uint16, or bool for black and white."""
    options = []
    if array.dtype == bool:
        array, options = array.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1]
    if array.ndim == 3 and array.shape[2] == 3:
        array = cv2.cvtColor(array, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", array, options)[1].tobytes()


def encode_jpeg(array: np.ndarray, quality: int) -> bytes:
    """A JPEG file of an H x W, H x W x 1 or RGB array on a scale of 0-255, without chroma subsampling."""
    pixels = np.ascontiguousarray(as_bytes(np.atleast_3d(array)))
    if pixels.shape[2] == 1:
        return simplejpeg.encode_jpeg(pixels, quality, "GRAY", "Gray")
    return simplejpeg.encode_jpeg(pixels, quality, "RGB", "444")


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Pixels on a scale of 0-255, rounded to uint8."""
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels).reshape(pixels.shape)
