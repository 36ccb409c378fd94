"""How well changes of geometry are undone, how rarely other cameras match, and how long it takes.

    PRNULOC_TEST_DATA=... python benchmarks/alignment.py [recovery] [strangers] [time]

The changes are those of transforms.py, seeded, and re-saved as JPEG at quality 92.
"""

import argparse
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
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.simulation.camera import resave
from tests.naive.residual import plain_residual

CAMERAS = Path(os.environ.get("PRNULOC_TEST_DATA", "")) / "cameras"
STRONG = 500
"""The PCE from which a photo takes part in `recovery`."""


@cache
def model(name: str) -> prnuloc.CameraModel:
    return prnuloc.enroll(CAMERAS / name / "reference")


@cache
def quarter(name: str) -> prnuloc.CameraModel:
    return replace(
        model(name), fingerprint=model(name).fingerprint[:540, :960].copy(), references=(), totals=None
    )


@cache
def photos() -> list[tuple[str, np.ndarray]]:
    return [(path.parts[-3], read_photo(path).pixels) for path in sorted(CAMERAS.glob("*/pristine/*"))]


@cache
def strong_photos() -> list[tuple[str, np.ndarray]]:
    return [one for one in photos() if prnuloc.identify(one[1], model(one[0]), search="quick").pce >= STRONG]


def pasted(name: str, pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The photo with 500 x 380 px of another camera's near its centre, and the mask as an image."""
    donors = [other for camera, other in strong_photos() if camera != name]
    top, left = rng.integers(250, 450), rng.integers(450, 970)
    mask = np.zeros_like(pixels)
    mask[top : top + 380, left : left + 500] = 255
    return np.where(mask, donors[rng.integers(len(donors))], pixels), mask


def recovery(options: argparse.Namespace) -> None:
    """Each case is examined untouched and with a paste."""
    print("| change | cases | matched | untouched but tampered | paste: F1 of 0.7 or more | median F1 |")
    print("|---|--:|--:|--:|--:|--:|")
    kinds = {"none": lambda image, _: image} | TRANSFORMS | FULL_SEARCH
    for number, (kind, change) in enumerate(kinds.items()):
        if not (options.kinds in kind if options.kinds else kind not in FULL_SEARCH):
            continue
        rows, rng = [], np.random.default_rng([options.seed, number])
        for case in rng.permutation(len(strong_photos()))[: options.cases]:
            name, pixels = strong_photos()[case]
            forged, mask = pasted(name, pixels, rng)
            blank, truth, *versions = (
                change(image, np.random.default_rng([options.seed, number, case]))
                for image in (0 * mask, mask, pixels, forged)
            )
            search = "full" if kind in FULL_SEARCH else "auto"
            untouched, edited = (
                prnuloc.localize(resave(one, 92), model(name), search=search) for one in versions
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
    names, rng = sorted(path.name for path in CAMERAS.iterdir()), np.random.default_rng(options.seed)
    bodies = {"nikon-d70-a": "nikon-d70-b", "nikon-d70-b": "nikon-d70-a"}
    twins = [
        (read_photo(path).pixels, bodies[a]) for a in bodies for path in sorted((CAMERAS / a).glob("*/*"))
    ]
    others = [(pixels, b) for a, pixels in photos() for b in names if a != b]
    changes = list(TRANSFORMS.values())
    runs = {
        "two bodies of one model": (twins, False),
        "two bodies of one model, changed": (twins, True),
        "other cameras": (others, False),
        "other cameras, changed": (others, True),
    }
    print("| photos | pairs | matched | highest PCE | p < 0.1 | p < 0.01 | lowest p |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for title, (pairs, changed) in runs.items():
        matches = []
        for case in rng.permutation(len(pairs))[: options.pairs]:
            pixels, camera = pairs[case]
            fingerprint = model(camera)
            if options.quarter and pairs is others:
                pixels, fingerprint = pixels[:540, :960], quarter(camera)
            questioned = resave(changes[case % len(changes)](pixels, rng), 92) if changed else pixels
            matches.append(prnuloc.identify(questioned, fingerprint))
            if matches[-1].p_value < 0.01:
                print(f"{title} {case}, {camera}: {matches[-1]}", file=sys.stderr)
        p = np.array([match.p_value for match in matches])
        print(
            f"| {title} | {len(p)} | {sum(m.matched for m in matches)} | {max(m.pce for m in matches):.1f} "
            f"| {np.sum(p < 0.1)} | {np.sum(p < 0.01)} | {p.min():.2g} |",
            flush=True,
        )


def times(options: argparse.Namespace) -> None:
    """In B, the time of the plain residual at the sensor's size. Tiled photos stand in for large ones."""

    def seconds(call: Callable[[], object]) -> float:
        start = options.clock()
        call()
        return options.clock() - start

    (name, own), (_, foreign) = strong_photos()[0], strong_photos()[-1]
    rng = np.random.default_rng(0)
    large = prnuloc.CameraModel.from_fingerprint(rng.standard_normal((3000, 4000), np.float32))
    analysis, aligned = analyse(own), prnuloc.identify(own, model(name)).alignment

    def check() -> None:
        settle(levelled_residual(analysis), model(name).fingerprint, aligned)

    print("| sensor | work | B |\n|---|---|--:|")
    for camera, photo in ((model(name), foreign), (large, np.tile(foreign, (3, 3, 1))[:3000, :4000])):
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
    parser.add_argument("--pairs", type=int, help="at most, for each row of strangers")
    parser.add_argument("--quarter", action="store_true", help="quicker: other cameras at 960 x 540 px")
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
