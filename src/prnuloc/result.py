"""The outcome of examining one photo."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prnuloc.decision import Decision
from prnuloc.matching.identification import Match
from prnuloc.settings import Settings

Verdict = Literal["tampered", "no-tampering-found", "inconclusive", "camera-not-matched"]


Box = tuple[int, int, int, int]
"""Left, top, right, bottom in the photo's stored pixels; right and bottom are exclusive."""


@dataclass(frozen=True, kw_only=True)
class Ground:
    """One reason to think that a region's pixels came from elsewhere."""

    kind: Literal["pattern-missing", "copied", "pattern-displaced"]
    description: str
    """A sentence with the figures."""
    p_value: float
    """The share of untouched photos that show so strong a clue, of any kind, anywhere."""
    source: Box | None = None
    """Where in this photo's frame the pixels came from."""
    camera: str | None = None
    """The name of the donor model whose pattern they carry."""


@dataclass(frozen=True, kw_only=True)
class Region:
    """An area whose pixels came from elsewhere, or are suspected to."""

    area: int
    """Pixels."""
    box: Box
    expected_correlation: float
    """With the fingerprint, had the area been untouched."""
    observed_correlation: float
    p_value: float
    """The smallest of its grounds'."""
    grounds: tuple[Ground, ...]
    """The strongest first."""


@dataclass(frozen=True)
class ErrorRates:
    """How often the verdict was wrong on photos like this one."""

    basis: str
    """What they were measured on, as a sentence."""
    rows: tuple[tuple[str, int, int], ...]
    """Each kind of error in words, how often it happened, and in how many photos."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A verdict and its evidence. Arrays have the height and width of the photo as stored."""

    verdict: Verdict
    reason: str
    """The verdict's grounds, in plain words."""
    advice: str
    """What to do next, if anything."""
    mask: np.ndarray = field(repr=False)
    """The decision, bool; empty unless the verdict is ``"tampered"``."""
    assessable: np.ndarray = field(repr=False)
    """Bool; false where the sensor pattern is too weak to tell."""
    regions: tuple[Region, ...]
    """The parts of `mask`, most significant first."""
    doubtful: tuple[Region, ...]
    """Regions that are suspect but unproven."""
    doubtful_mask: np.ndarray = field(repr=False)
    outside: np.ndarray = field(repr=False)
    """Bool: borders, filled corners, and areas that the examiner left out."""
    smallest_edit: int | None
    """The side in pixels of the smallest square edit that is found 9 times in 10, if there is one."""
    error_rates: ErrorRates | None = field(repr=False)
    """None unless the settings are the defaults."""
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
    donors_sha256: tuple[str, ...] = field(repr=False)
    """Of the further camera models that were searched."""

    @property
    def probability(self) -> np.ndarray:
        """The method's forgery probability, float32."""
        return self.decision.probability

    def mask_at(self, threshold: float) -> np.ndarray:
        """The method's raw decision at another threshold, whatever the verdict."""
        return self.decision.mask_at(threshold)
