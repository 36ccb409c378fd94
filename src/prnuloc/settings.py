"""The names of the methods, and every parameter of the paper."""

from dataclasses import dataclass, field
from typing import Literal

from prnuloc.errors import SettingsError

CELL = 8
"""Side in pixels of the cells on which decisions are made."""

SEGMENTERS = ("slic", "ers", "etps", "eg-etps")
PAPER_METHODS = (
    "st",
    "sg",
    "so+ms",
    "so+aw",
    *(f"{seg}{mo}+{fusion}" for mo in ("", "+mo") for seg in SEGMENTERS for fusion in ("ms", "aw")),
)
DEFAULT_METHOD = "learned"
METHODS = (DEFAULT_METHOD, *PAPER_METHODS)

Search = Literal["auto", "full", "quick", "none"]
"""Which alignments to try: see `prnuloc.identify`."""


def method_name(name: str) -> str:
    """The canonical spelling of a method's name."""
    if (canonical := str(name).lower()) not in METHODS:
        raise SettingsError(f"unknown method {name!r}; choose one of {', '.join(METHODS)}")
    return canonical


@dataclass(frozen=True, kw_only=True)
class NoiseSettings:
    """The wavelet residual. Chosen at enrolment and stored in the camera model."""

    sigma: float = 3.0
    """σ: the noise level that the wavelet filter assumes, on a 0-255 scale."""
    levels: int = 4
    """Levels of the wavelet transform."""


@dataclass(frozen=True, kw_only=True)
class SegmentationSettings:
    """The four superpixel algorithms."""

    slic_compactness: float = 10.0
    """SLIC's weight of position against colour."""
    slic_iterations: int = 10
    """SLIC's rounds of assignment and update."""
    ers_balance: float = 0.5
    """λ′: ERS's weight of the balancing term."""
    ers_sigma: float = 5.0
    """σ: the bandwidth of ERS's pixel similarity."""
    etps_position: float = 0.2
    """λ_pos in Eq. (4)."""
    etps_boundary: float = 0.2
    """λ_b in Eq. (4)."""
    etps_entropy: float | None = None
    """λ_etp in Eq. (4); by default it follows the camera's R²."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that `prnuloc.localize` and `prnuloc.fuse` can be told."""

    threshold: float | None = None
    """τ: the decision threshold; by default the method's own."""
    significance: float = 0.01
    """The largest p-value, allowing for the search of the whole photo, at which a region is reported."""
    segmentation: SegmentationSettings = field(default_factory=SegmentationSettings)
