"""Reading a photo in stored (sensor) orientation, whatever its format."""

import hashlib
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from prnuloc.errors import PhotoError
from prnuloc.files import printable
from prnuloc.imaging.formats import SIGNATURE_SIZE, format_of
from prnuloc.imaging.heic import decode_heic
from prnuloc.imaging.jpeg import decode_jpeg
from prnuloc.imaging.photo import Metadata, Photo, PhotoSource, as_pixels
from prnuloc.imaging.png import check_png_header, decode_png
from prnuloc.imaging.raw import decode_raw
from prnuloc.imaging.tiff import check_tiff_header, decode_tiff
from prnuloc.imaging.webp import decode_webp

_HEADER_CHECKS = {"PNG": check_png_header, "TIFF": check_tiff_header}
_DECODERS = {"JPEG": decode_jpeg, "PNG": decode_png, "TIFF": decode_tiff, "WebP": decode_webp}
_DECODERS |= {"HEIC": decode_heic, "RAW": decode_raw}


def read_photo(source: PhotoSource) -> Photo:
    """Read a file, wrap an array (see `as_pixels`), or pass a `Photo` through.

    Raises
    ------
    PhotoError
        If the file is missing, damaged, of an unknown format or over 250 MP.
    """
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        return Photo(as_pixels(source))
    if not isinstance(source, str | os.PathLike):
        raise PhotoError(f"a photo is a path or a NumPy array, not {type(source).__name__}")
    path = Path(source)
    with _opened(path) as file:
        data, array, metadata = _decode(file, path.suffix)
        return Photo(as_pixels(array), printable(path.name), path, hashlib.sha256(data).hexdigest(), metadata)


def file_sha256(path: Path) -> str:
    """What `read_photo` would give as `Photo.file_sha256`, without decoding."""
    with _opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """Open a regular file, and put its name on every failure."""
    try:
        if stat.S_ISDIR(mode := path.stat().st_mode):
            next(path.iterdir(), None)  # A folder that cannot be listed is reported as that.
            raise PhotoError("is a folder, not a photo")
        if not stat.S_ISREG(mode):
            raise PhotoError("is not a regular file")
        with path.open("rb", buffering=0) as file:
            yield file
    except OSError as error:
        raise PhotoError(f"{printable(path)}: cannot be read: {error.strerror}") from error
    except PhotoError as error:
        raise PhotoError(printable(f"{path}: {error}")) from error


def _decode(file: BinaryIO, suffix: str) -> tuple[bytes, np.ndarray, Metadata]:
    start = file.read(SIGNATURE_SIZE)
    if not start:
        raise PhotoError("the file is empty")
    if (kind := format_of(start, suffix)) is None:
        raise PhotoError("is not a JPEG, PNG, TIFF, WebP, HEIC or RAW file")
    try:
        file.seek(0)
        if kind in _HEADER_CHECKS:
            _HEADER_CHECKS[kind](file)
        file.seek(0)
        data = file.read()
        return data, *_DECODERS[kind](data)
    except (ValueError, RuntimeError, LookupError, struct.error) as error:
        raise PhotoError(f"damaged or unsupported {kind} data ({error})") from error
