"""Training the network that predicts how strongly each cell shows the fingerprint."""

from itertools import islice

import numpy as np
import torch

from prnuloc.clues.missing.cells import BANDS, measure_cells
from prnuloc.noise.residual import analyse
from training.sources import Sources, shots

SHAPE = (384, 448)


def example(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """The scores and then the features of two untouched photos of one camera."""
    photos = islice(shots(sources, SHAPE, rng), 2)
    pair = [measure_cells(analyse(pixels), fingerprint) for pixels, fingerprint in photos]
    return np.stack([np.concatenate([cells.scores, cells.features]) for cells in pair]).astype(np.float16)


def loss(network: torch.nn.Module, examples: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    """Minus the signal-to-noise ratio that the prediction gives as a weight.

    It is taken once with a gain for each camera, and once with a gain for each photo and band.
    """
    batch = torch.from_numpy(examples[rng.integers(len(examples), size=12)]).float().flatten(0, 1)
    logs = network(batch[:, BANDS:].contiguous(memory_format=torch.channels_last)).float()
    scores, strength = batch[:, :BANDS], logs.clamp(max=3).exp()
    shown, weight = (strength * scores).mean((2, 3)), strength.square().mean((2, 3))
    by_camera = shown.view(12, -1).sum(1) / (2 * weight.view(12, -1).sum(1)).sqrt()
    by_band = (shown.relu().square() / weight).sum(1).add(1e-4).sqrt()
    # The root lets weak cameras count. The last term fixes the scale, which the others leave free.
    gains = torch.cat([by_camera, by_camera, by_band]).add(0.15).clamp(min=0.01).sqrt()
    return -2 * gains.mean() + 0.01 * weight.sum(1).mean().log().square()
