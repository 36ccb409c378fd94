"""Bare fingerprints as other tools keep them: NumPy's .npy (prnu-python) and MATLAB's .mat (Binghamton)."""

import math
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np

from prnuloc.camera.archive import reading
from prnuloc.errors import ModelError, OutputError
from prnuloc.files import printable, write_atomically
from prnuloc.geometry.correlation import SMALLEST_SIDE
from prnuloc.imaging.photo import MAX_PIXELS
from prnuloc.noise.cleanup import clean
from prnuloc.noise.residual import LUMA

_VARIABLE = "Fingerprint"
"""The name in the example of Binghamton's toolbox."""


def read_fingerprint(path: Path, variable: str | None = None) -> np.ndarray:
    """The fingerprint in a .npy or .mat file, as `as_fingerprint` gives it."""
    with reading(path) as file:
        if path.suffix.lower() == ".npy":
            return as_fingerprint(_read_npy(path))
        if path.suffix.lower() == ".mat":
            return as_fingerprint(_read_mat(file, variable))
        raise ModelError("a fingerprint is imported from a .npy or .mat file")


def write_fingerprint(path: Path, fingerprint: np.ndarray, *, overwrite: bool) -> None:
    """Write an H x W array in the format that the suffix names."""
    if path.suffix.lower() not in (".npy", ".mat"):
        raise OutputError(f"{printable(path)}: a fingerprint is exported to a .npy or .mat file")
    with write_atomically(path, overwrite=overwrite) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, fingerprint, allow_pickle=False)
        else:
            from scipy.io import savemat

            savemat(file, {_VARIABLE: fingerprint})


def as_fingerprint(array: np.ndarray) -> np.ndarray:
    """Mix an H x W or H x W x 3 estimate to luma and clean it. Tools differ in scale, so that is set to 1."""
    _check_shape(array.shape)
    if array.dtype.kind not in "fi":
        raise ModelError(f"a fingerprint holds signed real numbers, not {array.dtype}")
    low, high = float(array.min()), float(array.max())
    if not math.isfinite(high - low):
        raise ModelError("the fingerprint holds NaN or infinite values")
    plane = np.empty(array.shape, np.float32)
    np.divide(array, np.float64(max(-low, high) or 1), out=plane, casting="unsafe")
    plane = clean(plane @ LUMA if plane.shape[2:] == (3,) else plane.reshape(plane.shape[:2]))
    spread = math.sqrt(np.einsum("ij,ij->i", plane, plane).sum(dtype=np.float64) / plane.size)
    if spread < 1e-6:
        raise ModelError("the fingerprint is blank")
    plane /= np.float32(spread)
    return plane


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


def _read_mat(file: BinaryIO, variable: str | None) -> np.ndarray:
    from scipy.io import loadmat, whosmat

    try:
        with warnings.catch_warnings(action="error"):
            shapes = {name: shape for name, shape, _ in whosmat(file)}
            name = _choose(shapes, variable)
            _check_shape(shapes[name])
            array = loadmat(file, variable_names=[name])[name]
    except NotImplementedError as error:
        raise ModelError(
            "MATLAB 7.3 files cannot be read; "
            "in MATLAB, save it again with save('name.mat', 'Fingerprint', '-v7')"
        ) from error
    except ModelError:
        raise
    except Exception as error:  # SciPy has no common class for the ways in which a file can be wrong.
        raise ModelError("not a complete MATLAB file") from error
    return np.asarray(array)


def _choose(shapes: dict[str, tuple[int, ...]], variable: str | None) -> str:
    """The variable asked for, or else the usual one, or else the only image-sized one."""
    planes = [name for name, shape in shapes.items() if _is_plane(shape)]
    if variable is None:
        variable = planes[0] if len(planes) == 1 else _VARIABLE
    if variable not in shapes:
        raise ModelError(
            f"no variable is called {printable(variable)}; name the one that holds the fingerprint "
            f"(image-sized variables: {printable(', '.join(planes)) or 'none'})"
        )
    return variable
