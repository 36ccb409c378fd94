"""Eq. (13) and (16) over a set of forgeries, with a cluster bootstrap."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

MEASURES = ("region", "boundary")
STATISTICS = ("best_mean", "mean_peak", "mask")
"""The top of the mean F1 curve; the mean of each photo's highest F1; the mean F1 of `Result.mask`."""
RESAMPLES = 2000


class Sample:
    """Some forgeries, and one fixed set of resamplings of them, so that all comparisons are paired.

    Parameters
    ----------
    scores
        For each forgery, each method's record.
    groups
        For each forgery, its host or camera. Whole groups are drawn.
    """

    def __init__(self, scores: Sequence[dict[str, Any]], groups: Sequence[Hashable]) -> None:
        self._scores, self.size, self.groups = scores, len(scores), len(set(groups))
        self._weights = resampling_weights(groups)

    def curves(self, method: str, measure: str) -> np.ndarray:
        """Each forgery's F1 at each threshold."""
        return np.array([scores[method][measure]["curve"] for scores in self._scores])

    def draws(self, method: str, measure: str, statistic: str = "best_mean") -> np.ndarray:
        """One of `STATISTICS`: as observed, and then in each resampling, which picks its threshold anew."""
        if statistic == "best_mean":
            return (self._weights @ self.curves(method, measure)).max(axis=1)
        if statistic == "mean_peak":
            return self._weights @ self.curves(method, measure).max(axis=1)
        return self._weights @ np.array([scores[method][measure]["mask"] for scores in self._scores])


def resampling_weights(groups: Sequence[Hashable]) -> np.ndarray:
    """Draws x items: each item's share of a mean, as observed and then in each resampling of whole groups."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    count = len(numbers)
    drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES if count > 1 else 0)
    weights = np.vstack([np.ones(count), drawn])[:, [numbers[group] for group in groups]]
    return weights / weights.sum(axis=1, keepdims=True)


def estimate(draws: np.ndarray) -> dict[str, Any]:
    """The observed value of any function of `Sample.draws`, and its 95% percentile interval.

    A single group says nothing about the spread, so its interval's ends are None.
    """
    ends = np.percentile(draws[1:], [2.5, 97.5]).round(4).tolist() if len(draws) > 1 else [None, None]
    return {"value": round(float(draws[0]), 4), "low": ends[0], "high": ends[1]}
