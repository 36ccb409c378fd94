"""Which photos were made from one original. Their errors go together, so they are resampled together."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from prnuloc.evaluation.dataset import Case, comparable

_SIDE = 24
_SAME_SHARE = 0.4
"""Two photos have one host if their thumbnails agree, within one grey level, in this share of the cells."""


def thumbnail(pixels: np.ndarray) -> bytes:
    """The mean colours of 24 x 24 cells, which an edit changes only where it lies."""
    means = np.atleast_3d(cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA))
    return np.broadcast_to(np.rint(means), (_SIDE, _SIDE, 3)).astype(np.uint8).tobytes()


def find_hosts(cases: Sequence[Case], thumbnails: Sequence[bytes]) -> list[int]:
    """Number the hosts. Photos of a camera share one if they share their name or much of their picture."""
    cells = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(len(cases), -1, 3).astype(np.int16)
    cameras = np.array([case.camera for case in cases])
    names = np.array([comparable(case.name) for case in cases])
    related = np.zeros((len(cases), len(cases)), bool)
    for i in range(len(cases)):
        own = cameras == cameras[i]
        alike = (np.abs(cells[own] - cells[i]) <= 1).all(axis=2).mean(axis=1) >= _SAME_SHARE
        related[i, own] = alike | (names[own] == names[i])
    return connected_components(related, directed=False)[1].tolist()
