"""Fusing anyone's multi-scale forgery maps."""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.blocks import resize_colours
from prnuloc.decision import Decision, Shape
from prnuloc.errors import PhotoError, SettingsError
from prnuloc.imaging.photo import MAX_PIXELS, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.paper.fusion.scales import FUSIONS
from prnuloc.settings import CELL, LEARNED, Settings

_MOST_CELLS = MAX_PIXELS // CELL**2
"""The grid of the largest photo."""


@checks_arguments("maps", "image")
def fuse(
    maps: Iterable[np.ndarray], image: PhotoSource, *, method: str = "ms", settings: Settings = Settings()
) -> Decision:
    """Fuse forgery probabilities from windows of several sizes, guided by the image's colours.

    Parameters
    ----------
    maps
        Two-dimensional maps that each span the whole image, small windows first; or one S x h x w array.
        Floats run from 0 (pristine) to 1 (forged), uint8 to 255 and uint16 to 65535. They are fused on the
        grid of the finest, or on 3.9 million cells if it has more. The default weights of ``"ms"`` and
        ``"aw"`` were chosen for one value per 8 x 8 pixels.
    image
        The guide, a path or an array of any size. A file is taken as stored, whatever its rotation tag.
    method
        ``"ms"``, ``"aw"`` or ``"learned"``.

    Returns
    -------
    Decision
        Its ``probability`` and ``mask_at(threshold)`` have the guide's height and width.
    """
    name = str(method).lower()
    if name not in (*FUSIONS, LEARNED):
        raise SettingsError(f"unknown fusion {method!r}; choose one of {', '.join(FUSIONS)}, {LEARNED}")
    if not isinstance(settings, Settings):
        raise SettingsError(f"settings takes a Settings, not {type(settings).__name__}")
    stack, photo = _on_one_grid(maps), read_photo(image)
    if name in FUSIONS:
        grid, rule = FUSIONS[name](list(stack), resize_colours(photo.pixels, stack.shape[1:]), settings)
        decision = Decision(grid=grid, shape=photo.shape, rule=rule)
    else:
        from prnuloc.standalone.map_network import fuse_learned

        decision = fuse_learned(stack, photo.pixels)
    return decision if settings.threshold is None else replace(decision, threshold=settings.threshold)


def _on_one_grid(maps: Iterable[np.ndarray]) -> np.ndarray:
    """S x h x w float32."""
    if isinstance(maps, np.ndarray) and maps.ndim <= 2:
        maps = [maps]
    arrays = list(maps) if isinstance(maps, Iterable) else []
    if not arrays:
        raise PhotoError("maps takes one or more two-dimensional arrays")
    units = [_unit(array, number) for number, array in enumerate(arrays, 1)]
    height, width = max(arrays, key=np.size).shape
    shrink = max(math.sqrt(height * width / _MOST_CELLS), 1)
    shape = max(int(height / shrink), 1), max(int(width / shrink), 1)
    return np.stack([_resize(array, shape) / unit for array, unit in zip(arrays, units, strict=True)]).clip(
        0, 1
    )


def _unit(array: np.ndarray, number: int) -> int:
    """The value that stands for "forged" in a map, which is checked on the way."""
    if not isinstance(array, np.ndarray) or array.ndim != 2 or array.size == 0:
        found = f"of shape {array.shape}" if isinstance(array, np.ndarray) else f"a {type(array).__name__}"
        raise PhotoError(f"map {number} must be a two-dimensional array, not {found}")
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return np.iinfo(array.dtype).max
    if array.dtype.kind not in "fb":
        raise PhotoError(f"map {number} holds {array.dtype}; use floats from 0 to 1, uint8 or uint16")
    low, high = float(array.min()), float(array.max())
    if not -1e-3 <= low <= high <= 1 + 1e-3:
        raise PhotoError(f"map {number} runs from {low:g} to {high:g}, but probabilities lie from 0 to 1")
    return 1


def _resize(array: np.ndarray, shape: Shape) -> np.ndarray:
    how = cv2.INTER_AREA if array.size > math.prod(shape) else cv2.INTER_LINEAR
    return cv2.resize(np.ascontiguousarray(array, np.float32), shape[::-1], interpolation=how)
