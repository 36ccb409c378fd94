"""Reading each photo of a collection once, and keeping on disk the little that grouping needs of it."""

import io
import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np

from prnuloc.batch.collection import failure_line, memory_needed
from prnuloc.batch.resume import work_off
from prnuloc.batch.workers import Workers
from prnuloc.errors import OutputError, PhotoError, PrnulocError
from prnuloc.files import printable, write_atomically
from prnuloc.geometry.correlation import SMALLEST_SIDE
from prnuloc.grouping.sketch import Signs, Sketch
from prnuloc.imaging.orientation import upright
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.reading import file_sha256, read_photo
from prnuloc.imaging.writing import as_bytes, encode_jpeg
from prnuloc.progress import Progress
from prnuloc.report.record import program_version

_THUMBNAIL = 160
_PLANES = ("noise", "detail", "shading")


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What is known of a file that was read."""

    file_sha256: str
    pixel_sha256: str
    height: int
    width: int
    device: str
    """The camera model that its EXIF data names. Grouping never looks at it."""
    unusable: str
    """Why it has no sketch, if it has none."""


class SketchStore:
    """A folder of sketches. Each is named by its photo's contents, so none is ever taken for another's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / program_version()

    def fill(
        self, photos: list[Path], workers: Workers, progress: Progress
    ) -> tuple[dict[Path, Facts], dict[Path, str]]:
        """Sketch the photos that have no sketch yet. Returns the facts of each, or else why it failed."""
        hashes, failures = {}, {}
        for done, photo in enumerate(photos):
            progress("Checking earlier work", done, len(photos))
            try:
                hashes[photo] = file_sha256(photo)
            except PhotoError as error:
                failures[photo] = failure_line(photo, error)
        known = {sha256: self._facts(sha256) for sha256 in set(hashes.values())}
        jobs = [
            (photo, workers.reachable(photo), sha256) for photo, sha256 in hashes.items() if not known[sha256]
        ]
        with closing(work_off(_sketch_file, jobs, workers, _memory_needed, progress)) as finishing:
            for (photo, _, sha256), content in finishing:
                if isinstance(content, PrnulocError):
                    failures[photo] = failure_line(photo, content)
                    continue
                with write_atomically(self._path(sha256), overwrite=True) as file:
                    file.write(content)
                known[sha256] = self._facts(sha256)
        facts = {photo: one for photo in hashes if photo not in failures and (one := known[hashes[photo]])}
        return facts, {photo: failures[photo] for photo in photos if photo in failures}

    def sketch(self, facts: Facts) -> Sketch:
        """The sketch of a usable photo."""
        stored = self._load(facts.file_sha256)
        planes = (Signs(stored[name], tuple(stored[f"{name}_shape"].tolist())) for name in _PLANES)
        orientation, *turns = stored["turns"].tolist()
        return Sketch(*planes, tuple(turns), orientation)  # type: ignore[call-arg, arg-type]

    def thumbnail(self, facts: Facts) -> bytes:
        """A small JPEG file of the photo, upright."""
        return self._load(facts.file_sha256, "thumbnail")["thumbnail"].tobytes()

    def _facts(self, sha256: str) -> Facts | None:
        """None unless the whole file is there, undamaged."""
        try:
            return Facts(**json.loads(self._load(sha256)["facts"].tobytes()))
        except (OutputError, LookupError, TypeError, ValueError):
            return None

    def _load(self, sha256: str, *names: str) -> dict[str, np.ndarray]:
        path = self._path(sha256)
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return {name: stored[name] for name in names or stored}
        except (OSError, ValueError, EOFError, BadZipFile, RuntimeError) as error:
            raise OutputError(f"{printable(path)}: is damaged or gone; run the command again") from error

    def _path(self, sha256: str) -> Path:
        return self._folder / sha256[:2] / f"{sha256}.npz"


def _memory_needed(job: tuple[Path, Path, str]) -> int:
    """Only the middle of the photo is filtered, so it takes far less than an examination."""
    return memory_needed(job[1]) // 4


def _sketch_file(job: tuple[Path, Path, str]) -> bytes:
    _, path, sha256 = job
    photo = read_photo(path)
    if photo.file_sha256 != sha256:
        raise PhotoError("changed while it was being read")
    arrays, unusable = {"thumbnail": np.frombuffer(_thumbnail(photo), np.uint8)}, ""
    if min(photo.shape) < SMALLEST_SIDE:
        unusable = f"too small: under {SMALLEST_SIDE} px a side"
    elif not (sketch := Sketch.of(photo.pixels)).noise.words.any():
        unusable = "blank: it holds no noise"
    else:
        arrays["turns"] = np.array([sketch.orientation, *sketch.turns])
        for name in _PLANES:
            arrays[name], arrays[f"{name}_shape"] = (
                getattr(sketch, name).words,
                np.array(getattr(sketch, name).shape),
            )
    facts = Facts(
        file_sha256=sha256,
        pixel_sha256=photo.pixel_sha256,
        height=photo.shape[0],
        width=photo.shape[1],
        device=photo.metadata.model or "",
        unusable=unusable,
    )
    arrays["facts"] = np.frombuffer(json.dumps(vars(facts)).encode(), np.uint8)
    file = io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def _thumbnail(photo: Photo) -> bytes:
    scale = min(_THUMBNAIL / max(photo.shape), 1)
    step, size = max(int(0.25 / scale), 1), [max(round(length * scale), 1) for length in photo.shape[::-1]]
    small = cv2.resize(photo.pixels[::step, ::step], size, interpolation=cv2.INTER_AREA)
    return encode_jpeg(np.ascontiguousarray(upright(as_bytes(small), photo.metadata.orientation)), 75)
