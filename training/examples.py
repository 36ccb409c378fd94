"""Edited photos, measured on the cell grid. The strength and pooling networks learn from them."""

import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import calibrate, gather
from prnuloc.clues.missing.cells import BANDS, FEATURES, Cells, measure_cells
from prnuloc.clues.missing.history import BREAKS, history_breaks
from prnuloc.clues.missing.pooling import pooling_inputs
from prnuloc.noise.residual import analyse
from training.forgeries import cell_shares, outline
from training.processing import finish, straightening
from training.sources import Sources, log_uniform
from training.staging import EDITS, GRID, SHAPE, choose_host, make_edits


def _planes(count: int) -> tuple:
    return np.float16, (count, *GRID)


EXAMPLE = np.dtype(
    [
        ("camera", np.int32),
        ("has_pattern", np.bool_),
        ("features", *_planes(FEATURES)),
        ("roughness", *_planes(BANDS)),
        ("scores", *_planes(BANDS)),
        ("displaced", *_planes(BANDS)),
        ("coverage", np.float16, GRID),
        ("breaks", *_planes(BREAKS)),
        ("shares", *_planes(EDITS + 1)),
    ],
    align=True,
)
"""`shares`: the part of each cell in each edit, and last in an outline that changed no pixel."""
WEIGHED = np.dtype([("inputs", *_planes(4 + FEATURES + BREAKS)), ("displaced", np.float16, GRID)])
"""An example as the pooling network reads it."""


def example(sources: Sources, rng: np.random.Generator) -> tuple:
    """One `EXAMPLE`."""
    host = choose_host(sources, rng)
    pixels, edits = make_edits(host, sources, rng)
    masks = [
        *edits,
        outline(pixels, log_uniform(rng, 12_000, 350_000), rng.random() < 0.5, rng) & ~edits.any(0),
    ]
    fingerprint = rng.standard_normal(SHAPE, np.float32) if host.fingerprint is None else host.fingerprint
    if rng.random() < 0.17:
        move = straightening(SHAPE, rng)
        pixels, fingerprint, masks = move(pixels), move(fingerprint), [move(mask) for mask in masks]
    pixels = finish(pixels, rng)
    analysis = analyse(pixels)
    cells, shares = measure_cells(analysis, fingerprint), [cell_shares(mask) for mask in masks]
    measured = cells.features, cells.roughness, cells.scores, cells.displaced, cells.coverage
    return host.camera, host.fingerprint is not None, *measured, history_breaks(analysis), shares


def weighed(stored: np.void, model: EvidenceModel) -> tuple:
    """One `WEIGHED`. Without a fingerprint, μ is only the network's prediction."""
    cells = Cells(**{name: stored[name].astype(np.float32) for name in Cells.__annotations__})
    evidence = gather(cells, model)
    trust = 1 - 0.98 * stored["shares"][:EDITS].sum(0, dtype=np.float32).clip(0, 1)
    expected = calibrate(evidence, trust).expected if stored["has_pattern"] else evidence.predicted
    return pooling_inputs(evidence, expected, stored["breaks"]), evidence.displaced
