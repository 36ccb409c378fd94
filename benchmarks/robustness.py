"""The default method on innocent processing, large edits and large frames, as Markdown tables.

    python benchmarks/robustness.py BENCHMARK MODELS [--part innocent large frames]

BENCHMARK is the benchmark's folder. MODELS holds CAMERA.prnu for each of its cameras.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import prnuloc
from prnuloc.compute import parallel_map
from prnuloc.evaluation.scores import region_f1
from prnuloc.imaging.reading import read_photo
from prnuloc.simulation.camera import resave
from prnuloc.simulation.edits import splice
from prnuloc.simulation.scenes import random_scene

Cameras = dict[Path, prnuloc.CameraModel]
VERDICTS = ("tampered", "no-tampering-found", "inconclusive", "camera-not-matched")


def correct_lens(pixels: np.ndarray, amount: float, zoom: float = 1.0) -> np.ndarray:
    """Move the corners by `amount` of their distance from the centre."""
    height, width = pixels.shape[:2]
    focal = np.hypot(height, width) / 2
    lens, view = (np.array([[f, 0, width / 2], [0, f, height / 2], [0, 0, 1]]) for f in (focal, focal * zoom))
    return cv2.undistort(pixels, lens, np.array([amount, 0, 0, 0]), None, view)


LEVELS = np.linspace(0, 1, 256)
INNOCENT: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gamma 0.7": lambda pixels: np.uint8(255.9 * LEVELS**0.7)[pixels],
    "S-curve": lambda pixels: np.uint8(255.9 * (LEVELS - 0.1 * np.sin(2 * np.pi * LEVELS)))[pixels],
    "unsharp mask": lambda pixels: cv2.addWeighted(pixels, 2, cv2.GaussianBlur(pixels, (0, 0), 1.5), -1, 0),
    "bilateral filter": lambda pixels: cv2.bilateralFilter(pixels, 7, 25, 3),
    "3x3 median": lambda pixels: cv2.medianBlur(pixels, 3),
    "lens correction, 0.2%": lambda pixels: correct_lens(pixels, -0.002),
    "lens correction, 1%": lambda pixels: correct_lens(pixels, -0.01),
    "lens correction, 1%, refitted": lambda pixels: correct_lens(pixels, 0.01, 1.01),
}


def photos(folder: Path, kind: str) -> list[np.ndarray]:
    return [read_photo(path).pixels for path in sorted((folder / kind).iterdir())]


def table(title: str, *columns: str) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def count_verdicts(name: str, cases: list, change: Callable[[np.ndarray], np.ndarray]) -> None:
    counts = Counter(parallel_map(lambda case: prnuloc.localize(change(case[0]), case[1]).verdict, cases))
    row(name, *(counts[verdict] for verdict in VERDICTS))


def mask_f1(case: tuple[np.ndarray, prnuloc.CameraModel, np.ndarray]) -> float:
    return region_f1(case[2], prnuloc.localize(case[0], case[1]).mask)


def innocent(cameras: Cameras) -> None:
    table("pristine photos after", *VERDICTS)
    cases = [(photo, camera) for folder, camera in cameras.items() for photo in photos(folder, "pristine")]
    for name, change in INNOCENT.items():
        count_verdicts(name, cases, change)


def large(cameras: Cameras) -> None:
    """On the Canon cameras, whose photos show the ground: the top third becomes sky, or a side is swapped."""
    table("edit", "photos", "mean F1 of `mask`", "photos with F1 of 0.7 or more")
    rng, (rows, columns) = np.random.default_rng(0), np.indices((1080, 1920))
    donors = cycle(
        photo for folder in cameras if "canon" not in folder.name for photo in photos(folder, "pristine")
    )

    skies = cycle(photos(next(folder for folder in cameras if "galaxy" in folder.name), "reference")[:10])
    above = rows < 350 + 50 * np.sin(columns / 170)

    def painted() -> np.ndarray:
        clouds = cv2.resize(random_scene((540, 960), rng)[:90], (1920, 1080), interpolation=cv2.INTER_CUBIC)
        return resave(np.uint8(np.clip(clouds + rng.normal(0, 2, (1080, 1920, 1)), 0, 255)), 92)

    for name, mask, donor in (
        ("a sky from another camera", above, lambda: next(skies)),
        ("a painted sky with added grain", above, painted),
        ("40% of the photo", columns < 768 + 60 * np.sin(rows / 172), lambda: next(donors)),
    ):
        hosts = [
            (p, c)
            for folder, c in cameras.items()
            if "canon" in folder.name
            for p in photos(folder, "pristine")
        ]
        scores = np.array(parallel_map(mask_f1, [(splice(p, donor(), mask), c, mask) for p, c in hosts]))
        row(name, len(scores), f"{scores.mean():.3f}", (scores >= 0.7).sum())


def mosaic(tiles: list[np.ndarray]) -> np.ndarray:
    """Six 1080p planes as one of 12.4 MP."""
    return np.vstack([np.hstack(tiles[start : start + 2]) for start in (0, 2, 4)])


def frames(cameras: Cameras) -> None:
    """No camera here has 12 MP, so six photos of one stand for a frame of a sensor with six copies of it."""
    scores, untouched = [], []
    for folder, camera in cameras.items():
        pristine = list(islice(cycle(photos(folder, "pristine")), 6))
        assert camera.prior is not None
        prior = camera.prior
        zones = cv2.resize(mosaic([prior.quality] * 6), prior.quality.shape, interpolation=cv2.INTER_AREA)
        big = replace(
            camera,
            fingerprint=mosaic([camera.fingerprint] * 6),
            prior=replace(prior, quality=zones),
        )
        untouched.append((mosaic(pristine), big))
        if "canon" in folder.name:
            for forged, truth in zip(
                photos(folder, "tampered-realistic"), photos(folder, "ground-truth"), strict=True
            ):
                mask = truth[..., 0] > 0
                framed = mosaic([forged, *pristine[1:]]), big, mosaic([mask] + [np.zeros_like(mask)] * 5)
                scores.append((mask_f1((forged, camera, mask)), mask_f1(framed)))
    table("the same edits in", "edits", "mean F1 of `mask`", "found")
    for name, column in zip(("2 MP", "12 MP"), np.transpose(scores), strict=True):
        row(name, len(column), f"{column.mean():.3f}", np.count_nonzero(column))
    table("pristine", *VERDICTS)
    count_verdicts("12 MP frames", untouched, np.asarray)


def main() -> None:
    parts = {part.__name__: part for part in (innocent, large, frames)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    paths = sorted(options.models.glob("*.prnu"))
    cameras = {options.benchmark / path.stem: prnuloc.CameraModel.load(path) for path in paths}
    for name in options.part:
        parts[name](cameras)


if __name__ == "__main__":
    main()
