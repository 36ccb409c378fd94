"""The one test. A region's figures give its points, and real untouched photos say how rare those are.

`training.calibration` fits every constant, and measures the p-values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.verdict.suspects import Figures

CERTAIN = np.inf
"""The points of noise that is proven to repeat."""

_LOGS = np.linspace(-4, 0.8, 81)
"""The logs of the shares of its expected pattern that an untouched region may hold."""
_UNLOCKING = 5.0
"""The evidence from which the network's confidence counts in full, so that looks alone never accuse."""
_SURE = 6.0
"""Log odds beyond which it earns no more."""
EDITED = 3.0
"""The log odds of an edit that untouched regions seldom reach. Only what lies beyond them earns points."""
_SPECK = 1e-4
"""A share of the photo below which size earns nothing."""
_CHANCE_NEARBY = 5.0
"""The best of all small shifts rarely scores this much by chance."""


@dataclass(frozen=True, kw_only=True)
class Constants:
    """Of `Significance.points`. An untouched region's log strength has Student's distribution."""

    spread: float
    """Its least scale, to which the next four add in quadrature."""
    by_uncertainty: float
    by_contrast: float
    by_photo: float
    by_camera: float
    leak: float
    """The spread of the share of the pattern that a forged region seems to hold."""
    for_trace: float
    """The evidence of a pattern from elsewhere. It is bounded, since references can share a scene."""
    for_odds: float
    """Points for the network's confidence."""
    for_edit: float
    """Points for its confidence that the pixels were edited."""
    for_share: float
    """Points for the log of the region's share of the photo: there are more small regions to choose from."""


@dataclass(frozen=True)
class Significance:
    """The test, for one camera.

    Parameters
    ----------
    unevenness : of the pattern in the camera's own references, if it was measured
    """

    model: EvidenceModel
    unevenness: float | None

    @cached_property
    def table(self) -> dict:
        """The evidence model's constants."""
        return self.model.table("constants")

    @property
    def camera_unevenness(self) -> float:
        """A camera that was not measured is taken to be among the more uneven."""
        return self.table["unknown_unevenness"] if self.unevenness is None else self.unevenness

    def points(self, figures: Figures) -> float:
        """How strongly the figures speak for a forgery."""
        return float(points(figures, self.camera_unevenness, Constants(**self.table["points"])))

    def p_value(self, points: float) -> float:
        """The share of untouched photos that reach these points anywhere, by any clue."""
        return float(f"{np.exp(np.interp(points, self.table['scale'], np.log(self.table['p_values']))):.2g}")


def misfit(figures: Figures, camera: np.ndarray | float, constants: Constants) -> np.ndarray:
    """The scale of the log of the true over the expected strength, were the region untouched."""
    parts = (
        constants.spread,
        constants.by_uncertainty * figures.uncertainty,
        constants.by_contrast * figures.contrast,
        constants.by_photo * figures.photo_unevenness,
        constants.by_camera * camera,
    )
    return np.sqrt(sum(np.square(part) for part in parts) + 1 / (figures.rest + 1))


def evidence(figures: Figures, camera: np.ndarray | float, constants: Constants) -> np.ndarray:
    """The log of the Bayes factor for "forged", from the pattern alone. Figures may be arrays."""
    error = np.asarray(figures.expected) ** -0.5
    # A pattern that is there at a small shift is there. A sum far below zero speaks for nothing more.
    deviations = np.where(figures.nearby > _CHANCE_NEARBY, figures.nearby, -1)
    held = np.minimum(np.maximum(figures.shown * error, deviations) * error, 1)
    scale = misfit(figures, camera, constants)[..., None]
    # Beyond the grid's lower end nothing is held, so all of that tail's weight lies on its first point.
    shares = np.diff(_student((_LOGS[:-1] + _LOGS[1:]) / 2 / scale), prepend=0, append=1)
    noise = np.hypot(error, 0.03)[..., None]
    untouched = np.log((np.exp(_normal(held[..., None] - np.exp(_LOGS), noise)) * shares).sum(-1))
    return _normal(held, np.hypot(error, constants.leak)) - untouched


def points(figures: Figures, camera: np.ndarray | float, constants: Constants) -> np.ndarray:
    """The evidence, and credit for how the region was found, which only evidence unlocks."""
    factor = evidence(figures, camera, constants) + constants.for_trace * figures.traced
    size = np.log1p(figures.cells / figures.frame / _SPECK)
    credit = constants.for_odds * np.log1p(np.minimum(figures.odds, _SURE)) + constants.for_share * size
    credit += constants.for_edit * (np.clip(figures.edited, EDITED, _SURE) - EDITED)
    return factor + credit * np.clip(factor / _UNLOCKING, 0, 1)


def _student(x: np.ndarray) -> np.ndarray:
    """The distribution function, at 4 degrees of freedom."""
    return 0.5 + x * (x * x + 6) / (2 * (x * x + 4) ** 1.5)


def _normal(x: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return -np.square(x / spread) / 2 - np.log(spread)
