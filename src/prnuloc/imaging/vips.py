"""Decoding PNG, TIFF and WebP with libvips."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyvips

from prnuloc.compute import parallel_map
from prnuloc.errors import PhotoError
from prnuloc.imaging.exif import Tags
from prnuloc.imaging.photo import Metadata, check_size

# The cache would keep the bytes of the last hundred files alive.
pyvips.cache_set_max(0)

_DTYPES = {"uchar": "u1", "ushort": "u2", "float": "f4", "double": "f8"}
_BAND = 256
_TIFF_DEFLATE = (8, 32946)


def check_header(file: BinaryIO, kind: str) -> None:
    """Refuse a photo that is too large before reading its file, which may hold gigabytes."""
    with _decoding(kind):
        image = _load(pyvips.Source.new_from_descriptor(file.fileno()), kind, fail_on="none")
    check_size(image.height, image.width)


def decode_with_vips(data: bytes, kind: str) -> tuple[np.ndarray, Metadata]:
    """The first image of a ``"PNG"``, ``"TIFF"`` or ``"WebP"`` file, H x W x C."""
    tags = Tags(data if kind == "TIFF" else b"")
    if kind == "TIFF":
        data = tags.without_metadata()  # Damage shows only as warnings, and so do harmless quirks of tags.
    with _decoding(kind):
        image = _load(pyvips.Source.new_from_memory(data), kind, fail_on="warning")
        check_size(image.height, image.width)
        if kind != "TIFF" and image.get_typeof("exif-data"):
            tags = Tags(bytes(image.get("exif-data")))
        if image.interpretation in ("labq", "lab", "labs"):
            image = image.colourspace("srgb")
        pixels = _fetch(image)
    if kind == "TIFF" and tags.compression() in _TIFF_DEFLATE:
        parallel_map(_check_deflated, tags.segments())
    if image.interpretation == "cmyk":
        pixels = _without_ink(pixels)
    return pixels[..., :3], tags.metadata()


@contextmanager
def _decoding(kind: str) -> Iterator[None]:
    try:
        yield
    except pyvips.Error as error:
        cause = (error.detail or error.message).strip().partition("\n")[0]
        raise PhotoError(f"damaged or unsupported {kind} data ({cause})") from error


def _load(source: pyvips.Source, kind: str, *, fail_on: str) -> pyvips.Image:
    load = getattr(pyvips.Image, f"{kind.lower()}load_source")
    return load(source, access="sequential", fail_on=fail_on)


def _fetch(image: pyvips.Image) -> np.ndarray:
    """Decode on the calling thread, since the library's own threads hang in a forked process."""
    if image.format not in _DTYPES:
        raise PhotoError(f"samples of type {image.format} are not supported")
    pixels = np.empty((image.height, image.width, image.bands), _DTYPES[image.format])
    region = pyvips.Region.new(image)
    for top in range(0, image.height, _BAND):
        band = pixels[top : top + _BAND]
        band[:] = np.frombuffer(region.fetch(0, top, image.width, len(band)), band.dtype).reshape(band.shape)
    return pixels


def _check_deflated(segment: memoryview) -> None:
    """libtiff stops once it has its pixels, short of the checksum that would show them to be wrong."""
    inflater = zlib.decompressobj()
    try:
        for start in range(0, len(segment), 2**16):
            inflater.decompress(segment[start : start + 2**16])
    except zlib.error as error:
        raise PhotoError(f"damaged TIFF data ({error})") from error
    if segment and not inflater.eof:
        raise PhotoError("damaged TIFF data (a compressed strip has no end)")


def _without_ink(cmyk: np.ndarray) -> np.ndarray:
    """CMYK to RGB by the plain formula, which keeps the noise of each pixel to itself."""
    full = np.iinfo(cmyk.dtype).max if cmyk.dtype.kind == "u" else 1
    paper = (full - cmyk[..., 3:4]) / np.float32(full)
    return ((full - cmyk[..., :3]) * paper + (0.5 if full > 1 else 0)).astype(cmyk.dtype)
