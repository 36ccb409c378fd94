"""Time and explained variation of the superpixel algorithms beside scikit-image's SLIC, on one thread.

python benchmarks/superpixels.py PHOTO [--counts 2025 127]
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from skimage.segmentation import slic

import prnuloc
from prnuloc.evaluation.tables import table
from prnuloc.imaging.reading import read_photo


def explained_variation(pixels: np.ndarray, labels: np.ndarray) -> float:
    """The share of the RGB variance that the superpixels' means keep."""
    centred = (pixels - pixels.mean(axis=(0, 1))).reshape(labels.size, -1)
    sizes = np.bincount(labels.ravel())
    return sum((np.bincount(labels.ravel(), c) ** 2 / sizes).sum() for c in centred.T) / (centred**2).sum()


def timed(segment: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """The least processor time of three runs, and the labels."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        labels = segment()
        seconds.append(time.process_time() - start)
    return min(seconds), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--counts", type=int, nargs="+", default=[2025, 127])
    arguments = parser.parse_args()
    os.environ["PRNULOC_THREADS"] = "1"
    pixels, rows = read_photo(arguments.photo).pixels, []
    for count in arguments.counts:
        runs = {"scikit-image SLIC": timed(partial(slic, pixels, count, start_label=0))}
        for algorithm in ("slic", "ers", "etps"):
            runs[algorithm] = timed(partial(prnuloc.superpixels, pixels, count, algorithm))
        for name, (seconds, labels) in runs.items():
            figures = seconds, runs["scikit-image SLIC"][0] / seconds, explained_variation(pixels, labels)
            rows.append(
                [name, str(count), str(labels.max() + 1), *map(format, figures, (".3f", ".1f", ".3f"))]
            )
    print(table(["algorithm", "K", "made", "seconds", "speed-up", "explained variation"], rows))


if __name__ == "__main__":
    main()
