"""Training the pooling network to read probability maps, simulated as the paper's detector makes them."""

import cv2
import numpy as np
import torch

from prnuloc.clues.missing.cells import FEATURES
from prnuloc.standalone.map_network import network_inputs
from training.pooling import GRID, GUIDE, STRENGTH, draw_truth, mask_loss, misfit, smooth_field
from training.sources import log_uniform

WINDOWS = (4, 6, 8, 12, 16, 24, 32)
"""In cells."""


def _window_mean(plane: np.ndarray, side: int) -> np.ndarray:
    """Over a centred window that is cut off at the border."""
    taps = np.r_[0.5, np.ones(side - 1), 0.5].astype(np.float32)
    inside = [np.convolve(np.ones(length, np.float32), taps, "same") for length in GRID]
    return cv2.sepFilter2D(plane, -1, taps, taps, borderType=cv2.BORDER_CONSTANT) / np.outer(*inside)


def draw(examples: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Maps by Eq. (3) from a predictor with random errors, as the network's inputs; and the truth."""
    planes = torch.from_numpy(examples[rng.integers(len(examples))]).float().numpy()
    features, strength = planes[:FEATURES], planes[STRENGTH] ** np.float32(rng.uniform(0.7, 1.5))
    level = log_uniform(rng, 0.12, 0.9)
    expected = strength * np.float32(level / (strength.mean() + 1e-6))
    forged, remaining = draw_truth(planes, 0.2, rng)
    relative, absolute = log_uniform(rng, 0.1, 0.45), level * log_uniform(rng, 0.03, 0.25)
    actual = expected * np.maximum(1 + relative * misfit(features, rng) + rng.normal(0, 0.15), 0)
    spread = rng.uniform(1, 1.35)
    score = (actual * remaining + spread * rng.standard_normal(GRID)).astype(np.float32)
    blurred = rng.uniform(0, 0.35)
    predicted = ((1 - blurred) * expected + blurred * level + absolute * smooth_field(24, rng)).astype(
        np.float32
    )
    excess = level * log_uniform(rng, 0.1, 0.35)
    windows = WINDOWS
    if rng.random() < 0.3:
        windows = np.sort(rng.choice(WINDOWS, rng.integers(1, len(WINDOWS)), replace=False))
    maps = []
    for side in windows:
        seen, hoped = _window_mean(score, side), np.maximum(_window_mean(predicted, side), 0)
        absent = spread / side
        present = np.hypot(absent, excess)
        odds = ((seen - hoped) / present) ** 2 / 2 - (seen / absent) ** 2 / 2 + np.log(present / absent)
        maps.append((0.5 + 0.5 * np.tanh(odds / 2)).astype(np.float32))
    guide = (
        planes[GUIDE].reshape(2, 2, 3, *GRID).transpose(3, 0, 4, 1, 2).reshape(2 * GRID[0], 2 * GRID[1], 3)
    )
    flips = [axis for axis in (0, 1) if rng.random() < 0.5]
    guide = np.flip(guide, flips)[..., rng.permutation(3)] * np.float32(rng.uniform(0.8, 1))
    return network_inputs(np.flip(maps, [axis + 1 for axis in flips]), guide), np.flip(forged, flips)


def loss(network: torch.nn.Module, examples: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    return mask_loss(network, [draw(examples, rng) for _ in range(8)])
