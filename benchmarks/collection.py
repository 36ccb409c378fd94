"""Run `prnuloc localize` over many small simulated photos, and show its memory as the run goes on.

Usage: python benchmarks/collection.py [PHOTOS]    (1000 by default; needs psutil, which the dev extra brings)
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import prnuloc
from prnuloc.imaging.writing import encode_jpeg
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.scenes import random_scene

SHAPE = (480, 640)


def simulate(folder: Path, count: int) -> None:
    """A camera model, and `count` different exposures of a few scenes."""
    rng, camera = np.random.default_rng(0), SimulatedCamera(SHAPE)
    scenes = [random_scene(SHAPE, rng) for _ in range(8)]
    references = [camera.flat_field(rng) for _ in range(8)]
    references += [camera.shoot(random_scene(SHAPE, rng), rng) for _ in range(8)]
    prnuloc.enroll(references).save(folder / "camera.prnu")
    (folder / "photos").mkdir()
    for index in range(count):
        pixels = camera.shoot(scenes[index % len(scenes)], rng)
        (folder / f"photos/{index:05}.jpg").write_bytes(encode_jpeg(pixels, 95))


def watch(folder: Path, count: int) -> int:
    """Print the largest resident memory seen in each tenth of the run. Returns the exit status."""
    command = [sys.executable, "-m", "prnuloc", "localize", "photos", "--camera", "camera.prnu", "-o", "out"]
    start, done, largest = time.perf_counter(), 0, 0
    print("| Photos | Seconds | Memory, MB |\n|--:|--:|--:|")
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE) as run:
        for line in run.stdout:
            if line.startswith(b"photos"):
                done, largest = done + 1, max(largest, run.memory_info().rss)
                if done % max(1, count // 10) == 0:
                    print(f"| {done} | {time.perf_counter() - start:.1f} | {largest / 1e6:.0f} |", flush=True)
                    largest = 0
        return run.wait()


def main() -> int:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as scratch:
        simulate(Path(scratch), count)
        return watch(Path(scratch), count)


if __name__ == "__main__":
    sys.exit(main())
