"""Simulated files for the tests of reports, collections, commands and the manual."""

import shutil
from functools import cache

import numpy as np
import pytest

import prnuloc
from prnuloc.imaging.writing import encode_jpeg, encode_png
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.edits import splice
from prnuloc.simulation.scenes import random_scene

SHAPE = (384, 512)
EDIT = np.zeros(SHAPE, bool)
EDIT[48:208, 280:460] = True


@cache
def simulated_files(base):
    """The folder of files that the manual's examples assume. It is shared, so tests only read it."""
    folder, rng = base / "simulated", np.random.default_rng(0)
    camera, other = (SimulatedCamera(SHAPE, seed, strength=0.02) for seed in (1, 2))

    def write(name, pixels):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_jpeg = name.endswith(".jpg")
        (folder / name).write_bytes(encode_jpeg(pixels, 97) if is_jpeg else encode_png(pixels))

    def shoot(device):
        return device.shoot(70 + 0.6 * random_scene(SHAPE, rng), rng)

    for index in range(8):
        write(f"reference/{index}.jpg", shoot(camera) if index % 2 else camera.flat_field(rng))
    for index in range(4):
        write(f"other-cameras/{index}.jpg", other.flat_field(rng))
    forged = splice(shoot(camera), shoot(other), EDIT)
    for name in ("questioned.jpg", "photos/forged.jpg", "dataset/simulated/tampered-realistic/hard-1.png"):
        write(name, forged)
    for name in ("photos/untouched.jpg", "dataset/simulated/pristine/untouched.png"):
        write(name, shoot(camera))
    write("photos/foreign.jpg", shoot(other))
    write("dataset/simulated/ground-truth/hard-1.png", EDIT * np.uint8(255))
    shutil.copytree(folder / "reference", folder / "dataset/simulated/reference")
    model = prnuloc.enroll(folder / "reference")
    model.save(folder / "camera.prnu")
    model.export_fingerprint(folder / "fingerprint.npy")
    prnuloc.enroll(folder / "other-cameras").save(folder / "other.prnu")
    return folder


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    return simulated_files(tmp_path_factory.getbasetemp())


@pytest.fixture
def workspace(simulated, tmp_path, monkeypatch):
    """A copy of the simulated files, as the working directory."""
    shutil.copytree(simulated, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"
