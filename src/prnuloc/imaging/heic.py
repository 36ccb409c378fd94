"""Decoding HEIC, and undoing the rotation that every HEIC decoder applies."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from prnuloc.errors import PhotoError
from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.heif_container import Container
from prnuloc.imaging.orientation import as_stored
from prnuloc.imaging.photo import Metadata, check_size


def check_heic_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file, whose tables come first as a rule."""
    with suppress(ValueError, LookupError):
        check_size(*Container(file.read(2**20)).shape())


def decode_heic(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The primary image of a HEIC file in sensor orientation, H x W x C."""
    try:
        import pillow_heif
    except ImportError as error:
        raise PhotoError('HEIC needs an extra: run pip install ".[heic]" in a clone of prnuloc') from error
    image = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_size(*image.size[::-1])
    container = Container(data)
    container.check_tiles()
    shown, orientation = np.array(image), container.orientation()
    metadata = read_exif(image.info.get("exif") or b"")
    return as_stored(shown, orientation), replace(metadata, orientation=orientation)
