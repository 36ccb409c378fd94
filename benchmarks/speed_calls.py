"""One measurement of the API for speed.py, which starts a fresh process for each and reads its JSON.

python -m benchmarks.speed_calls ROW FOLDER WARM_UP_FOLDER
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import prnuloc
from prnuloc.blocks import grid_shape
from prnuloc.cli import run
from prnuloc.imaging.reading import read_photo
from prnuloc.settings import SCALES

_REPEAT_SECONDS = 0.6


def call_of(row: str, folder: Path) -> Callable[[], object]:
    """What to time. Like B, it starts from decoded pixels, unless reading files is part of the task."""
    verb, _, method = row.partition(" ")
    photo, model = next(folder.glob("questioned.*")), folder / "camera.prnu"
    if verb == "read":
        return lambda: read_photo(photo)
    if verb == "inspect":
        return lambda: prnuloc.CameraModel.load(model).summary()
    if verb == "validate":
        return lambda: prnuloc.validate(prnuloc.enroll(folder / "few"), folder / "few")
    if verb == "verify":
        results = TemporaryDirectory()
        with redirect_stdout(sys.stderr):
            run(["localize", str(photo), "--camera", str(model), "-o", results.name])
        return lambda: prnuloc.verify(results.name, rerun=bool(method))
    if verb == "enroll":
        return lambda: prnuloc.enroll(folder / "reference")
    if verb == "group":
        return lambda: prnuloc.group(folder / "reference")
    if verb == "evaluate":
        return _in_scratch(lambda out: prnuloc.evaluate(folder / "dataset", out, methods=["learned"]))
    pixels = read_photo(photo).pixels
    if verb == "B":
        from tests.naive.residual import plain_residual

        return lambda: plain_residual(pixels)
    if verb == "residual":
        return lambda: prnuloc.noise_residual(pixels)
    if verb == "fuse":
        maps = _maps(folder)
        return lambda: prnuloc.fuse(maps, pixels, method=method).mask_at(0.5)
    if verb == "superpixels":
        return lambda: prnuloc.superpixels(pixels, pixels.shape[0] * pixels.shape[1] // 64**2, method)
    camera = prnuloc.CameraModel.load(model)
    if verb == "identify":
        return lambda: prnuloc.identify(pixels, camera)
    if verb == "localize":
        return lambda: prnuloc.localize(pixels, camera, method=method)
    read = read_photo(photo)
    result = prnuloc.localize(read, camera)
    return _in_scratch(lambda out: prnuloc.write_report(result, read, camera, out))


def _in_scratch(call: Callable[[Path], object]) -> Callable[[], object]:
    def once() -> object:
        with TemporaryDirectory() as scratch:
            return call(Path(scratch, "out"))

    return once


def _maps(folder: Path) -> list[np.ndarray]:
    """Noisy maps of the edit, as windows of the seven sizes would give."""
    truth = read_photo(folder / "dataset/camera/ground-truth/hard-0.png").pixels
    cells = cv2.resize(truth, grid_shape(truth.shape)[::-1]) > 0
    evidence = (cells - 0.5 + np.random.default_rng(0).normal(0, 2.5, cells.shape)).astype(np.float32)
    return [0.5 + 0.5 * np.tanh(scale / 24 * cv2.blur(evidence, (scale // 8,) * 2)) for scale in SCALES]


def measure(row: str, folder: Path, warm_up: Path) -> dict[str, float]:
    """The best of up to five runs, after one on a small photo."""
    call_of(row, warm_up)()
    call, runs = call_of(row, folder), []
    while len(runs) < 5 and sum(seconds for seconds, _ in runs) < _REPEAT_SECONDS:
        start, cpu = time.perf_counter(), time.process_time()
        call()
        runs.append((time.perf_counter() - start, time.process_time() - cpu))
    return dict(zip(("seconds", "cpu"), min(runs), strict=True))


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))))
