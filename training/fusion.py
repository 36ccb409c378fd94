"""Training the pooling network to read probability maps, simulated as the paper's detector makes them."""

import torch
from torch.nn import functional

from prnuloc.standalone.map_network import mixing
from training.fit import Planes, log_uniform, uniform
from training.pooling import draw, mask_loss, smooth_field

FIELDS = ("has_pattern", "shares", "guide")
WINDOWS = (4, 6, 8, 12, 16, 24, 32)
"""In cells."""


def _window_means(planes: torch.Tensor, side: int) -> torch.Tensor:
    """Over a centred window that is cut off at the border."""
    for size in ((side, 1), (1, side)):
        planes = functional.avg_pool2d(
            planes, size, 1, [length // 2 for length in size], count_include_pad=False
        )
    return functional.avg_pool2d(planes, 2, 1)


def loss(network: torch.nn.Module, batch: Planes) -> torch.Tensor:
    """Maps by Eq. (3), from a predictor with random errors."""
    level = log_uniform(0.13, 0.9, batch["inputs"])
    score, expected, truth = draw(batch, level, 0.12)
    spread, blurred = uniform(1, 1.35, level), uniform(0, 0.45, level)
    score = score + (spread**2 - 1).sqrt() * torch.randn_like(score)
    drift = level * log_uniform(0.03, 0.3, level) * smooth_field(24, score)
    planes = torch.cat([score, (1 - blurred) * expected + blurred * level + drift], 1)
    excess, maps = level * log_uniform(0.1, 0.4, level), []
    for side in WINDOWS:
        seen, hoped = _window_means(planes, side).split(1, 1)
        absent = spread / side
        present = absent.hypot(excess)
        odds = (
            ((seen - hoped.relu()) / present) ** 2 / 2 - (seen / absent) ** 2 / 2 + (present / absent).log()
        )
        maps.append((odds / 2).tanh())
    if torch.rand(()) < 0.2:
        chosen = torch.randperm(len(maps))[: torch.randint(1, len(maps), ())].sort().values.tolist()
        maps = [
            sum(float(share) * maps[i] for share, i in zip(row, chosen, strict=True))
            for row in mixing(len(chosen))
        ]
    return mask_loss(network(torch.cat([*maps, batch["guide"]], 1)).float(), truth)
