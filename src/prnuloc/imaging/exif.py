"""What EXIF data says. It is often damaged in sound photos, so a tag that cannot be read counts as absent."""

import io
import logging
from contextlib import suppress
from math import isfinite
from typing import Any

import tifffile

from prnuloc.files import printable
from prnuloc.imaging.orientation import ORIENTATIONS
from prnuloc.imaging.photo import Metadata

# Without a handler, every quirk of a tag would be printed.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_NAMES = ("Orientation", "Make", "Model", "ISOSpeedRatings", "FocalLength")
"""What a main directory may hold."""
_RENDERINGS = {2: "hdr", 3: "hdr", 6: "panorama", 7: "portrait-hdr", 8: "portrait"}
_SCENES = {0: "standard", 1: "landscape", 2: "portrait", 3: "night"}


def read_exif(data: bytes) -> Metadata:
    """The metadata in a TIFF structure: an EXIF block, or most RAW files."""
    with suppress(Exception), tifffile.TiffFile(io.BytesIO(data.removeprefix(b"Exif\0\0"))) as file:
        return read_tags([file.pages.first])
    return Metadata()


def read_tags(pages: list[tifffile.TiffPage]) -> Metadata:
    """The metadata of these directories and of their EXIF directories. Later ones take precedence."""
    tags: dict[str, Any] = {}
    for page in pages:
        tags |= {name: value for name in _NAMES if (value := page.tags.valueof(name)) is not None}
        if isinstance(exif := page.tags.valueof("ExifTag"), dict):
            tags |= exif
    orientation = int(_number(tags.get("Orientation")))
    return Metadata(
        orientation=orientation if orientation in ORIENTATIONS else 1,
        iso=int(_number(tags.get("ISOSpeedRatings"))) or None,
        focal_length=_number(tags.get("FocalLength"), rational=True) or None,
        digital_zoom=_number(tags.get("DigitalZoomRatio"), rational=True) or None,
        shooting_mode=_RENDERINGS.get(int(_number(tags.get("CustomRendered"))))
        or _SCENES.get(int(_number(tags.get("SceneCaptureType", -1)))),
        make=_text(tags.get("Make")),
        model=_text(tags.get("Model")),
    )


def _number(value: Any, *, rational: bool = False) -> float:
    if isinstance(value, tuple) and len(value) > 1:
        value = (value[1] and value[0] / value[1]) if rational else value[0]
    return value if isinstance(value, int | float) and isfinite(value) else 0


def _text(value: Any) -> str | None:
    return printable(value[:200].partition("\0")[0].strip()) or None if isinstance(value, str) else None
