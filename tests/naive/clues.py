"""Cell sums and outline refinement, the slow way."""

import numpy as np
from scipy.fft import dctn

from prnuloc.clues.missing.cells import BAND, BANDS


def cells_of(plane):
    """h x w x 8 x 8, the last row and column repeated to fill the cells."""
    padded = np.pad(plane.astype(float), [(0, -side % 8) for side in plane.shape], "edge")
    return padded.reshape(padded.shape[0] // 8, 8, -1, 8).swapaxes(1, 2)


def spectra(plane):
    cells = cells_of(plane)
    return dctn(cells, axes=(2, 3), norm="ortho").reshape(*cells.shape[:2], 64)


def by_band(values):
    return np.stack([values[..., band == BAND].sum(-1) for band in range(BANDS)])


def refined(pixels, coarse, grid):
    """For cells of 8 px."""
    fine = coarse.astype(float)
    for row, column in np.ndindex(grid.shape):
        around = grid[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        if np.ptp(around) < 0.2:
            continue
        window = np.s_[max(8 * row - 8, 0) : 8 * row + 17 : 2, max(8 * column - 8, 0) : 8 * column + 17 : 2]
        colours, target = pixels[window].reshape(-1, pixels.shape[2]).astype(float), coarse[window].ravel()
        x, y = colours - colours.mean(0), target - target.mean(dtype=float)
        slopes = np.linalg.solve(x.T @ x + 12 * len(x) * np.eye(x.shape[1]), x.T @ y)
        explained = slopes @ x.T @ y / (y @ y + 1e-9)
        cell = np.s_[8 * row : 8 * row + 8, 8 * column : 8 * column + 8]
        fitted = np.clip(
            (pixels[cell] - colours.mean(0)) @ slopes + target.mean(), around.min(), around.max()
        )
        fine[cell] += min(explained / 0.8, 1) ** 2 * (fitted - coarse[cell])
    return fine
