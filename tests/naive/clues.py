"""Cell sums and outline refinement, the slow way."""

import numpy as np
from scipy import fft, ndimage
from scipy.fft import dctn
from scipy.sparse.csgraph import connected_components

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


def landmark_code(band, x, y):
    """The DCT of 8 x 8 samples around a place, row by row."""
    steps = np.arange(-7, 8, 2)
    samples = ndimage.map_coordinates(band, np.meshgrid(y + steps, x + steps, indexing="ij"), order=1)
    return fft.dctn(samples, norm="ortho").ravel()


def extremes(band, margin, faintest):
    """Pixels, as (x, y), that are the largest in size within 5 x 5 and curve in both directions."""
    found = []
    for y in range(margin, band.shape[0] - margin):
        for x in range(margin, band.shape[1] - margin):
            if abs(band[y, x]) >= max(np.abs(band[y - 2 : y + 3, x - 2 : x + 3]).max(), faintest):
                near = band[y - 1 : y + 2, x - 1 : x + 2]
                twist = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 4
                hessian = np.array([[near[1] @ (1, -2, 1), twist], [twist, near[:, 1] @ (1, -2, 1)]])
                if np.linalg.det(hessian) > 0.1 * np.trace(hessian) ** 2:
                    found.append((x, y))
    return np.array(found)


def differing_bits(first, second, flips):
    """Between two codes, once the second's surroundings are mirrored."""
    return sum(
        (int(first) >> k ^ int(second) >> k ^ (flips & 1) * (k % 8) ^ (flips >> 1) * (k // 8)) & 1
        for k in range(64)
    )


def moving_together(here, there, flips, reach, strain):
    """Labels of the connected groups of matches in neighbouring cells whose steps nearly agree."""
    signs = np.c_[1 - 2 * (flips & 1 > 0), 1 - 2 * (flips & 2 > 0)]
    apart = here[:, None] - here
    drift = np.square(there[:, None] - there - signs * apart).sum(-1)
    near = np.abs(here[:, None] // reach - here // reach).max(-1) <= 1
    linked = near & (flips[:, None] == flips) & (drift < 1 + strain**2 * np.square(apart).sum(-1))
    return connected_components(linked)[1]


def magnitude_bins(analysis):
    """h x w x 64, in quarters. 255 stands for larger ones, and for all of a cell with a clipped sample."""
    clipped = cells_of(((analysis.pixels < 1) | (analysis.pixels > 254)).any(2)).any((2, 3))
    return np.where(clipped[..., None], 255, np.minimum(4 * np.abs(spectra(analysis.grey)), 255))
