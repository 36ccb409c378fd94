"""A network that pools the evidence of single cells along the image's structure."""

import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import Evidence


def pool(evidence: Evidence, expected: np.ndarray, breaks: np.ndarray, model: EvidenceModel) -> np.ndarray:
    """The log odds that each cell is forged, and that its pixels were edited whatever its pattern: 2 x h x w.

    The network's last output only serves to train it.
    """
    return model.run("pooling", pooling_inputs(evidence, expected, breaks))[:2]


def pooling_inputs(evidence: Evidence, expected: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """s, μ, its uncertainty, ones where the photo is, how cells differ from the mean one, and `breaks`."""
    looks = slice(4, 4 + len(evidence.features))
    planes = np.empty((looks.stop + len(breaks), *expected.shape), np.float32)
    planes[0], planes[1], planes[2], planes[3] = evidence.score, expected, evidence.uncertainty, 1
    np.subtract(evidence.features, evidence.features.mean((1, 2), keepdims=True), out=planes[looks])
    planes[looks.stop :] = breaks
    return planes
