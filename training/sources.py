"""The photos that shipped weights may learn from."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mode
from typing import TypeVar

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.enrolment.fingerprint import FingerprintSums
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse

Item = TypeVar("Item")

SETS = {
    "all": (),
    "without-0": ("canon-elph-300", "galaxy-s5-mini", "nikon-d3200", "redmi-note-8"),
    "without-1": ("dji-phantom-3", "iphone-5s", "redmi-note-11"),
}
"""The sets of networks that are trained, and the cameras that each leaves out."""
ALWAYS = ("canon-a3300", "canon-s100", "canon-sx260")
"""Every set learns from these, so no error rate is measured on them."""
CAMERAS = sorted([*ALWAYS, *(name for fold in SETS.values() for name in fold)])
"""Those that are licensed for training."""
BASE = "base"
"""The set from which all others go on. It leaves out the cameras of both folds."""
LEFT_OUT = {BASE: tuple(name for name in CAMERAS if name not in ALWAYS), **SETS}


@dataclass(frozen=True, eq=False)
class Host:
    """An untouched photo, or a part of one."""

    pixels: np.ndarray
    camera: int = -1
    """Its place in `CAMERAS`, or -1 for a scene from elsewhere."""
    fingerprint: np.ndarray | None = None
    """Of the camera's other photos."""
    redrawn: np.ndarray | None = None
    """The same pixels, with a box of them redrawn by an autoencoder."""

    @property
    def redrawn_box(self) -> tuple[slice, slice]:
        """Where the twin differs, less a rim of 16 px in which the autoencoder saw its own border."""
        left, top, width, height = cv2.boundingRect((self.redrawn != self.pixels).any(2).view(np.uint8))
        return np.s_[top + 16 : top + max(height - 16, 16), left + 16 : left + max(width - 16, 16)]

    def part(self, window: tuple[slice, ...]) -> "Host":
        planes = (plane if plane is None else plane[window] for plane in (self.fingerprint, self.redrawn))
        return Host(self.pixels[window], self.camera, *planes)


@dataclass(frozen=True)
class Sources:
    scenes: list[Host]
    cameras: list[list[Host]]
    redrawn: list[Host] = field(default_factory=list)

    def photo(self, scenes: float, rng: np.random.Generator) -> Host:
        """A scene with this chance, and otherwise a photo of any camera alike."""
        return pick(self.scenes if rng.random() < scenes else pick(self.cameras, rng), rng)


def read_sources(data: Path, field_set: Path, most: int) -> Sources:
    """Of `data`'s cameras only the references may be used; of the field set's, any photo."""
    cameras = []
    for number, name in enumerate(CAMERAS):
        paths = sorted(data.glob(f"cameras/{name}/reference/*"))
        paths += [
            path for role in ("reference", "pristine") for path in sorted(field_set.glob(f"{name}/{role}/*"))
        ]
        cameras.append(_read_camera(paths[:most], number))
    return Sources([Host(_pixels_of(path)) for path in sorted(data.glob("scenes/*"))], cameras)


def _read_camera(paths: list[Path], number: int) -> list[Host]:
    photos = parallel_map(_pixels_of, paths)
    shape = mode(photo.shape for photo in photos)
    analyses = parallel_map(
        partial(analyse, keep_channels=True), (one for one in photos if one.shape == shape)
    )
    sums = FingerprintSums(shape[:2])
    for analysis in analyses:
        sums.add(analysis)
    return parallel_map(lambda one: Host(one.pixels, number, sums.fingerprint(without=one)), analyses)


def _pixels_of(path: Path) -> np.ndarray:
    return np.ascontiguousarray(np.broadcast_to(pixels := read_photo(path).pixels, (*pixels.shape[:2], 3)))


def pick(items: list[Item], rng: np.random.Generator) -> Item:
    return items[rng.integers(len(items))]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_window(
    whole: tuple[int, ...], shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[slice, ...]:
    """A window of `shape` that starts on the JPEG grid."""
    starts = [16 * rng.integers((has - wanted) // 16 + 1) for wanted, has in zip(shape, whole, strict=False)]
    return tuple(slice(start, start + wanted) for start, wanted in zip(starts, shape, strict=True))


def resize(image: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """By one of the usual filters."""
    filters = (
        (cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_CUBIC) if shape[0] < len(image) else (cv2.INTER_CUBIC,)
    )
    return cv2.resize(image, shape[1::-1], interpolation=int(rng.choice(filters)))
