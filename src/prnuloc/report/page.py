"""The page that presents one photo's result."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.imaging.photo import Photo
from prnuloc.report.layers import draw_layers, heat_colours
from prnuloc.report.pages import template
from prnuloc.report.rates import interval, measured_rates
from prnuloc.report.record import REPORT, Record
from prnuloc.result import Result
from prnuloc.settings import Settings


def report_page(result: Result, photo: Photo, camera: CameraModel, record: Record, *, indexed: bool) -> bytes:
    """`indexed` says whether the folder above the report's has an index to link back to."""
    defaults, settings = (list(_listed(asdict(chosen))) for chosen in (Settings(), result.settings))
    page = template(REPORT).render(
        record=record,
        match=result.match,
        camera=camera.summary(),
        indexed=indexed,
        layers=draw_layers(result, photo, cv2.convertScaleAbs(result.probability, alpha=255)),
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
