"""Photos and camera models for speed.py, made once.

python -m benchmarks.speed_inputs FOLDER HEIGHT WIDTH     simulated
python -m benchmarks.speed_inputs FOLDER CAMERA_FOLDER    real
"""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np

import prnuloc
from prnuloc.compute import for_bands
from prnuloc.decision import Shape
from prnuloc.imaging.discovery import find_photos
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import as_bytes, encode_jpeg, encode_png
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.scenes import random_scene

_FEW = 2
"""References to validate."""
_SCENE = (1080, 1920)
_SEED = 2020


def simulate(folder: Path, shape: Shape) -> None:
    """Write references, and a questioned photo with an edit."""
    for number in range(_references(shape)):
        scene = _scene(shape, number) if number % 2 else np.full((*shape, 3), 150 + 5 * number, np.uint8)
        _write(folder / "reference" / f"{number}.jpg", encode_jpeg(_shoot(scene, number), 95))
    scene, edit = _scene(shape, 100), _edit(shape)
    pixels = _shoot(scene, 100)
    pixels[edit] = _shoot(scene[edit][:, ::-1], 101)
    _write(folder / "questioned.jpg", encode_jpeg(pixels, 95))
    _complete(folder, "Simulated JPEG", pixels)


def borrow(folder: Path, camera: Path) -> None:
    """Copy a real camera's first references, its first other photo, and its model if it has one."""
    photo = find_photos(camera / "pristine")[0]
    pixels = as_bytes(read_photo(photo).pixels).copy()
    for reference in find_photos(camera / "reference")[: _references(pixels.shape)]:
        _write(folder / "reference" / reference.name, reference.read_bytes())
    _write(folder / f"questioned{photo.suffix}", photo.read_bytes())
    if (camera / "camera.prnu").exists():
        shutil.copyfile(camera / "camera.prnu", folder / "camera.prnu")
    edit = _edit(pixels.shape)
    pixels[edit] = pixels[edit][:, ::-1]
    _complete(folder, f"{camera.name}, {photo.suffix[1:].upper().replace('JPG', 'JPEG')}", pixels)


def _references(shape: tuple[int, ...]) -> int:
    return 10 if shape[0] * shape[1] < 5e6 else 4 if shape[0] * shape[1] < 2e7 else 2


def _edit(shape: tuple[int, ...]) -> tuple[slice, slice]:
    return np.s_[shape[0] // 12 : shape[0] // 3, shape[1] // 2 : 3 * shape[1] // 4]


def _complete(folder: Path, name: str, edited: np.ndarray) -> None:
    """Add camera.prnu, few/, dataset/ and lastly about.json."""
    model, dataset, (height, width) = folder / "camera.prnu", folder / "dataset" / "camera", edited.shape[:2]
    if not model.exists():
        prnuloc.enroll(folder / "reference").save(model)
    for reference in find_photos(folder / "reference")[:_FEW]:
        _link(reference, folder / "few" / reference.name)
    truth = np.zeros((height, width), bool)
    truth[_edit(truth.shape)] = True
    _write(dataset / "ground-truth" / "hard-0.png", encode_png(truth))
    _write(dataset / "tampered-realistic" / "hard-0.jpg", encode_jpeg(edited, 95))
    _link(model, dataset / "camera.prnu")
    title = f"{name}, {truth.size / 1e6:.2g} MP ({width} x {height})"
    (folder / "about.json").write_text(json.dumps({"title": title, "megapixels": truth.size / 1e6}))


def _scene(shape: Shape, number: int) -> np.ndarray:
    """A large scene is a mosaic of different ones, so that every size has as much detail per pixel."""
    tile, rng = (min(shape[0], _SCENE[0]), min(shape[1], _SCENE[1])), np.random.default_rng([_SEED, number])
    rows, columns = (range(0, length, side) for length, side in zip(shape, tile, strict=True))
    mosaic = np.vstack([np.hstack([as_bytes(random_scene(tile, rng)) for _ in columns]) for _ in rows])
    return mosaic[: shape[0], : shape[1]]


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
