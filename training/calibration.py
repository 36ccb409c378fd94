"""Fit the test to real photos, measure its error rates, and write the evidence model.

Each camera is examined by networks that never saw it. Whatever is already in CACHE is kept, and the same
cache gives the same files.
"""

import argparse
import json
import shutil
from functools import partial
from pathlib import Path

from prnuloc.clues.evidence_model import SHIPPED, EvidenceModel
from prnuloc.compute import parallel_map
from training.sources import ALWAYS, SETS
from training.trials import Trial, camera_trials
from training.verdicts import fit_constants, measure_rates


def unseen_networks(camera: str, networks: Path) -> EvidenceModel:
    """The networks that were trained without a camera."""
    variant = next((name for name, left_out in SETS.items() if camera in left_out), "all")
    return EvidenceModel.read(networks / variant)


def read_trials(cache: Path) -> list[Trial]:
    """Without the controls of cameras whose photos lie in several ways: those need not keep the pattern."""
    trials = [trial for path in sorted(cache.glob("*/*.json")) for trial in json.loads(path.read_text())]
    trials = [trial for trial in trials if "refused" not in trial]
    mixed = {one["camera"] for one in trials if "rotated" in one.get("alignment", "") and one["matched"]}
    return [trial for trial in trials if trial["kind"] != "control" or trial["camera"] not in mixed]


def main() -> None:
    parser = argparse.ArgumentParser("python -m training.calibration", description=__doc__)
    parser.add_argument("data", type=Path, help="the test data folder, with scenes/ and cameras/")
    parser.add_argument("field", type=Path, help="the field set")
    parser.add_argument("networks", type=Path, help="what `python -m training` wrote")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--output", type=Path, default=SHIPPED, help="where the evidence model goes")
    options = parser.parse_args()
    for folder in (options.cache, options.output):
        folder.mkdir(parents=True, exist_ok=True)
    scenes = sorted(options.data.glob("scenes/*"))
    field = sorted(options.field.iterdir())
    others = [folder for folder in sorted(options.data.glob("cameras/*")) if folder.name not in ALWAYS]

    def examine(folder: Path, role: str) -> None:
        camera_trials(folder, role, scenes, unseen_networks(folder.name, options.networks), options.cache)
        print(folder.name, role, flush=True)

    parallel_map(partial(examine, role="pristine"), field)
    parallel_map(partial(examine, role="reference"), others + field)
    trials = read_trials(options.cache)
    for path in (options.networks / "all").glob("*.onnx"):
        shutil.copyfile(path, options.output / path.name)
    for name, table in (("constants", fit_constants(trials)), ("rates", measure_rates(trials))):
        (options.output / f"{name}.json").write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
