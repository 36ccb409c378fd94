"""The outcome of examining one photo."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prnuloc.decision import Decision
from prnuloc.matching.identification import Match
from prnuloc.settings import Settings

Verdict = Literal["tampered", "no-tampering-found", "inconclusive", "camera-not-matched"]


@dataclass(frozen=True, kw_only=True)
class Region:
    """A connected area from which the sensor pattern is significantly missing."""

    area: int
    """Pixels."""
    box: tuple[int, int, int, int]
    """Left, top, right, bottom in the photo's stored pixels; right and bottom are exclusive."""
    expected_correlation: float
    """With the fingerprint, had the area been untouched."""
    observed_correlation: float
    p_value: float
    """The chance that an untouched photo shows such a deficit anywhere."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A verdict and its evidence. Arrays have the height and width of the photo as stored."""

    verdict: Verdict
    reason: str
    """The verdict's grounds, in plain words."""
    mask: np.ndarray = field(repr=False)
    """The decision, bool; empty unless the verdict is ``"tampered"``."""
    assessable: np.ndarray = field(repr=False)
    """Bool; false where the sensor pattern is too weak to tell."""
    regions: tuple[Region, ...]
    """The parts of `mask`, most significant first."""
    smallest_edit: int | None
    """Roughly the side in pixels of the smallest square edit that would show in a typical assessable area."""
    match: Match
    flags: dict[str, str]
    """Cautions by name, each with its explanation."""
    method: str
    threshold: float
    settings: Settings = field(repr=False)
    decision: Decision = field(repr=False)
    pixel_sha256: str = field(repr=False)
    """Of the photo that was examined."""
    evidence_sha256: str = field(repr=False)
    """Of the networks, constants and error rates that were used."""

    @property
    def probability(self) -> np.ndarray:
        """The method's forgery probability, float32."""
        return self.decision.probability

    def mask_at(self, threshold: float) -> np.ndarray:
        """The method's raw decision at another threshold, whatever the verdict."""
        return self.decision.mask_at(threshold)
