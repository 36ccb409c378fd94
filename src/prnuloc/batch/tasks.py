"""What is done to each photo of a collection.

A task is small and picklable. It reads the photo and the camera models where it runs, and returns the bytes
of its files, so the workers of a cluster write nothing.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from prnuloc.camera.model import CameraModel
from prnuloc.errors import ModelError
from prnuloc.examination import localize
from prnuloc.files import printable
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.reading import file_sha256
from prnuloc.matching.identification import identify
from prnuloc.progress import Progress
from prnuloc.report.folder import render_files
from prnuloc.report.record import (
    RECORD,
    Record,
    encode_record,
    identification_record,
    identification_request,
    localization_request,
)
from prnuloc.settings import Search, Settings

_loading = threading.Lock()


class Task(Protocol):
    """One kind of examination, with all its options."""

    def request(self) -> Record:
        """What a finished result must have been asked, to count as this task's."""

    def pixels(self) -> int:
        """The size of the first camera's photos."""

    def run(self, photo: Photo, progress: Progress) -> dict[str, bytes]:
        """The files of a photo's folder, with the record last."""


@dataclass(frozen=True, kw_only=True)
class Localization:
    """The `Task` of `prnuloc.localize`."""

    camera: Path
    method: str
    settings: Settings
    search: Search
    case: str | None
    examiner: str | None

    def request(self) -> Record:
        sha256 = shared_camera(self.camera).sha256
        return localization_request(sha256, self.method, self.settings, self.search, self.case, self.examiner)

    def pixels(self) -> int:
        return shared_camera(self.camera).fingerprint.size

    def run(self, photo: Photo, progress: Progress) -> dict[str, bytes]:
        camera = shared_camera(self.camera)
        result = localize(
            photo, camera, method=self.method, settings=self.settings, search=self.search, progress=progress
        )
        return render_files(result, photo, camera, self.request(), indexed=True)


@dataclass(frozen=True, kw_only=True)
class Identification:
    """The `Task` of `prnuloc.identify`."""

    cameras: tuple[Path, ...]
    search: Search

    def request(self) -> Record:
        return identification_request([file_sha256(path) for path in self.cameras], self.search)

    def pixels(self) -> int:
        return shared_camera(self.cameras[0]).fingerprint.size

    def run(self, photo: Photo, progress: Progress) -> dict[str, bytes]:
        first, *others = self.cameras
        matches = identify(photo, [shared_camera(first), *others], search=self.search)
        return {RECORD: encode_record(identification_record(matches, photo, self.search))}


def find_cameras(paths: list[Path]) -> list[Path]:
    """The model files named, and the ``.prnu`` files in the folders named, each once."""
    cameras: dict[Path, Path] = {}
    for path in paths:
        found = sorted(path.glob("[!.]*.[pP][rR][nN][uU]")) if path.is_dir() else [path]
        if not found:
            raise ModelError(f"{printable(path)}: no .prnu files found")
        cameras |= {camera.resolve(): camera for camera in found}
    return list(cameras.values())


def shared_camera(path: Path) -> CameraModel:
    """A model that the jobs of a process share, for as long as its file stays the same."""
    try:
        status = path.stat()
    except OSError as error:
        raise ModelError(f"{printable(path)}: cannot be read: {error.strerror}") from error
    with _loading:
        return _load(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1)
def _load(path: Path, version: tuple[int, ...]) -> CameraModel:
    return CameraModel.load(path)
