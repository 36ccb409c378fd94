"""The paper's statistics, written straight from their definitions."""

import numpy as np
from scipy import ndimage, stats

from prnuloc.paper.predictor import Predictor
from prnuloc.settings import SCALES


def naive_planes(analysis, fingerprint):
    grey, residual = analysis.grey.astype(float), analysis.residual.astype(float)
    signal = fingerprint * grey

    def variance(plane):
        mean, square = (ndimage.uniform_filter(p, 5, mode="nearest") for p in (plane, plane**2))
        return np.maximum(square - mean**2, 0)

    intensity = np.where(grey > 250, np.exp(-((grey - 250) ** 2) / 6), grey / 250)
    texture = 1 / (1 + variance(analysis.highpass.astype(float)))
    flattening = np.sqrt(variance(grey)) < 0.03 * grey
    return np.array(
        [residual * signal, residual**2, signal**2, intensity, texture, flattening, intensity * texture]
    )


def naive_sums(planes, region):
    return np.append(planes[:, region].sum(axis=1, dtype=float), region.sum())


def naive_regressors(sums):
    means = sums[3:7] / sums[7]
    return np.array([1, *means, *np.outer(means, means)[np.triu_indices(4)]])


def naive_probability(sums, theta, sigma0, sigma1):
    observed = sums[0] / np.sqrt(sums[1] * sums[2])
    expected = np.clip(naive_regressors(sums) @ theta, 0, 1)
    absent, present = stats.norm.pdf(observed, 0, sigma0), stats.norm.pdf(observed, expected, sigma1)
    return absent / (absent + present)


def constant_predictor(expected):
    """For white noise, and the same correlation everywhere."""
    scales, theta = np.array(SCALES), np.zeros((len(SCALES), 15))
    theta[:, 0] = expected
    return Predictor(
        scales=scales,
        theta=theta,
        sigma0=1.3 / scales,
        sigma1=np.hypot(1.3 / scales, 0.02),
        r2=np.full(7, 0.7),
    )
