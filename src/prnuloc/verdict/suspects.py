"""The regions that the network suspects of lacking the pattern, and the figures by which they are tested."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.clues.missing.calibration import calibrate
from prnuloc.clues.missing.prior import unevenness, zone_sums
from prnuloc.clues.missing.survey import Survey

_LINKING_ODDS = -1.0
"""Suspect cells belong to one region if cells of at least these log odds join them, or nearly do."""
_LEAST_RATIO = 1.0
"""A region whose log-likelihood ratio is lower is not worth testing, however it looks."""
_MOST = 24


class Figures(NamedTuple):
    """All that the test knows of a region."""

    cells: int
    frame: int
    """The photo's cells."""
    expected: float
    """Σμ², with μ calibrated outside all regions: what `shown` would be if the region were untouched."""
    shown: float
    """Σμs."""
    rest: float
    """Σμ² outside all regions."""
    uncertainty: float
    """Of μ on this content."""
    contrast: float
    """How far its content is from that of the rest, in traits."""
    photo_unevenness: float
    """Of the pattern outside all regions."""
    odds: float
    """The network's mean log odds."""
    edited: float
    """Its mean log odds that the pixels were edited, whether or not they kept the pattern."""
    nearby: float = 0.0
    """The pattern's highest standard score at a small shift."""
    traced: bool = False
    """Whether it holds the pattern of another place or camera."""


@dataclass(frozen=True, eq=False)
class Suspect:
    """A region on the cell grid."""

    cells: np.ndarray = field(repr=False)
    figures: Figures


def find_suspects(survey: Survey) -> list[Suspect]:
    """The regions, those with the most evidence first."""
    inside, evidence = survey.odds > 0, survey.evidence
    if not inside.any():
        return []
    linked = cv2.dilate((survey.odds > _LINKING_ODDS).view(np.uint8), np.ones((3, 3), np.uint8))
    labels = cv2.connectedComponents(linked)[1] * inside
    trust = 1 - np.float32(0.98) * inside
    expected = calibrate(evidence, trust).expected
    index, strength = labels[inside], expected[inside]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(index, values)

    cells, power, shown = np.bincount(index), total(strength**2), total(strength * evidence.score[inside])
    outside = zone_sums(evidence.score, expected * ~inside)
    weights = np.square(expected) * trust + 1e-12
    contrast = sum(
        (total(strength**2 * trait[inside]) / (power + 1e-12) - np.average(trait, weights=weights)) ** 2
        for trait in evidence.traits
    )
    doubt = total(strength**2 * evidence.uncertainty[inside])
    odds, edited = total(survey.odds[inside]), total(survey.edited[inside])
    ratio, uneven = power / 2 - shown, unevenness(outside)
    return [
        Suspect(
            labels == label,
            Figures(
                cells=int(cells[label]),
                frame=inside.size,
                expected=float(power[label]),
                shown=float(shown[label]),
                rest=float(outside[1].sum()),
                uncertainty=float(doubt[label] / power[label]),
                contrast=float(np.sqrt(contrast)[label]),
                photo_unevenness=uneven,
                odds=float(odds[label] / cells[label]),
                edited=float(edited[label] / cells[label]),
            ),
        )
        for label in np.argsort(-ratio, kind="stable")[:_MOST]
        if ratio[label] >= _LEAST_RATIO and power[label] >= _LEAST_RATIO
    ]
