"""The error rates that were measured for each method, and the interval of a count."""

from dataclasses import dataclass
from math import sqrt

from prnuloc.clues.evidence_model import shipped
from prnuloc.settings import Settings

_Z = 1.959964
"""The normal quantile of a two-sided 95% interval."""


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval of the share ``count / total``; from 0 to 1 without any trials."""
    centre = count + _Z**2 / 2
    spread = _Z * sqrt(count * (total - count) / max(total, 1) + _Z**2 / 4)
    low, high = (centre - spread) / (total + _Z**2), (centre + spread) / (total + _Z**2)
    return (low if count > 0 else 0.0), (high if count < total else 1.0)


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
