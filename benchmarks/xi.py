"""Compare values of ξ in Eq. (11) on edits of reference photos, each left out of its camera's model.

PRNULOC_TEST_DATA=... python benchmarks/xi.py [--hosts 8]

Neither the benchmark's photos nor its outlines are used, so the result may be used to choose ξ.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import prnuloc
from prnuloc.decision import enlarge_mask
from prnuloc.evaluation.scores import Truth, region_f1
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.paper.methods import PaperMethods
from prnuloc.settings import Settings, WindowSettings
from prnuloc.simulation.edits import heal, splice
from prnuloc.simulation.shapes import random_shape

CAMERAS = ("canon-a3300", "canon-s100", "canon-sx260")
"""Those whose references are scenes."""
KINDS = ("hard", "soft")
VARIANTS = (*(("eg-etps+mo+ms", xi) for xi in (0.2, 1, 5)), ("eg-etps+ms", 1), ("so+ms", 1))
THRESHOLDS = np.arange(1, 25) / 25
STEP = 4
"""Masks are compared at a quarter of their size."""


def edits(
    host: np.ndarray, donor: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A forgery and its mask for each of the `KINDS`."""
    for kind in KINDS:
        mask = random_shape(
            host.shape, host[..., 0].size * np.exp(rng.uniform(np.log(0.02), np.log(0.12))), rng
        )
        shift = rng.integers(50, 250, 2) * rng.choice([-1, 1], 2)
        yield (
            splice(host, donor, mask) if kind == "hard" else heal(host, np.roll(host, shift, (0, 1)), mask),
            mask,
        )


def score(
    pixels: np.ndarray, mask: np.ndarray, camera: prnuloc.CameraModel
) -> list[list[tuple[float, float]]]:
    """Variants x thresholds x (region, boundary)."""
    analysis, truth, scores = (
        analyse(pixels),
        np.ascontiguousarray(mask[STEP // 2 :: STEP, STEP // 2 :: STEP]),
        [],
    )
    outline = Truth(truth)
    for method, xi in VARIANTS:
        settings = Settings(windows=WindowSettings(xi=xi))
        decision = PaperMethods(analysis, camera.fingerprint, camera.predictor, settings).decide(method)
        masks = (enlarge_mask(decision.rule(tau), truth.shape, decision.cell // STEP) for tau in THRESHOLDS)
        scores.append([(region_f1(truth, found), outline.boundary_f1(found)) for found in masks])
    return scores


def best(scores: np.ndarray) -> np.ndarray:
    """Hosts x kinds x variants x thresholds x 2 -> variants x 2: the best mean over thresholds."""
    return scores.mean(axis=(0, 1)).max(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--hosts", type=int, default=8, help="photos left out of each camera's model and edited"
    )
    count = parser.parse_args().hosts
    data, rng = Path(os.environ.get("PRNULOC_TEST_DATA", "")), np.random.default_rng(11)
    references = {name: sorted(data.glob(f"cameras/{name}/reference/*")) for name in CAMERAS}
    if not all(references.values()):
        parser.error("PRNULOC_TEST_DATA must name the folder that holds cameras")
    rows = []
    for name, paths in references.items():
        hosts = [paths[k] for k in rng.choice(len(paths), count, replace=False)]
        donors = [path for other in CAMERAS if other != name for path in references[other]]
        for left_out in (hosts[::2], hosts[1::2]):
            camera = prnuloc.enroll([path for path in paths if path not in left_out])
            for host in left_out:
                pixels = (read_photo(path).pixels for path in (host, donors[rng.integers(len(donors))]))
                rows.append([score(forged, mask, camera) for forged, mask in edits(*pixels, rng)])
    scores = np.array(rows)
    resampled = np.array([best(scores[rng.integers(len(scores), size=len(scores))]) for _ in range(2000)])
    low, high = np.percentile(resampled - resampled[:, :1], (2.5, 97.5), axis=0)
    print(f"Best mean region / boundary F1 of {len(scores) * len(KINDS)} edits. Intervals resample hosts.\n")
    print("| method | all | hard | soft | gain over the first row, 95% interval |\n|---|---|---|---|---|")
    for k, (method, xi) in enumerate(VARIANTS):
        cells = ["{:.3f} / {:.3f}".format(*best(part)[k]) for part in (scores, scores[:, :1], scores[:, 1:])]
        gain = " / ".join(f"{a:+.3f} to {b:+.3f}" for a, b in zip(low[k], high[k], strict=True)) if k else ""
        print(f"| `{method}`{f', ξ = {xi}' * ('+mo' in method)} | {' | '.join(cells)} | {gain} |")


if __name__ == "__main__":
    main()
