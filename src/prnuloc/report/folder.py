"""The four files that present one photo's result."""

import hashlib
import os
from pathlib import Path

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.compute import parallel_map
from prnuloc.errors import SettingsError
from prnuloc.files import write_folder_atomically
from prnuloc.imaging.photo import Photo, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import encode_png
from prnuloc.report.page import report_page
from prnuloc.report.record import (
    RECORD,
    REPORT,
    Record,
    encode_record,
    localization_record,
    localization_request,
)
from prnuloc.result import Result


def write_report(
    result: Result,
    photo: PhotoSource,
    camera: CameraModel,
    folder: str | os.PathLike[str],
    *,
    case: str | None = None,
    examiner: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write ``mask.png``, ``probability.png``, ``result.json`` and ``report.html``, all or none.

    Parameters
    ----------
    result : what ``localize(photo, camera)`` returned
    case, examiner : shown in the report's heading
    overwrite : whether to replace another result in `folder`

    Returns
    -------
    The path of ``report.html``.
    """
    photo = read_photo(photo)
    is_its_camera = isinstance(camera, CameraModel) and camera.sha256 == result.match.camera_sha256
    if not is_its_camera or photo.shape != result.mask.shape:
        raise SettingsError(
            f"{photo.name}: a report needs the photo and the CameraModel that gave the result"
        )
    request = localization_request(camera.sha256, result.method, result.settings, None, case, examiner)
    write_folder_atomically(Path(folder), render_files(result, photo, camera, request), overwrite=overwrite)
    return Path(folder) / REPORT


def render_files(
    result: Result, photo: Photo, camera: CameraModel, request: Record, *, indexed: bool = False
) -> dict[str, bytes]:
    """The files by name. The record comes last and holds the SHA-256 of the others."""
    record = localization_record(result, photo, request)
    makers = {
        "mask.png": lambda: encode_png(result.mask * np.uint8(255)),
        "probability.png": lambda: encode_png(cv2.convertScaleAbs(result.probability, alpha=255)),
        REPORT: lambda: report_page(result, photo, camera, record, indexed=indexed),
    }
    files = dict(zip(makers, parallel_map(lambda make: make(), makers.values()), strict=True))
    record["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return {**files, RECORD: encode_record(record)}
