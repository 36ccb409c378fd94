"""Score `prnuloc.fuse` on the maps of 58 forgeries that people made, as a Markdown table.

PRNULOC_TEST_DATA=... python benchmarks/fusion.py [--method ms aw learned]
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np

import prnuloc
from prnuloc.compute import parallel_map
from prnuloc.evaluation.scores import boundary_f1, region_f1

THRESHOLDS = np.arange(1, 25) / 25


def score(method: str, path: Path) -> list[tuple[float, float]]:
    """Region and boundary F1 at each threshold, and last at the method's own."""
    with np.load(path) as case:
        fused, truth = prnuloc.fuse(case["maps"], case["image"], method=method), case["mask"] > 0
    masks = map(fused.mask_at, [*THRESHOLDS, fused.threshold])
    return [(region_f1(truth, mask), boundary_f1(truth, mask)) for mask in masks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", nargs="+", default=["ms", "aw", "learned"])
    methods = parser.parse_args().method
    cases = sorted(Path(os.environ.get("PRNULOC_TEST_DATA", "")).glob("rtd-maps/*/*.npz"))
    if not cases:
        parser.error("PRNULOC_TEST_DATA must name the folder that holds rtd-maps")
    print(f"Mean region / boundary F1 over {len(cases)} forgeries.\n")
    print("| fusion | best threshold | default threshold | each case's peak |\n|---|---|---|---|")
    for method in methods:
        scores = np.array(parallel_map(partial(score, method), cases))
        swept, default = scores[:, :-1], scores[:, -1]
        pairs = swept.mean(axis=0).max(axis=0), default.mean(axis=0), swept.max(axis=1).mean(axis=0)
        print(
            f"| `{method}` |", " | ".join("{:.3f} / {:.3f}".format(*pair) for pair in pairs), "|", flush=True
        )


if __name__ == "__main__":
    main()
