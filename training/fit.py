"""The loop that all the networks share."""

import time
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch

Planes = dict[str, torch.Tensor]
Loss = Callable[[torch.nn.Module, Planes], torch.Tensor]


def on_device(stored: np.ndarray, names: tuple[str, ...], chosen: np.ndarray, device: str) -> Planes:
    """Some fields of the chosen examples."""
    parts = np.array_split(chosen, -(-len(chosen) // 256))
    return {
        name: torch.cat([torch.from_numpy(stored[name][part]).to(device) for part in parts]) for name in names
    }


def uniform(low: float, high: float, like: torch.Tensor) -> torch.Tensor:
    """One number for each example of an N x C x h x w batch."""
    return low + (high - low) * torch.rand(len(like), 1, 1, 1, device=like.device)


def log_uniform(low: float, high: float, like: torch.Tensor) -> torch.Tensor:
    return uniform(np.log(low), np.log(high), like).exp()


def normal(mean: float, spread: float, like: torch.Tensor) -> torch.Tensor:
    return mean + spread * torch.randn(len(like), 1, 1, 1, device=like.device)


def _mirrored(batch: Planes) -> Planes:
    """At random. Three of the guide's planes are differences, whose sign then changes."""
    for axis, signed in ((-2, (4, 6)), (-1, (5, 6))):
        if torch.rand(()) < 0.5:
            batch = {name: planes.flip(axis) if planes.ndim > 1 else planes for name, planes in batch.items()}
            for plane in signed if "guide" in batch else ():
                batch["guide"][:, plane] *= -1
    return batch


def fit(
    network: torch.nn.Module, loss: Loss, data: Planes, *, steps: int, batch: int, rate: float, label: str
) -> torch.nn.Module:
    """AdamW in bfloat16, with a short warm-up and a linear decay. Returns a copy on the processor."""
    device, count = data["shares"].device, len(data["shares"])
    network.train().to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.05, fused=True)
    total, start = torch.zeros((), device=device), time.monotonic()
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = rate * min(step / 100, 1, 1.5 * (1 - step / (steps + 1)))
        chosen = torch.randint(count, (batch,), device=device)
        with torch.autocast(device.type, torch.bfloat16):
            value = loss(network, _mirrored({name: planes[chosen].float() for name, planes in data.items()}))
        optimiser.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        total += value.detach()
        if step % 250 == 0:
            print(
                f"{label}: step {step}, loss {total / 250:.4f}, {time.monotonic() - start:.0f} s", flush=True
            )
            if not total.isfinite():
                raise FloatingPointError(f"{label} diverged")
            total.zero_()
    return deepcopy(network).to("cpu", memory_format=torch.contiguous_format)
