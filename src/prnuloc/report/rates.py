"""The error rates that were measured for each method, and the interval of a count."""

from dataclasses import dataclass

from scipy.special import betaincinv

from prnuloc.clues.evidence_model import shipped
from prnuloc.settings import Settings


def interval(count: int, total: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of ``count / total``. Importing scipy.stats takes too long."""
    low = betaincinv(count, total - count + 1, 0.025) if count > 0 else 0.0
    return low, betaincinv(count + 1, total - count, 0.975) if count < total else 1.0


@dataclass(frozen=True)
class ErrorRates:
    """How often a method, with its default settings, called each kind of photo tampered."""

    dataset: str
    counts: dict[str, tuple[int, int]]
    """For ``"pristine"``, ``"control"`` and ``"forged"`` photos: those called tampered, and all."""


def measured_rates(method: str, settings: Settings) -> ErrorRates | None:
    """The packaged measurement, or None if there is none for this method and these settings."""
    table = shipped().table("rates")
    if settings != Settings() or method not in table["methods"]:
        return None
    return ErrorRates(table["dataset"], {kind: (k, n) for kind, (k, n) in table["methods"][method].items()})
