"""Decoding WebP."""

import imagecodecs
import numpy as np

from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.photo import Metadata


def decode_webp(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The first image of a WebP file, H x W x C."""
    start = 12
    while start < len(data) and data[start : start + 4] != b"EXIF":
        start += 8 + (int.from_bytes(data[start + 4 : start + 8], "little") + 1) // 2 * 2
    return imagecodecs.webp_decode(data), read_exif(data[start + 8 :])
