"""What every method and every fusion returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from prnuloc.errors import SettingsError

Shape = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A map of forgery probability on a grid of cells or pixels, and the rule that turns it into a mask."""

    grid: np.ndarray
    """Probability of each grid cell, float32."""
    shape: Shape
    """Height and width of the image."""
    cell: int | None = None
    """Side of a cell in pixels (the last row and column may overhang); None if the grid spans the image."""
    threshold: float = 0.5
    """The method's default threshold."""
    rule: Callable[[float], np.ndarray] | None = None
    """Threshold -> boolean grid. Without a rule, the mask is where the probability exceeds the threshold."""

    @cached_property
    def probability(self) -> np.ndarray:
        """Probability of each pixel, H x W float32."""
        return self.grid if self.grid.shape == self.shape else enlarge(self.grid, self.shape, self.cell)

    def mask_at(self, threshold: float) -> np.ndarray:
        """The raw decision at a threshold between 0 and 1, H x W bool."""
        if not 0 < threshold < 1:
            raise SettingsError(f"a threshold lies between 0 and 1, not {threshold}")
        if self.rule is None:
            return self.probability > threshold
        return enlarge_mask(self.rule(threshold), self.shape, self.cell)


def enlarge(grid: np.ndarray, shape: Shape, cell: int | None) -> np.ndarray:
    """Interpolate a grid to the pixels of an image."""
    if cell is None:
        return cv2.resize(grid, shape[::-1])
    to_cells = np.array([[1, 0, (1 - cell) / 2], [0, 1, (1 - cell) / 2]]) / cell
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grid, to_cells, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def enlarge_mask(grid: np.ndarray, shape: Shape, cell: int | None) -> np.ndarray:
    """Give each pixel the label of its cell."""
    if cell is not None:
        return (
            grid.repeat(cell, axis=1)[:, : shape[1]].repeat(cell, axis=0)[: shape[0]].astype(bool, copy=False)
        )
    return cv2.resize(grid.astype(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
