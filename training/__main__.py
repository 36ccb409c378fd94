"""Train the packaged networks. Each stage uses the packaged weights of the stages before it."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import torch

from prnuloc.compute import thread_count
from prnuloc.learned import cells
from prnuloc.learned import fusion as fusing
from prnuloc.learned import pooling as pooled
from training import fusion, networks, pooling, strength
from training.fit import Example, Loss, examples, fit
from training.sources import Sources

WEIGHTS = Path(cells.__file__).parent / "weights"


@dataclass(frozen=True)
class Stage:
    network: Callable[[], torch.nn.Module]
    inputs: int
    example: Example
    count: int
    loss: Loss
    steps: int
    rate: float


STAGES = {
    "strength": Stage(networks.Strength, cells.FEATURES, strength.example, 2000, strength.loss, 4000, 6e-3),
    "pooling": Stage(
        partial(networks.Pooling, pooled.INPUTS, pooled.EVIDENCE_PLANES),
        pooled.INPUTS,
        pooling.example,
        4500,
        pooling.loss,
        8000,
        4e-3,
    ),
    "fusion": Stage(
        partial(networks.Pooling, fusing.INPUTS, fusing.EVIDENCE_PLANES),
        fusing.INPUTS,
        pooling.example,
        4500,
        fusion.loss,
        5000,
        4e-3,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the test data folder, with scenes/ and cameras/")
    parser.add_argument("cache", type=Path, help="a folder for about 10 GB of examples")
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
        cache = options.cache / f"{stage.example.__module__}-{options.seed}.npy"
        data = examples(stage.example, Sources.find(options.data), stage.count, options.seed, cache)
        torch.manual_seed(options.seed)
        network = stage.network()
        fit(network, stage.loss, data, options.steps or stage.steps, stage.rate, options.seed)
        torch.save(network.state_dict(), options.cache / f"{name}.pt")
        networks.export(network, stage.inputs, options.output / f"{name}.onnx")


if __name__ == "__main__":
    main()
