"""Training the network that fuses probability maps."""

import torch

from prnuloc.standalone.map_network import mixing
from training.fit import Planes, log_uniform
from training.pooling import mask_loss

FIELDS = ("maps", "guide", "shares")


def loss(network: torch.nn.Module, batch: Planes) -> torch.Tensor:
    """Other detectors are more or less sure of themselves, and may give fewer maps."""
    maps = batch["maps"]
    maps = (maps.clamp(-0.9995, 0.9995).atanh() * log_uniform(0.7, 1.5, maps)).tanh()
    if torch.rand(()) < 0.2:
        chosen = torch.randperm(maps.shape[1])[: torch.randint(1, maps.shape[1], ())].sort().values
        maps = torch.einsum("ts,nsyx->ntyx", torch.from_numpy(mixing(len(chosen))).to(maps), maps[:, chosen])
    return mask_loss(network(torch.cat([maps.float(), batch["guide"]], 1)).float(), batch["shares"])
