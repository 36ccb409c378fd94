"""The model files of a run. Each is known by its contents, so a run uses one model throughout."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from prnuloc.batch.workers import Workers
from prnuloc.camera.model import CameraModel
from prnuloc.errors import ModelError, PhotoError
from prnuloc.files import printable
from prnuloc.imaging.reading import file_sha256

_loading = threading.Lock()
_held: dict["ModelFile", CameraModel] = {}
"""The model that was last used, which the jobs of a process share."""


@dataclass(frozen=True)
class ModelFile:
    """A model's file as it was when the run began."""

    path: Path
    """By which a job finds it."""
    sha256: str
    given: str
    """Its path as records state it."""

    @classmethod
    def open(cls, path: Path, workers: Workers = Workers()) -> "ModelFile":
        """Load the model, and hold it for `load`."""
        model = CameraModel.load(path)
        file = cls(workers.reachable(path), model.sha256, printable(path))
        with _loading:
            _held.clear()
            _held[file] = model
        return file

    @classmethod
    def note(cls, path: Path, workers: Workers = Workers()) -> "ModelFile":
        """Only take the file's hash."""
        try:
            return cls(workers.reachable(path), file_sha256(path), printable(path))
        except PhotoError as error:
            raise ModelError(str(error)) from error

    def load(self) -> CameraModel:
        """The model. Raises `ModelError` if it must be read again, and its file has changed."""
        with _loading:
            if self not in _held:
                _held.clear()
                model = CameraModel.load(self.path)
                self.confirm(model.sha256)
                _held[self] = model
            return _held[self]

    def confirm(self, sha256: str | None = None) -> None:
        """Raise `ModelError` unless this hash, or else that of the file now, is the model's."""
        if (sha256 or ModelFile.note(self.path).sha256) != self.sha256:
            raise ModelError(f"{self.given}: changed during the run, which stops so as not to mix two models")


def find_models(paths: list[Path], workers: Workers = Workers()) -> tuple[list[ModelFile], list[str]]:
    """The models named, and the ``.prnu`` files in the folders named, each once.

    Also a line for each file in those folders that cannot be read, which is left out.
    """
    models: dict[str, ModelFile] = {}
    failures = []
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112
        if not (found := sorted(path.glob("[!.]*.[pP][rR][nN][uU]")) if is_folder else [path]):
            raise ModelError(f"{printable(path)}: no .prnu files found")
        for file in (file for file in found if os.path.realpath(file) not in models):
            try:
                take = ModelFile.open if len(paths) == len(found) == 1 else ModelFile.note
                models[os.path.realpath(file)] = take(file, workers)
            except ModelError as error:
                if not is_folder:
                    raise
                failures.append(str(error))
    if failures and not models:
        raise ModelError(failures[0])
    return list(models.values()), failures
