import numpy as np
import pytest
from PIL import Image, ImageOps

from prnuloc.errors import PhotoError
from prnuloc.imaging.orientation import ORIENTATIONS, as_stored, upright, upright_box
from prnuloc.imaging.photo import Photo, as_pixels

RGB = np.random.default_rng(0).integers(0, 256, (300, 20, 3), np.uint8)


@pytest.mark.parametrize(
    "array",
    [
        RGB.astype(np.uint16) * 257,
        RGB.astype(np.uint16) * 256,
        (RGB.astype(np.uint16) * 257).astype(">u2"),
        RGB.astype(np.int64),
        RGB.astype(np.float64),
        RGB / 255,
        RGB.astype(np.float32) / 255,
        np.asfortranarray(RGB),
        np.dstack([RGB, RGB[..., 0]]),
    ],
)
def test_every_form_of_the_same_pixels_gives_the_same_array(array):
    before = array.copy()
    pixels = as_pixels(array)
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous
    assert np.array_equal(pixels, RGB) and np.array_equal(array, before)


def test_sixteen_bits_are_kept():
    deep = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    pixels = as_pixels(deep)
    assert pixels.dtype == np.float32 and pixels.shape == (256, 256, 1)
    assert np.array_equal(np.rint(pixels[..., 0] * 257), deep)


@pytest.mark.parametrize(
    "array",
    [
        [[1, 2]],
        np.zeros(9),
        np.zeros((0, 9)),
        np.zeros((3, 9, 9)),
        np.zeros((9, 9), bool),
        np.zeros((9, 9), complex),
        np.full((9, 9), np.nan),
        np.full((9, 9), 4000.0),
        np.full((9, 9), -1),
        np.broadcast_to(np.uint8(0), (20_000, 12_501)),
    ],
)
def test_what_is_no_image_is_refused(array):
    with pytest.raises(PhotoError):
        as_pixels(array)


def test_the_hash_follows_pixels_and_shape_but_not_how_grey_is_stored():
    grey = RGB[..., :1]
    arrays = (grey, np.repeat(grey, 3, 2), RGB, RGB.reshape(20, 300, 3))
    hashes = [Photo(as_pixels(array)).pixel_sha256 for array in arrays]
    assert hashes[0] == hashes[1] and len(set(hashes)) == 3


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_orientations_agree_with_pillow(orientation):
    image = Image.fromarray(RGB)
    image.getexif()[274] = orientation
    shown = upright(RGB, orientation)
    assert np.array_equal(shown, ImageOps.exif_transpose(image))
    assert np.array_equal(as_stored(shown, orientation), RGB)
    left, top, right, bottom = upright_box((2, 30, 7, 41), RGB.shape[:2], orientation)
    assert np.array_equal(shown[top:bottom, left:right], upright(RGB[30:41, 2:7], orientation))
