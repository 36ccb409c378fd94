"""What a HEIC file's container (ISO/IEC 23008-12) tells and its decoder does not."""

import io
import re
from collections.abc import Iterator

import numpy as np

from prnuloc.imaging.orientation import ORIENTATIONS, upright

_NEVER_IN_HEVC = re.compile(rb"\x00\x00[\x00-\x02]")


class _Fields(io.BytesIO):
    """The big-endian numbers of a box that starts with a version and flags."""

    def __init__(self, body: memoryview) -> None:
        super().__init__(body)
        self.version, self.flags = self.take(1), self.take(3)

    def take(self, size: int) -> int:
        if len(chunk := self.read(size)) < size:
            raise ValueError("a table ends early")
        return int.from_bytes(chunk)


class Container:
    """The tables of a HEIC file. Where they are malformed, `ValueError` or `LookupError` is raised."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self._meta = dict(_boxes(dict(_boxes(self._data))[b"meta"][4:]))
        self._properties = self._read_properties()
        self._primary = self._properties[int.from_bytes(self._meta[b"pitm"][4:])]

    def shape(self) -> tuple[int, int]:
        """The primary image's height and width as stored."""
        extent = self._primary[b"ispe"]
        return int.from_bytes(extent[8:12]), int.from_bytes(extent[4:8])

    def orientation(self) -> int:
        """The EXIF code of the primary image's rotation and mirroring; the EXIF tag need not agree."""
        stored = shown = np.arange(6).reshape(2, 3)
        for kind, body in self._primary.items():
            if kind == b"irot":
                shown = np.rot90(shown, body[0] & 3)
            elif kind == b"imir":
                shown = np.flip(shown, body[0] & 1)
        return next(code for code in ORIENTATIONS if np.array_equal(upright(stored, code), shown))

    def check_tiles(self) -> None:
        """Raise `ValueError` if coded tiles are cut short or blanked, which the decoder would paint over."""
        for item, extents in self._read_locations():
            if (configuration := self._properties.get(item, {}).get(b"hvcC")) is None:
                continue
            coded = memoryview(b"".join(self._data[start : start + size] for start, size in extents))
            if len(coded) < sum(size for _, size in extents):
                raise ValueError("the file ends before its pixels do")
            prefix = (configuration[21] & 3) + 1
            while coded:
                end = prefix + int.from_bytes(coded[:prefix])
                if not prefix < end <= len(coded) or _NEVER_IN_HEVC.search(coded[prefix:end]):
                    raise ValueError("a tile is corrupt")
                coded = coded[end:]

    def _read_properties(self) -> dict[int, dict[bytes, memoryview]]:
        """Each item's property boxes, in the order in which they apply."""
        parts = dict(_boxes(self._meta[b"iprp"]))
        boxes, table = list(_boxes(parts[b"ipco"])), _Fields(parts[b"ipma"])
        index_size = 2 if table.flags & 1 else 1
        properties = {}
        for _ in range(table.take(4)):
            item = table.take(4 if table.version else 2)
            indices = [table.take(index_size) % 2 ** (8 * index_size - 1) for _ in range(table.take(1))]
            properties[item] = dict(boxes[index - 1] for index in indices if index)
        return properties

    def _read_locations(self) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """Each item that is stored by file offset, with the start and size of its pieces."""
        table = _Fields(self._meta[b"iloc"])
        (offset_size, length_size), (base_size, index_size) = (divmod(table.take(1), 16) for _ in range(2))
        item_size = 4 if table.version == 2 else 2
        for _ in range(table.take(item_size)):
            item = table.take(item_size)
            elsewhere = table.take(4 if table.version else 2)
            base = table.take(base_size)
            extents = []
            for _ in range(table.take(2)):
                table.take(index_size if table.version else 0)
                extents.append((base + table.take(offset_size), table.take(length_size)))
            if not elsewhere:
                yield item, extents


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        size, start = int.from_bytes(data[:4]), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        size = size if size >= start else len(data)
        yield bytes(data[4:8]), data[start:size]
        data = data[size:]
