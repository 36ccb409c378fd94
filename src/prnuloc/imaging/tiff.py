"""Decoding TIFF."""

import io
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.jpeg import decode_jpeg
from prnuloc.imaging.photo import Metadata, check_size
from prnuloc.imaging.raw import decode_raw


def check_tiff_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file."""
    with tifffile.TiffFile(file) as tiff:
        check_size(tiff.pages.first.imagelength, tiff.pages.first.imagewidth)


def decode_tiff(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The first image of a TIFF file, H x W x C. A RAW file in that form is developed."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        sensor = page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
        if page.is_dng or sensor or (page.is_reduced and page.subifds):
            return decode_raw(data)
        for start, size in zip(page.dataoffsets, page.databytecounts, strict=True):
            if start + size > len(data):
                raise ValueError("the file ends before its pixels do")
            if page.compression == tifffile.COMPRESSION.JPEG:
                decode_jpeg((page.jpegtables or b"\xff\xd8\xff\xd9")[:-2] + data[start + 2 : start + size])
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression != tifffile.COMPRESSION.JPEG:
            return imagecodecs.tiff_decode(data, asrgb=True), read_exif(data)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        return _as_colours(np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1), page), read_exif(data)


def _as_colours(samples: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    if page.photometric == PHOTOMETRIC.PALETTE:
        return np.transpose(page.tags["ColorMap"].value)[samples[..., 0].astype(np.uint16)]
    full = 1 if samples.dtype.kind == "f" else 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.SEPARATED:
        # The plain formula keeps the noise of each pixel to itself.
        paper = (full - samples[..., 3:4]) / np.float32(full)
        return ((full - samples[..., :3]) * paper + (0.5 if full > 1 else 0)).astype(samples.dtype)
    if page.photometric == PHOTOMETRIC.CIELAB:
        chroma = samples[..., 1:3].view(f"i{samples.itemsize}") / 256 ** (samples.itemsize - 1)
        return cv2.cvtColor(np.dstack([samples[..., 0] / full * 100, chroma]).astype("f4"), cv2.COLOR_Lab2RGB)
    samples = full - samples if page.photometric == PHOTOMETRIC.MINISWHITE else samples
    return samples[..., :3] if page.bitspersample in (8, 16, 32, 64) else samples[..., :3] / np.float32(full)
