"""Families of alignments, from simple to general, and fitting one to pairs of points."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from prnuloc.geometry.alignment import FIELD_NODES, Alignment
from prnuloc.imaging.orientation import turn_back_matrix

_STIFFNESS = 0.95
"""In nodes: how far one of a field's nodes drags its neighbours."""
_gains, _waves = np.linalg.eigh(
    np.exp(-np.square(np.subtract(*np.indices((FIELD_NODES,) * 2)) / _STIFFNESS) / 2)
)
FIELD_MODES = np.kron(_waves, _waves).T
"""Each row moves the nodes, along one axis, in a way of its own."""
MODE_SPREADS = 0.42 * np.kron(_gains, _gains)
"""The amount of each that is expected. Together they move a place by about 2 px, as stabilisation does."""
FITTED_SPREADS = np.hypot(MODE_SPREADS, 0.3)
"""A fit allows more, so that a strong pattern can show a finer field."""
_SPREAD = 20.0
"""Pixels, in the root mean square over the photo, that any other parameter is expected to account for."""


@dataclass(frozen=True)
class Family:
    """Which of an alignment's parameters are free. The others are 0."""

    linear: str
    """What the homography may be: "box", "similarity" or "any"."""
    lens: int = 0
    """How many terms."""
    field: bool = False

    @property
    def size(self) -> int:
        """The number of free parameters."""
        return (8 if self.linear == "any" else 4) + self.lens + 2 * FIELD_NODES**2 * self.field

    @cache  # noqa: B019 (there are only a few families)
    def directions(self, orientation: int) -> np.ndarray:
        """`size` x 138: the free combinations of homography, lens and field."""
        axes = np.eye(10 + 2 * FIELD_NODES**2)
        (a, b), (c, d) = turn_back_matrix((0, 0), orientation)[:2, :2]
        pair = {"box": [[a, b, 0, 0], [0, 0, c, d]], "similarity": [[a, b, c, d], [-c, -d, a, b]]}
        linear = (
            axes[:8] if self.linear == "any" else [*(pair[self.linear] @ axes[[0, 1, 3, 4]]), *axes[[2, 5]]]
        )
        field = np.kron(np.eye(2), FIELD_MODES) @ axes[10:] if self.field else axes[:0]
        return np.array([*linear, *axes[8 : 8 + self.lens], *field])

    def parameters(self, alignment: Alignment) -> np.ndarray:
        """The nearest that this family has to an alignment's own."""
        directions = self.directions(alignment.orientation)
        every = np.zeros(directions.shape[1])
        every[:8], every[8 : 8 + len(alignment.lens)] = alignment.homography, alignment.lens
        every[10 : 10 + len(alignment.field)] = alignment.field
        return directions @ every / np.square(directions).sum(1)

    def build(self, like: Alignment, parameters: np.ndarray) -> Alignment:
        """An alignment of the same photo and orientation."""
        every = tuple((parameters @ self.directions(like.orientation)).tolist())
        lens, field = every[8:10] if self.lens else (), every[10:] if self.field else ()
        return replace(like, homography=every[:8], lens=lens, field=field)

    def derivatives(self, alignment: Alignment, points: np.ndarray) -> np.ndarray:
        """N x 2 x `size`: how the sensor's point for each of N in the photo moves with each parameter."""
        matrix, (x, y) = alignment.matrix, points.T
        weight = matrix[2, 0] * x + matrix[2, 1] * y + 1
        mapped = replace(alignment, lens=(), field=()).to_sensor(points)
        every = np.zeros((len(points), 2, 10 + 2 * FIELD_NODES**2 * self.field))
        every[:, 0, :3] = every[:, 1, 3:6] = np.stack([x, y, np.ones_like(x)], -1) / weight[:, None]
        every[..., 6:8] = -mapped[:, :, None] * every[:, :1, :2]
        for term, lens in enumerate([(1.0, 0.0), (0.0, 1.0)], 8):
            every[..., term] = replace(alignment, lens=lens, field=()).to_sensor(points) - mapped
        if self.field:
            bells = alignment.node_weights(points)
            every[:, 0, 10 : 10 + FIELD_NODES**2] = every[:, 1, 10 + FIELD_NODES**2 :] = bells
        return every @ self.directions(alignment.orientation)[:, : every.shape[2]].T

    def spreads(self, derivatives: np.ndarray) -> np.ndarray:
        """How far each parameter is expected to move."""
        spreads = _SPREAD / (np.sqrt(np.square(derivatives).sum(1).mean(0)) + 1e-9)
        if self.field:
            spreads[-2 * FIELD_NODES**2 :] = np.tile(FITTED_SPREADS, 2)
        return spreads

    def fit(
        self, start: Alignment, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> Alignment:
        """The alignment that takes N points of the photo nearest to their targets on the sensor."""
        fitted, root = self.build(start, self.parameters(start)), np.sqrt(weights / weights.sum())[:, None]
        for _ in range(3):
            derivatives = self.derivatives(fitted, points)
            spreads = self.spreads(derivatives)
            design = (derivatives * root[..., None] * spreads).reshape(-1, self.size)
            misses = ((targets - fitted.to_sensor(points)) * root).ravel()
            step = np.linalg.solve(design.T @ design + 1e-7 * np.eye(self.size), design.T @ misses)
            fitted = self.build(fitted, self.parameters(fitted) + step * spreads)
        return fitted


BOX, SIMILARITY, GENERAL, SMOOTH = (
    Family("box"),
    Family("similarity"),
    Family("any", 2),
    Family("any", 2, True),
)
SIMPLER = BOX, SIMILARITY, Family("box", 1), Family("box", 2), Family("any"), Family("similarity", 2)
