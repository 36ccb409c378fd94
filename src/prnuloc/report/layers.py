"""The pictures of a report, of a bounded size whatever the photo's."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.imaging.orientation import turned_shape, upright
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.writing import as_bytes, encode_jpeg, encode_png
from prnuloc.report.marks import Mark, outline, place_marks, turn_matrix
from prnuloc.report.own_pixels import own_pixels
from prnuloc.result import Box, Result

_PREVIEW_SIDE = 2048
_MAP_SIDE = 768
_BUDGET = 9_400_000
"""Characters of pictures and outlines in a page, which leaves it under 10 MB."""
_WORDS = 2500
"""Characters that present one region or source."""


@dataclass(frozen=True, kw_only=True)
class Layers:
    """Images as ``data:`` addresses, and shapes as SVG paths. All but `patches` are upright."""

    width: int
    height: int
    preview: str
    """The whole photo, reduced and compressed."""
    patches: list[tuple[Box, str]]
    """The photo's own pixels, as stored."""
    turn: list[int]
    """The matrix that sets the patches upright, as a canvas takes it."""
    own_share: float
    """The share of the photo that the patches cover."""
    rounded: bool
    """Whether the photo has more than the 8 bits that the patches hold."""
    heat: str
    """The probability in colour."""
    levels: str
    """The probability in grey, for the threshold slider."""
    areas: dict[str, str]
    """Those that exist of ``cannot-tell``, ``outside``, ``doubtful`` and ``tampered``, lowest first."""
    marks: list[Mark]


def draw_layers(result: Result, photo: Photo) -> Layers:
    """The photo's own pixels take the room that everything else leaves."""
    orientation = photo.metadata.orientation
    height, width = turned_shape(photo.shape, orientation)
    matrix = turn_matrix(photo.shape, orientation)

    def shown(image: np.ndarray, side: int) -> np.ndarray:
        return np.ascontiguousarray(upright(_shrink(image, side), orientation))

    levels = cv2.convertScaleAbs(shown(result.probability, _MAP_SIDE), alpha=255)
    preview = _address("jpeg", encode_jpeg(as_bytes(shown(photo.pixels, _PREVIEW_SIDE)), 82))
    heat = _address("jpeg", encode_jpeg(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1], 85))
    grey = _address("png", encode_png(levels))
    marked = result.mask | result.doubtful_mask
    masks = {"outside": result.outside, "doubtful": result.doubtful_mask, "tampered": result.mask}
    if result.match.matched:
        masks = {"cannot-tell": ~(result.assessable | marked | result.outside), **masks}
    paths = parallel_map(lambda mask: outline(mask, matrix), masks.values())
    areas = {name: path for name, path in zip(masks, paths, strict=True) if path}

    regions = (*result.regions, *result.doubtful)
    boxes = [region.box for region in regions]
    boxes += [ground.source for region in regions for ground in region.grounds if ground.source]
    spare = _BUDGET - sum(map(len, (preview, heat, grey, *areas.values()))) - _WORDS * len(boxes)
    patches = own_pixels(photo, marked, boxes, spare * 3 // 4)
    covered = sum((right - left) * (bottom - top) for left, top, right, bottom in (p.box for p in patches))
    return Layers(
        width=width,
        height=height,
        preview=preview,
        patches=[(patch.box, _address(patch.kind, patch.content)) for patch in patches],
        turn=matrix.ravel().tolist(),
        own_share=covered / (width * height),
        rounded=photo.pixels.dtype != np.uint8,
        heat=heat,
        levels=grey,
        areas=areas,
        marks=place_marks(result, orientation),
    )


def heat_colours() -> list[str]:
    """The colours of `Layers.heat` at even steps from 0 to 1, for its legend."""
    steps = cv2.applyColorMap(np.linspace(0, 255, 11).astype(np.uint8)[None], cv2.COLORMAP_VIRIDIS)
    return [f"#{colour[::-1].tobytes().hex()}" for colour in steps[0]]


def _shrink(image: np.ndarray, side: int) -> np.ndarray:
    """Reduce by a whole factor, which is several times quicker than by any other."""
    height, width = image.shape[:2]
    step = min(-(-max(height, width) // side), height, width)
    if step == 1:
        return image
    return cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
