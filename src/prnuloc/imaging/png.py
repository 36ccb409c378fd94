"""Decoding PNG."""

import logging
import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np

from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.photo import Metadata, check_size

# Without a handler, every quirk of a colour profile would be printed.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def check_png_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file."""
    check_size(*struct.unpack(">16xII", file.read(24))[::-1])


def decode_png(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The image of a PNG file, H x W (x C)."""
    return imagecodecs.png_decode(data), read_exif(bytes(dict(_chunks(data)).get(b"eXIf", b"")))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start = 16
    while start <= len(data):
        end = start + int.from_bytes(data[start - 8 : start - 4])
        yield data[start - 4 : start], memoryview(data)[start:end]
        start = end + 12
