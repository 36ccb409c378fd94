"""False alarms and reach on real devices, as Markdown. Each camera is left out of all that was fitted.

python -m training.calibration DATA FIELD NETWORKS CACHE
python -m benchmarks.field FIELD NETWORKS CACHE [--plot calibration.png]
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from prnuloc.camera.model import CameraModel
from prnuloc.clues.evidence_model import SHIPPED, EvidenceModel
from prnuloc.compute import parallel_map
from prnuloc.evaluation.scores import region_f1
from prnuloc.evaluation.tables import table
from prnuloc.examination import Examination
from prnuloc.imaging.reading import read_photo
from prnuloc.verdict.findings import DOUBTFUL
from prnuloc.verdict.reach import FOUND, Reach, chance_of_finding
from prnuloc.verdict.rules import Facts, judge
from training.calibration import read_trials, unseen_networks
from training.trials import PROCESSINGS, Trial, search_for
from training.verdicts import UNTOUCHED, held_out, is_found, is_tampered, p_value, significance

LEVELS = (0.01, 0.05, 0.2)


def verdict(trial: Trial, constants: dict) -> tuple[str, int | None]:
    """And the smallest edit, of a photo as it is."""
    facts, side = Facts(**trial["facts"]), None
    if is_tampered(trial, constants):
        return "tampered", None
    if facts.matched:
        reach = Reach(assessable=np.empty(0), power=np.array(trial["power"]), **trial["reach"])
        side, share = reach.smallest_edit(significance(trial, constants))
        facts = replace(
            facts,
            doubtful=(None,) * (p_value(trial, constants) <= DOUBTFUL),
            smallest_edit=side,
            smallest_share=share,
            noiseless_share=reach.noiseless_share,
            blank_share=reach.blank_share,
        )
    return judge(facts).verdict, side


def edit_score(path: Path, camera: CameraModel, model: EvidenceModel, cache: Path) -> float:
    """The F1 of the default mask. It is kept by the evidence model's hash."""
    kept = cache / f"{model.sha256[:12]}-{camera.name}-{path.stem}.f1"
    if not kept.exists():
        truth = read_photo(path.parents[1] / "ground-truth" / f"{path.stem}.png").pixels[..., 0] > 0
        kept.write_text(
            str(
                region_f1(
                    truth, Examination(path, camera, model=model, search=search_for(camera)).result().mask
                )
            )
        )
    return float(kept.read_text())


def devices(trials: list[Trial], constants: dict[str, dict], options: argparse.Namespace) -> None:
    def row(name: str) -> tuple[list[str], Counter, list[float]]:
        own = [trial for trial in trials if (trial["camera"], trial["kind"]) == (name, "pristine")]
        verdicts, sides = zip(*(verdict(trial, constants[name]) for trial in own), strict=True)
        counts = Counter(verdicts) + Counter(photos=len(own), matched=sum(trial["matched"] for trial in own))
        tables = {
            "constants.json": json.dumps(constants[name]).encode(),
            "rates.json": (SHIPPED / "rates.json").read_bytes(),
        }
        model = EvidenceModel({**unseen_networks(name, options.networks).files, **tables})
        camera = CameraModel.load(options.cache / f"{name}.prnu")
        edits = sorted(options.field.glob(f"{name}/tampered-realistic/*"))
        scores = [edit_score(path, camera, model, options.cache) for path in edits]
        side = np.median(
            [side or np.inf for side, trial in zip(sides, own, strict=True) if trial["matched"]] or np.inf
        )
        return (
            [name, f"{camera.fingerprint.size / 1e6:.0f}", f"{side:.0f}" if side < np.inf else "none"],
            counts,
            scores,
        )

    columns = ("photos", "matched", "tampered", "no-tampering-found", "inconclusive", "camera-not-matched")
    rows = parallel_map(row, sorted(path.name for path in options.field.iterdir()))
    rows.append(
        (["all", "", ""], sum((one[1] for one in rows), Counter()), [f1 for one in rows for f1 in one[2]])
    )
    cells = (
        [*start, *(str(counts[name]) for name in columns), f"{np.mean(f1):.2f}"] for start, counts, f1 in rows
    )
    print(table(["device", "MP", "smallest edit, px", *columns, "F1 of edits"], cells), end="\n\n")


def false_shares(trials: list[Trial], constants: dict[str, dict], plot: Path | None) -> None:
    values = {
        kind: np.array(
            [
                p_value(one, constants[one["camera"]])
                for one in trials
                if one["kind"] == kind and one["matched"]
            ]
        )
        for kind in (*UNTOUCHED, "control")
    }
    values["all untouched"] = np.concatenate([values[kind] for kind in UNTOUCHED])
    rows = (
        [kind, str(len(own)), *(str(np.sum(own <= level)) for level in LEVELS)]
        for kind, own in values.items()
    )
    print(
        table(["photos that match", "number", *(f"tampered at {level}" for level in LEVELS)], rows),
        end="\n\n",
    )
    if plot:
        figure = Figure((5.2, 4.2), layout="constrained")
        axes, levels = figure.subplots(), np.geomspace(0.003, 0.4, 200)
        axes.loglog(levels, levels, "--", color="grey", label="promised")
        values["processed"] = np.concatenate([values[kind] for kind in PROCESSINGS])
        for name in ("pristine", "reference", "processed", "all untouched"):
            shares, whole = (values[name][:, None] <= levels).mean(0), name.startswith("all")
            axes.step(
                levels,
                shares,
                where="post",
                label=f"{name} ({len(values[name])})",
                color="k" if whole else None,
            )
        axes.set(xlabel="--significance", ylabel="share of untouched photos called tampered")
        axes.legend(frameon=False)
        figure.savefig(plot, dpi=110)


def reach(trials: list[Trial], constants: dict[str, dict]) -> None:
    squares = [trial for trial in trials if trial["kind"] == "square"]
    found = np.array([is_found(one, constants[one["camera"]]) for one in squares])
    chances = np.array(
        [
            chance_of_finding(
                np.array(one["held"]),
                one["share"],
                one["photo_unevenness"],
                significance(one, constants[one["camera"]]),
            )
            for one in squares
        ]
    )
    edges = 0, 0.3, 0.6, FOUND - 0.1, FOUND + 0.05, 1.01
    groups = [(chances >= low) & (chances < high) for low, high in pairwise(edges)]
    rows = (
        [f"{chances[own].mean():.0%}", f"{found[own].mean():.0%}", str(own.sum())]
        for own in groups
        if own.any()
    )
    print(table(["stated chance of finding a square", "found", "squares"], rows), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("field", "networks", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    trials = read_trials(options.cache)
    constants = {trial["camera"]: fitted for own, fitted in held_out(trials) for trial in own}
    false_shares(trials, constants, options.plot)
    reach(trials, constants)
    devices(trials, constants, options)


if __name__ == "__main__":
    main()
