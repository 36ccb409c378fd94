"""Small files in every format."""

import io

import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import Image

from prnuloc.imaging.writing import encode_jpeg

RNG = np.random.default_rng(0)
RGB = cv2.GaussianBlur(RNG.integers(0, 256, (304, 400, 3), np.uint8), (0, 0), 0.8)
DEEP = RNG.integers(0, 65536, (304, 400, 3), np.uint16)
JPEG = encode_jpeg(RGB, 90)


def saved(kind, image=None, **options):
    buffer = io.BytesIO()
    (image or Image.fromarray(RGB)).save(buffer, kind, **options)
    return buffer.getvalue()


def tiff(array, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, **options)
    return buffer.getvalue()


def heic(array, **options):
    buffer = io.BytesIO()
    pillow_heif.encode("RGB", array.shape[1::-1], array.tobytes(), buffer, **options)
    return buffer.getvalue()


def exif(orientation=6):
    tags = Image.Exif()
    tags.update({274: orientation, 271: "Maker", 272: "Model\x1b 1 "})
    tags.get_ifd(34665).update({34855: 400, 37386: 4.5, 41988: 2.0, 41990: 3})
    return tags.tobytes()
