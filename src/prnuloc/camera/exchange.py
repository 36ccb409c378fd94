"""Bare fingerprints as other tools keep them: NumPy's .npy (prnu-python) and MATLAB's .mat (Binghamton)."""

import math
from pathlib import Path

import cv2
import numpy as np

from prnuloc.camera.archive import reading
from prnuloc.camera.matlab import VARIABLE, read_matlab
from prnuloc.errors import ModelError, OutputError
from prnuloc.files import printable, write_atomically
from prnuloc.geometry.correlation import SMALLEST_SIDE
from prnuloc.imaging.photo import MAX_PIXELS
from prnuloc.imaging.writing import encode_png
from prnuloc.noise.cleanup import clean, tiles
from prnuloc.noise.residual import LUMA

_LINES_LEFT = 0.25
"""The power in the means of rows and columns, as a share of what chance gives, that cleaning leaves at most.
Of 19 cameras, raw estimates had 0.88 or more, and cleaned ones 0.07 or less."""
_PEAK_LEFT = 3
"""Likewise, the spectrum's highest peak over its 90th percentile. Cleaned fingerprints had 2.2 or less."""
_DEVIATIONS_SHOWN = 3
"""In a picture of a fingerprint, the standard deviations from grey to black and to white."""


def read_fingerprint(path: Path, variable: str | None = None) -> np.ndarray:
    """The fingerprint in a .npy or .mat file, as `as_fingerprint` gives it."""
    with reading(path) as file:
        if path.suffix.lower() == ".npy":
            return as_fingerprint(_read_npy(path))
        if path.suffix.lower() == ".mat":
            return as_fingerprint(read_matlab(file, variable, _is_plane))
        raise ModelError("a fingerprint is imported from a .npy or .mat file")


def write_fingerprint(path: Path, fingerprint: np.ndarray, *, overwrite: bool) -> None:
    """Write an H x W array in the format that the suffix names. A .png file is a picture of it."""
    if (suffix := path.suffix.lower()) not in (".npy", ".mat", ".png"):
        raise OutputError(f"{printable(path)}: a fingerprint is exported to a .npy, .mat or .png file")
    with write_atomically(path, overwrite=overwrite) as file:
        if suffix == ".npy":
            np.save(file, fingerprint, allow_pickle=False)
        elif suffix == ".mat":
            from scipy.io import savemat

            savemat(file, {VARIABLE: fingerprint})
        else:
            gain = np.float32(127.5 / _DEVIATIONS_SHOWN / (_spread(fingerprint) or 1))
            file.write(encode_png(np.clip(128 + gain * fingerprint, 0, 255).astype(np.uint8)))


def as_fingerprint(array: np.ndarray) -> np.ndarray:
    """Mix an H x W or H x W x 3 estimate to luma, and clean it unless it is clean.

    Cleaning twice would cost up to a third of the PCE. Tools differ in scale, so that is set to 1.
    """
    _check_shape(array.shape)
    if array.dtype.kind not in "fi":
        raise ModelError(f"a fingerprint holds signed real numbers, not {array.dtype}")
    low, high = float(array.min()), float(array.max())
    if not math.isfinite(high - low):
        raise ModelError("the fingerprint holds NaN or infinite values")
    plane = np.empty(array.shape, np.float32)
    np.divide(array, np.float64(max(-low, high) or 1), out=plane, casting="unsafe")
    # Tools flatten the spectrum only after they have mixed the colours.
    in_colour = plane.ndim == 3 and bool((plane != plane[..., :1]).any())
    plane = plane @ LUMA if plane.shape[2:] == (3,) else plane.reshape(plane.shape[:2])
    plane -= np.float32(plane.mean(dtype=np.float64))
    if in_colour or _has_lines(plane) or _has_peaks(plane):
        plane = clean(plane)
    if (spread := _spread(plane)) < 1e-6:
        raise ModelError("the fingerprint is blank")
    plane /= np.float32(spread)
    return plane


def _spread(plane: np.ndarray) -> float:
    return math.sqrt(np.einsum("ij,ij->i", plane, plane).sum(dtype=np.float64) / plane.size)


def _has_lines(plane: np.ndarray) -> bool:
    """Whether the rows and columns of the 2x2 sub-lattices still have their means."""
    lattices = [plane[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    powers = [np.mean(part.mean(axis) ** 2) * part.shape[axis] for part in lattices for axis in (0, 1)]
    return bool(np.mean(powers) > _LINES_LEFT * _spread(plane) ** 2)


def _has_peaks(plane: np.ndarray) -> bool:
    """Whether a periodic pattern stands out of the spectrum, averaged over 9 x 9 frequencies."""
    power = cv2.blur(np.abs(np.fft.rfft2(plane[tiles(plane.shape)[0]])) ** 2, (9, 9))
    return bool(power.max() > _PEAK_LEFT * np.quantile(power, 0.9))


def _is_plane(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 2 and shape[2:] in ((), (1,), (3,)) and min(shape[:2]) >= SMALLEST_SIDE


def _check_shape(shape: tuple[int, ...]) -> None:
    if not _is_plane(shape) or shape[0] * shape[1] > MAX_PIXELS:
        raise ModelError(
            f"a fingerprint is H x W or H x W x 3, from {SMALLEST_SIDE} px a side to "
            f"{MAX_PIXELS // 10**6} MP, not of shape {shape}"
        )


def _read_npy(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")  # Never unpickles, and reads no more than is used.
    except Exception as error:  # A damaged header fails in many ways.
        raise ModelError("not a complete .npy file of numbers") from error
