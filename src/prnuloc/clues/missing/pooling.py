"""A network that pools the evidence of single cells along the image's structure."""

import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import Evidence


def pool(evidence: Evidence, expected: np.ndarray, model: EvidenceModel) -> np.ndarray:
    """The log odds that each cell is forged, h x w. The network's other outputs only serve to train it."""
    return model.run("pooling", pooling_inputs(evidence, expected))[0]


def pooling_inputs(evidence: Evidence, expected: np.ndarray) -> np.ndarray:
    """s, μ, its uncertainty, ones that show where the photo ends, and how cells differ from the mean one."""
    planes = np.empty((4 + len(evidence.features), *expected.shape), np.float32)
    planes[0], planes[1], planes[2], planes[3] = evidence.score, expected, evidence.uncertainty, 1
    np.subtract(evidence.features, evidence.features.mean((1, 2), keepdims=True), out=planes[4:])
    return planes
