"""Decoding JPEG strictly: any damage to the pixel data is refused, while quirks of the header are mended."""

import re
import struct
from dataclasses import dataclass, field

import numpy as np
import simplejpeg

from prnuloc.errors import PhotoError
from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.photo import Metadata, check_size

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL = (0xC0, 0xC1)
_LUMA_AC = 0x10
_BLANKED = bytes(256)
_HUFFMAN, _SCAN, _JFIF, _EXIF, _ADOBE = 0xC4, 0xDA, 0xE0, 0xE1, 0xEE
_PLAIN_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")


@dataclass
class _Header:
    """What precedes the first scan's data."""

    segments: list[bytes] = field(default_factory=list)
    """Those that the decoder needs, with their markers."""
    exif: bytes = b""
    frame: int = 0
    components: int = 0
    zeros_end_a_block: bool | None = None
    end: int = 2


def decode_jpeg(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The first image of a JPEG or MPO file, H x W x C uint8."""
    header = _read_header(data)
    stream = b"".join([b"\xff\xd8", *header.segments, memoryview(data)[header.end :]])
    colorspace = "GRAY" if header.components == 1 else "RGB"
    end, padding = data.find(b"\xff\xd9", header.end), 0
    try:
        pixels = simplejpeg.decode_jpeg(stream, colorspace, strict=True)
    except ValueError as error:
        # Some cameras pad the last block with zeros.
        padding = int(left_over[1]) if (left_over := _LEFT_OVER.search(str(error))) else 0
        if not padding or data.count(0, end - padding, end) < padding:
            raise PhotoError(f"damaged or unsupported JPEG data ({error})") from error
        pixels = simplejpeg.decode_jpeg(stream, colorspace, strict=False)
    # Zeros always decode, but a long run of them is picture only where they stand for empty blocks.
    zeros_are_suspect = padding or (header.frame in _SEQUENTIAL and header.zeros_end_a_block is False)
    if zeros_are_suspect and data.find(_BLANKED, header.end, end - padding) >= 0:
        raise PhotoError("damaged JPEG data (part of the file is blank)")
    return pixels, read_exif(header.exif)


def _read_header(data: bytes) -> _Header:
    """Walk the segments, leaving out stray bytes and metadata, which a strict decoder would trip over."""
    header = _Header()
    while found := _MARKER.search(data, header.end):
        marker, start = found[1][0], found.end()
        header.end = start + max(2, int.from_bytes(data[start : start + 2]))
        body = data[start + 2 : header.end]
        if header.end > len(data):
            break
        if marker in _FRAMES and len(body) >= 6:
            height, width, header.components = struct.unpack_from(">HHB", body, 1)
            header.frame = marker
            check_size(height, width)
        elif marker == _EXIF and body.startswith(b"Exif\0"):
            header.exif = header.exif or body[6:]
        elif marker == _HUFFMAN and header.zeros_end_a_block is None:
            header.zeros_end_a_block = _zeros_end_a_block(body)
        elif marker == _SCAN and header.frame in _SEQUENTIAL:
            body = body[:-3] + b"\0\x3f\0"  # Some phones leave these three unused fields at zero.
        if marker == _JFIF and body.startswith(b"JFIF\0"):
            header.segments.append(_segment(marker, _PLAIN_JFIF))
        elif marker < _JFIF or marker == _ADOBE:
            header.segments.append(_segment(marker, body))
        if marker == _SCAN:
            return header
    raise PhotoError("damaged JPEG data (the file ends before its pixels begin)")


def _segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _zeros_end_a_block(tables: bytes) -> bool | None:
    """Whether the code of all zeros ends a block of luma, if these Huffman tables include that one."""
    while len(tables) > 17:
        if tables[0] == _LUMA_AC:
            return tables[17] == 0
        tables = tables[17 + sum(tables[1:17]) :]
    return None
