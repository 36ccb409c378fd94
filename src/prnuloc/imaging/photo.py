"""A photo in memory: its pixels in the one form that all other code takes, and where they came from."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from prnuloc.errors import PhotoError

MAX_PIXELS = 250_000_000

_BAND = 256
"""Rows converted at a time, which keeps temporary arrays small."""


@dataclass(frozen=True)
class Metadata:
    """What a file's EXIF data says; None where it says nothing."""

    orientation: int = 1
    """The EXIF code, 1 to 8, of the turn that shows the stored pixels upright."""
    iso: int | None = None
    focal_length: float | None = None
    """Millimetres."""
    digital_zoom: float | None = None
    shooting_mode: str | None = None
    """``"standard"``, ``"night"``, ``"hdr"``, ``"panorama"`` and so on."""
    make: str | None = None
    model: str | None = None


@dataclass(frozen=True, eq=False)
class Photo:
    """Pixels in stored (sensor) orientation, as `as_pixels` gives them."""

    pixels: np.ndarray = field(repr=False)
    name: str = "array"
    """The file's name, safe to print."""
    path: Path | None = None
    file_sha256: str | None = None
    metadata: Metadata = Metadata()

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def pixel_sha256(self) -> str:
        """The same for the same pixels, whatever the file's format and bit depth."""
        # Python 3.11's cached_property would make the threads of a batch hash in turn.
        if "_sha256" not in vars(self):
            vars(self)["_sha256"] = _digest(self.pixels)
        return vars(self)["_sha256"]


PhotoSource = str | os.PathLike[str] | np.ndarray | Photo


def check_size(height: int, width: int) -> None:
    """Raise `PhotoError` if a photo of this size is past the limit."""
    if height * width > MAX_PIXELS:
        raise PhotoError(f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} MP")


def as_pixels(array: np.ndarray) -> np.ndarray:
    """Bring an image to the form that all other code takes. The input is never changed.

    Parameters
    ----------
    array : H x W, or H x W x C with C from 1 to 4
        Grey or RGB; alpha is dropped. uint16 is on a scale of 0-65535, and other integers on 0-255.
        Floats are on 0-255, or on 0-1 if none exceeds 2; an overshoot, as from resampling, is clipped.

    Returns
    -------
    H x W x 1 or H x W x 3, C-contiguous, on a scale of 0-255: uint8 if that loses nothing, or else float32.
    """
    if not isinstance(array, np.ndarray):
        raise PhotoError(f"an image is a NumPy array, not {type(array).__name__}")
    array = np.asarray(array[..., None] if array.ndim == 2 else array)
    if array.ndim != 3 or array.shape[2] > 4 or array.size == 0:
        raise PhotoError(f"an image is H x W or H x W x C with 1 to 4 channels, not of shape {array.shape}")
    if array.dtype.kind not in "uif":
        raise PhotoError(f"an image holds integers or floats, not {array.dtype}")
    check_size(*array.shape[:2])
    array = array[..., : 3 if array.shape[2] >= 3 else 1]
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    return _rescale(array, _unit(array))


def _unit(array: np.ndarray) -> float:
    """The value that stands for one level of 255."""
    if array.dtype.kind == "u" and array.itemsize == 2:
        # Programs widen 8 bits to 16 by repeating the byte, or by appending zeros.
        return 257 if np.bitwise_or.reduce(array, axis=None) & 255 else 256
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise PhotoError("the image holds NaN or infinite values")
    is_float = array.dtype.kind == "f"
    unit = 1 / 255 if is_float and high <= 2 else 1
    overshoot = 128 if is_float else 0
    if low / unit < -overshoot or high / unit > 255 + overshoot:
        raise PhotoError(f"the image's values run from {low:g} to {high:g}; use a scale of 0-255, or uint16")
    return unit


def _rescale(array: np.ndarray, unit: float) -> np.ndarray:
    pixels = np.empty(array.shape, np.float32)
    whole = True
    for top in range(0, len(array), _BAND):
        band = pixels[top : top + _BAND]
        np.divide(array[top : top + _BAND], np.float32(unit), out=band, casting="unsafe")
        np.clip(band, 0, 255, out=band)
        whole = whole and bool(np.abs(band - np.rint(band)).max() < 1e-4)
    return np.rint(pixels, out=pixels).astype(np.uint8) if whole else pixels


def _digest(pixels: np.ndarray) -> str:
    if _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        pixels = np.ascontiguousarray(pixels[..., :1])
    digest = hashlib.sha256("{}x{}x{}\n".format(*pixels.shape).encode())
    digest.update(pixels.data)
    return digest.hexdigest()


def _is_grey(pixels: np.ndarray) -> bool:
    return all(np.array_equal(pixels[..., 0], pixels[..., other]) for other in range(1, pixels.shape[2]))
