"""Reading ground-truth masks, in the ways that datasets draw them."""

from pathlib import Path

import numpy as np

from prnuloc.errors import DatasetError
from prnuloc.files import printable
from prnuloc.imaging.reading import read_samples

_BORDER_SHARE = 2 / 3
"""Of the frame's border: what a background covers at least."""


def read_truth(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """The forged pixels of a photo of this height and width.

    They are those that are neither black nor transparent. Where that is the background too, they are the red
    ones, and without red nothing tells an inverted mask from a replaced background.
    """
    pixels, alpha, kind = read_samples(path)
    if pixels.shape[:2] != shape:
        sizes = [f"{width}x{height}" for height, width in (pixels.shape[:2], shape)]
        raise DatasetError(f"{printable(path)}: the mask is {sizes[0]}, but its photo is {sizes[1]}")
    level = pixels.max(axis=2)
    forged = level > (level.max() / 2 if kind == "JPEG" else 0)  # JPEG leaves ripples around every edge.
    if alpha is not None and alpha.any() and not alpha.all():
        visible = alpha > 0
        forged = visible & forged if (visible & forged).any() else visible
    elif alpha is not None and not forged.any():
        forged = alpha > alpha.min()
    if not forged.any():
        raise DatasetError(
            f"{printable(path)}: the mask marks nothing; an untouched photo belongs in pristine"
        )
    if not _is_background(forged) or (forged.all() and (pixels == pixels[0, 0]).all()):
        return forged
    if pixels.shape[2] == 3 and (red := forged & (pixels[..., 0] // 2 > pixels[..., 1:].max(axis=2))).any():
        return red
    raise DatasetError(
        f"{printable(path)}: the mask marks most of the frame and its border, so it may be inverted; "
        "make the untouched part black and, if so much is forged, the forged part red"
    )


def _is_background(area: np.ndarray) -> bool:
    border = np.concatenate([area[0], area[-1], area[:, 0], area[:, -1]])
    return bool(area.mean() > 1 / 2 and border.mean() > _BORDER_SHARE)
