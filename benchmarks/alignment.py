"""How well crops, resizes and rotations are recovered, and how rarely other cameras match, on real photos.

    PRNULOC_TEST_DATA=... python benchmarks/alignment.py [recovery] [strangers] [time] [localization]

The alignments are seeded. Edited photos are re-saved as JPEG at `--quality`.
"""

import argparse
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import prnuloc
from prnuloc.evaluation.scores import region_f1
from prnuloc.imaging.orientation import TURNS, turn
from prnuloc.imaging.reading import read_photo
from prnuloc.simulation.camera import resave
from prnuloc.simulation.edits import splice
from prnuloc.simulation.shapes import random_shape

CAMERAS = Path(os.environ.get("PRNULOC_TEST_DATA", "")) / "cameras"
STUDIED = ("canon-a3300", "canon-s100", "canon-sx260", "lg-d605")
RESIZERS: list[Callable[[np.ndarray, tuple[int, int]], np.ndarray]] = [
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS)),
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)),
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR)),
    lambda pixels, size: cv2.resize(pixels, size, interpolation=cv2.INTER_AREA),
    lambda pixels, size: cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR),
]
KINDS = {  # Whether to turn, crop and resize.
    "turn": (True, False, False),
    "crop": (False, True, False),
    "crop + turn": (True, True, False),
    "resize": (False, False, True),
    "crop + resize": (False, True, True),
    "crop + resize + turn": (True, True, True),
}


@cache
def model(name: str) -> prnuloc.CameraModel:
    return prnuloc.enroll(CAMERAS / name / "reference")


@cache
def photos(name: str) -> list[np.ndarray]:
    return [read_photo(path).pixels for path in sorted((CAMERAS / name / "pristine").iterdir())]


class Edit:
    """A random alignment of one kind. Crops keep from a quarter to most of the area."""

    def __init__(self, kind: str, frame: tuple[int, ...], case: int, rng: np.random.Generator) -> None:
        turned, cropped, resized = KINDS[kind]
        self.orientation = list(TURNS)[1 + case % 7] if turned else 1
        area = (rng.uniform(0.25, 0.9) if case % 2 else 0.25) if cropped else 1
        share = area ** rng.uniform(0.25, 0.75)
        height, width = round(frame[0] * share), round(frame[1] * area / share)
        top, left = rng.integers(frame[0] - height + 1), rng.integers(frame[1] - width + 1)
        self.box = tuple(map(int, (left, top, left + width, top + height)))
        scale = 2 ** rng.uniform(-1, 1) if resized else 1
        self.size, self.resizer = (
            (round(width * scale), round(height * scale)),
            RESIZERS[case % len(RESIZERS)],
        )

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self.box
        return turn(
            self.resizer(np.ascontiguousarray(pixels[top:bottom, left:right]), self.size), self.orientation
        )

    def error(self, match: prnuloc.Match) -> float:
        """The most that an edge is misplaced, in the sensor's pixels; infinite without a match."""
        if not match.matched or match.alignment.orientation != self.orientation:
            return np.inf
        return float(np.abs(np.subtract(match.alignment.box, self.box)).max())


def saved(pixels: np.ndarray, quality: int | None) -> np.ndarray:
    return resave(pixels, quality) if quality else pixels


