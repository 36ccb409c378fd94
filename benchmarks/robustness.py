"""The default method on innocent processing and on very large edits, as Markdown tables.

    python benchmarks/robustness.py BENCHMARK MODELS [--photos N] [--part innocent large]

BENCHMARK is the plain benchmark's folder. MODELS holds CAMERA.prnu for each of its cameras.
With all 30 untouched photos, it takes about two minutes of one core.
"""

import argparse
from collections.abc import Callable
from itertools import cycle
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

Cases = list[tuple[Path, prnuloc.CameraModel]]
"""Untouched photos, which lie in CAMERA/pristine, each with its camera."""
VERDICTS = ("tampered", "no-tampering-found", "inconclusive", "camera-not-matched")


def correct_lens(pixels: np.ndarray, amount: float) -> np.ndarray:
    """Move the corners by `amount` of their distance from the centre."""
    height, width = pixels.shape[:2]
    focal = np.hypot(height, width) / 2
    lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    return cv2.undistort(pixels, lens, np.array([amount, 0, 0, 0]))


LEVELS = np.linspace(0, 1, 256)
INNOCENT: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "nothing": np.asarray,
    "gamma 0.7": lambda pixels: np.uint8(255.9 * LEVELS**0.7)[pixels],
    "S-curve": lambda pixels: np.uint8(255.9 * (LEVELS - 0.1 * np.sin(2 * np.pi * LEVELS)))[pixels],
    "unsharp mask": lambda pixels: cv2.addWeighted(pixels, 2, cv2.GaussianBlur(pixels, (0, 0), 1.5), -1, 0),
    "bilateral filter": lambda pixels: cv2.bilateralFilter(pixels, 7, 25, 3),
    "3x3 median": lambda pixels: cv2.medianBlur(pixels, 3),
    "lens correction, 0.2%": lambda pixels: correct_lens(pixels, -0.002),
}


def table(title: str, *columns: str) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def innocent(cases: Cases) -> None:
    def verdicts(case: tuple[Path, prnuloc.CameraModel]) -> list[str]:
        pixels = read_photo(case[0]).pixels
        return [prnuloc.localize(change(pixels), case[1]).verdict for change in INNOCENT.values()]

    table("untouched photos after", *VERDICTS)
    for name, given in zip(INNOCENT, zip(*parallel_map(verdicts, cases), strict=True), strict=True):
        row(name, *map(given.count, VERDICTS))


def large(cases: Cases) -> None:
    """On the Canon cameras, whose photos show the ground: the top third becomes sky, or a side is swapped."""
    hosts = [case for case in cases if "canon" in case[0].parents[1].name]
    others = cycle(path for path, _ in cases if "canon" not in path.parents[1].name)
    skies = cycle(sorted(cases[0][0].parents[2].glob("galaxy-*/reference/*"))[:10])
    rng, (rows, columns) = np.random.default_rng(0), np.indices((1080, 1920))
    above = rows < 350 + 50 * np.sin(columns / 170)
    beside = columns < 768 + 60 * np.sin(rows / 172)

    def painted() -> np.ndarray:
        clouds = cv2.resize(random_scene((540, 960), rng)[:90], (1920, 1080), interpolation=cv2.INTER_CUBIC)
        return resave(np.uint8(np.clip(clouds + rng.normal(0, 2, (1080, 1920, 1)), 0, 255)), 92)

    table("edit", *VERDICTS, "mean F1 of `mask`")
    for name, mask, donor in (
        ("a sky from another camera", above, lambda: read_photo(next(skies)).pixels),
        ("a painted sky with added grain", above, painted),
        ("40% of the photo from another camera", beside, lambda: read_photo(next(others)).pixels),
    ):
        forged = [(splice(read_photo(path).pixels, donor(), mask), camera) for path, camera in hosts]
        results = parallel_map(lambda case: prnuloc.localize(*case), forged)
        given = [result.verdict for result in results]
        f1 = np.mean([region_f1(mask, result.mask) for result in results])
        row(name, *map(given.count, VERDICTS), f"{f1:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (innocent, large)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--photos", type=int, help="of each camera; by default all")
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    cases: Cases = []
    for path in sorted(options.models.glob("*.prnu")):
        camera, photos = (
            prnuloc.CameraModel.load(path),
            sorted(options.benchmark.glob(f"{path.stem}/pristine/*")),
        )
        cases += [(photo, camera) for photo in photos[: options.photos]]
    for name in options.part:
        parts[name](cases)


if __name__ == "__main__":
    main()
