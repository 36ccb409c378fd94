"""How well changes of geometry are undone, how rarely other cameras match, and how long it takes.

    PRNULOC_TEST_DATA=... python benchmarks/alignment.py [recovery] [strangers] [time] [--models FOLDER]

The changes are those of transforms.py, seeded, and re-saved as JPEG at quality 92.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

import prnuloc
from benchmarks.transforms import FULL_SEARCH, TRANSFORMS, resized
from prnuloc.evaluation.scores import region_f1
from prnuloc.geometry.correlation import levelled_residual
from prnuloc.geometry.settling import settle
from prnuloc.geometry.wording import dimensions
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.simulation.camera import resave
from tests.naive.residual import plain_residual

CAMERAS = Path(os.environ.get("PRNULOC_TEST_DATA", "")) / "cameras"
STRONG = 500
"""The PCE from which a photo takes part in `recovery`."""
STRANGERS = 520
BODIES = {"nikon-d70-a": "nikon-d70-b", "nikon-d70-b": "nikon-d70-a"}


@cache
def model(name: str, folder: Path | None) -> prnuloc.CameraModel:
    if folder:
        return prnuloc.CameraModel.load(folder / f"{name}.prnu")
    return prnuloc.enroll(CAMERAS / name / "reference")


@cache
def photos() -> list[tuple[str, np.ndarray]]:
    return [(path.parts[-3], read_photo(path).pixels) for path in sorted(CAMERAS.glob("*/pristine/*"))]


@cache
def strong_photos(models: Path | None) -> list[tuple[str, np.ndarray]]:
    return [
        one
        for one in photos()
        if prnuloc.identify(one[1], model(one[0], models), search="none").pce >= STRONG
    ]


def pasted(
    pixels: np.ndarray, donors: list[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The photo with 500 x 380 px of a donor near its centre, and the mask as an image."""
    top, left = rng.integers(250, 450), rng.integers(450, 970)
    mask = np.zeros_like(pixels)
    mask[top : top + 380, left : left + 500] = 255
    return np.where(mask, donors[rng.integers(len(donors))], pixels), mask


def recovery(options: argparse.Namespace) -> None:
    """Each case is examined untouched and with a paste."""
    print("| change | cases | matched | untouched but tampered | paste: F1 of 0.7 or more | median F1 |")
    print("|---|--:|--:|--:|--:|--:|")
    strong = strong_photos(options.models)
    kinds = {"none": lambda image, _: image} | TRANSFORMS | FULL_SEARCH
    for number, (kind, change) in enumerate(kinds.items()):
        if not (options.kinds in kind if options.kinds else kind not in FULL_SEARCH):
            continue
        rows, rng = [], np.random.default_rng([options.seed, number])
        for case in rng.permutation(len(strong))[: options.cases]:
            name, pixels = strong[case]
            forged, mask = pasted(pixels, [other for camera, other in strong if camera != name], rng)
            blank, truth, *versions = (
                change(image, np.random.default_rng([options.seed, number, case]))
                for image in (0 * mask, mask, pixels, forged)
            )
            search = "full" if kind in FULL_SEARCH else "auto"
            untouched, edited = (
                prnuloc.localize(resave(one, 92), model(name, options.models), search=search)
                for one in versions
            )
            f1 = region_f1((truth.astype(int) - blank)[..., 0] > 127, edited.mask)
            rows.append((untouched.match.matched, untouched.verdict == "tampered", f1 >= 0.7, f1))
            if rows[-1][:3] != (True, False, True):
                found = untouched.match.alignment.describe() if untouched.match.matched else "no match"
                print(f"{kind}, {name} {case}: {untouched.verdict}, F1 {f1:.2f}; {found}", file=sys.stderr)
        counts = " | ".join(f"{count:.0f}" for count in np.sum(rows, axis=0)[:3])
        print(f"| {kind} | {len(rows)} | {counts} | {np.median(rows, axis=0)[3]:.2f} |", flush=True)