def recovery(options: argparse.Namespace) -> None:
    """Recovered means matched, with the right orientation and every edge within 2 px."""
    print("| edit | recovered | median error, px | largest error, px | lowest PCE | median s | longest s |")
    print("|---|---|---|---|---|---|---|")
    for number, kind in enumerate(KINDS):
        rng, rows = np.random.default_rng([1, number]), []
        for name in STUDIED:
            slowest = all(KINDS[kind])
            for case in rng.permutation(options.cases)[: max(options.cases // 5, 1) if slowest else None]:
                pixels = photos(name)[case % len(photos(name))]
                edit = Edit(kind, pixels.shape, case, rng)
                questioned, camera = saved(edit.apply(pixels), options.quality), model(name)
                start = options.clock()
                match = prnuloc.identify(questioned, camera)
                if edit.error(match) > 2:
                    print(f"missed: {name}, {kind}, box {edit.box} as {edit.size}", file=sys.stderr)
                rows.append((edit.error(match), match.pce, options.clock() - start))
        errors, pces, times = np.transpose(rows)
        found = np.isfinite(errors)
        print(
            f"| {kind} | {np.sum(errors <= 2)} of {len(rows)} | {np.median(errors):.2f} "
            f"| {errors[found].max():.2f} "
            f"| {pces[found].min():.0f} | {np.median(times):.2f} | {times.max():.2f} |",
            flush=True,
        )


def strangers(options: argparse.Namespace) -> None:
    """Under a calibrated or cautious p-value, at most a share p of the pairs falls below p."""
    names, rng = sorted(path.name for path in CAMERAS.iterdir()), np.random.default_rng(2)
    pairs = [(a, pixels, b) for a in names for pixels in photos(a) for b in names if a != b]
    twins = [pair for pair in pairs if pair[0][:-1] == pair[2][:-1]]
    others = [pairs[i] for i in rng.permutation(len(pairs))]
    runs = {  # Pairs, the edit and the search.
        "as stored": (pairs, None, "none"),
        "8 orientations": (pairs, None, "auto"),
        "two bodies of one model, as stored": (twins, None, "none"),
        "cropped": (twins + others[:95], "crop", "quick"),
        "resized": (twins + others[:95], "resize", "quick"),
        "full search": ((twins + others)[: options.full], "crop + resize", "full"),
    }
    print("| search | pairs | matched | highest PCE | p < 0.1 | p < 0.01 | lowest p |")
    print("|---|---|---|---|---|---|---|")
    for title, (chosen, kind, search) in runs.items():
        matches = []
        for case, (_, pixels, camera) in enumerate(chosen):
            questioned = Edit(kind, pixels.shape, case, rng).apply(pixels) if kind else pixels
            matches.append(prnuloc.identify(questioned, model(camera), search=search))
        p = np.array([match.p_value for match in matches])
        print(
            f"| {title} | {len(p)} | {sum(m.matched for m in matches)} | {max(m.pce for m in matches):.1f} "
            f"| {np.sum(p < 0.1)} | {np.sum(p < 0.01)} | {p.min():.2g} |",
            flush=True,
        )


def worst_times(options: argparse.Namespace) -> None:
    """Another camera's photo never matches, so every search runs to its end."""
    camera, pixels = model(STUDIED[0]), photos(STUDIED[1])[0]
    print("| search that finds nothing, 1080p camera | s |\n|---|---|")
    for title, questioned, search in [
        ("as stored", pixels, "none"),
        ("8 orientations", pixels, "quick"),
        ("orientations and crops, 1000 x 1000 px", pixels[:1000, :1000], "quick"),
        ("full, 1920 x 1080 px", pixels, "full"),
        ("full, 1080 x 700 px", pixels[:700, :1080], "full"),
        ("full, 960 x 540 px", pixels[:540, :960], "full"),
    ]:
        prnuloc.identify(questioned, camera, search="none" if questioned is pixels else "quick")
        start = options.clock()
        prnuloc.identify(questioned, camera, search=search)
        print(f"| {title} | {options.clock() - start:.2f} |", flush=True)


def localization(options: argparse.Namespace) -> None:
    """Splices saved without loss: F1 after each edit, and of the aligned result on the same area."""
    rng, scores = np.random.default_rng(3), defaultdict(list)
    for number, name in enumerate(STUDIED):
        for case in range(options.cases):
            host, donors = photos(name)[case % len(photos(name))], photos(STUDIED[number - 1])
            truth = random_shape(host.shape, 0.08 * host[..., 0].size, rng)
            forged = splice(host, donors[case % len(donors)], truth, 0.8)
            aligned = prnuloc.localize(forged, model(name)).mask
            for kind in list(KINDS)[:-1]:
                edits = [Edit(kind, host.shape, case, rng) for _ in range(4)]
                edit = max(edits, key=lambda edit: edit.apply(truth * np.uint8(255)).mean())
                kept = edit.apply(truth * np.uint8(255)) > 127
                if kept.any():
                    result = prnuloc.localize(edit.apply(forged), model(name))
                    before = region_f1(kept, edit.apply(aligned * np.uint8(255)) > 127)
                    scores[kind].append((result.match.matched, before, region_f1(kept, result.mask)))
    print("| edit | matched | F1 aligned | F1 edited | if matched: aligned | edited |")
    print("|---|---|---|---|---|---|")
    for kind, rows in scores.items():
        matched, pairs = np.array(rows)[:, 0] > 0, np.array(rows)[:, 1:]
        means = " | ".join(f"{mean:.3f}" for mean in (*pairs.mean(0), *pairs[matched].mean(0)))
        print(f"| {kind} | {matched.sum()} of {len(rows)} | {means} |", flush=True)


def main() -> None:
    parts = {"recovery": recovery, "strangers": strangers, "time": worst_times, "localization": localization}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="all of them by default")
    parser.add_argument("--cases", type=int, default=7, help="for each camera and kind of edit")
    parser.add_argument("--full", type=int, default=20, help="pairs of cameras for the full search")
    parser.add_argument("--quality", type=int, default=95, help="0 saves without loss")
    parser.add_argument(
        "--cpu",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="report processor time",
    )
    options = parser.parse_args()
    if not CAMERAS.is_dir() or set(options.parts) - set(parts):
        parser.error(f"set PRNULOC_TEST_DATA to the test photos' folder, and choose among {', '.join(parts)}")
    for part in options.parts or parts:
        parts[part](options)
        print()


if __name__ == "__main__":
    main()
