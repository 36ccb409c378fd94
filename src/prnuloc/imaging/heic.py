"""Decoding HEIC, and undoing the rotation that every HEIC decoder applies."""

import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prnuloc.errors import PhotoError
from prnuloc.imaging.exif import Tags
from prnuloc.imaging.orientation import ORIENTATIONS, as_stored, upright
from prnuloc.imaging.photo import Metadata, check_size


def decode_heic(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The primary image of a HEIC file in sensor orientation, H x W x C."""
    try:
        import pillow_heif
    except ImportError as error:
        raise PhotoError('HEIC needs an extra: run pip install ".[heic]" in a clone of prnuloc') from error
    try:
        image = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
        check_size(*image.size[::-1])
        shown = np.array(image)
        orientation = _orientation(data)
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError, LookupError) as error:
        raise PhotoError(f"damaged or unsupported HEIC data ({str(error).strip()})") from error
    metadata = Tags(image.info.get("exif") or b"").metadata()
    return as_stored(shown, orientation), replace(metadata, orientation=orientation)


def _orientation(data: bytes) -> int:
    """The EXIF code of the container's rotation and mirroring, which the EXIF tag need not agree with."""
    stored = shown = np.arange(6).reshape(2, 3)
    for kind, body in _primary_properties(data):
        if kind == b"irot":
            shown = np.rot90(shown, body[0] & 3)
        elif kind == b"imir":
            shown = np.flip(shown, body[0] & 1)
    return next(code for code in ORIENTATIONS if np.array_equal(upright(stored, code), shown))


def _primary_properties(data: bytes) -> list[tuple[bytes, memoryview]]:
    """The property boxes of the primary item, in the order in which they apply (ISO/IEC 23008-12)."""
    meta = dict(_boxes(dict(_boxes(memoryview(data)))[b"meta"][4:]))
    primary = int.from_bytes(meta[b"pitm"][4:])
    parts = dict(_boxes(meta[b"iprp"]))
    properties, table = list(_boxes(parts[b"ipco"])), io.BytesIO(parts[b"ipma"])

    def take(size: int) -> int:
        return int.from_bytes(table.read(size))

    item_size, index_size = 4 if take(1) else 2, 2 if take(3) & 1 else 1
    for _ in range(min(take(4), len(parts[b"ipma"]))):
        item = take(item_size)
        indices = [take(index_size) % 2 ** (8 * index_size - 1) for _ in range(take(1))]
        if item == primary:
            return [properties[index - 1] for index in indices if index]
    return []


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        size, start = int.from_bytes(data[:4]), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        size = size if size >= start else len(data)
        yield bytes(data[4:8]), data[start:size]
        data = data[size:]
