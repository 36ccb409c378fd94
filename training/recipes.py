"""How each network is trained."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from prnuloc.compute import thread_count
from training import examples, fusion, networks, pooling, strength
from training.fit import Loss, Planes, fit, on_device
from training.sources import BASE, CAMERAS, LEFT_OUT

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_STILL_FAST = 0.6
"""The share of its learning rate at which the base set ends, and the others start."""


@dataclass(frozen=True)
class Recipe:
    network: type[torch.nn.Module]
    fields: tuple[str, ...]
    loss: Loss
    base_steps: int
    steps: int
    batch: int
    rate: float


RECIPES = {
    "strength": Recipe(networks.Strength, strength.FIELDS, strength.loss, 300, 700, 12, 3e-3),
    "pooling": Recipe(networks.Pooling, pooling.FIELDS, pooling.loss, 20_000, 7000, 8, 2e-3),
    "fusion": Recipe(networks.Fusion, fusion.FIELDS, fusion.loss, 3000, 6000, 8, 1.5e-3),
}


def _data(name: str, variant: str, cache: Path) -> Planes:
    fields = RECIPES[name].fields
    if name == "fusion":  # It has no say in any error rate, so it leaves no camera out.
        stored = np.load(cache / "detections.npy", mmap_mode="c")
        series = on_device(stored, fields, np.arange(len(stored)), DEVICE)
        return {field: planes.flatten(0, 1) for field, planes in series.items()}
    stored = np.load(cache / "examples.npy", mmap_mode="c")
    usable = ~np.isin(stored["camera"], [CAMERAS.index(camera) for camera in LEFT_OUT[variant]])
    chosen = np.flatnonzero(usable & (stored["has_pattern"] | (name != "strength")))
    data = on_device(stored, fields, chosen, DEVICE)
    if name == "pooling":
        data |= on_device(
            np.load(cache / "weighed.npy", mmap_mode="c"), examples.WEIGHED.names, chosen, DEVICE
        )
    return data


def train(name: str, variant: str, options: argparse.Namespace) -> None:
    """One network of one set."""
    recipe, data = RECIPES[name], _data(name, variant, options.cache)
    torch.manual_seed(options.seed + (variant != BASE))
    torch.backends.cudnn.benchmark = True
    torch.set_num_threads(max(thread_count() // options.jobs, 1))
    network, rate = recipe.network(), recipe.rate * options.batches**0.5
    start, steps, rates = options.output / BASE, recipe.steps, (rate * _STILL_FAST, 0.0)
    if name == "pooling" and LEFT_OUT[variant]:
        steps //= 3  # These sets only serve to measure.
    if variant == BASE:
        start, steps, rates = options.start, recipe.base_steps, (rate, rate * _STILL_FAST)
    if start:
        saved = np.load(start / f"{name}.npz")
        network.load_state_dict({key: torch.from_numpy(value) for key, value in saved.items()})
    network = fit(
        network,
        recipe.loss,
        data,
        steps=max(round(steps * options.effort), 1),
        batch=recipe.batch * options.batches,
        rate=rates[0],
        last_rate=rates[1],
        label=f"{name} {variant}",
    )
    state = {key: value.numpy() for key, value in network.state_dict().items()}
    np.savez(options.output / variant / name, **state)
    networks.export(network, options.output / variant / f"{name}.onnx")
