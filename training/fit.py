"""The loop that all the networks share."""

import time
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch

from prnuloc.clues.missing.cells import COLOUR_ACROSS, COLOUR_DOWN

Planes = dict[str, torch.Tensor]
Loss = Callable[[torch.nn.Module, Planes], torch.Tensor]

_WINDOW = (96, 112)
_DIRECTED = {
    "features": [COLOUR_ACROSS, COLOUR_DOWN],
    "inputs": [4 + COLOUR_ACROSS, 4 + COLOUR_DOWN],
    "guide": [4, 5],
}
"""The planes that trade places in a transposed photo."""
_SIGNED = {-2: [4, 6], -1: [5, 6]}
"""The guide's planes that change their sign when an axis is mirrored."""


def on_device(stored: np.ndarray, names: tuple[str, ...], chosen: np.ndarray, device: str) -> Planes:
    """Some fields of the chosen examples."""
    return {name: torch.from_numpy(stored[name][chosen]).to(device) for name in names}


def uniform(low: float, high: float, like: torch.Tensor) -> torch.Tensor:
    """One number for each example of an N x C x h x w batch."""
    return low + (high - low) * torch.rand(len(like), 1, 1, 1, device=like.device)


def log_uniform(low: float, high: float, like: torch.Tensor) -> torch.Tensor:
    return uniform(np.log(low), np.log(high), like).exp()


def normal(mean: float, spread: float, like: torch.Tensor) -> torch.Tensor:
    return mean + spread * torch.randn(len(like), 1, 1, 1, device=like.device)


def _varied(data: Planes, chosen: torch.Tensor) -> Planes:
    """A window of the chosen examples, transposed and mirrored at random."""
    transposed = bool(torch.rand(()) < 0.5)
    sides = _WINDOW[::-1] if transposed else _WINDOW
    top, left = (
        int(torch.randint(has - side + 1, ()))
        for has, side in zip(data["shares"].shape[2:], sides, strict=True)
    )
    mirrored = [axis for axis in (-2, -1) if torch.rand(()) < 0.5]

    def vary(name: str, planes: torch.Tensor) -> torch.Tensor:
        if planes.ndim == 1:
            return planes[chosen].float()
        planes = planes[..., top : top + sides[0], left : left + sides[1]][chosen].flip(mirrored)
        for axis in mirrored if name == "guide" else ():
            planes[:, _SIGNED[axis]] *= -1
        if transposed and name in _DIRECTED:
            planes[:, _DIRECTED[name]] = planes[:, _DIRECTED[name][::-1]]
        return (planes.mT if transposed else planes).contiguous().float()

    return {name: vary(name, planes) for name, planes in data.items()}


def fit(
    network: torch.nn.Module,
    loss: Loss,
    data: Planes,
    *,
    steps: int,
    batch: int,
    rate: float,
    last_rate: float,
    label: str,
) -> torch.nn.Module:
    """In bfloat16, with a short warm-up and a linear decay. Returns a copy on the processor.

    Muon trains the inner convolutions, and AdamW the rest.
    """
    device, count = data["shares"].device, len(data["shares"])
    network.train().to(device, memory_format=torch.channels_last)
    kernels = [
        weights for weights in network.parameters() if weights.ndim == 4 and min(weights.shape[:2]) >= 16
    ]
    others = [weights for weights in network.parameters() if not any(weights is one for one in kernels)]
    matrices = [_as_matrix(kernel.detach()) for kernel in kernels]
    optimisers = (
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=0.01, fused=True),
    )
    total, start = torch.zeros((), device=device), time.monotonic()
    for step in range(1, steps + 1):
        with torch.autocast(device.type, torch.bfloat16):
            value = loss(network, _varied(data, torch.randint(count, (batch,), device=device)))
        network.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _as_matrix(kernel.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = min(step / 40, 1) * (rate + (last_rate - rate) * step / steps)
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


def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    """A view of it, as it lies with its channels last."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
