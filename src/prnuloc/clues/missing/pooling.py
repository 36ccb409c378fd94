"""A network that pools the evidence of single cells along the image's structure."""

import cv2
import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.cells import FEATURES

_WINDOWS = (3, 7, 15, 31)
EVIDENCE_PLANES = 3
INPUTS = EVIDENCE_PLANES + len(_WINDOWS) + 1 + FEATURES


def network_inputs(features: np.ndarray, score: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """INPUTS x h x w: the log-likelihood ratio in several forms, how sure it can be, and the cells' looks."""
    planes = np.empty((INPUTS, *score.shape), np.float32)
    typical = np.sqrt(np.square(expected).mean()) + np.float32(0.01)
    ratio = expected * (expected / 2 - score.clip(-4, 5))
    planes[0] = ratio / typical
    planes[1] = np.arcsinh(3 * ratio)
    planes[2] = np.log(expected + np.float32(0.03)) / 2 + 0.9
    for plane, side in zip(planes[EVIDENCE_PLANES:], _WINDOWS, strict=False):
        pooled = cv2.boxFilter(ratio, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
        plane[:] = np.arcsinh(cv2.blur(pooled, (side // 4 * 2 + 1,) * 2) / 2)
    planes[-FEATURES - 1] = 1  # Zero in the padding, which shows the network where the photo ends.
    np.subtract(features, features.mean((1, 2), keepdims=True), out=planes[-FEATURES:])
    return planes


def pool(features: np.ndarray, score: np.ndarray, expected: np.ndarray, model: EvidenceModel) -> np.ndarray:
    """The log odds that each cell is forged, h x w."""
    return model.run("pooling", network_inputs(features, score, expected))[0]
