"""Measure the search for repeated noise.

python -m benchmarks.repeats untouched PHOTO...   the highest strength in each photo
python -m benchmarks.repeats clones PHOTO...      clones of every kind, made from these photos
python -m benchmarks.repeats dataset FOLDER MODELS    a dataset's soft-* cases; MODELS holds CAMERA.prnu
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import prnuloc
from benchmarks.clones import KINDS, make_clone
from prnuloc.clues.repeated.direction import which_is_copy, whole_copy
from prnuloc.clues.repeated.search import PROVEN, find_repeats
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse

_DECIDED = 2.0
"""The log odds at which one side alone is marked."""


def untouched(*photos: str) -> None:
    strengths, seconds, megapixels = [], 0.0, 0.0
    for path in photos:
        analysis = analyse(read_photo(path).pixels)
        start = time.process_time()
        repeats = find_repeats(analysis, least=PROVEN / 2)
        seconds, megapixels = seconds + time.process_time() - start, megapixels + analysis.grey.size / 1e6
        strengths.append(repeats[0].strength if repeats else 0.0)
        print(f"{strengths[-1]:.3f} {path}", flush=True)
    proven = sum(value >= PROVEN for value in strengths)
    print(f"{proven} of {len(photos)} proven; {1000 * seconds / megapixels:.0f} ms of CPU a megapixel")


def clones(*photos: str) -> None:
    """The outline is scored on the better side, and without the part whose source was covered."""
    rng, scores = np.random.default_rng(0), defaultdict(list)
    for path in photos:
        host = read_photo(path).pixels
        for kind in KINDS:
            clone = make_clone(host, kind, rng)
            sides = [side for repeat in find_repeats(analyse(clone.pixels)) for side in (repeat.a, repeat.b)]
            scores[kind].append(
                max((f1(side.full(host.shape), clone.visible()) for side in sides), default=0)
            )
    _tabulate(scores)


def dataset(folder: str, models: str) -> None:
    scores = defaultdict(list)
    for path in sorted(Path(folder).glob("*/tampered-realistic/soft-*")):
        camera = path.parents[1]
        photo, model = read_photo(path), prnuloc.CameraModel.load(Path(models, f"{camera.name}.prnu"))
        truth = read_photo(camera / "ground-truth" / f"{path.stem}.png").pixels[..., 0] > 0
        analysis, mask = analyse(photo.pixels), np.zeros(truth.shape, bool)
        fingerprint = prnuloc.identify(path, model, search="quick").alignment.project(model.fingerprint)
        for repeat in find_repeats(analysis):
            odds = which_is_copy(repeat, analysis, fingerprint)
            if abs(odds) < _DECIDED:
                mask |= repeat.a.full(mask.shape) | repeat.b.full(mask.shape)
            else:
                copy = whole_copy(repeat if odds > 0 else repeat.reversed(), analysis, fingerprint)
                mask |= copy.full(mask.shape)
        scores[path.stem.rpartition("-")[0]].append(f1(mask, truth))
    _tabulate(scores)


def f1(found: np.ndarray, truth: np.ndarray) -> float:
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def _tabulate(scores: dict[str, list[float]]) -> None:
    print("| kind | found | mean F1 | median F1 |\n|---|---|---|---|")
    for kind, values in scores.items():
        found = f"{np.count_nonzero(values)} of {len(values)}"
        print(f"| {kind} | {found} | {np.mean(values):.2f} | {np.median(values):.2f} |")


if __name__ == "__main__":
    {"untouched": untouched, "clones": clones, "dataset": dataset}[sys.argv[1]](*sys.argv[2:])
