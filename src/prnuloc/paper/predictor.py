"""The correlation predictor and null model, and Eq. (3): from a region's sums to its forgery probability."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prnuloc.compute import kernel
from prnuloc.errors import ModelError
from prnuloc.paper.planes import (
    COUNT,
    FLATTENING,
    INTENSITY,
    PRODUCT,
    RESIDUAL_ENERGY,
    SIGNAL_ENERGY,
    TEXTURE,
    TEXTURE_INTENSITY,
)

REGRESSORS = 15
NO_ENERGY = 1e-6
"""A mean square below this is rounding error, and makes the correlation 0/0."""

_AREA, _SIGMA0, _SIGMA1, _POWER0, _POWER1, _THETA = range(6)
"""Columns of `Predictor.table`. The powers are the slopes of log σ against log area up to the next scale."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor:
    """What correlation to expect from an untouched region and from a forged one, at S window sizes."""

    scales: np.ndarray
    """Sides of the windows in pixels, rising."""
    theta: np.ndarray
    """θ: the weights of the `regressors`, S x 15."""
    sigma0: np.ndarray
    """σ0: the spread of the correlation where the fingerprint is absent."""
    sigma1: np.ndarray
    """σ1: the spread of the prediction's error where it is present."""
    r2: np.ndarray
    """The adjusted R² of each fit."""

    def __post_init__(self) -> None:
        size, columns = self.scales.size, (self.scales, self.sigma0, self.sigma1, self.r2)
        if not (
            size > 0
            and self.theta.shape == (size, REGRESSORS)
            and all(column.shape == (size,) for column in columns)
            and all(
                array.dtype.kind in "iuf" and (np.abs(array) < 1e6).all() for array in (*columns, self.theta)
            )
            and (np.diff(self.scales, prepend=0) > 0).all()
            and min(self.sigma0.min(), self.sigma1.min()) > 0
        ):
            raise ModelError("the correlation predictor is inconsistent")

    @property
    def entropy_weight(self) -> float:
        """λ_etp = 2.5·exp(-(R² - 1)² / 0.3), with the R² of the 64 px window."""
        r2 = self.r2[np.abs(self.scales - 64.0).argmin()]
        return 2.5 * math.exp(-((r2 - 1) ** 2) / 0.3)

    @cached_property
    def table(self) -> np.ndarray:
        """Everything that the kernels need, one float64 row a scale."""
        area = self.scales.astype(np.float64) ** 2
        powers = [
            np.append(np.diff(np.log(s)) / np.diff(np.log(area)), 0) for s in (self.sigma0, self.sigma1)
        ]
        return np.ascontiguousarray(np.column_stack([area, self.sigma0, self.sigma1, *powers, self.theta]))

    def probabilities(self, sums: np.ndarray, *, context: np.ndarray | None = None) -> np.ndarray:
        """Eq. (3) for many regions: ... x 8 sums to ... float32.

        With `context`, other sums of the same shape, the expected correlation is predicted from those.
        """
        flat = sums.reshape(-1, COUNT + 1)
        out = np.empty(len(flat), np.float32)
        _probabilities(flat, flat if context is None else context.reshape(flat.shape), self.table, out)
        return out.reshape(sums.shape[:-1])


@kernel
def regressors(sums: np.ndarray) -> tuple[float, ...]:
    """One, the means of the four features, and their ten products."""
    share = 1 / sums[COUNT]
    i, t = sums[INTENSITY] * share, sums[TEXTURE] * share
    f, u = sums[FLATTENING] * share, sums[TEXTURE_INTENSITY] * share
    return 1.0, i, t, f, u, i * i, i * t, i * f, i * u, t * t, t * f, t * u, f * f, f * u, u * u


@kernel
def correlation(sums: np.ndarray) -> float:
    """Eq. (18), or NaN where residual or signal is absent. The features may be left out of `sums`."""
    if min(sums[RESIDUAL_ENERGY], sums[SIGNAL_ENERGY]) <= NO_ENERGY * max(sums[-1], 1.0):
        return math.nan
    return sums[PRODUCT] / math.sqrt(sums[RESIDUAL_ENERGY] * sums[SIGNAL_ENERGY])


@kernel
def expected_correlation(sums: np.ndarray, table: np.ndarray) -> float:
    """Eq. (19), with the weights of the scale nearest in area, kept between 0 and 1."""
    scale = 0
    while scale + 1 < len(table) and 2 * sums[COUNT] > table[scale, _AREA] + table[scale + 1, _AREA]:
        scale += 1
    total = 0.0
    for k, value in enumerate(regressors(sums)):
        total += value * table[scale, _THETA + k]
    return min(max(total, 0.0), 1.0)


@kernel
def spreads(area: float, table: np.ndarray) -> tuple[float, float]:
    """σ0 and σ1 for a region of any size.

    Between two scales each follows a power law. Beyond them σ0 goes as 1/√area, and σ1² - σ0² is constant.
    """
    scale = 0
    while scale + 1 < len(table) and area >= table[scale + 1, _AREA]:
        scale += 1
    ratio, sigma0, sigma1 = area / table[scale, _AREA], table[scale, _SIGMA0], table[scale, _SIGMA1]
    if ratio >= 1 and scale + 1 < len(table):
        step = math.log(ratio)
        return sigma0 * math.exp(step * table[scale, _POWER0]), sigma1 * math.exp(
            step * table[scale, _POWER1]
        )
    constant = sigma1**2 - sigma0**2
    if ratio > 1 and constant < 0:  # σ1² would reach zero.
        return sigma0 / math.sqrt(ratio), sigma1 / math.sqrt(ratio)
    return sigma0 / math.sqrt(ratio), math.sqrt(sigma0**2 / ratio + constant)


@kernel
def _probability(sums: np.ndarray, context: np.ndarray, table: np.ndarray) -> float:
    observed = correlation(sums)
    if math.isnan(observed):
        return 0.5
    sigma0, sigma1 = spreads(sums[COUNT], table)
    error = observed - expected_correlation(context, table)
    return 1 / (1 + sigma0 / sigma1 * math.exp(((observed / sigma0) ** 2 - (error / sigma1) ** 2) / 2))


@kernel
def forgery_probability(sums: np.ndarray, table: np.ndarray) -> float:
    """Eq. (3) for one region of any size, from its eight sums and `Predictor.table`; 0.5 without signal."""
    return _probability(sums, sums, table)


@kernel
def _probabilities(sums: np.ndarray, context: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = _probability(sums[i], context[i], table)
