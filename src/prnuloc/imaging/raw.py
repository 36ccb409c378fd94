"""Developing RAW files from their sensor data, never from a preview."""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from prnuloc.errors import PhotoError
from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.photo import Metadata, check_size

_ORIENTATION_OF_FLIP = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}

warnings.filterwarnings("ignore", "rawpy is being used in a process created by", RuntimeWarning)


def decode_raw(data: bytes) -> tuple[np.ndarray, Metadata]:
    """A neutral development in sensor orientation, H x W x C uint16."""
    # LibRaw's OpenMP threads end with the thread that started them. Left alive, they hang a forked process.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_develop, data).result()


def _develop(data: bytes) -> tuple[np.ndarray, Metadata]:
    try:
        import rawpy
    except ImportError as error:
        raise PhotoError('RAW needs an extra: run pip install ".[raw]" in a clone of prnuloc') from error
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            check_size(raw.sizes.height, raw.sizes.width)
            orientation = _ORIENTATION_OF_FLIP.get(raw.sizes.flip, 1)
            pixels = raw.postprocess(user_flip=0, output_bps=16, use_camera_wb=True, no_auto_bright=True)
    except (rawpy.LibRawError, OSError) as error:
        raise PhotoError(f"damaged or unsupported RAW data ({type(error).__name__})") from error
    return pixels, replace(read_exif(data), orientation=orientation)
