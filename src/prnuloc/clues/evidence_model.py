"""All that was trained, fitted or measured before release, as one value with one hash."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.noise.cleanup import tiles

SHIPPED = Path(__file__).with_name("shipped")
_STRIDE = 16
"""Grids are padded to a multiple of the U-Net's coarsest step."""


@dataclass(frozen=True, eq=False)
class EvidenceModel:
    """The networks as ``NAME.onnx``, the test's ``constants.json`` and the measured ``rates.json``."""

    files: Mapping[str, bytes] = field(repr=False)

    @classmethod
    def read(cls, folder: Path) -> "EvidenceModel":
        """From the files in a folder, such as one that training wrote."""
        paths = [*folder.glob("[!.]*.onnx"), *folder.glob("[!.]*.json")]
        return cls({path.name: path.read_bytes() for path in paths})

    @cached_property
    def sha256(self) -> str:
        """Of the lines that ``sha256sum`` prints for the files, in the order of their names."""
        lines = (f"{hashlib.sha256(self.files[name]).hexdigest()}  {name}\n" for name in sorted(self.files))
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def table(self, name: str) -> dict[str, Any]:
        """``"constants"`` or ``"rates"``."""
        return json.loads(self.files[f"{name}.json"])

    def run(self, name: str, planes: np.ndarray, *, longest: int = 400, halo: int = 48) -> np.ndarray:
        """Apply a network to C x h x w float32 planes. Large grids go in overlapping tiles."""

        def run_tile(tile: tuple[slice, slice]) -> np.ndarray:
            rows, columns = tile
            top, left = max(rows.start - halo, 0), max(columns.start - halo, 0)
            part = planes[:, top : rows.stop + halo, left : columns.stop + halo]
            network = cv2.dnn.readNetFromONNX(np.frombuffer(self.files[f"{name}.onnx"], np.uint8))
            network.setInput(np.pad(part, [(0, 0), *((0, -side % _STRIDE) for side in part.shape[1:])])[None])
            output = network.forward()[0]
            return output[:, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]

        parts = tiles(planes.shape[1:], longest)
        outputs = parallel_map(run_tile, parts)
        whole = np.empty((len(outputs[0]), *planes.shape[1:]), np.float32)
        for tile, output in zip(parts, outputs, strict=True):
            whole[:, *tile] = output
        return whole


@cache
def shipped() -> EvidenceModel:
    """The one that comes with prnuloc."""
    return EvidenceModel.read(SHIPPED)
