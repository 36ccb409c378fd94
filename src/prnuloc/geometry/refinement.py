"""From a rough scale and shift to an alignment that holds to a fraction of a pixel over the whole photo."""

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.geometry.alignment import Box, resample, resampling

_MOVES = np.array([[[1, 0, 1, 0], [0, 1, 0, 1]], [[-1.7, 0, 1.7, 0], [0, -1.7, 0, 1.7]]])
"""Shift across and down; widen and heighten. Each moves the pixels by 1 in the root mean square."""
_STEP = 0.35
"""Pixels of photo or sensor, whichever are larger."""
_SETTLED = 0.15
"""Of a step."""
_MOST_ROUNDS = 20


def soften(fingerprint: np.ndarray) -> np.ndarray:
    """Remove the finest detail, which re-saving destroys and interpolation dulls unevenly.

    That raises the PCE of a re-saved crop by about a fifth.
    """
    return cv2.GaussianBlur(fingerprint, (5, 5), 0.6)


def refine(weighted: np.ndarray, fingerprint: np.ndarray, box: Box, reliable: float = 1.0) -> Box:
    """Move the edges of the box until the photo correlates best with that part of the fingerprint.

    Parameters
    ----------
    weighted : the photo's weighted residual, turned like the fingerprint
    fingerprint : from `soften`
    box : left, top, right, bottom in the fingerprint's pixels
    reliable : the central share of each side over which `box` is right to about a pixel. The search starts
        there, and doubles the share until it covers the photo.
    """
    edges = np.array(box, float)
    while reliable < 1:
        edges = _refine_centre(weighted, fingerprint, edges, reliable)
        reliable *= 2
    left, top, right, bottom = _refine_centre(weighted, fingerprint, edges, 1).tolist()
    return left, top, right, bottom


def _refine_centre(
    weighted: np.ndarray, fingerprint: np.ndarray, edges: np.ndarray, share: float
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

    for _ in range(_MOST_ROUNDS):
        travelled = 0.0
        for moves in _MOVES * _STEP * pixel:
            scores = np.array(parallel_map(correlation, [inner, *(inner + moves), *(inner - moves)]))
            here, ahead, behind = scores[0], scores[1:3], scores[3:]
            # To the top of the parabola through each three scores, but by no more than two steps.
            bend = np.maximum(2 * here - ahead - behind, np.abs(ahead - behind) / 4 + 1e-30)
            steps = (ahead - behind) / (2 * bend)
            inner, travelled = inner + steps @ moves, max(travelled, np.abs(steps).max())
        if travelled < _SETTLED:
            break
    return inner - inward / (1 - 2 * inward) * (np.roll(inner, 2) - inner)
