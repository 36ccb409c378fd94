"""The two ways to fuse maps across scales: multi-scale (MS) and adaptive window (AW)."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from prnuloc.paper.fusion.crf import RandomField
from prnuloc.settings import AdaptiveWindowSettings, Settings

Fused = tuple[np.ndarray, Callable[[float], np.ndarray]]
"""A map of probability, and the rule that gives the mask at a threshold."""


def multi_scale(maps: Sequence[np.ndarray], colours: np.ndarray, settings: Settings) -> Fused:
    """MS: the random field weighs all the maps. Their mean stands for the probability, as in the paper."""
    field = RandomField(maps, colours, settings.ms, drift=settings.ms.drift)
    return np.mean(maps, axis=0), field.label


def adaptive_window(maps: Sequence[np.ndarray], colours: np.ndarray, settings: Settings) -> Fused:
    """AW: each cell takes the smallest scale that is sure enough, and the random field weighs that map."""
    chosen = choose_scales(maps, settings.aw)
    return chosen, RandomField([chosen], colours, settings.aw).label


FUSIONS = {"ms": multi_scale, "aw": adaptive_window}


def choose_scales(maps: Sequence[np.ndarray], settings: AdaptiveWindowSettings) -> np.ndarray:
    """Go up the scales, taking surer values, until one is confident or two in a row agree."""
    held, settled = maps[0], np.zeros(maps[0].shape, bool)
    for before, current in pairwise(maps):
        margin = np.abs(held - 0.5)
        settled |= margin >= settings.confident
        taken = ~settled & (np.abs(current - 0.5) > margin)
        held = np.where(taken, current, held)
        settled |= taken & ((before - 0.5) * np.sign(current - 0.5) > settings.agreeing)
    return held
