"""Finished work, kept in the output folder under a digest of all that it depends on."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from prnuloc.enrolment.passes import enroll
from prnuloc.errors import PrnulocError
from prnuloc.evaluation.dataset import Camera, Case
from prnuloc.evaluation.trial import Scores
from prnuloc.files import printable, write_atomically
from prnuloc.imaging.reading import file_sha256
from prnuloc.progress import Progress
from prnuloc.report.record import program_version
from prnuloc.settings import Settings

STORE = "evaluation-progress"


class Store:
    """Enrolled models, and one record for each photo, model, settings, quality and method."""

    def __init__(self, output: Path) -> None:
        self._folder = output / STORE

    def model(self, camera: Camera, progress: Progress) -> Path:
        """The camera's model file. Without one of its own, the camera is enrolled, once."""
        if camera.model is not None:
            return camera.model
        path = self._folder / f"{_digest([file_sha256(photo) for photo in camera.references])}.prnu"
        if not path.exists():
            try:
                model = enroll(camera.references, progress=progress)
            except PrnulocError as error:
                raise type(error)(f"camera {printable(camera.name)}: {error}") from error
            model.save(path)
        return path

    def places(
        self, case: Case, model_sha256: str, settings: Settings, qualities: list[int | None]
    ) -> list[Path]:
        """The folder of a photo's records at each quality."""
        files = [file_sha256(path) for path in (case.path, case.truth) if path]
        return [
            self._folder / _digest([files, model_sha256, asdict(settings), quality]) for quality in qualities
        ]


def read(place: Path, method: str) -> Scores:
    """A method's record."""
    return json.loads((place / f"{method}.json").read_bytes())


def is_finished(place: Path, method: str) -> bool:
    """Whether a method's record is there, and whole."""
    try:
        read(place, method)
    except (OSError, ValueError):
        return False
    return True


def save(place: Path, method: str, record: Scores) -> None:
    """Keep a method's record."""
    with write_atomically(place / f"{method}.json", overwrite=True) as file:
        file.write(json.dumps(record).encode())


def _digest(inputs: Any) -> str:
    return hashlib.sha256(json.dumps([program_version(), inputs]).encode()).hexdigest()[:32]
