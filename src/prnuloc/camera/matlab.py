"""Finding the fingerprint in a MATLAB file."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from prnuloc.errors import ModelError
from prnuloc.files import printable

VARIABLE = "Fingerprint"
"""The name in the example of Binghamton's toolbox."""
_USUAL = (VARIABLE, "camera_model.prnu")
"""And that in Korus's."""


def read_matlab(
    file: BinaryIO, variable: str | None, is_plane: Callable[[tuple[int, ...]], bool]
) -> np.ndarray:
    """The array asked for, or else the only image-sized one, or else the usual one.

    A field of a struct is called ``struct.field``. Only the variables that may hold the array are loaded.
    """
    from scipy.io import loadmat, whosmat

    try:
        with warnings.catch_warnings(action="error"):
            names = [
                name
                for name, shape, kind in whosmat(file)
                if kind == "struct" or is_plane(shape) or name == variable
            ]
            contents = loadmat(file, variable_names=names)
    except NotImplementedError as error:
        raise ModelError(
            "MATLAB 7.3 files cannot be read; "
            "in MATLAB, save it again with save('name.mat', 'Fingerprint', '-v7')"
        ) from error
    except Exception as error:  # SciPy has no common class for the ways in which a file can be wrong.
        raise ModelError("not a complete MATLAB file") from error
    arrays = dict(pair for name in names for pair in _arrays(name, contents.get(name)))
    planes = [name for name, array in arrays.items() if is_plane(array.shape)]
    if variable is None:
        variable = planes[0] if len(planes) == 1 else next((n for n in _USUAL if n in arrays), VARIABLE)
    if variable not in arrays:
        raise ModelError(
            f"no array is called {printable(variable)}; name the one that holds the fingerprint "
            f"(image-sized variables: {printable(', '.join(planes)) or 'none'})"
        )
    return arrays[variable]


def _arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _arrays(f"{name}.{field}", value[field].item())
    elif isinstance(value, np.ndarray):
        yield name, value
