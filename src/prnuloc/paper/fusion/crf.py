"""Korus and Huang's conditional random field, with threshold drift: from maps and a threshold to a mask."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from prnuloc.graphcut import NEIGHBOURS, minimum_cut
from prnuloc.settings import CrfSettings

_SMALLEST_LIKELIHOOD = 0.001
_DRIFT_LIMITS = 0.05, 0.95
_TELLING_SHARE, _TELLING_CELLS = 0.01, 324
"""A map is left out unless more than this share of its cells, or this many (that share at 1080p), tell."""


class RandomField:
    """Labels cells so that they agree with the maps, and neighbours of like colour with each other.

    Parameters
    ----------
    maps
        Forgery probabilities, each H x W float32, small windows first.
    colours
        H x W x 3 or H x W x 1 float32, on a 0-255 scale.
    drift
        δ, the threshold drift between one map and the next.
    """

    def __init__(
        self, maps: Sequence[np.ndarray], colours: np.ndarray, settings: CrfSettings, *, drift: float = 0.0
    ) -> None:
        fewest = min(_TELLING_SHARE * maps[0].size, _TELLING_CELLS)
        self._maps = [p for p in maps if np.count_nonzero(p > settings.blank_level) > fewest]
        self._colours, self._settings, self._drift = colours, settings, drift

    def label(self, threshold: float) -> np.ndarray:
        """The labelling of least energy, H x W bool, true where forged."""
        if not self._maps:
            return np.zeros(self._colours.shape[:2], bool)
        return minimum_cut(self.costs(threshold), self.weights)

    def costs(self, threshold: float) -> np.ndarray:
        """How much more "forged" costs than "pristine" in each cell."""
        threshold = min(max(threshold, 1e-6), 1 - 1e-6)  # Nearer the ends, float32 would divide by zero.
        tau, total = np.full_like(self._maps[0], threshold), np.zeros_like(self._maps[0])
        for p, move in zip(self._maps, self._moves, strict=True):
            pristine = np.maximum(1 - p / (2 * tau), _SMALLEST_LIKELIHOOD)
            forged = np.maximum(1 - (1 - p) / (2 * (1 - tau)), _SMALLEST_LIKELIHOOD)
            total += np.log(pristine / forged)
            if self._drift:
                tau = np.clip(tau + np.copysign(move, tau - p), *_DRIFT_LIMITS)
        return total / len(self._maps) + self._settings.alpha

    @cached_property
    def weights(self) -> np.ndarray:
        """β0 + β1·exp(-‖ΔRGB‖² / 2φ²) for the edges of `minimum_cut`, H x W x 4."""
        height, width, channels = self._colours.shape
        padded = np.pad(self._colours, ((0, 1), (1, 1), (0, 0)))
        distances = np.empty((height, width, len(NEIGHBOURS)), np.float32)
        for k, (dy, dx) in enumerate(NEIGHBOURS):
            change = self._colours - padded[dy : dy + height, 1 + dx : 1 + dx + width]
            distances[..., k] = np.einsum("yxc,yxc->yx", change, change)
        likeness = np.exp(distances * (-3 / channels / (2 * self._settings.phi**2)))
        return self._settings.beta0 + self._settings.beta1 * likeness

    @cached_property
    def _moves(self) -> list[np.ndarray]:
        """δ times each map's reliability, 1 - exp(-30·|p - 0.5|^2.5)."""
        margins = (np.abs(p - 0.5) for p in self._maps)
        return [self._drift * (1 - np.exp(-30 * m * m * np.sqrt(m))) for m in margins]
