"""Photos as a generative model's autoencoder redraws them."""

from dataclasses import replace

import numpy as np
import torch

from prnuloc.imaging.writing import as_bytes
from training.sources import Host, Sources, random_window, resize

AUTOENCODERS = ("stabilityai/sd-vae-ft-mse", "stabilityai/sdxl-vae")
_AROUND, _REDRAWN = (1056, 1600), (448, 512)


@torch.no_grad()
def redraw(
    sources: Sources, count: int, autoencoder: str, device: str, rng: np.random.Generator
) -> list[Host]:
    """Parts of `count` photos with their middles redrawn; some at a smaller size, as editors do."""
    from diffusers import AutoencoderKL

    network = AutoencoderKL.from_pretrained(autoencoder, use_safetensors=True)
    network.to(device, memory_format=torch.channels_last)
    middle = tuple(slice((a - b) // 2, (a + b) // 2) for a, b in zip(_AROUND, _REDRAWN, strict=True))
    hosts = []
    for _ in range(count):
        host = sources.photo(0.5, rng)
        host = host.part(random_window(host.pixels.shape, _AROUND, rng))
        scale = 1 if rng.random() < 0.7 else rng.uniform(0.5, 1)
        small = resize(host.pixels[middle], tuple(int(side * scale) // 8 * 8 for side in _REDRAWN), rng)
        with torch.autocast(device, torch.bfloat16):
            drawn = network(torch.from_numpy(small).to(device).permute(2, 0, 1)[None] / 127.5 - 1).sample[0]
        levels = (drawn.permute(1, 2, 0).float().clamp(-1, 1) + 1) * 127.5
        twin = host.pixels.copy()
        twin[middle] = resize(as_bytes(levels.contiguous().cpu().numpy()), _REDRAWN, rng)
        hosts.append(replace(host, redrawn=twin))
    return hosts
