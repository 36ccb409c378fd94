"""What is done to each photo of a collection.

A task is small and picklable, and takes all its options from its request, so a record says how to repeat it.
It reads the photo and the models where it runs, and returns the bytes of its files, so the workers of a
cluster write nothing.
"""

from dataclasses import dataclass

from prnuloc.batch.models import ModelFile, load_together
from prnuloc.camera.model import CameraModel
from prnuloc.errors import ModelError
from prnuloc.examination import localize
from prnuloc.geometry.hints import Hints
from prnuloc.imaging.photo import Photo
from prnuloc.matching.identification import identify
from prnuloc.progress import Progress
from prnuloc.report.checksums import encode_checked
from prnuloc.report.folder import render_files
from prnuloc.report.record import (
    RECORD,
    Record,
    identification_record,
    localization_record,
    program,
    requested_settings,
)


@dataclass(frozen=True)
class Task:
    """`prnuloc.localize` if the request names a method, and otherwise `prnuloc.identify`."""

    request: Record
    cameras: tuple[ModelFile, ...]
    donors: tuple[ModelFile, ...] = ()

    def pixels(self) -> int:
        """The size of the first camera's photos."""
        return self._load()[0].fingerprint.size

    def run(self, photo: Photo, given: str | None, progress: Progress) -> dict[str, bytes]:
        """The files of a photo's folder, with the record last. `given` is the path that the record states."""
        refuse_other_program(self.request)
        if "method" in self.request:
            return self._localize(photo, given, progress)
        return self._identify(photo, given, progress)

    def _load(self) -> list[CameraModel]:
        """The first camera, and the donors in an order that no name decides."""
        return load_together([self.cameras[0], *sorted(self.donors, key=lambda file: file.sha256)])

    def _localize(self, photo: Photo, given: str | None, progress: Progress) -> dict[str, bytes]:
        (camera, *donors), request = self._load(), self.request
        result = localize(
            photo,
            camera,
            method=request["method"],
            settings=requested_settings(request),
            search=request["search"] or "auto",
            hints=Hints.from_dict(request.get("hints", {})),
            donors=donors,
            progress=progress,
        )
        record = self._with_paths(localization_record(result, photo, request), given)
        return render_files(result, photo, camera, record, indexed=request["search"] is not None)

    def _identify(self, photo: Photo, given: str | None, progress: Progress) -> dict[str, bytes]:
        first, *others = self.cameras
        matches = identify(
            photo,
            [first.load(), *(file.path for file in others)],
            search=self.request["search"],
            hints=Hints.from_dict(self.request.get("hints", {})),
            progress=progress,
        )
        if sorted(match.camera_sha256 for match in matches) != sorted(file.sha256 for file in self.cameras):
            for file in others:
                file.confirm()
            raise ModelError("a model changed during the run, which stops so as not to mix two")
        record = self._with_paths(identification_record(matches, photo, self.request), given)
        return {RECORD: encode_checked(record)}

    def _with_paths(self, record: Record, photo: str | None) -> Record:
        models = {file.sha256: file.given for file in self.cameras + self.donors}
        return record | {
            "photo": record["photo"] | {"path": photo},
            "model_paths": dict(sorted(models.items())),
        }


def refuse_other_program(request: Record) -> None:
    """Raise `ModelError` on a worker that would answer a request differently from the client."""
    if not program().items() <= request.items():
        raise ModelError("a worker has another version of prnuloc or of its evidence model; install the same")
