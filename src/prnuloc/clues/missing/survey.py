"""Weighing the evidence of every cell of a registered photo."""

from dataclasses import dataclass, replace

import numpy as np

from prnuloc.blocks import CellGrid
from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import Evidence, calibrate, gather
from prnuloc.clues.missing.cells import ZEROED_HIGH, ZEROED_LOW, measure_cells
from prnuloc.clues.missing.history import history_breaks
from prnuloc.clues.missing.pooling import pool
from prnuloc.clues.missing.prior import Prior
from prnuloc.clues.outline import refine
from prnuloc.decision import enlarge
from prnuloc.geometry.alignment import Alignment
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    """Planes on the cell grid. They make the learned method's decision, and back every method's verdict."""

    grid: CellGrid
    evidence: Evidence
    expected: np.ndarray
    breaks: np.ndarray
    """In the JPEG history; see `history_breaks`."""
    odds: np.ndarray
    """The log odds that each cell is forged."""
    edited: np.ndarray
    """The log odds that its pixels were edited, whether or not it kept the pattern."""

    @classmethod
    def of(cls, evidence: Evidence, breaks: np.ndarray, grid: CellGrid, model: EvidenceModel) -> "Survey":
        """Calibrate the evidence, and pool it."""
        expected = calibrate(evidence).expected
        odds, edited = pool(evidence, expected, breaks, model)
        return cls(grid=grid, evidence=evidence, expected=expected, breaks=breaks, odds=odds, edited=edited)

    def probability(self, pixels: np.ndarray) -> np.ndarray:
        """That each pixel is forged, H x W float32."""
        return self.grid.crop(refine(self.odds, self.grid.pad(pixels), CELL))


def weigh(
    analysis: Analysis,
    projected: np.ndarray,
    alignment: Alignment,
    prior: Prior | None,
    model: EvidenceModel,
) -> Survey:
    """Survey a photo against the fingerprint as `projected` into it.

    A crop's cells are the camera's JPEG blocks, unless the blocks of a later saving are the stronger.
    """
    grid, cells = CellGrid(alignment.shape), measure_cells(analysis, projected)
    if any(margin := alignment.block_offset(CELL)):
        moved = CellGrid(alignment.shape, margin)
        planes = {name: moved.pad(getattr(analysis, name)) for name in ("pixels", "grey", "residual")}
        padded = replace(analysis, **planes)
        others = measure_cells(padded, moved.pad(projected))
        zeroed = [ZEROED_LOW, ZEROED_HIGH]
        if others.features[zeroed].mean() > cells.features[zeroed].mean():
            grid, cells, analysis = moved, others, padded
    quality = enlarge(alignment.project_zones(prior.quality), cells.coverage.shape, None) if prior else 1.0
    return Survey.of(gather(cells, model, quality), history_breaks(analysis), grid, model)
