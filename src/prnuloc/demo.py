"""The whole job on a simulated camera: shoot, enrol, forge, localize, and compare with the truth."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.compute import parallel_map
from prnuloc.enrolment.passes import enroll
from prnuloc.evaluation.scores import region_f1
from prnuloc.examination import localize
from prnuloc.files import write_folder_atomically, writing
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import as_bytes, encode_jpeg, encode_png
from prnuloc.progress import Progress, silent
from prnuloc.report.folder import write_report
from prnuloc.result import Result
from prnuloc.simulation.camera import SimulatedCamera, resave
from prnuloc.simulation.edits import heal, splice
from prnuloc.simulation.scenes import add_balloon, random_scene

_SHAPE = (800, 1200)
_QUALITY = 95
_REFERENCES = ("flat",) * 6 + ("scene",) * 4
_SCENE_SEED = 3
_MARK = (255, 176, 0)


@dataclass(frozen=True, kw_only=True)
class Demo:
    """What the demo found, and where its files are."""

    result: Result
    f1: float
    """The region F1 of the result's mask against the true edits."""
    camera: Path
    photo: Path
    comparison: Path
    """A picture of the original, the forgery, the truth and the result."""
    folder: Path
    """Holds the four result files."""


def run_demo(folder: str | os.PathLike[str], progress: Progress = silent, *, overwrite: bool = False) -> Demo:
    """Run the demo in `folder`. Each run writes the same bytes; only other files need `overwrite`."""
    folder, sensor = Path(folder), SimulatedCamera(_SHAPE, quality=None)
    stage = "Simulating a camera"
    progress(stage, 0, 2)
    references = dict(parallel_map(lambda number: _reference(sensor, number), range(len(_REFERENCES))))
    write_folder_atomically(folder / "reference", references, overwrite=overwrite)
    progress(stage, 1, 2)
    original, forged, truth = _forge(sensor)
    progress(stage, 2, 2)

    files = {
        "original.jpg": encode_jpeg(original, _QUALITY),
        "forged.jpg": encode_jpeg(forged, _QUALITY),
        "truth.png": encode_png(truth),
        "camera.prnu": _file_of(
            enroll([folder / "reference" / name for name in references], progress=progress)
        ),
    }
    write_folder_atomically(folder, files, overwrite=overwrite)

    camera, photo = CameraModel.load(folder / "camera.prnu"), read_photo(folder / "forged.jpg")
    result = localize(photo, camera, progress=progress)
    write_report(result, photo, camera, folder / "result", overwrite=overwrite)
    picture = _compare(original, photo.pixels, truth, result.mask)
    write_folder_atomically(folder, {"comparison.png": encode_png(picture)}, overwrite=overwrite)
    return Demo(
        result=result,
        f1=region_f1(truth, result.mask),
        camera=folder / "camera.prnu",
        photo=folder / "forged.jpg",
        comparison=folder / "comparison.png",
        folder=folder / "result",
    )


def _reference(sensor: SimulatedCamera, number: int) -> tuple[str, bytes]:
    kind, rng = _REFERENCES[number], np.random.default_rng([2, number])
    pixels = sensor.flat_field(rng) if kind == "flat" else sensor.shoot(random_scene(_SHAPE, rng), rng)
    return f"{kind}-{number}.jpg", encode_jpeg(pixels, _QUALITY)


def _forge(sensor: SimulatedCamera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A photo, its forgery and their mask: one balloon is brushed out, and another camera's is pasted in."""
    rng = np.random.default_rng(_SCENE_SEED)
    landscape = random_scene(_SHAPE, rng)
    scene, removed = add_balloon(landscape, (95, 270), 62, rng)
    original = resave(sensor.shoot(scene, rng), _QUALITY)
    brushed = cv2.dilate(removed.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (41, 41))) > 0
    sky = np.roll(original, -220, axis=1)
    emptied = heal(np.where(brushed[..., None], landscape, original), sky, brushed)
    scene, pasted = add_balloon(landscape, (190, 880), 115, rng)
    forged = splice(emptied, SimulatedCamera(_SHAPE, seed=1).shoot(scene, rng), pasted, feather=0.6)
    return original, forged, brushed | pasted


def _file_of(camera: CameraModel) -> bytes:
    with writing(Path("the temporary folder")), TemporaryDirectory() as scratch:
        camera.save(path := Path(scratch, "camera.prnu"))
        return path.read_bytes()


def _compare(original: np.ndarray, forged: np.ndarray, truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    top = [_panel(original, "Original"), _panel(forged, "Forged photo")]
    bottom = [
        _panel(_marked(forged, truth), "True edits"),
        _panel(_marked(forged, found), "Found by prnuloc"),
    ]
    return np.vstack([np.hstack(top), np.hstack(bottom)])


def _marked(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    marked = as_bytes(np.where(mask[..., None], 0.55 * pixels + 0.45 * np.array(_MARK), 0.6 * pixels))
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(marked, contours, -1, _MARK, 3, cv2.LINE_AA)


def _panel(pixels: np.ndarray, title: str) -> np.ndarray:
    small = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    panel = np.pad(small, ((34, 4), (4, 4), (0, 0)), constant_values=255)
    return cv2.putText(panel, title, (6, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (30, 30, 30), 1, cv2.LINE_AA)
