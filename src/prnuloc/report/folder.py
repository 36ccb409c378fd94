"""The four files that present one photo's result."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.compute import parallel_map
from prnuloc.errors import SettingsError
from prnuloc.files import write_folder_atomically
from prnuloc.imaging.photo import Photo, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import encode_png
from prnuloc.report.layers import Layers, draw_layers, heat_colours
from prnuloc.report.pages import template
from prnuloc.report.rates import interval, measured_rates
from prnuloc.report.record import (
    RECORD,
    REPORT,
    Record,
    encode_record,
    localization_record,
    localization_request,
)
from prnuloc.result import Result
from prnuloc.settings import Settings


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


def render_files(result: Result, photo: Photo, camera: CameraModel, request: Record) -> dict[str, bytes]:
    """The files by name. The record comes last and holds the SHA-256 of the others."""
    levels = cv2.convertScaleAbs(result.probability, alpha=255)
    parts: list[Callable[[], Any]] = [
        lambda: encode_png(levels),
        lambda: draw_layers(result, photo, levels),
        lambda: localization_record(result, photo, request),
        lambda: encode_png(result.mask * np.uint8(255)),
        lambda: template(REPORT),
    ]
    probability, layers, record, mask, _ = parallel_map(lambda part: part(), parts)
    files = {"mask.png": mask, "probability.png": probability, REPORT: _page(result, record, camera, layers)}
    record["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return {**files, RECORD: encode_record(record)}


def _page(result: Result, record: Record, camera: CameraModel, layers: Layers) -> bytes:
    defaults, settings = (list(_listed(asdict(chosen))) for chosen in (Settings(), result.settings))
    page = template(REPORT).render(
        record=record,
        match=result.match,
        camera=camera.summary(),
        layers=layers,
        heat_colours=heat_colours(),
        settings=settings,
        changed=[setting["option"] for setting in settings if setting not in defaults],
        rates=measured_rates(result.method, result.settings),
        interval=interval,
    )
    return page.encode()


def _listed(settings: dict[str, Any], group: str = "") -> Iterator[dict[str, str]]:
    """Each setting as text, under the name of its option."""
    for field, value in settings.items():
        name = field.replace("_", "-")
        if isinstance(value, dict):
            yield from _listed(value, name)
        else:
            text = "automatic" if value is None else ", ".join(f"{item:.10g}" for item in np.ravel(value))
            yield {"group": group, "name": name, "option": f"{group}.{name}".lstrip("."), "value": text}
