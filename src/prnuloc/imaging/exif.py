"""Reading the few tags that matter from a TIFF structure, which is also the form of EXIF data.

Metadata is often damaged in files whose pixels are sound, so a tag that cannot be read counts as absent.
"""

import struct
from contextlib import suppress
from enum import IntEnum
from math import isfinite

from prnuloc.files import printable
from prnuloc.imaging.orientation import ORIENTATIONS
from prnuloc.imaging.photo import Metadata

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Tag(IntEnum):
    """The tags that are read."""

    SUBFILE_TYPE = 254
    COMPRESSION = 259
    PHOTOMETRIC = 262
    MAKE = 271
    MODEL = 272
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    STRIP_SIZES = 279
    TILE_OFFSETS = 324
    TILE_SIZES = 325
    SUB_DIRECTORY = 330
    EXIF_DIRECTORY = 34665
    ISO = 34855
    FOCAL_LENGTH = 37386
    CUSTOM_RENDERED = 41985
    DIGITAL_ZOOM = 41988
    SCENE_TYPE = 41990
    DNG_VERSION = 50706


_WANTED = frozenset(Tag)
_LISTS = (Tag.TILE_OFFSETS, Tag.TILE_SIZES, Tag.STRIP_OFFSETS, Tag.STRIP_SIZES)
_LAYOUT = {256, 257, 258, 259, 262, 266, 277, 278, 284, 292, 293, 317, 320, 322, 323, 332, 338, 339, 347}
_NEEDED_FOR_PIXELS = {*_LAYOUT, *_LISTS, *range(512, 533)}
_ASCII = 2
_NUMBER_FORMATS = {
    1: "B",
    3: "H",
    4: "I",
    5: "II",
    8: "h",
    9: "i",
    10: "ii",
    12: "d",
    13: "I",
    16: "Q",
    18: "Q",
}
_SENSOR_PHOTOMETRICS = (32803, 34892)
"""A colour filter array, and linear raw."""
_RENDERINGS = {2: "hdr", 3: "hdr", 6: "panorama", 7: "portrait-hdr", 8: "portrait"}
_SCENES = {0: "standard", 1: "landscape", 2: "portrait", 3: "night"}
_MALFORMED = (struct.error, KeyError, ZeroDivisionError, OverflowError)


class Tags:
    """The first directory of a TIFF structure and its EXIF directory."""

    def __init__(self, data: bytes) -> None:
        self._data = data.removeprefix(b"Exif\0\0")
        self._order = "<" if self._data[:2] == b"II" else ">"
        self._big = self._data[:4] in TIFF_SIGNATURES[2:]
        self._pointer, self._counter, self._entry = ("Q", "Q", 20) if self._big else ("I", "H", 12)
        self._numbers: dict[int, float] = {}
        self._lists: dict[int, tuple[int, ...]] = {}
        self._texts: dict[int, str] = {}
        with suppress(*_MALFORMED):
            self._read_directory(self._first_directory())
            self._read_directory(int(self._numbers[Tag.EXIF_DIRECTORY]))

    def metadata(self) -> Metadata:
        """What the tags say about the shot."""
        number = self._numbers.get
        orientation = int(number(Tag.ORIENTATION, 1))
        return Metadata(
            orientation=orientation if orientation in ORIENTATIONS else 1,
            iso=int(number(Tag.ISO, 0)) or None,
            focal_length=number(Tag.FOCAL_LENGTH) or None,
            digital_zoom=number(Tag.DIGITAL_ZOOM) or None,
            shooting_mode=_RENDERINGS.get(int(number(Tag.CUSTOM_RENDERED, 0)))
            or _SCENES.get(int(number(Tag.SCENE_TYPE, -1))),
            make=self._texts.get(Tag.MAKE) or None,
            model=self._texts.get(Tag.MODEL) or None,
        )

    def describe_raw_file(self) -> bool:
        """Whether the file holds sensor data, so that its first image may be a mere preview."""
        is_preview = int(self._numbers.get(Tag.SUBFILE_TYPE, 0)) & 1
        return (
            Tag.DNG_VERSION in self._numbers
            or self._numbers.get(Tag.PHOTOMETRIC) in _SENSOR_PHOTOMETRICS
            or bool(is_preview and Tag.SUB_DIRECTORY in self._numbers)
        )

    def compression(self) -> int:
        """The TIFF code of the image's compression."""
        return int(self._numbers.get(Tag.COMPRESSION, 1))

    def segments(self) -> list[memoryview]:
        """The image's strips or tiles, as stored."""
        starts, sizes = _LISTS[:2] if Tag.TILE_OFFSETS in self._lists else _LISTS[2:]
        places = zip(self._lists.get(starts, ()), self._lists.get(sizes, ()), strict=False)
        return [memoryview(self._data)[start : start + size] for start, size in places]

    def without_metadata(self) -> bytes:
        """The file with only its first image, and only the tags that say how the pixels are stored."""
        try:
            start = self._first_directory()
            entries = {
                self._unpack("H", at)[0]: self._data[at : at + self._entry] for at in self._entries(start)
            }
        except _MALFORMED:
            return self._data
        kept = [entries[tag] for tag in sorted(entries.keys() & _NEEDED_FOR_PIXELS)]
        count, end = struct.pack(self._order + self._counter, len(kept)), struct.pack(self._pointer, 0)
        directory, data = b"".join([count, *kept, end]), memoryview(self._data)
        return b"".join([data[:start], directory, data[start + len(directory) :]])

    def _first_directory(self) -> int:
        return self._unpack(self._pointer, 8 if self._big else 4)[0]

    def _entries(self, directory: int) -> range:
        first = directory + struct.calcsize(self._counter)
        return range(
            first, first + min(self._unpack(self._counter, directory)[0], 1000) * self._entry, self._entry
        )

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self._order + layout, self._data, offset)

    def _read_directory(self, offset: int) -> None:
        for entry in self._entries(offset):
            with suppress(*_MALFORMED):
                self._read_entry(entry)

    def _read_entry(self, offset: int) -> None:
        tag, kind, count = self._unpack("HH" + self._pointer, offset)
        if tag not in _WANTED or count == 0:
            return
        layout = "c" if kind == _ASCII else _NUMBER_FORMATS[kind]
        room = struct.calcsize(self._pointer)
        start = offset + 4 + room
        if count * struct.calcsize(layout) > room:
            (start,) = self._unpack(self._pointer, start)
        if kind == _ASCII:
            text = self._data[start : start + min(count, 200)].partition(b"\0")[0]
            self._texts[tag] = printable(text.decode(errors="replace").strip())
        elif tag in _LISTS and layout in "HIQ":
            self._lists[tag] = self._unpack(f"{count}{layout}", start)
        else:
            value, *denominator = self._unpack(layout, start)
            if isfinite(value):
                self._numbers[tag] = value / denominator[0] if denominator else value
