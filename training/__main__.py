"""Train the packaged networks. Each stage uses the packaged weights of the stages before it."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from prnuloc.clues.evidence_model import SHIPPED
from prnuloc.clues.missing import cells
from prnuloc.clues.missing import pooling as pooled
from prnuloc.compute import thread_count
from prnuloc.standalone import map_network as fusing
from training import fusion, networks, pooling, strength
from training.fit import Example, Loss, examples, fit
from training.sources import Sources

WEIGHTS = SHIPPED


@dataclass(frozen=True)
class Stage:
    """One run of training. A stage goes on from an earlier one of the same `weights` if it `continues`."""

    weights: str
    example: Example
    count: int
    loss: Loss
    steps: int
    rate: float
    continues: bool = False


NETWORKS: dict[str, tuple[Callable[[], torch.nn.Module], int]] = {
    "strength": (networks.Strength, cells.FEATURES),
    "pooling": (partial(networks.Pooling, pooled.INPUTS, pooled.EVIDENCE_PLANES), pooled.INPUTS),
    "fusion": (partial(networks.Pooling, fusing.INPUTS, fusing.EVIDENCE_PLANES), fusing.INPUTS),
}
"""How to build each, and how many planes it reads."""
STAGES = {
    "strength": Stage("strength", strength.example, 2000, strength.loss, 4000, 6e-3),
    "pooling": Stage("pooling", pooling.example, 4500, pooling.loss, 8000, 4e-3),
    "pooling-moved": Stage("pooling", pooling.moved_example, 2400, pooling.loss, 3000, 2e-3, continues=True),
    "fusion": Stage("fusion", pooling.example, 4500, fusion.loss, 5000, 4e-3),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the test data folder, with scenes/ and cameras/")
    parser.add_argument("cache", type=Path, help="a folder for about 9 GB of examples")
    parser.add_argument("--stage", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--steps", type=int, help="instead of the stage's own number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=WEIGHTS, help="where the weights go")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    options.output.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(thread_count())
    cv2.setNumThreads(0)
    for name in options.stage:
        stage = STAGES[name]
        print(name, flush=True)
        seed, (build, inputs) = options.seed + stage.continues, NETWORKS[stage.weights]
        cache = options.cache / f"{stage.example.__module__}-{stage.example.__name__}-{seed}.npy"
        data = examples(stage.example, Sources.find(options.data), stage.count, seed, cache)
        torch.manual_seed(seed)
        network = build()
        if stage.continues:
            saved = np.load(options.cache / f"{stage.weights}.npz")
            network.load_state_dict({key: torch.from_numpy(value) for key, value in saved.items()})
        fit(network, stage.loss, data, options.steps or stage.steps, stage.rate, seed)
        np.savez(options.cache / name, **{key: value.numpy() for key, value in network.state_dict().items()})
        networks.export(network, inputs, options.output / f"{stage.weights}.onnx")


if __name__ == "__main__":
    main()
