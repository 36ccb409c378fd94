"""From a rough scale and shift to an alignment that holds to a fraction of a pixel over the whole photo."""

import cv2
import numpy as np

from prnuloc.camera.alignment import resample, resampling
from prnuloc.compute import parallel_map

Box = tuple[float, float, float, float]

_STEPS = (0.5, 0.3, 0.15)
"""Pixels by which the box's edges are moved, round by round."""
_MOVES = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-1, 0, 1, 0], [0, -1, 0, 1]])
"""Shift across, shift down, widen, heighten."""


def refine(weighted: np.ndarray, fingerprint: np.ndarray, box: Box, reliable: float = 1.0) -> Box:
    """Move the edges of the box until the photo correlates best with that part of the fingerprint.

    Parameters
    ----------
    weighted : the photo's weighted residual, turned like the fingerprint
    box : left, top, right, bottom in the fingerprint's pixels
    reliable : the central share of each side over which `box` is right to about a pixel. The search starts
        there, and doubles the share until it covers the photo.
    """
    edges = np.array(box, float)
    while reliable < 1:
        edges = _refine_centre(weighted, fingerprint, edges, reliable, _STEPS[:2])
        reliable *= 2
    left, top, right, bottom = _refine_centre(weighted, fingerprint, edges, 1, _STEPS).tolist()
    return left, top, right, bottom


def _refine_centre(
    weighted: np.ndarray, fingerprint: np.ndarray, edges: np.ndarray, share: float, steps: tuple[float, ...]
) -> np.ndarray:
    height, width = weighted.shape
    top, left = int(height * (1 - share) / 2), int(width * (1 - share) / 2)
    part = weighted[top : height - top, left : width - left]
    inward = np.array([left / width, top / height] * 2)
    inner = edges + inward * (np.roll(edges, 2) - edges)
    pixel = max((edges[2] - edges[0]) / width, 1)

    def correlation(box: np.ndarray) -> float:
        down = resampling(box[1], box[3], part.shape[0], fingerprint.shape[0])
        projected = resample(
            fingerprint, down, resampling(box[0], box[2], part.shape[1], fingerprint.shape[1])
        )
        return float(
            np.einsum("ij,ij->i", part, projected).sum(dtype=np.float64) / (cv2.norm(projected) or 1)
        )

    for step in steps:
        # Widening moves the average pixel half as far as shifting does.
        moves = _MOVES * np.array([[1], [1], [1.7], [1.7]]) * step * pixel
        scores = np.array(parallel_map(correlation, [inner, *(inner + moves), *(inner - moves)]))
        here, ahead, behind = scores[0], scores[1:5], scores[5:]
        # The top of the parabola through each three scores, or else a full step uphill.
        bend = np.maximum(2 * here - ahead - behind, np.abs(ahead - behind) / 3 + 1e-30)
        inner = inner + ((ahead - behind) / (2 * bend)) @ moves
    return inner - inward / (1 - 2 * inward) * (np.roll(inner, 2) - inner)
