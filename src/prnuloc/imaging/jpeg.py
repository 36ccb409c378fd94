"""Decoding JPEG. Blocks that are lacking or garbled are refused; padding and quirks of the header are not."""

import io
import re
import struct
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import BinaryIO

import imagecodecs
import numpy as np

from prnuloc.imaging.colour import without_inverted_ink
from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.jpeg_blocks import Damage, lookup_table, walk_scan
from prnuloc.imaging.photo import Metadata, check_size

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _LOSSLESS = 0xC2, 0xC3
_HUFFMAN, _END, _SCAN, _RESTART_INTERVAL, _EXIF = 0xC4, 0xD9, 0xDA, 0xDD, 0xE1
_APPLICATION, _ADOBE = 0xE0, 0xEE
_USUAL_SAMPLING = (b"\x11", b"\x11\x11\x11", b"\x21\x11\x11", b"\x22\x11\x11")
_CAUSES = {
    Damage.LACKING: "some of its blocks are lacking",
    Damage.GARBLED: "some of its blocks are garbled",
    Damage.TRAILER: "some of its blocks are garbled",
    Damage.BLANK: "part of the file is blank",
}


def check_jpeg_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file."""
    for marker, body in _segments(file):
        if marker in _FRAMES:
            check_size(*struct.unpack_from(">HH", body, 1))
            break


def decode_jpeg(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The first image of a JPEG or MPO file, H x W (x 3)."""
    pixels = imagecodecs.jpeg8_decode(b"".join([memoryview(data)[: check_blocks(data)], b"\xff\xd9"]))
    exif, depth = b"", 8
    for marker, body in _segments(io.BytesIO(data)):
        if marker == _EXIF and body.startswith(b"Exif\0"):
            exif = exif or body[6:]
        elif marker in _FRAMES:
            depth = body[0]
        elif marker == _SCAN:
            break
    if pixels.shape[2:] == (4,):
        pixels = without_inverted_ink(pixels, depth)
    return pixels if depth == 8 else pixels / np.float32(2**depth - 1), read_exif(exif)


def bare_jpeg(data: bytes) -> bytes | None:
    """The first image without metadata or trailer, or None unless all browsers decode its kind."""
    if not data.startswith(b"\xff\xd9", end := check_blocks(data)):
        return None  # Nothing marks where a trailer begins.
    data = data[:end]
    file, parts, start = io.BytesIO(data), [], 0
    for marker, body in _segments(file):
        if marker in _FRAMES and (marker > _PROGRESSIVE or body[0] != 8 or body[7::3] not in _USUAL_SAMPLING):
            return None
        if marker >= _APPLICATION and marker != _ADOBE:
            parts.append(data[start : file.tell() - len(body) - 4])
            start = file.tell()
    return b"".join([*parts, data[start:], b"\xff\xd9"])


def check_blocks(data: bytes) -> int:
    """Where the first image's coded data ends. Raises `ValueError` unless all of it is there."""
    file, frame, tables, interval = io.BytesIO(data), None, dict(_standard_tables()), 0
    for marker, body in _segments(file):
        if marker in _FRAMES:
            frame = _Frame(marker, body)
        elif marker == _HUFFMAN:
            tables |= _definitions(body)
        elif marker == _RESTART_INTERVAL:
            interval = int.from_bytes(body)
        elif marker == _SCAN and frame and frame.is_countable:
            file.seek(frame.walk(data, file.tell(), body, tables, interval))
            if frame.is_complete():
                return file.tell()
        elif marker == _END and frame and (frame.nonzero or not frame.is_countable):
            return file.tell() - 2  # A progression may stop short of the last bits.
    raise ValueError("the file ends before its pixels do")


class _Frame:
    """An image's layout, and what its scans have brought so far."""

    def __init__(self, marker: int, body: bytes) -> None:
        self._marker = marker
        self._side = 1 if marker == _LOSSLESS else 8
        """Of a block. A lossless sample is coded like the DC coefficient."""
        self.is_countable = marker <= _LOSSLESS
        """False for arithmetic coding, where only the end marker shows that all is there."""
        self._shape = np.array(struct.unpack_from(">HH", body, 1))
        check_size(*self._shape)
        self._names = list(body[6::3])
        self._sampling = np.array([divmod(factors, 16)[::-1] for factors in body[7::3]])
        if not (self._shape.all() and self._sampling.all()):
            raise ValueError("the frame's header is invalid")
        self._awaited = set(product(range(len(self._names)), range(self._side**2)))
        self.nonzero: dict[int, np.ndarray] = {}
        """Of each component that a progression has brought AC coefficients of; see `walk_scan`."""

    def is_complete(self) -> bool:
        return not self._awaited

    def walk(self, data: bytes, start: int, header: bytes, tables: dict[int, bytes], interval: int) -> int:
        """Check the scan at `start`, and return where it ends."""
        components, names = [], list(self._names)
        for name in header[1:-3:2]:
            components.append(names.index(name))
            names[components[-1]] = -1  # Some encoders give all components one name.
        # Some phones leave the last three fields at zero where they are unused.
        first, last, bits = header[-3:] if self._marker == _PROGRESSIVE else (0, self._side**2 - 1, 0)
        units, blocks = self._units(components)
        if not first <= last < 64 or not 0 < sum(blocks) <= (1 if first else 10):
            raise ValueError("a scan's header is invalid")
        pairs = [
            [lookup_table(tables.get(key, bytes(16))) for key in (choice >> 4, 16 + (choice & 15))]
            for choice in header[2:-3:2]
        ]
        nonzero = np.zeros(units if first else 0, np.int64)
        if first:
            nonzero = self.nonzero.setdefault(components[0], nonzero)
        damage, end = walk_scan(
            np.frombuffer(data, np.uint8),
            start,
            np.repeat(pairs, blocks, axis=0),
            units,
            interval or units,
            (first, last, bits >> 4),
            nonzero,
        )
        if bits & 15 == 0:
            self._awaited -= set(product(components, range(first, last + 1)))
        if damage and not (damage == Damage.TRAILER and self.is_complete()):
            raise ValueError(_CAUSES[damage])
        return end

    def _units(self, components: list[int]) -> tuple[int, list[int]]:
        """The minimum coded units in a scan, and each component's blocks in one of them."""
        sampling, largest = self._sampling[components], self._sampling.max(axis=0)
        lone = len(components) == 1
        rows, columns = -(-(self._shape * (sampling[0] if lone else 1)) // (self._side * largest))
        return int(rows * columns), [1] if lone else sampling.prod(axis=1).tolist()


def _segments(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each marker from the file's position on, with its body. Stray bytes are passed over."""
    while len(chunk := file.read(4096)) > 1:
        if found := _MARKER.search(chunk):
            file.seek(found.end() - len(chunk), io.SEEK_CUR)
            marker = found[1][0]
            yield marker, b"" if marker == _END else file.read(max(int.from_bytes(file.read(2)) - 2, 0))
        else:
            file.seek(-1, io.SEEK_CUR)


def _definitions(body: bytes) -> dict[int, bytes]:
    """The Huffman tables of a segment, by class and number."""
    tables = {}
    while len(body) > 16:
        end = 17 + sum(body[1:17])
        tables[body[0]], body = body[1:end], body[end:]
    return tables


@cache
def _standard_tables() -> dict[int, bytes]:
    """Those of annex K, which the frames of a video leave out."""
    sample = io.BytesIO(imagecodecs.jpeg8_encode(np.zeros((8, 8, 3), np.uint8), optimize=False))
    return _definitions(b"".join(body for marker, body in _segments(sample) if marker == _HUFFMAN))
