"""Training the network that predicts how strongly each cell shows the fingerprint."""

import numpy as np
import torch

from prnuloc.learned.cells import measure_cells
from prnuloc.noise.residual import analyse
from training.sources import Sources, shot

SHAPE = (512, 640)


def example(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """The scores and then the features of an untouched photo."""
    pixels, fingerprint = shot(sources, SHAPE, rng)
    cells = measure_cells(analyse(pixels), fingerprint)
    return np.concatenate([cells.scores, cells.features]).astype(np.float16)


def loss(network: torch.nn.Module, examples: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    """Minus the signal-to-noise ratio that the prediction gives as a weight, each photo having its own gain."""
    batch = torch.from_numpy(examples[rng.integers(len(examples), size=16)]).float()
    logs = network(batch[:, 6:].contiguous(memory_format=torch.channels_last)).float()
    scores, strength = batch[:, :6], logs.clamp(max=3).exp()
    shown, weight = (strength * scores).mean((2, 3)), strength.square().mean((2, 3))
    common = shown.sum(1) / weight.sum(1).sqrt()
    by_band = (shown.relu().square() / weight).sum(1).add(1e-4).sqrt()
    # The last term fixes the scale, which the others leave free.
    return -(common + by_band).mean() + 0.01 * weight.sum(1).mean().log().square()
