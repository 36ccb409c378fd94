"""The model files of a run. Each is known by its contents, so a run uses one model throughout."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from prnuloc.batch.workers import Workers
from prnuloc.camera.model import CameraModel
from prnuloc.errors import ModelError, PhotoError
from prnuloc.files import printable
from prnuloc.imaging.reading import file_sha256

_loading = threading.Lock()
_held: dict["ModelFile", CameraModel] = {}
"""The models that were last used, which the jobs of a process share."""


@dataclass(frozen=True)
class ModelFile:
    """A model's file as it was when the run began."""

    path: Path
    """By which a job finds it."""
    sha256: str
    given: str
    """Its path as records state it, which names the model."""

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
        return load_together([self])[0]

    def confirm(self, sha256: str | None = None) -> None:
        """Raise `ModelError` unless this hash, or else that of the file now, is the model's."""
        if (sha256 or ModelFile.note(self.path).sha256) != self.sha256:
            raise ModelError(f"{self.given}: changed during the run, which stops so as not to mix two models")


def load_together(files: Sequence[ModelFile]) -> list[CameraModel]:
    """The models, which are held in place of any others. Only those not held already are read."""
    with _loading:
        for file in _held.keys() - set(files):
            del _held[file]
        for file in (file for file in files if file not in _held):
            model = CameraModel.load(file.path)
            file.confirm(model.sha256)
            _held[file] = replace(model, name=Path(file.given).stem)
            vars(_held[file])["sha256"] = file.sha256
        return [_held[file] for file in files]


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
