"""Decoding PNG."""

import logging
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import imagecodecs
import numpy as np

from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.photo import Metadata, check_size

# Without a handler, every quirk of a colour profile would be printed.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())

_EXIF_AS_TEXT = re.compile(rb"Raw profile type (exif|APP1)\0")


def check_png_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file."""
    check_size(*struct.unpack(">16xII", file.read(24))[::-1])


def decode_png(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The image of a PNG file, H x W (x C)."""
    return imagecodecs.png_decode(data), read_exif(_exif(data))


def _exif(data: bytes) -> bytes:
    """The EXIF block, before or after the pixels: in its own chunk, or as ImageMagick's hexadecimal text."""
    found = b""
    for kind, body in _chunks(data):
        if kind == b"eXIf":
            return bytes(body)
        if kind in (b"tEXt", b"zTXt") and (key := _EXIF_AS_TEXT.match(body)):
            with suppress(ValueError, IndexError, zlib.error):
                text = bytes(body[key.end() :])
                text = zlib.decompressobj().decompress(text[1:], 2**20) if kind == b"zTXt" else text
                block = bytes.fromhex(text.split(maxsplit=2)[2].decode())  # After a name and a length.
                found = found or (block if block.startswith((b"Exif", b"II", b"MM")) else b"")
    return found


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start = 16
    while start <= len(data):
        end = start + int.from_bytes(data[start - 8 : start - 4])
        yield data[start - 4 : start], memoryview(data)[start:end]
        start = end + 12
