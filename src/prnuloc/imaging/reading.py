"""Reading a photo in stored (sensor) orientation, whatever its format."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from prnuloc.errors import PhotoError
from prnuloc.files import printable
from prnuloc.imaging.exif import Tags
from prnuloc.imaging.formats import SIGNATURE_SIZE, format_of
from prnuloc.imaging.heic import decode_heic
from prnuloc.imaging.jpeg import decode_jpeg
from prnuloc.imaging.photo import Metadata, Photo, PhotoSource, as_pixels
from prnuloc.imaging.raw import decode_raw

_LARGE_FILE = 2**27
"""Bytes from which a file's header is checked before the rest is read."""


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
        data, kind = _read(file, path.suffix)
        array, metadata = _decode(data, kind)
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


def _read(file: BinaryIO, suffix: str) -> tuple[bytes, str]:
    start = file.read(SIGNATURE_SIZE)
    if not start:
        raise PhotoError("the file is empty")
    if (kind := format_of(start, suffix)) is None:
        raise PhotoError("is not a JPEG, PNG, TIFF, WebP, HEIC or RAW file")
    if kind in ("PNG", "TIFF") and os.fstat(file.fileno()).st_size > _LARGE_FILE:
        from prnuloc.imaging.vips import check_header

        file.seek(0)
        check_header(file, kind)
    file.seek(0)
    data = file.read()
    return data, "RAW" if kind == "TIFF" and Tags(data).describe_raw_file() else kind


def _decode(data: bytes, kind: str) -> tuple[np.ndarray, Metadata]:
    if decode := {"JPEG": decode_jpeg, "HEIC": decode_heic, "RAW": decode_raw}.get(kind):
        return decode(data)
    from prnuloc.imaging.vips import decode_with_vips

    return decode_with_vips(data, kind)
