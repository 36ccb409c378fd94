import io
import zlib

import cv2
import numpy as np
import pytest
import tifffile

from prnuloc.errors import PhotoError
from tests.imaging.samples import RGB, tiff

GREY = RGB[..., :1]
YCBCR = cv2.cvtColor(RGB, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
LAB = cv2.cvtColor(RGB / np.float32(255), cv2.COLOR_RGB2Lab)
HALF = np.dstack([RGB.astype(np.uint16) * 128, np.full(GREY.shape, 128 * 255, np.uint16)])


def retagged(content, **values):
    buffer = io.BytesIO(content)
    with tifffile.TiffFile(buffer) as file:
        for name, value in values.items():
            file.pages.first.tags[name].overwrite(value)
    return buffer.getvalue()


def packed(bits):
    """tifffile writes no odd depths, so the packed rows go in as bytes."""
    levels = np.rint(RGB * ((2**bits - 1) / 255)).astype(np.uint16).reshape(len(RGB), -1, 1)
    rows = np.packbits((levels >> np.arange(bits)[::-1] & 1).reshape(len(RGB), -1), axis=1)
    content = tiff(rows.reshape(len(RGB), -1, 3), photometric="rgb", metadata=None)
    return retagged(content, ImageWidth=RGB.shape[1], BitsPerSample=(bits,) * 3)


VARIANTS = {
    **{f"{bits} bits": (packed(bits), RGB, 0.2) for bits in (10, 12, 14)},
    "zstd": (tiff(RGB, compression="zstd"), RGB, 0),
    "alpha without a label": (
        cv2.imencode(".tif", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA))[1].tobytes(),
        RGB,
        0,
    ),
    "premultiplied": (tiff(HALF, photometric="rgb", extrasamples=["assocalpha"]), RGB, 0.01),
    "min-is-white": (tiff(255 - GREY[..., 0], photometric="miniswhite"), GREY, 0),
    "big-endian with a predictor": (
        tiff(RGB * np.uint16(257), byteorder=">", compression="lzw", predictor=2),
        RGB,
        0,
    ),
    "ycbcr": (tiff(YCBCR, photometric="ycbcr", subsampling=(1, 1)), RGB, 2),
    "lab": (
        tiff(np.rint(LAB * (655.35, 256, 256)).astype(int).astype(np.uint16), photometric="cielab"),
        RGB,
        1,
    ),
    "lab as floats": (tiff(LAB, photometric="cielab"), RGB, 1),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_samples_mean_what_the_tags_say(read, name):
    content, expected, tolerance = VARIANTS[name]
    pixels = read(content).pixels
    assert pixels.shape == expected.shape and np.abs(pixels - expected.astype(float)).max() <= tolerance


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("photometric", ["rgb", "ycbcr"])
def test_pixels_stay_as_stored(read, photometric, orientation):
    options = {"photometric": photometric, "subsampling": (1, 1) if photometric == "ycbcr" else None}
    photo = read(tiff(YCBCR, **options, extratags=[(274, "H", 1, orientation, True)]))
    assert photo.metadata.orientation == orientation
    assert np.array_equal(photo.pixels, read(tiff(YCBCR, **options)).pixels)


def test_subsampled_ycbcr_opens_but_not_damaged(read):
    height, width = GREY.shape[:2]
    luma = GREY.reshape(height // 2, 2, width // 2, 2).swapaxes(1, 2).reshape(-1, 4)
    strip = zlib.compress(np.pad(luma, ((0, 0), (0, 2)), constant_values=128).tobytes())
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "compression": "zlib", "rowsperstrip": height}
    content = retagged(
        tiff(iter([strip]), shape=RGB.shape, dtype=np.uint8, **options), YCbCrSubSampling=(2, 2)
    )
    assert np.array_equal(read(content).pixels, np.repeat(GREY, 3, axis=2))
    with pytest.raises(PhotoError, match="damaged"):
        read(content[:-900] + bytes(100) + content[-800:])


@pytest.mark.parametrize("subifds", [None, 1])
def test_a_preview_is_passed_over_and_never_stands_in(read, subifds):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(RGB[::4, ::4], subfiletype=1, subifds=subifds, extratags=[(274, "H", 1, 6, True)])
        end = buffer.tell()
        writer.write(RGB, subfiletype=0)
    photo = read(buffer.getvalue())
    assert np.array_equal(photo.pixels, RGB) and photo.metadata.orientation == 6
    with pytest.raises(PhotoError, match="damaged"):
        read(buffer.getvalue()[:end])


def test_one_large_deflated_strip_opens(read):
    deep = np.resize(RGB * np.uint16(257), (3000, 4000, 3))
    content = tiff(deep, compression="zlib", compressionargs={"level": 0}, rowsperstrip=3000)
    assert len(content) > 56e6 and np.array_equal(read(content).pixels[::97], deep[::97] // 257)


def test_an_absent_strip_is_not_filled_in(read):
    content = tiff(RGB, compression="zlib", rowsperstrip=152)
    first, _ = tifffile.TiffFile(io.BytesIO(content)).pages.first.databytecounts
    with pytest.raises(PhotoError, match="damaged"):
        read(retagged(content, StripByteCounts=(first, 0)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tiff(GREY[..., 0].astype(np.int16)), "int16"),
        (retagged(tiff(RGB), Compression=34676), "SGILOG"),
        (retagged(tiff(RGB), PhotometricInterpretation=10), "ITULAB"),
        (packed(24), "24 bits"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_what_is_not_supported_is_named_and_not_called_damaged(read, content, cause):
    with pytest.raises(PhotoError, match=f"JPG: TIFF with .*{cause} is not supported"):
        read(content)
