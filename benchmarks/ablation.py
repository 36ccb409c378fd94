"""What each part of the learned method adds, as a Markdown table. Parts are removed without retraining.

The edits are made to the references of the cameras that no network saw, each left out of its fingerprint.

    python -m benchmarks.ablation DATA CACHE       (CACHE holds CAMERA.prnu)
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.clues.evidence_model import shipped
from prnuloc.clues.missing.calibration import Evidence, calibrate, gather
from prnuloc.clues.missing.cells import measure_cells
from prnuloc.clues.missing.history import history_breaks
from prnuloc.clues.missing.pooling import pool
from prnuloc.clues.outline import logistic, refine
from prnuloc.compute import parallel_map
from prnuloc.decision import enlarge
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.evaluation.scores import Truth
from prnuloc.evaluation.tables import table
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.settings import CELL
from training.sources import ALWAYS, pick
from training.trials import edit


def variants(pixels: np.ndarray, camera: CameraModel) -> Iterator[tuple[str, np.ndarray]]:
    """Each variant's name and probability map."""
    analysis, prior, model = analyse(pixels), camera.prior, shipped()
    cells, breaks = measure_cells(analysis, camera.fingerprint), history_breaks(analysis)
    quality = enlarge(prior.quality, cells.coverage.shape, None)
    whole = gather(cells, model, quality)
    expected = calibrate(whole).expected

    def pooled(
        evidence: Evidence, means: np.ndarray | None = None, history: np.ndarray = breaks
    ) -> np.ndarray:
        means = calibrate(evidence).expected if means is None else means
        return refine(pool(evidence, means, history, model)[0], pixels, CELL)

    yield "everything", pooled(whole)
    yield "no refinement of the outline", logistic(pool(whole, expected, breaks, model)[0])
    yield "no map of the fingerprint's quality", pooled(gather(cells, model))
    yield "no correction for the photo's traits", pooled(replace(whole, traits=0 * whole.traits))
    yield "no calibration: the enrolment's gain", pooled(whole, prior.gain * whole.predicted)
    yield "no JPEG history", pooled(whole, expected, 0 * breaks)
    yield "no looks or history", pooled(replace(whole, features=0 * whole.features), expected, 0 * breaks)
    yield "no evidence", pooled(replace(whole, score=expected / 2), expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    options = parser.parse_args()
    paths = [
        path for path in sorted(options.data.glob("cameras/*/reference/*")) if path.parts[-3] not in ALWAYS
    ]
    scenes = sorted(options.data.glob("scenes/*"))

    def score(number: int) -> dict[str, tuple[float, float]]:
        path, rng = paths[number], np.random.default_rng(number)
        photo, kind = read_photo(path), ("foreign", "shot")[number % 2]
        camera = without_own_share(photo, CameraModel.load(options.cache / f"{path.parts[-3]}.prnu"))
        donor = read_photo(pick(scenes if kind == "foreign" else sorted(path.parent.iterdir()), rng)).pixels
        pixels, mask = edit(photo.pixels, donor, kind, rng)
        truth = Truth(np.ascontiguousarray(mask[2::4, 2::4]))
        return {
            name: truth.f1(enlarge(found, truth.forged.shape, None) > 0.5)
            for name, found in variants(pixels, camera)
        }

    cases = parallel_map(score, range(len(paths)))
    rows = ([name, *map("{:.3f}".format, np.mean([case[name] for case in cases], 0))] for name in cases[0])
    print(f"Mean F1 over {len(cases)} edits.\n\n{table(['variant', 'region', 'boundary'], rows)}")


if __name__ == "__main__":
    main()
