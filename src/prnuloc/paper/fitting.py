"""Fitting the predictor and the null model, from a small record of each photo."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from prnuloc.blocks import SquareWindows
from prnuloc.compute import for_bands, kernel, vector_kernel
from prnuloc.decision import Shape
from prnuloc.errors import ModelError
from prnuloc.noise.residual import Analysis
from prnuloc.paper.planes import grid_sums
from prnuloc.paper.predictor import REGRESSORS, Predictor, correlation, regressors
from prnuloc.settings import SCALES

RIDGE = 1e-3
"""The weight of ‖θ‖² beside the mean squared error. Flat fields hardly vary in their features, and without
it their fit predicts correlations near 1 for ordinary scenes. It barely changes a fit to varied photos."""

_BLOCK = 16
"""Training windows lie on this grid. Displacing by it keeps JPEG and colour-filter patterns in the null."""
_DISPLACEMENTS = ((1 / 3, 1 / 2), (2 / 3, 1 / 4))
"""As shares of height and width."""
_FEWEST_WINDOWS = 2 * REGRESSORS
_SMALLEST_SPREAD = 1e-4


@dataclass(frozen=True, eq=False)
class Moments:
    """What photos contribute to the fit, for each of the `SCALES`. They add."""

    moments: np.ndarray
    """S x 16 x 16: Σ v·vᵀ over windows, v being the regressors followed by the correlation."""
    null: np.ndarray
    """S x 2: the number of windows without the fingerprint, and the sum of their squared correlations."""

    @classmethod
    def empty(cls) -> "Moments":
        """The record of no photo."""
        return cls(np.zeros((len(SCALES), REGRESSORS + 1, REGRESSORS + 1)), np.zeros((len(SCALES), 2)))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.moments + other.moments, self.null + other.null)


def measure(analysis: Analysis, fingerprint: np.ndarray) -> Moments:
    """The record of one of the camera's own photos, against a fingerprint that was made without it."""
    record, shape = Moments.empty(), analysis.grey.shape
    for sums, moments in zip(
        _windows(grid_sums(analysis, fingerprint, _BLOCK), shape), record.moments, strict=True
    ):
        _add_moments(sums, moments)
    for shares in _DISPLACEMENTS:
        record += _measure_null(analysis, fingerprint, shares)
    return record


def measure_foreign(analysis: Analysis, fingerprint: np.ndarray) -> Moments:
    """The record of another camera's photo, of any size: the paper's way to σ0."""
    return _measure_null(analysis, fingerprint, (0, 0))


def fit_predictor(records: Iterable[Moments], foreign: Iterable[Moments] = ()) -> Predictor:
    """Fit by least squares each scale that the photos are large enough for.

    σ0 comes from the `foreign` records at the scales they cover, and otherwise from displaced fingerprints.
    """
    own, others = sum(records, Moments.empty()), sum(foreign, Moments.empty())
    null = np.where(others.null[:, :1] >= _FEWEST_WINDOWS, others.null, own.null)
    usable = np.minimum(own.moments[:, 0, 0], null[:, 0]) >= _FEWEST_WINDOWS
    if not usable.any():
        raise ModelError("the reference photos are too small, too few or too blank to fit a predictor")
    theta, sigma1, r2 = map(np.array, zip(*map(_fit, own.moments[usable]), strict=True))
    return Predictor(
        scales=np.array(SCALES)[usable],
        theta=theta,
        sigma0=np.maximum(np.sqrt(null[usable, 1] / null[usable, 0]), _SMALLEST_SPREAD),
        sigma1=sigma1,
        r2=r2,
    )


