"""Weighing the evidence of every cell of a registered photo."""

from dataclasses import dataclass, replace

import numpy as np

from prnuloc.blocks import CellGrid
from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import Evidence, calibrate, gather
from prnuloc.clues.missing.cells import ZEROED_HIGH, ZEROED_LOW, measure_cells
from prnuloc.clues.missing.pooling import pool
from prnuloc.clues.missing.prior import Prior
from prnuloc.clues.outline import refine
from prnuloc.compute import parallel_map
from prnuloc.decision import Decision, enlarge
from prnuloc.geometry.alignment import Alignment
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    """Planes on the cell grid. They make the learned method's decision, and back every method's verdict."""

    grid: CellGrid
    evidence: Evidence
    expected: np.ndarray
    odds: np.ndarray
    """The log odds that each cell is forged."""
    looks: np.ndarray
    """The same by appearance alone."""

    def decide(self, pixels: np.ndarray) -> Decision:
        """The learned method's decision."""
        probability = self.grid.crop(refine(self.odds, self.grid.pad(pixels), CELL))
        return Decision(grid=probability, shape=probability.shape)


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
        others = measure_cells(replace(analysis, **planes), moved.pad(projected))
        zeroed = [ZEROED_LOW, ZEROED_HIGH]
        if others.features[zeroed].mean() > cells.features[zeroed].mean():
            grid, cells = moved, others
    if prior is None:
        evidence = gather(cells, model)
    else:
        sensitivity = enlarge(alignment.project_zones(prior.quality), cells.coverage.shape, None)
        evidence = gather(cells, model, sensitivity, prior.effects)
    expected = calibrate(evidence).expected
    # A score of μ/2 speaks for neither side, so the second run judges by looks alone.
    odds, looks = parallel_map(
        lambda score: pool(evidence.features, score, expected, model), (evidence.score, expected / 2)
    )
    return Survey(grid=grid, evidence=evidence, expected=expected, odds=odds, looks=looks)
