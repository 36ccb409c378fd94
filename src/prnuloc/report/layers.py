"""The pictures of a report: upright, and of a bounded size whatever the photo's."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.imaging.orientation import upright, upright_box
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.writing import as_bytes, encode_jpeg, encode_png
from prnuloc.result import Result

_PHOTO_SIDE = 2560
_MAP_SIDE = 1024


@dataclass(frozen=True, kw_only=True)
class Layers:
    """Images as ``data:`` addresses, and shapes in the upright photo's own pixels."""

    width: int
    height: int
    photo: str
    heat: str
    """The probability in colour."""
    levels: str
    """The probability in grey, for the threshold slider."""
    cannot_tell: str
    """White where the photo cannot be assessed."""
    outline: str
    """The mask as an SVG path."""
    boxes: list[tuple[int, int, int, int]]
    """Left, top, right and bottom of each region."""
    anchors: list[tuple[int, int]]
    """Where each region's number stands."""


def draw_layers(result: Result, photo: Photo, levels: np.ndarray) -> Layers:
    """`levels` is the probability as H x W uint8."""
    orientation = photo.metadata.orientation

    def shown(image: np.ndarray, side: int, how: int = cv2.INTER_AREA) -> np.ndarray:
        return np.ascontiguousarray(upright(_shrink(image, side, how), orientation))

    height, width = upright(result.mask, orientation).shape
    levels = shown(levels, _MAP_SIDE)
    heat = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1]
    assessable = shown(result.assessable.view(np.uint8), _PHOTO_SIDE, cv2.INTER_NEAREST_EXACT)
    mask = shown(result.mask.view(np.uint8), _PHOTO_SIDE, cv2.INTER_NEAREST_EXACT)
    boxes = [upright_box(region.box, photo.shape, orientation) for region in result.regions]
    return Layers(
        width=width,
        height=height,
        photo=_address("jpeg", encode_jpeg(as_bytes(shown(photo.pixels, _PHOTO_SIDE)), 82)),
        heat=_address("jpeg", encode_jpeg(heat, 85)),
        levels=_address("png", encode_png(levels)),
        cannot_tell=_address("png", encode_png(assessable == 0)),
        outline=_outline(mask, np.array([width / mask.shape[1], height / mask.shape[0]])),
        boxes=boxes,
        anchors=[_anchor(upright(result.mask, orientation), box) for box in boxes],
    )


def heat_colours() -> list[str]:
    """The colours of `Layers.heat` at even steps from 0 to 1, for its legend."""
    steps = cv2.applyColorMap(np.linspace(0, 255, 11).astype(np.uint8)[None], cv2.COLORMAP_VIRIDIS)
    return [f"#{colour[::-1].tobytes().hex()}" for colour in steps[0]]


def _shrink(image: np.ndarray, side: int, how: int) -> np.ndarray:
    """Reduce by a whole factor, which is several times quicker than by any other."""
    height, width = image.shape[:2]
    step = min(-(-max(height, width) // side), height, width)
    return image if step == 1 else cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=how)


def _anchor(mask: np.ndarray, box: tuple[int, int, int, int]) -> tuple[int, int]:
    """The top of a region, moved in from the photo's edges far enough for a number to fit."""
    left, top, right, _ = box
    margin, marked = max(mask.shape) // 60, np.flatnonzero(mask[top, left:right])
    x = left + int(marked[len(marked) // 2]) if len(marked) else left
    return min(max(x, margin), mask.shape[1] - margin), max(top, 2 * margin)


def _outline(mask: np.ndarray, scale: np.ndarray) -> str:
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = ((contour[:, 0] + 0.5) * scale for contour in contours)
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist()) + "Z" for points in corners)


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
