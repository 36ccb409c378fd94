"""The four files that present one photo's result."""

import hashlib
from pathlib import Path

import cv2
import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel, as_model
from prnuloc.compute import parallel_map
from prnuloc.errors import SettingsError
from prnuloc.files import FilePath, refuse_inputs, write_folder_atomically
from prnuloc.imaging.photo import Photo, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import encode_png
from prnuloc.matching.identification import CameraSource
from prnuloc.report.checksums import encode_checked
from prnuloc.report.page import report_page
from prnuloc.report.record import (
    ATTACHMENTS,
    MASK,
    PROBABILITY,
    RECORD,
    REPORT,
    Record,
    localization_record,
    localization_request,
)
from prnuloc.result import Result


@checks_arguments("photo", "camera")
def write_report(
    result: Result,
    photo: PhotoSource,
    camera: CameraSource,
    folder: FilePath,
    *,
    case: str | None = None,
    examiner: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write ``mask.png``, ``probability.png``, ``result.json`` and ``report.html``, all or none.

    Parameters
    ----------
    result : what ``localize(photo, camera)`` returned
    photo, camera : the same as then; anything else is refused
    case, examiner : shown in the report's heading
    overwrite : whether to replace another result in `folder`

    Returns
    -------
    The path of ``report.html``.
    """
    folder, photo, camera = Path(folder), read_photo(photo), as_model(camera)
    if photo.pixel_sha256 != result.pixel_sha256:
        raise SettingsError(f"{photo.name}: is not the photo that gave this result")
    if camera.sha256 != result.match.camera_sha256:
        raise SettingsError(f"{camera.name}: is not the camera model that gave this result")
    refuse_inputs((folder / name for name in (*ATTACHMENTS, RECORD)), [photo.path] if photo.path else [])
    request = localization_request(
        camera.sha256,
        result.method,
        result.settings,
        None,
        case,
        examiner,
        result.match.hints,
        result.donors_sha256,
    )
    files = render_files(result, photo, camera, localization_record(result, photo, request), indexed=False)
    write_folder_atomically(folder, files, overwrite=overwrite)
    return folder / REPORT


def render_files(
    result: Result, photo: Photo, camera: CameraModel, record: Record, *, indexed: bool
) -> dict[str, bytes]:
    """The files by name. The record comes last and holds the SHA-256 of the others."""
    planes = {MASK: result.mask.view(np.uint8), PROBABILITY: result.probability}
    encoded = parallel_map(lambda plane: encode_png(cv2.convertScaleAbs(plane, alpha=255)), planes.values())
    files = dict(zip(planes, encoded, strict=True))
    files[REPORT] = report_page(result, photo, camera, record, indexed=indexed)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return files | {RECORD: encode_checked(record | {"files": hashes})}
