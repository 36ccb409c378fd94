"""The table of all methods, and each of the paper's claims beside what was measured, as Markdown.

    prnuloc evaluate DATASET --method paper -o RESULTS [--quality 100 95 90 85 80 75]
    python benchmarks/claims.py RESULTS [--jpeg OTHER_RESULTS] [--dataset DATASET [--models DIR]]

--jpeg takes the JPEG trend from another run, which may have fewer methods. --dataset adds Fig. 3's ratio.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from prnuloc import CameraModel, Evaluation
from prnuloc.evaluation.dataset import read_dataset
from prnuloc.evaluation.experiment import model_path
from prnuloc.evaluation.masks import read_truth
from prnuloc.evaluation.outputs import RESULTS
from prnuloc.evaluation.statistics import MEASURES, Sample, estimate, resampling_weights
from prnuloc.evaluation.summary import ALL, pick
from prnuloc.evaluation.tables import TITLES, table, with_interval
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.paper.planes import planes
from prnuloc.paper.regions.labelled import Superpixels
from prnuloc.paper.segmentation.segmenter import Segmenter
from prnuloc.progress import silent
from prnuloc.settings import SEGMENTERS, SegmentationSettings

HARD, SOFT = "hard+mixed", "soft+mixed"
# Scheme, subset, and the paper's gains in region and boundary F1: best segmenter over single orientation.
GAINS = [
    ("mo+ms", ALL, "+7.5%", "+18.7%"),
    ("mo+ms", HARD, "+10.9%", "+28.6%"),
    ("mo+ms", SOFT, "comparable", "comparable"),
    ("ms", ALL, "ahead", "+11.8%"),
    ("aw", ALL, "ahead", "+12.4%"),
    ("ms", HARD, "+9.6%", "+21.8%"),
    ("ms", SOFT, "slightly behind", "slightly behind"),
]
FIGURE_3_COUNTS = (1000, 1400, 1800, 2200, 2600, 3000)


def all_methods(evaluation: Evaluation) -> str:
    columns = [(ALL, "best_mean"), (ALL, "mean_peak")]
    columns += [(subset, "best_mean") for subset in ("hard", "soft") if subset in evaluation.subsets]
    rows = []
    for method in evaluation.methods:
        scores = pick(evaluation.scores, quality=None, method=method)
        cells = [pick(scores, subset=subset, statistic=statistic) for subset, statistic in columns]
        rows.append([f"`{method}`", *(" / ".join(f"{row['value']:.3f}" for row in cell) for cell in cells)])
    titles = [TITLES[statistic] + ("" if subset == ALL else f", {subset}") for subset, statistic in columns]
    return table(["method", *titles], rows)


def by_segmenter(sample: Sample, scheme: str, measure: str) -> np.ndarray:
    """Each segmenter's draws of the best mean F1."""
    return np.array([sample.draws(f"{segmenter}+{scheme}", measure) for segmenter in SEGMENTERS])


def gain(ahead: np.ndarray, behind: np.ndarray) -> str:
    if not behind.all():  # A ratio to zero has no interval.
        return f"{ahead[0]:.3f} against {behind[0]:.3f}"
    return with_interval(estimate(ahead / behind - 1), "+.1%")


def claims(evaluation: Evaluation) -> Iterator[list[str]]:
    """Claim, subset, and for each measure the paper's word and the measurement."""
    sample = {subset: evaluation.sample(subset) for subset in (ALL, HARD, SOFT)}

    def row(claim: str, subset: str, said: list[str], measured: list[str]) -> list[str]:
        return [claim, subset, said[0], measured[0], said[1], measured[1]]

    for scheme, subset, *said in GAINS:
        single, draws = f"so+{scheme.removeprefix('mo+')}", sample[subset].draws
        gains = [gain(by_segmenter(sample[subset], scheme, m).max(0), draws(single, m)) for m in MEASURES]
        yield row(f"best `SEG+{scheme}` over `{single}`", subset, said, gains)
    pairs = [("eg-etps+mo+ms", "so+ms", ALL), *(("eg-etps+ms", "etps+ms", subset) for subset in (ALL, SOFT))]
    for ahead, behind, subset in pairs:
        gains = [gain(sample[subset].draws(ahead, m), sample[subset].draws(behind, m)) for m in MEASURES]
        yield row(f"`{ahead}` over `{behind}`", subset, ["ahead"] * 2, gains)
    mean = partial(np.mean, axis=0)
    gains = [gain(*(mean(by_segmenter(sample[ALL], s, m)) for s in ("mo+ms", "mo+aw"))) for m in MEASURES]
    yield row("`SEG+mo+ms` over `SEG+mo+aw`, mean of the segmenters", ALL, ["well ahead"] * 2, gains)
    for subset in (ALL, SOFT):
        gaps = [
            [np.ptp(by_segmenter(sample[subset], s, m), axis=0) for s in ("ms", "mo+ms")] for m in MEASURES
        ]
        changes = [f"{a[0]:.3f} to {b[0]:.3f}: {with_interval(estimate(b - a), '+.3f')}" for a, b in gaps]
        yield row("gap between segmenters, `SEG+ms` to `SEG+mo+ms`", subset, ["narrows"] * 2, changes)


