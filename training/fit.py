"""The loop that all the networks share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from prnuloc.compute import parallel_map
from training.sources import Sources

Example = Callable[[Sources, np.random.Generator], np.ndarray]
Loss = Callable[[torch.nn.Module, np.ndarray, np.random.Generator], torch.Tensor]


def examples(make: Example, sources: Sources, count: int, seed: int, cache: Path) -> np.ndarray:
    """Make `count` examples, each from its own seed, unless the cache has them."""
    if not cache.exists():
        first = make(sources, np.random.default_rng([seed, 0]))
        partial = cache.with_suffix(".partial")
        stored = np.lib.format.open_memmap(partial, "w+", first.dtype, (count, *first.shape))

        def store(index: int) -> None:
            stored[index] = make(sources, np.random.default_rng([seed, index]))

        parallel_map(store, range(count))
        stored.flush()
        partial.rename(cache)
    return np.load(cache, mmap_mode="c")


def fit(network: torch.nn.Module, loss: Loss, data: np.ndarray, steps: int, rate: float, seed: int) -> None:
    """AdamW in bfloat16, with a short warm-up and a linear decay."""
    rng = np.random.default_rng(seed)
    network.train().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.03, fused=True)
    recent = []
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = rate * min(step / 150, 1, 1.5 * (1 - step / (steps + 1)))
        with torch.autocast("cpu", torch.bfloat16):
            value = loss(network, data, rng)
        optimiser.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        recent.append(value.item())
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {np.mean(recent[-500:]):.4f}", flush=True)
