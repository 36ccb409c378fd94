"""The interval of a measured error rate."""

from scipy.special import betaincinv


def interval(count: int, total: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of ``count / total``. Importing scipy.stats takes too long."""
    low = betaincinv(count, total - count + 1, 0.025) if count > 0 else 0.0
    return low, betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
