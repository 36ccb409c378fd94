"""Train the networks: one set on all licensed cameras, and one without each fold of them.

OUTPUT gets the folders all, without-0 and without-1, and base, from which those three go on.
Whatever is already in it or in CACHE is kept.
Afterwards, `python -m training.calibration` fits the test to them.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from training import examples
from training.detections import DETECTIONS, PHOTOS, detections
from training.recipes import DEVICE, train
from training.redrawing import AUTOENCODERS, redraw
from training.sources import BASE, LEFT_OUT, SETS, read_sources
from training.storing import fill


def train_missing(jobs: list[tuple[str, str]], options: argparse.Namespace) -> None:
    """Each in a process of its own."""
    jobs = [
        (name, variant) for name, variant in jobs if not (options.output / variant / f"{name}.onnx").exists()
    ]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        for running in [pool.submit(train, *job, options) for job in jobs]:
            running.result()


def make_examples(options: argparse.Namespace) -> np.ndarray:
    """Write the detections and the examples, and return the latter."""
    path, maps = options.cache / "examples.npy", options.cache / "detections.npy"
    if path.exists() and maps.exists():
        return np.load(path, mmap_mode="c")
    print("Reading photos, and making the paper's maps", flush=True)
    sources = read_sources(options.data, options.field, options.photos)

    def seeded(*numbers: int) -> np.random.Generator:
        return np.random.default_rng([options.seed, *numbers])

    fill(
        maps, DETECTIONS, -(-options.examples // PHOTOS), lambda index: detections(sources, seeded(1, index))
    )
    print("Redrawing photos, and making examples", flush=True)
    count = -(-options.redrawn // len(options.autoencoder))
    redrawn = [
        host
        for number, name in enumerate(options.autoencoder)
        for host in redraw(sources, count, name, DEVICE, seeded(2, number))
    ]
    sources = replace(sources, redrawn=redrawn)
    return fill(
        path, examples.EXAMPLE, options.examples, lambda index: examples.example(sources, seeded(3, index))
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the test data folder, with scenes/ and cameras/")
    parser.add_argument("field", type=Path, help="the field set")
    parser.add_argument("cache", type=Path, help="a folder for about 3 MB an example")
    parser.add_argument("output", type=Path)
    parser.add_argument("--examples", type=int, default=7000)
    parser.add_argument("--redrawn", type=int, default=90, help="photos that the autoencoder redraws")
    parser.add_argument("--autoencoder", nargs="+", default=AUTOENCODERS, help="their names or folders")
    parser.add_argument("--photos", type=int, default=18, help="the most photos to read of each camera")
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on the number of steps")
    parser.add_argument("--batches", type=int, default=1, help="a factor on their size, for a GPU")
    parser.add_argument("--start", type=Path, help="go on from the base folder of an earlier run")
    parser.add_argument("--jobs", type=int, default=2, help="networks to train side by side")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for folder in (options.cache, *(options.output / variant for variant in LEFT_OUT)):
        folder.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(0)
    stored = make_examples(options)
    train_missing([("strength", BASE)], options)
    # The base set saw no field camera, so pooling meets the errors that a user's camera will bring.
    print("Weighing the examples", flush=True)
    model = EvidenceModel.read(options.output / BASE)
    fill(
        options.cache / "weighed.npy",
        examples.WEIGHED,
        len(stored),
        lambda index: examples.weighed(stored[index], model),
    )
    train_missing([("pooling", BASE), ("fusion", BASE)], options)
    train_missing([*product(("strength", "pooling"), SETS), ("fusion", "all")], options)


if __name__ == "__main__":
    main()