def _fit(moments: np.ndarray) -> tuple[np.ndarray, float, float]:
    """θ, σ1 and the adjusted R² from the normal equations."""
    windows, gram, target, squares = moments[0, 0], moments[:-1, :-1], moments[:-1, -1], moments[-1, -1]
    theta = np.linalg.solve(gram + RIDGE * windows * np.eye(REGRESSORS), target)
    error = (squares - 2 * theta @ target + theta @ gram @ theta) / (windows - REGRESSORS)
    variance = (squares - target[0] ** 2 / windows) / (windows - 1)
    error, variance = max(error, _SMALLEST_SPREAD**2), max(variance, _SMALLEST_SPREAD**2)
    return theta, math.sqrt(error), 1 - error / variance


def _measure_null(analysis: Analysis, fingerprint: np.ndarray, shares: tuple[float, float]) -> Moments:
    """Correlate a photo with a fingerprint displaced, with wrap-around, by shares of their common size."""
    record = Moments.empty()
    height, width = np.minimum(analysis.grey.shape, fingerprint.shape) // _BLOCK * _BLOCK
    if min(height, width) < SCALES[0]:
        return record
    down, right = (
        math.ceil(n * share / _BLOCK) * _BLOCK for n, share in zip((height, width), shares, strict=True)
    )

    def sum_band(start: int, stop: int) -> np.ndarray:
        band = np.zeros((3, (stop - start) // _BLOCK, width), np.float32)
        _sum_displaced(
            analysis.residual, analysis.grey, fingerprint, start, (height, down, right % width), band
        )
        return np.einsum("pyxk->yxp", band.reshape(*band.shape[:2], -1, _BLOCK)).astype(float)

    blocks = np.concatenate(for_bands(sum_band, height))
    blocks = np.dstack([blocks, np.full(blocks.shape[:2], _BLOCK**2)])
    for sums, null in zip(_windows(blocks, (height, width)), record.null, strict=True):
        _add_null(sums, null)
    return record


def _windows(blocks: np.ndarray, shape: Shape) -> Iterable[np.ndarray]:
    """For each scale, the sums of overlapping windows that lie wholly inside the photo."""
    windows = SquareWindows(blocks, _BLOCK)
    for scale in SCALES:
        stride = max(scale // 4 // _BLOCK, 1) * _BLOCK
        tops, lefts = (np.arange(0, length - scale + 1, stride) for length in shape)
        yield windows.at(tops, lefts, scale).reshape(-1, blocks.shape[2])


@vector_kernel
def _sum_displaced(
    residual: np.ndarray,
    grey: np.ndarray,
    fingerprint: np.ndarray,
    start: int,
    move: tuple[int, int, int],
    sums: np.ndarray,
) -> None:
    """Add r·z, r² and z² down each column of the rows of blocks from row `start` on."""
    (height, down, right), width = move, sums.shape[2]
    pattern = np.empty(width, np.float32)
    for y in range(start, start + sums.shape[1] * _BLOCK):
        source, row = fingerprint[(y + down) % height], (y - start) // _BLOCK
        for x in range(width - right):
            pattern[x] = source[np.uint64(x + right)]
        for x in range(right):
            pattern[np.uint64(width - right + x)] = source[x]
        for x in range(width):
            noise, signal = residual[y, x], pattern[x] * grey[y, x]
            sums[0, row, x] += noise * signal
            sums[1, row, x] += noise * noise
            sums[2, row, x] += signal * signal


@kernel
def _add_moments(sums: np.ndarray, moments: np.ndarray) -> None:
    values = np.empty(REGRESSORS + 1)
    for window in range(len(sums)):
        values[REGRESSORS] = correlation(sums[window])
        if math.isnan(values[REGRESSORS]):
            continue
        for k, value in enumerate(regressors(sums[window])):
            values[k] = value
        for i in range(len(values)):
            weight, row = values[i], moments[i]
            for j in range(len(values)):
                row[j] += weight * values[j]


@kernel
def _add_null(sums: np.ndarray, null: np.ndarray) -> None:
    for window in range(len(sums)):
        value = correlation(sums[window])
        if not math.isnan(value):
            null[0] += 1
            null[1] += value * value