def strangers(options: argparse.Namespace) -> None:
    """The default search. Under a cautious p-value, at most a share p of the pairs falls below p."""
    lines = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    records = [json.loads(line) for line in lines]
    for number, pair in list(enumerate(_stranger_pairs(options.seed)))[len(records) : options.pairs]:
        records.append(_try_stranger(*pair, options.models, np.random.default_rng([options.seed, number])))
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(records[-1]), file=log)
    print("| photos | pairs | matched | highest PCE | p < 0.5 | p < 0.1 | p < 0.01 | lowest p |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for title in [*sorted({record["row"] for record in records}), "all"]:
        rows = [
            [one[key] for key in ("matched", "pce", "p")] for one in records if title in (one["row"], "all")
        ]
        matched, pce, p = np.transpose(rows)
        below = " | ".join(str(np.sum(p < level)) for level in (0.5, 0.1, 0.01))
        print(f"| {title} | {len(p)} | {matched.sum():.0f} | {pce.max():.1f} | {below} | {p.min():.2g} |")


def _stranger_pairs(seed: int) -> list[tuple[Path, str, bool, bool]]:
    """Photo, camera, whether the photo is changed, and whether both are cut to a quarter; shuffled.

    Each photo of the two D70 bodies meets the other body, whole and cut. To save time, most others are cut.
    """
    rng, paths = np.random.default_rng(seed), sorted(CAMERAS.glob("*/*/*"))
    twins = [(path, BODIES[path.parts[-3]]) for path in paths if path.parts[-3] in BODIES]
    names = sorted({path.parts[-3] for path in paths})
    others = [
        (path, name)
        for path in paths
        for name in names
        if name != path.parts[-3] and (path, name) not in twins
    ]
    pairs = [(*twin, changed, cut) for twin in twins for changed in (False, True) for cut in (False, True)]
    for count, index in enumerate(rng.permutation(len(others))[: STRANGERS - len(pairs)]):
        pairs.append((*others[index], count % 2 == 1, count % 9 > 0))
    return [pairs[index] for index in rng.permutation(len(pairs))]


def _try_stranger(
    path: Path, name: str, changed: bool, cut: bool, models: Path | None, rng: np.random.Generator
) -> dict:
    pixels, camera = read_photo(path).pixels, model(name, models)
    if cut:  # The same part of both, so that what cameras share stays in step.
        top, left = 536 * rng.integers(2), 960 * rng.integers(2)
        part = np.s_[top : top + 540, left : left + 960]
        pixels = np.ascontiguousarray(pixels[part])
        camera = replace(camera, fingerprint=camera.fingerprint[part].copy(), references=(), totals=None)
    kind = str(rng.choice(list(TRANSFORMS))) if changed else "none"
    match = prnuloc.identify(resave(TRANSFORMS[kind](pixels, rng), 92) if changed else pixels, camera)
    row = "two bodies of one model" if BODIES.get(path.parts[-3]) == name else "other cameras"
    return {
        "row": f"{row}, {dimensions(camera.shape)}",
        "photo": "/".join(path.parts[-3:]),
        "camera": name,
        "change": kind,
        "matched": match.matched,
        "pce": match.pce,
        "p": match.p_value,
    }


def times(options: argparse.Namespace) -> None:
    """In B, the time of the plain residual at the sensor's size. Tiled photos stand in for large ones."""

    def seconds(call: Callable[[], object]) -> float:
        start = options.clock()
        call()
        return options.clock() - start

    (name, own), *_, (_, foreign) = strong_photos(options.models)
    small, rng = model(name, options.models), np.random.default_rng(0)
    large = prnuloc.CameraModel.from_fingerprint(rng.standard_normal((3000, 4000), np.float32))
    analysis, aligned = analyse(own), prnuloc.identify(own, small).alignment

    def check() -> None:
        settle(levelled_residual(analysis), small.fingerprint, aligned)

    print("| sensor | work | B |\n|---|---|--:|")
    for camera, photo in ((small, foreign), (large, np.tile(foreign, (3, 3, 1))[:3000, :4000])):
        calls: dict[str, Callable[[], object]] = {
            "no match, the sensor's size": partial(prnuloc.identify, photo, camera),
            "no match, 0.4x": partial(prnuloc.identify, resized(photo, 0.4), camera),
            "no match, a crop": partial(prnuloc.identify, photo[: len(photo) * 3 // 4, : len(photo)], camera),
        }
        if camera is not large:
            calls["checking an aligned photo"] = check
        repeats = range(1 if camera is large else 3)
        yardstick = min(seconds(partial(plain_residual, photo)) for _ in repeats)
        for title, call in calls.items():
            ratio = min(seconds(call) for _ in repeats) / yardstick
            print(f"| {camera.fingerprint.size / 1e6:.0f} MP | {title} | {ratio:.3g} |", flush=True)


def main() -> None:
    parts = {"recovery": recovery, "strangers": strangers, "time": times}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="all of them by default")
    parser.add_argument("--cases", type=int, default=8, help="for each kind of change")
    parser.add_argument("--kinds", default="", help="only changes with this in their name, such as 15°")
    parser.add_argument("--models", type=Path, help="a folder of CAMERA.prnu, to use instead of enrolling")
    parser.add_argument("--pairs", type=int, help="of strangers, at most; 0 only sums up the log")
    parser.add_argument("--log", type=Path, help="a line for each pair of strangers; a rerun goes on from it")
    parser.add_argument("--seed", type=int, default=1)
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
