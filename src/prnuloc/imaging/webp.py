"""Decoding WebP."""

from typing import BinaryIO

import imagecodecs
import numpy as np

from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.photo import Metadata, check_size


def check_webp_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file."""
    header = file.read(30)
    # Where the width starts, its bits, how many bits on the height starts, and what is added to both.
    layouts = {b"VP8X": (24, 24, 24, 1), b"VP8L": (21, 14, 14, 1), b"VP8 ": (26, 14, 16, 0)}
    if layout := layouts.get(header[12:16]):
        start, bits, step, bias = layout
        fields = int.from_bytes(header[start:], "little")
        check_size((fields >> step) % 2**bits + bias, fields % 2**bits + bias)


def decode_webp(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The first image of a WebP file, H x W x C."""
    start = 12
    while start < len(data) and data[start : start + 4] != b"EXIF":
        start += 8 + (int.from_bytes(data[start + 4 : start + 8], "little") + 1) // 2 * 2
    return imagecodecs.webp_decode(data), read_exif(data[start + 8 :])
