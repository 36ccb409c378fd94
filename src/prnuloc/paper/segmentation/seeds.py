"""The regular grid from which SLIC and ETPS start."""

import math

import numpy as np


def regular_grid(shape: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and column edges of about `count` near-square cells that tile an H x W image."""
    short, long = sorted(shape)
    across = min(max(round(math.sqrt(count * short / long)), 1), short)
    along = min(max(round(count / across), 1), long)
    rows, columns = (across, along) if shape[0] == short else (along, across)
    return np.arange(rows + 1) * shape[0] // rows, np.arange(columns + 1) * shape[1] // columns
