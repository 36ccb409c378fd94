"""What each part of the learned method adds, as a Markdown table. Parts are removed without retraining.

python -m training.validation DATA CASES
python benchmarks/ablation.py CASES
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import prnuloc
from prnuloc.clues.evidence_model import shipped
from prnuloc.clues.missing.calibration import calibrate, gather
from prnuloc.clues.missing.cells import BAND_SIZE, NOISE, measure_cells
from prnuloc.clues.missing.pooling import pool
from prnuloc.clues.outline import logistic, refine
from prnuloc.compute import parallel_map
from prnuloc.decision import enlarge
from prnuloc.evaluation.scores import THRESHOLDS, Truth
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.settings import CELL


def variants(pixels: np.ndarray, camera: prnuloc.CameraModel) -> Iterator[tuple[str, np.ndarray]]:
    """Each variant's name and probability map."""
    assert camera.prior is not None
    cells, prior = measure_cells(analyse(pixels), camera.fingerprint), camera.prior
    evidence = gather(cells, shipped(), enlarge(prior.quality, cells.coverage.shape, None), prior.effects)
    features, score, expected = cells.features, evidence.score, calibrate(evidence).expected

    def pooled(looks: np.ndarray, scores: np.ndarray, means: np.ndarray) -> np.ndarray:
        return refine(pool(looks, scores, means, shipped()), pixels, CELL)

    yield "everything", pooled(features, score, expected)
    yield "no refinement of the outline", logistic(pool(features, score, expected, shipped()))
    yield (
        "no self-calibration: the enrolment's gain",
        pooled(features, score, prior.gain * evidence.predicted),
    )
    bare = gather(cells, shipped())
    yield "no prior from enrolment", pooled(features, bare.score, calibrate(bare).expected)
    yield (
        "no dependence on content: one μ a photo",
        pooled(features, score, np.full_like(score, abs(score.mean()))),
    )
    energy = np.sqrt(np.exp(features[NOISE] / 0.7) * BAND_SIZE[:, None, None])
    plain = (energy * cells.scores).sum(0) / np.linalg.norm(energy, axis=0)
    yield "no weighting of bands", pooled(features, plain, calibrate(replace(evidence, score=plain)).expected)
    yield "no looks: the network sees only the evidence", pooled(0 * features, score, expected)
    yield "no evidence: the network sees only the looks", pooled(features, expected / 2, expected)
    ratio = cv2.boxFilter(expected * (expected / 2 - score), -1, (17, 17), normalize=False)
    yield "no network: the ratio summed over 136 px windows", logistic(ratio / 4)


def score_case(path: Path) -> dict[str, list[tuple[float, float]]]:
    folder = path.parents[1]
    truth = Truth(read_photo(folder / "ground-truth" / path.name).pixels[2::4, 2::4, 0] > 0)
    found = variants(read_photo(path).pixels, prnuloc.CameraModel.load(folder / "camera.prnu"))
    small = {name: enlarge(probability, truth.forged.shape, None) for name, probability in found}
    return {
        name: [truth.f1(probability > t) for t in THRESHOLDS[1::2]] for name, probability in small.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    cases = parallel_map(score_case, sorted(parser.parse_args().cases.glob("*/tampered-realistic/*")))
    print(f"Best mean F1 over {len(cases)} edits.\n\n| variant | region | boundary |\n|---|---|---|")
    for name in cases[0]:
        print(
            "| {} | {:.3f} | {:.3f} |".format(name, *np.mean([case[name] for case in cases], axis=0).max(0))
        )


if __name__ == "__main__":
    main()
