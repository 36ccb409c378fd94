"""Running the packaged networks with OpenCV."""

from functools import cache
from importlib import resources

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.noise.cleanup import tiles

_STRIDE = 16
"""Grids are padded to a multiple of the U-Net's coarsest step."""


@cache
def weights(name: str) -> np.ndarray:
    """The bytes of a packaged ONNX file."""
    return np.frombuffer(
        (resources.files("prnuloc.clues") / "shipped" / f"{name}.onnx").read_bytes(), np.uint8
    )


def run(name: str, planes: np.ndarray, *, longest: int = 400, halo: int = 48) -> np.ndarray:
    """Apply a network to C x h x w float32 planes. Large grids go in overlapping tiles, to bound memory."""

    def run_tile(tile: tuple[slice, slice]) -> np.ndarray:
        rows, columns = tile
        top, left = max(rows.start - halo, 0), max(columns.start - halo, 0)
        part = planes[:, top : rows.stop + halo, left : columns.stop + halo]
        network = cv2.dnn.readNetFromONNX(weights(name))
        network.setInput(np.pad(part, [(0, 0), *((0, -side % _STRIDE) for side in part.shape[1:])])[None])
        return network.forward()[
            0, :, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]

    parts = tiles(planes.shape[1:], longest)
    outputs = parallel_map(run_tile, parts)
    whole = np.empty((len(outputs[0]), *planes.shape[1:]), np.float32)
    for tile, output in zip(parts, outputs, strict=True):
        whole[:, *tile] = output
    return whole
