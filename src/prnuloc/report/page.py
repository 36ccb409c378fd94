"""The page that presents one photo's result."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.imaging.photo import Photo
from prnuloc.report.layers import draw_layers, heat_colours
from prnuloc.report.marks import CLOSE_UP
from prnuloc.report.rates import interval
from prnuloc.report.record import REPORT, Record
from prnuloc.report.templating import template
from prnuloc.result import Result
from prnuloc.settings import LEARNED, Settings


def report_page(result: Result, photo: Photo, camera: CameraModel, record: Record, *, indexed: bool) -> bytes:
    """`indexed` says whether the folder above the report's has an index to link back to."""
    defaults, settings = (list(_listed(asdict(chosen))) for chosen in (Settings(), result.settings))
    used = [setting for setting in settings if setting["group"] in _groups_read_by(result.method)]
    page = template(REPORT).render(
        result=result,
        record=record,
        camera=camera.summary(),
        indexed=indexed,
        layers=draw_layers(result, photo),
        heat_colours=heat_colours(),
        uses_predictor=result.method != LEARNED,
        settings=used,
        changed=[setting["option"] for setting in used if setting not in defaults],
        interval=interval,
        CLOSE_UP=CLOSE_UP,
    )
    return page.encode()


def _groups_read_by(method: str) -> set[str]:
    """A method's last part names a group of settings; "" stands for those of all methods."""
    regions, _, last = method.rpartition("+")
    groups = {"", last}
    if regions:
        groups |= {"windows"} if regions == "so" else {"windows", "segmentation"}
    return groups


def _listed(settings: dict[str, Any], group: str = "") -> Iterator[dict[str, str]]:
    """Each setting as text, under the name of its option."""
    for field, value in settings.items():
        name = field.replace("_", "-")
        if isinstance(value, dict):
            yield from _listed(value, name)
        else:
            text = "automatic" if value is None else ", ".join(f"{item:.10g}" for item in np.ravel(value))
            yield {"group": group, "name": name, "option": f"{group}.{name}".lstrip("."), "value": text}
