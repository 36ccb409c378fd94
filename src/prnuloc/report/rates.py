"""The interval of a measured error rate."""

import numpy as np

_HALVINGS = 40


def interval(count: int, total: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of ``count / total``. Importing SciPy takes too long."""
    return 1 - _highest_rate(total - count, total), _highest_rate(count, total)


def _highest_rate(count: int, total: int) -> float:
    """The rate at which `count` or fewer have a chance of 2.5%."""
    if count == total:
        return 1.0
    hits = np.arange(count + 1)
    log_ways = np.r_[0, np.log((total - hits[:-1]) / hits[1:]).cumsum()]
    rate = 0.5
    for halving in range(2, _HALVINGS):
        chance = np.exp(log_ways + hits * np.log(rate) + (total - hits) * np.log1p(-rate)).sum()
        rate += 0.5**halving if chance > 0.025 else -(0.5**halving)
    return rate
