"""Photos and camera models for speed.py, made once.

python -m benchmarks.speed_inputs FOLDER HEIGHT WIDTH     simulated
python -m benchmarks.speed_inputs FOLDER CAMERA_FOLDER    real
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

import prnuloc
from prnuloc.compute import for_bands
from prnuloc.decision import Shape
from prnuloc.imaging.discovery import find_photos
from prnuloc.imaging.writing import as_bytes, encode_jpeg, encode_png
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.scenes import random_scene

_REAL_REFERENCES = 6
_SCENE = (1080, 1920)
_SEED = 2020
_LAST = "dataset/camera/tampered-realistic/hard-0.jpg"
"""The photo that is written last."""


def simulate(folder: Path, shape: Shape) -> None:
    """Fill `folder` with reference/, questioned.jpg, dataset/ and camera.prnu, if they are missing."""
    if not (folder / _LAST).exists():
        _write_photos(folder, shape)
    _link(_enrol(folder, "Simulated JPEG"), folder / "dataset" / "camera" / "camera.prnu")


def borrow(folder: Path, camera: Path) -> None:
    """Copy some of a real camera's references, and one other photo."""
    (folder / "reference").mkdir(parents=True, exist_ok=True)
    for photo in find_photos(camera / "reference")[:_REAL_REFERENCES]:
        shutil.copyfile(photo, folder / "reference" / photo.name)
    photo = find_photos(camera / "pristine")[0]
    shutil.copyfile(photo, folder / f"questioned{photo.suffix}")
    _enrol(folder, f"{camera.name}, {photo.suffix[1:].upper()}")


def _enrol(folder: Path, name: str) -> Path:
    model, sources = folder / "camera.prnu", Path(prnuloc.__file__).parent.rglob("*.py")
    if not model.exists() or model.stat().st_mtime < max(path.stat().st_mtime for path in sources):
        camera = prnuloc.enroll(folder / "reference")
        height, width = camera.shape
        (folder / "title.txt").write_text(f"{name}, {height * width / 1e6:.2g} MP ({width} x {height})")
        camera.save(model, overwrite=True)
    return model


def _write_photos(folder: Path, shape: Shape) -> None:
    height, width = shape
    for number in range(10 if height * width < 5e6 else 4 if height * width < 2e7 else 2):
        scene = _scene(shape, number) if number % 2 else np.full((*shape, 3), 150 + 5 * number, np.uint8)
        _write(folder / "reference" / f"{number}.jpg", encode_jpeg(_shoot(scene, number), 95))
    scene = _scene(shape, 100)
    pixels, edit = _shoot(scene, 100), np.s_[height // 12 : height // 3, width // 2 : 3 * width // 4]
    pixels[edit] = _shoot(scene[edit][:, ::-1], 101)
    truth = np.zeros(shape, bool)
    truth[edit] = True
    _write(folder / "questioned.jpg", encode_jpeg(pixels, 95))
    _write(folder / "dataset" / "camera" / "ground-truth" / "hard-0.png", encode_png(truth))
    _link(folder / "questioned.jpg", folder / _LAST)


def _scene(shape: Shape, number: int) -> np.ndarray:
    """A large scene repeats a smaller one, so that every size has as much detail per pixel."""
    tile = min(shape[0], _SCENE[0]), min(shape[1], _SCENE[1])
    scene = as_bytes(random_scene(tile, np.random.default_rng([_SEED, number])))
    return np.pad(scene, ((0, shape[0] - tile[0]), (0, shape[1] - tile[1]), (0, 0)), "symmetric")


def _shoot(scene: np.ndarray, number: int) -> np.ndarray:
    def strip(top: int, bottom: int) -> np.ndarray:
        sensor = SimulatedCamera((bottom - top, scene.shape[1]), _SEED + top, quality=None)
        return sensor.shoot(scene[top:bottom], np.random.default_rng([_SEED, number, top, 2]))

    return np.vstack(for_bands(strip, len(scene), 256))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _link(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    os.link(source, path)


if __name__ == "__main__":
    where, *given = sys.argv[1:]
    if len(given) == 2:
        simulate(Path(where), (int(given[0]), int(given[1])))
    else:
        borrow(Path(where), Path(given[0]))
