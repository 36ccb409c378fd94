"""Reading a photo in stored (sensor) orientation, whatever its format."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from prnuloc.errors import PhotoError
from prnuloc.files import printable
from prnuloc.imaging.formats import SIGNATURE_SIZE, format_of
from prnuloc.imaging.heic import check_heic_header, decode_heic
from prnuloc.imaging.jpeg import check_jpeg_header, decode_jpeg
from prnuloc.imaging.photo import Metadata, Photo, PhotoSource, as_pixels
from prnuloc.imaging.png import check_png_header, decode_png
from prnuloc.imaging.raw import decode_raw
from prnuloc.imaging.tiff import check_tiff_header, decode_tiff
from prnuloc.imaging.webp import check_webp_header, decode_webp

_READERS: dict[str, tuple[Callable[[BinaryIO], None], Callable[[bytes], tuple[np.ndarray, Metadata]]]] = {
    "JPEG": (check_jpeg_header, decode_jpeg),
    "PNG": (check_png_header, decode_png),
    "TIFF": (check_tiff_header, decode_tiff),
    "WebP": (check_webp_header, decode_webp),
    "HEIC": (check_heic_header, decode_heic),
    "RAW": (lambda file: None, decode_raw),
}
"""Each format's check of the size in a file's header, and its decoder."""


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
        data, array, metadata = _decode(file, _format(file, path.suffix))
        return Photo(as_pixels(array), printable(path.name), path, hashlib.sha256(data).hexdigest(), metadata)


def read_samples(path: Path) -> tuple[np.ndarray, np.ndarray | None, str]:
    """A file's pixels as `read_photo` gives them, its H x W alpha if it has one, and its format."""
    with _opened(path) as file:
        kind = _format(file, path.suffix)
        array = _decode(file, kind)[1]
        return as_pixels(array), array[..., -1] if array.shape[2:] in ((2,), (4,)) else None, kind


def file_sha256(path: Path) -> str:
    """What `read_photo` would give as `Photo.file_sha256`, without decoding."""
    with _opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """Open a regular file, and put its name on every failure."""
    try:
        if "\0" in str(path):
            raise PhotoError("a path cannot hold a NUL character")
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


def _format(file: BinaryIO, suffix: str) -> str:
    start = file.read(SIGNATURE_SIZE)
    if not start:
        raise PhotoError("the file is empty")
    if (kind := format_of(start, suffix)) is None:
        raise PhotoError("is not a JPEG, PNG, TIFF, WebP, HEIC or RAW file")
    return kind


def _decode(file: BinaryIO, kind: str) -> tuple[bytes, np.ndarray, Metadata]:
    check_header, decode = _READERS[kind]
    try:
        file.seek(0)
        check_header(file)
        file.seek(0)
        data = file.read()
        return data, *decode(data)
    except (PhotoError, MemoryError):
        raise
    except Exception as error:  # Decoders have no common class for the ways in which a file can be wrong.
        raise PhotoError(f"damaged or unsupported {kind} data ({str(error).strip()})") from error