def jpeg_trend(evaluation: Evaluation) -> str:
    """The paper: above quality 90 both new schemes stay ahead, and sg's region F1 falls most slowly."""
    rows = []
    for method in evaluation.methods:
        peaks = pick(evaluation.scores, subset=ALL, method=method, statistic="mean_peak")
        cells = (pick(peaks, quality=quality) for quality in evaluation.qualities)
        rows.append([f"`{method}`", *(" / ".join(f"{row['value']:.3f}" for row in cell) for cell in cells)])
    samples = [evaluation.sample(ALL, quality=quality) for quality in evaluation.qualities]
    for method in ("eg-etps+ms", "eg-etps+mo+ms"):
        for measure in MEASURES if {method, "so+ms"} <= set(evaluation.methods) else ():
            gains = (
                gain(*(s.draws(name, measure, "mean_peak") for name in (method, "so+ms"))) for s in samples
            )
            rows.append([f"`{method}` over `so+ms`, {measure}", *gains])
    return table(["mean peak F1", *(str(quality or "as given") for quality in evaluation.qualities)], rows)


def separation(
    segmenter: Segmenter, evidence: np.ndarray, camera: CameraModel, forged: np.ndarray
) -> np.ndarray:
    """Counts x (ETPS, EG-ETPS): the mean probability of the forged pixels over that of the others."""
    ratios = np.empty((len(FIGURE_3_COUNTS), 2))
    for i, j in np.ndindex(ratios.shape):
        labels = segmenter.labels(("etps", "eg-etps")[j], FIGURE_3_COUNTS[i])
        probability = camera.predictor.probabilities(Superpixels(labels).sums(evidence))[labels]
        ratios[i, j] = probability[forged].mean() / probability[~forged].mean()
    return ratios


def figure_3(evaluation: Evaluation, results: Path, dataset: Path, models: Path | None) -> str:
    """The paper shows one removal, with λ_etp = 2. This is the geometric mean over all soft forgeries."""
    soft = {(p["camera"], p["name"]): p for p in pick(evaluation.photos, quality=None, boundary="soft")}
    ratios, groups = [], []
    for folder in read_dataset(dataset, models):
        camera = CameraModel.load(model_path(folder, results, silent))
        for case in (case for case in folder.cases if case.truth and (case.camera, case.name) in soft):
            photo = read_photo(case.path)
            evidence = planes(analyse(photo.pixels, camera.noise), camera.fingerprint)
            segmenter = Segmenter(
                photo.pixels, SegmentationSettings(etps_entropy=2.0), evidence, camera.predictor
            )
            ratios.append(separation(segmenter, evidence, camera, read_truth(case.truth, photo.shape)))
            groups.append(soft[case.camera, case.name][evaluation.resample])
    draws = np.exp(np.einsum("dp,pkj->kjd", resampling_weights(groups), np.log(ratios)))
    rows = [
        [
            str(count),
            f"{plain[0]:.2f}",
            f"{guided[0]:.2f}",
            gain(guided, plain),
            "ahead" if count < 2200 else "not ahead",
        ]
        for count, (plain, guided) in zip(FIGURE_3_COUNTS, draws, strict=True)
    ]
    return table(["K", "ETPS", "EG-ETPS", "gain", "paper"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("results", "--jpeg", "--dataset", "--models"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    evaluation = Evaluation.load(arguments.results / RESULTS)
    print("## All methods\n\nF1 as region / boundary.\n\n" + all_methods(evaluation))
    print(
        f"\n## The paper's claims\n\nBest mean F1, with 95% intervals paired over {evaluation.resample}s.\n"
    )
    print(
        table(["claim", "forgeries", "paper, region", "here", "paper, boundary", "here"], claims(evaluation))
    )
    resaved = Evaluation.load(arguments.jpeg / RESULTS) if arguments.jpeg else evaluation
    if len(resaved.qualities) > 1:
        print(
            "\n## JPEG quality\n\nThe paper has both new schemes ahead above quality 90.\n\n"
            + jpeg_trend(resaved)
        )
    if arguments.dataset:
        print("\n## Fig. 3\n\nMean probability of forged over pristine pixels, on the soft forgeries.\n")
        print(figure_3(evaluation, arguments.results, arguments.dataset, arguments.models))


if __name__ == "__main__":
    main()
