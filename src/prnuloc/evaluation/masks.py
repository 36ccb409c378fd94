"""Reading ground-truth masks."""

from pathlib import Path

import numpy as np

from prnuloc.errors import DatasetError
from prnuloc.files import printable
from prnuloc.imaging.reading import read_photo


def read_truth(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """The forged pixels, which are all that are not black, of a photo of this height and width."""
    forged = read_photo(path).pixels.any(axis=2)
    if forged.shape != shape:
        sizes = [f"{width}x{height}" for height, width in (forged.shape, shape)]
        raise DatasetError(f"{printable(path)}: the mask is {sizes[0]}, but its photo is {sizes[1]}")
    if not forged.any():
        raise DatasetError(
            f"{printable(path)}: the mask marks nothing; an untouched photo belongs in pristine"
        )
    return forged
