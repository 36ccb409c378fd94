"""Decoding TIFF."""

import io
import math
from typing import BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from prnuloc.compute import thread_count
from prnuloc.errors import PhotoError
from prnuloc.imaging.colour import from_lab, full_scale, unpremultiplied, without_ink
from prnuloc.imaging.exif import read_tags
from prnuloc.imaging.jpeg import check_blocks
from prnuloc.imaging.orientation import as_stored
from prnuloc.imaging.photo import Metadata, check_size
from prnuloc.imaging.raw import decode_raw

_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def check_tiff_header(file: BinaryIO) -> None:
    """Refuse a photo that is too large before reading its file."""
    with TiffFile(file) as tiff:
        page = _photo_page(tiff)
        check_size(page.imagelength, page.imagewidth)


def decode_tiff(data: bytes) -> tuple[np.ndarray, Metadata]:
    """The first image of a TIFF file that is no preview, H x W x C. A RAW file in that form is developed."""
    with TiffFile(io.BytesIO(data)) as tiff:
        page = _photo_page(tiff)
        if tiff.pages.first.is_dng or page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
            return decode_raw(data)
        _check_supported(page)
        _check_segments(page, data)
        metadata = read_tags([tiff.pages.first, page])
        if page.photometric == PHOTOMETRIC.YCBCR and not _is_plain_jpeg(page):
            return _from_ycbcr(page, data), metadata
        planes = page.asarray(squeeze=False, maxworkers=thread_count())[:, 0]
        return _as_colours(np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1), page), metadata


def _photo_page(tiff: TiffFile) -> TiffPage:
    for frame in tiff.pages:
        for candidate in (frame, *(frame.pages or ())):
            page = candidate.aspage()
            if not (page.is_reduced or page.is_mask):
                return page
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.pages.first.subifds or any(tiff.filehandle.read(4)):
        raise ValueError("only its preview can be found")
    return tiff.pages.first


def _check_supported(page: TiffPage) -> None:
    """Name what cannot be decoded, or would be decoded wrongly."""
    bits, is_lab = page.bitspersample, page.photometric == PHOTOMETRIC.CIELAB
    if page.compression not in TIFF.DECOMPRESSORS:
        what = f"the compression {getattr(page.compression, 'name', page.compression)}"
    elif page.samplesperpixel < _CHANNELS.get(page.photometric, math.inf):
        what = f"the colour space {getattr(page.photometric, 'name', page.photometric)}"
    elif page.dtype is None or (page.dtype.kind not in "buf" and not is_lab):
        what = f"samples of type {page.dtype}"
    elif not isinstance(bits, int) or (bits > 16 and bits not in (32, 64)):
        what = f"samples of {bits} bits"
    elif page.photometric == PHOTOMETRIC.YCBCR and bits != 8 and not _is_plain_jpeg(page):
        what = f"YCbCr of {bits} bits"
    elif is_lab and page.compression == COMPRESSION.JPEG:
        what = "Lab in JPEG compression"
    else:
        return
    raise PhotoError(f"TIFF with {what} is not supported; convert it to PNG")


def _check_segments(page: TiffPage, data: bytes) -> None:
    """The decoder would fill in strips and tiles that are absent, and the lacking blocks of JPEG ones."""
    if len(page.dataoffsets) < math.prod(page.chunked):
        raise ValueError("some of its strips are lacking")
    for start, size in zip(page.dataoffsets, page.databytecounts, strict=True):
        if not 0 < start < start + size <= len(data):
            raise ValueError("the file ends before its pixels do")
        if page.compression == COMPRESSION.JPEG:
            check_blocks((page.jpegtables or b"").removesuffix(b"\xff\xd9") + data[start : start + size])


def _is_plain_jpeg(page: TiffPage) -> bool:
    """Whether each strip is a JPEG image of all channels, which its decoder converts to RGB."""
    return page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and page.planarconfig == 1


def _from_ycbcr(page: TiffPage, data: bytes) -> np.ndarray:
    """libtiff knows the subsampling, ranges and coefficients, but paints over damage and flips the image."""
    if page.compression != COMPRESSION.JPEG:
        decompress = TIFF.DECOMPRESSORS[page.compression]
        places = zip(page.dataoffsets, page.databytecounts, strict=True)
        found = sum(memoryview(decompress(data[start : start + size])).nbytes for start, size in places)
        if found < page.imagelength * page.imagewidth * (1 + 2 / math.prod(page.subsampling or (2, 2))):
            raise ValueError("some of its samples are lacking")
    flips = (page.tags.valueof("Orientation", 1) - 1) % 4 + 1
    return as_stored(imagecodecs.tiff_decode(data, page.index, asrgb=True)[..., :3], flips)


def _as_colours(samples: np.ndarray, page: TiffPage) -> np.ndarray:
    """Grey or RGB, and then alpha if there is any."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = np.transpose(page.tags["ColorMap"].value)
        # Some programs leave the entries on a scale of 0-255.
        palette = palette if palette.max() > 255 else palette.astype(np.uint8)
        return palette[samples[..., 0].astype(np.uint16)]
    if samples.dtype.kind != "f" and page.bitspersample not in (8, 16):
        samples = samples / np.float32(2**page.bitspersample - 1)
    channels = _CHANNELS[page.photometric]
    if page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
        samples = unpremultiplied(samples[..., : channels + 1])
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return without_ink(samples)
    if page.photometric == PHOTOMETRIC.CIELAB:
        return from_lab(samples)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = full_scale(samples) - samples[..., 0]
    return samples[..., :4]
