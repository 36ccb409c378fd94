"""How much of the fingerprint each cell of this very photo should hold.

A network predicts the pattern's relative strength from the content. The photo itself then sets a gain for
each band and corrects the dependence on content.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.blocks import block_sums
from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.cells import BLUE, DETAIL, GREEN, GREY, NOISE, RED, Cells

BLOCK = 4
"""Fits run on sums over blocks of this many cells a side."""
TRAITS = ("strength", "brightness", "brightness-squared", "texture", "low-noise", "high-noise", "red", "blue")
_TRAIT_SPREAD = 0.15
"""How far, in log strength per unit, a trait's effect is expected to stray from none."""
_BAND_SPREAD = 0.6
"""How far a band's gain is expected to stray from the common gain, as a share of it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """Planes on the cell grid. A cell's log-likelihood ratio for "forged" is μ²/2 - μ·s, and cells add."""

    features: np.ndarray
    score: np.ndarray
    """s: of unit variance, with mean μ if the cell is untouched and 0 if it is not."""
    displaced: np.ndarray
    """s with the fingerprint in the wrong place: what the cell would score if it were forged."""
    predicted: np.ndarray
    """μ before the photo's own gain and corrections."""
    uncertainty: np.ndarray
    """The share of μ by which it tends to err on such content."""
    traits: np.ndarray
    """TRAITS x h x w: what the corrections may depend on."""


class Fit(NamedTuple):
    """The calibration of one photo."""

    expected: np.ndarray
    """μ, h x w."""
    gain: float


def gather(
    cells: Cells,
    model: EvidenceModel,
    sensitivity: np.ndarray | float = 1.0,
) -> Evidence:
    """Combine the bands into one score a cell, each band counting by what it shows in this photo."""
    outputs = model.run("strength", strength_inputs(cells), longest=256, halo=16)
    np.exp(np.minimum(outputs, 3, out=outputs), out=outputs)
    strength, uncertainty = outputs[:-1], outputs[-1]
    strength *= cells.coverage * sensitivity
    shown = np.einsum("byx,byx->by", strength, cells.scores).sum(1, dtype=float)
    weight = np.einsum("byx,byx->by", strength, strength).sum(1, dtype=float) + 1e-9
    common = max(shown.sum(), np.sqrt(weight.sum())) / weight.sum()
    stiffness = 1 / (_BAND_SPREAD * common) ** 2
    shares = np.maximum((shown / common + stiffness) / (weight + stiffness), 0.01)
    strength *= shares.astype(np.float32)[:, None, None]
    predicted = np.sqrt(np.einsum("byx,byx->yx", strength, strength)) + np.float32(1e-9)
    # The bands are not quite independent, so the displaced fingerprint sets the scale.
    null = np.einsum("byx,byx->yx", strength, cells.displaced)
    spread = np.float32(max(np.sqrt(np.square(null).sum() / np.square(predicted).sum()), 0.5))
    return Evidence(
        features=cells.features,
        score=np.einsum("byx,byx->yx", strength, cells.scores) / (predicted * spread),
        displaced=null / (predicted * spread),
        predicted=predicted,
        uncertainty=uncertainty,
        traits=_traits(cells.features, predicted),
    )


def calibrate(evidence: Evidence, trust: np.ndarray | None = None) -> Fit:
    """Fit μ = predicted · gain · exp(traits · effects), giving little weight to areas that look forged.

    The gain settles first, so that an edit that covers one kind of content is set aside before that
    content can explain it away. `trust` (h x w, 0 to 1) lowers the weight of further cells.
    """
    weighted = evidence.predicted if trust is None else evidence.predicted * trust
    power = weighted * evidence.predicted
    sums = block_sums(np.concatenate([[weighted * evidence.score, power], power * evidence.traits]), BLOCK)
    sums = np.ascontiguousarray(sums.transpose(2, 0, 1))
    shown, weight = sums[0], sums[1] + 1e-12
    traits = sums[2:-1] / weight
    effects, belief = np.zeros(len(TRAITS)), np.ones_like(weight)
    for step in range(8):
        factor = np.exp(np.einsum("t,tyx->yx", effects, traits))
        information = (belief * weight * factor**2).sum()
        # The gain is at least its own standard error, so that it stays positive where nothing shows.
        gain = max((belief * shown * factor).sum() / information, (weight * factor**2).sum() ** -0.5)
        factor *= gain
        if step >= 5:
            design = np.concatenate([np.ones_like(traits[:1]), traits]).reshape(1 + len(TRAITS), -1)
            ridge = np.r_[4, np.full(len(TRAITS), _TRAIT_SPREAD**-2)]
            curvature = np.einsum("ti,ui->tu", design * (belief * weight * factor**2).ravel(), design)
            slope = np.einsum("ti,i->t", design, (belief * factor * (shown - factor * weight)).ravel())
            change = np.linalg.solve(curvature + np.diag(ridge), slope - ridge * np.r_[0, effects])
            change = change.clip(-0.5, 0.5)
            gain, effects = gain * np.exp(change[0]), effects + change[1:]
            factor = gain * np.exp(np.einsum("t,tyx->yx", effects, traits))
        belief = _belief(factor * shown, factor**2 * weight)
    correction = np.einsum("t,tyx->yx", effects.astype(np.float32), evidence.traits).clip(-3, 1)
    return Fit(evidence.predicted * np.float32(gain) * np.exp(correction), float(gain))


def strength_inputs(cells: Cells) -> np.ndarray:
    """What the ``strength`` network reads."""
    return np.concatenate([cells.features, cells.roughness])


def _belief(shown: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The chance that each block is untouched, from a window just large enough to tell."""
    side = 1 + 2 * int(min(np.sqrt(14 / expected.mean()) / 2 + 0.5, min(shown.shape) / 6))
    ratio = cv2.boxFilter(
        expected / 2 - shown, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    # A window across an outline looks half untouched, so doubt spreads to the blocks around.
    ratio = cv2.dilate(ratio, np.ones((side // 4 * 2 + 1,) * 2, np.uint8))
    return 1 / (1 + np.exp(np.clip(ratio - 3, -20, 6)))


def _traits(features: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """A plane for each of the `TRAITS`."""
    noise, grey = features[NOISE], features[GREY]
    planes = (
        np.log(predicted + 0.1 * predicted.mean()),
        grey,
        0.5 * (grey - grey.mean()) ** 2,
        features[DETAIL][:3].mean(0),
        noise[:3].mean(0),
        noise[3:].mean(0),
        2 * (features[RED] - features[GREEN]),
        2 * (features[BLUE] - features[GREEN]),
    )
    return np.stack([cv2.blur(plane, (3, 3)) - plane.mean() for plane in planes])
