"""One measurement of the API for speed.py, which starts a fresh process for each and reads its JSON.

python -m benchmarks.speed_calls ROW FOLDER WARM_UP_FOLDER
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import prnuloc
from benchmarks.speed_inputs import prepare
from prnuloc.blocks import grid_shape
from prnuloc.imaging.reading import read_photo
from prnuloc.settings import SCALES

_REPEAT_SECONDS = 1.5
_SUPERPIXELS = 2025


def call_of(row: str, folder: Path) -> Callable[[], object]:
    """What to time. Like B, it starts from decoded pixels, except for enroll and evaluate."""
    verb, _, method = row.partition(" ")
    if verb == "enroll":
        return lambda: prnuloc.enroll(folder / "reference")
    if verb == "evaluate":
        return _in_scratch(lambda out: prnuloc.evaluate(folder / "dataset", out, methods=["learned"]))
    pixels = read_photo(folder / "forged.jpg").pixels
    if verb == "B":
        from tests.naive.residual import plain_residual

        return lambda: plain_residual(pixels)
    if verb == "residual":
        return lambda: prnuloc.noise_residual(pixels)
    if verb == "superpixels":
        return _superpixels(method, _yardstick_photo(folder))
    if verb == "fuse":
        maps = _maps(folder)
        return lambda: prnuloc.fuse(maps, pixels, method=method).mask_at(0.5)
    camera = prnuloc.CameraModel.load(folder / "camera.prnu")
    if verb == "identify":
        return lambda: prnuloc.identify(pixels, camera)
    if verb == "localize":
        return lambda: prnuloc.localize(pixels, camera, method=method)
    result = prnuloc.localize(pixels, camera)
    return _in_scratch(lambda out: prnuloc.write_report(result, pixels, camera, out))


def _in_scratch(call: Callable[[Path], object]) -> Callable[[], object]:
    def run() -> object:
        with TemporaryDirectory() as scratch:
            return call(Path(scratch, "out"))

    return run


def _yardstick_photo(folder: Path) -> np.ndarray:
    """The real photo on which superpixels are compared, if the test data is at hand."""
    data = os.environ.get("PRNULOC_TEST_DATA")
    return read_photo(
        Path(data, "cameras/nikon-d70-b/pristine/photo-00.jpg") if data else folder / "forged.jpg"
    ).pixels


def _superpixels(algorithm: str, pixels: np.ndarray) -> Callable[[], object]:
    if algorithm == "scikit-image":
        from skimage.segmentation import slic

        return lambda: slic(pixels, _SUPERPIXELS, start_label=0)
    return lambda: prnuloc.superpixels(pixels, _SUPERPIXELS, algorithm=algorithm)


def _explained_variation(pixels: np.ndarray, labels: np.ndarray) -> float:
    """The share of the colours' variance that the superpixels' means keep."""
    colours = pixels.reshape(-1, pixels.shape[2]) - pixels.mean(axis=(0, 1))
    sums = np.array([np.bincount(labels.ravel(), channel) for channel in colours.T])
    return float((sums**2 / np.bincount(labels.ravel())).sum() / (colours**2).sum())


def _maps(folder: Path) -> list[np.ndarray]:
    """Noisy maps of the edit, as windows of the seven sizes would give."""
    truth = read_photo(folder / "dataset/camera/ground-truth/hard-0.png").pixels
    cells = cv2.resize(truth, grid_shape(truth.shape)[::-1]) > 0
    evidence = (cells - 0.5 + np.random.default_rng(0).normal(0, 2.5, cells.shape)).astype(np.float32)
    return [0.5 + 0.5 * np.tanh(scale / 24 * cv2.blur(evidence, (scale // 8,) * 2)) for scale in SCALES]


def measure(row: str, folder: Path, warm_up: Path) -> dict[str, float]:
    """The best of up to five runs, after one on a small photo."""
    call_of(row, warm_up)()
    call, times = call_of(row, folder), []
    while len(times) < 5 and sum(times) < _REPEAT_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    figures = {"seconds": min(times)}
    if row.startswith("superpixels"):
        figures["explained"] = _explained_variation(_yardstick_photo(folder), np.asarray(call()))
    return figures


if __name__ == "__main__":
    name, where, *rest = sys.argv[1:]
    if name == "prepare":
        prepare(Path(where), (int(rest[0]), int(rest[1])))
    else:
        print(json.dumps(measure(name, Path(where), Path(rest[0]))))
