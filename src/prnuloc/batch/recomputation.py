"""Examining a stored result's photo again, and comparing."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from prnuloc.batch.models import ModelFile, find_models
from prnuloc.batch.stored import read_record, sha256_if_readable
from prnuloc.batch.tasks import Task
from prnuloc.errors import ModelError, PhotoError, PrnulocError, as_failure
from prnuloc.files import read_if_there
from prnuloc.imaging.discovery import find_photos
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.reading import read_photo
from prnuloc.progress import silent
from prnuloc.report.checksums import CHECKSUMS
from prnuloc.report.record import MASK, PROBABILITY, RECORD, REPORT, Record, photo_of, program

_NO_FINDINGS = {"files", "model_paths", CHECKSUMS}
_TOLERANCE = 1e-3
"""Another processor rounds differently."""


@dataclass(frozen=True)
class Sources:
    """Where photos and models are looked for. Without any, they are where their records say."""

    photos: list[Path]
    cameras: list[Path]

    @property
    def given(self) -> bool:
        """Whether any place was named."""
        return bool(self.photos or self.cameras)

    def photo(self, record: Record) -> Photo:
        """The photo that a record is about, under the name that it had."""
        was = record["photo"]
        if was["file_sha256"] is None:
            path = self._by_pixels.get(was["pixel_sha256"])
        else:
            path = self._by_file.get(was["file_sha256"]) if self.photos else Path(was["path"])
        if path is None or (was["file_sha256"] and sha256_if_readable(path) != was["file_sha256"]):
            raise PhotoError(f"{photo_of(record)} was not found unchanged; give its place with --photos")
        photo = read_photo(path)
        return replace(photo, name=was["name"]) if was["file_sha256"] else Photo(photo.pixels)

    def model(self, sha256: str, record: Record, name: str | None = None) -> ModelFile:
        """The model of this hash, under the name that it had."""
        given = record.get("model_paths", {}).get(sha256)
        if sha256 in self._models:
            file = self._models[sha256]
            return replace(file, given=given or (f"{name}.prnu" if name else file.given))
        if not self.cameras and given and sha256_if_readable(Path(given)) == sha256:
            return ModelFile(Path(given), sha256, given)
        raise ModelError(
            f"{given or 'the model'} ({sha256[:12]}...) was not found unchanged; give it with --camera"
        )

    @cached_property
    def _models(self) -> dict[str, ModelFile]:
        return {file.sha256: file for file in find_models(self.cameras)[0]}

    @cached_property
    def _by_file(self) -> dict[str | None, Path]:
        return {sha256_if_readable(path): path for path in find_photos(self.photos)}

    @cached_property
    def _by_pixels(self) -> dict[str, Path]:
        """For results that were made of arrays."""
        found = {}
        for path in find_photos(self.photos) if self.photos else ():
            with suppress(PhotoError):
                found[read_photo(path).pixel_sha256] = path
        return found


def recompute(folder: Path, sources: Sources) -> tuple[str | None, str | None]:
    """What differs when an intact result is made again, and what could not be compared."""
    record = read_record(folder) or {}
    try:
        request = record["request"]
        matches = record["matches"] if "matches" in record else [record["match"]]
        models = tuple(sources.model(match["camera_sha256"], record, match["camera"]) for match in matches)
        donors = tuple(sources.model(sha256, record) for sha256 in request.get("donors", ()))
        task = Task(request | program(), models, donors)
        files = task.run(sources.photo(record), record["photo"]["path"], silent)
    except Exception as error:
        return (
            f"cannot be examined again: {error if isinstance(error, PrnulocError) else as_failure(error)}",
            None,
        )
    again = json.loads(files[RECORD])
    if again["verdict"] != record["verdict"]:
        other = "" if task.request == request else ", by another version of prnuloc"
        return f"says {record['verdict']}, but examined again{other} the photo is {again['verdict']}", None
    if task.request != request:
        return (
            None,
            "another version of prnuloc made it; this one gives the same verdict, and no more is compared",
        )
    findings = sorted((record.keys() | again.keys()) - _NO_FINDINGS)
    differing = [key for key in findings if not _agree(record.get(key), again.get(key))]
    stored = {name: read_if_there(folder / name) or b"" for name in files}
    for name, levels in {MASK: 0, PROBABILITY: 1}.items():
        if stored.get(name) != files.get(name) and not _alike(stored[name], files[name], levels):
            differing.append(name)
    comparable = record["photo"]["file_sha256"] and all(record.get(key) == again.get(key) for key in findings)
    if stored.get(REPORT) != files.get(REPORT) and not differing:
        if not comparable:
            return (
                None,
                f"{REPORT} was not compared, since the photo was an array, or figures round otherwise",
            )
        differing.append(REPORT)
    return (f"examined again, the photo gives another {', '.join(differing)}" if differing else None), None


def _agree(stored: Any, again: Any) -> bool:
    """Equality, but for rounding and for the names of model files."""
    if isinstance(stored, dict) and isinstance(again, dict):
        return stored.keys() == again.keys() and all(
            k == "camera" or _agree(stored[k], again[k]) for k in stored
        )
    if isinstance(stored, list) and isinstance(again, list):
        return len(stored) == len(again) and all(map(_agree, stored, again))
    if isinstance(stored, float) and isinstance(again, float):
        return math.isclose(stored, again, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2)
    return stored == again


def _alike(stored: bytes, again: bytes, levels: int) -> bool:
    first, second = (
        cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED) for png in (stored, again)
    )
    if first is None or second is None or (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    return bool(cv2.absdiff(first, second).max() <= levels)
