"""What a report draws over the photo, in the pixels of the upright photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.imaging.orientation import turned_shape, upright, upright_box
from prnuloc.result import Box, Ground, Region, Result

CLOSE_UP = (480, 360)
"""Width and height of a close-up's canvas."""
_MOST_CORNERS = 40_000
_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


@dataclass(frozen=True)
class Tag:
    """A label that stands above (`side` -1) or below (+1) a point."""

    text: str
    x: int
    y: int
    side: int


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where one of a region's grounds points to."""

    ground: Ground
    box: Box
    close_up: Box
    place: str
    arrow: tuple[int, int, int, int, int]
    """From x, y; to x, y; and the direction in degrees."""
    twin: str | None
    """The label of a region that lies there and points back, so that neither is known to be the original."""
    tag: Tag | None


@dataclass(frozen=True, kw_only=True)
class Mark:
    """A proven or a doubtful region."""

    region: Region
    doubtful: bool
    box: Box
    close_up: Box
    place: str
    tag: Tag
    sources: list[Source]


def place_marks(result: Result, orientation: int) -> list[Mark]:
    """Proven regions, numbered 1, 2 and so on, and then doubtful ones, D1, D2."""
    stored = (result.mask.shape[0], result.mask.shape[1])
    shape = turned_shape(stored, orientation)
    regions = {str(n): region for n, region in enumerate(result.regions, 1)}
    regions |= {f"D{n}": region for n, region in enumerate(result.doubtful, 1)}
    tags: list[Tag] = []

    def source(label: str, ground: Ground, origin: Box) -> Source:
        box = upright_box(origin, stored, orientation)
        twin = _twin(label, origin, regions)
        arrow = _arrow(box, upright_box(regions[label].box, stored, orientation))
        return Source(
            ground=ground,
            box=box,
            close_up=_close_up(box),
            place=_place(box, shape),
            arrow=arrow,
            twin=twin,
            tag=None
            if twin
            else _tag(f"source of {label}", box, None, shape, tags, below=arrow[3] < arrow[1]),
        )

    marks = []
    for label, region in regions.items():
        doubtful, box = label.startswith("D"), upright_box(region.box, stored, orientation)
        mask = upright(result.doubtful_mask if doubtful else result.mask, orientation)
        sources = [source(label, ground, ground.source) for ground in region.grounds if ground.source]
        marks.append(
            Mark(
                region=region,
                doubtful=doubtful,
                box=box,
                close_up=_close_up(box),
                place=_place(box, shape),
                tag=_tag(label, box, mask, shape, tags, below=any(s.arrow[1] < box[1] for s in sources)),
                sources=sources,
            )
        )
    return marks


def turn_matrix(shape: tuple[int, int], orientation: int) -> np.ndarray:
    """3 x 2: ``[x, y, 1] @ matrix`` takes a pixel's corner from the stored photo to the upright one."""
    points = ((1, 0), (0, 1), (0, 0))
    matrix = np.array([upright_box((x, y, x, y), shape, orientation)[:2] for x, y in points])
    matrix[:2] -= matrix[2]
    return matrix


def outline(mask: np.ndarray, matrix: np.ndarray, step: int = 1) -> str:
    """An SVG path along the edges of a mask's pixels, of which every `step`-th is looked at."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    if not width:
        return ""
    part = mask[top : top + height : step, left : left + width : step]
    # A corner belongs to the shape if any of its four pixels does.
    corners = cv2.dilate(np.pad(part, ((0, 1), (0, 1))).view(np.uint8), np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(corners, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if sum(map(len, contours)) > _MOST_CORNERS:
        return outline(mask, matrix, 2 * step)
    paths = []
    for contour in contours:
        points = (np.minimum(contour[:, 0] * step, (width, height)) + np.array([left, top])) @ matrix[:2]
        moves = " ".join(map(str, np.diff(points, axis=0).ravel().tolist()))
        paths.append("M{} {}l{}z".format(*points[0] + matrix[2], moves))
    return "".join(paths)


def _centre(box: Box) -> np.ndarray:
    return np.add(box[:2], box[2:]) / 2


def _place(box: Box, shape: tuple[int, int]) -> str:
    column, row = np.clip(3 * _centre(box) // shape[::-1], 0, 2).astype(int)
    return _PLACES[row][column]


def _close_up(box: Box) -> Box:
    """A window around the box. A small one is enlarged by a whole factor, which keeps pixels square."""
    needed = 1.3 * max((box[2] - box[0]) / CLOSE_UP[0], (box[3] - box[1]) / CLOSE_UP[1])
    size = np.rint(np.array(CLOSE_UP) * (needed if needed > 1 else 1 / int(min(1 / max(needed, 0.1), 6))))
    left, top = np.rint(_centre(box) - size / 2).astype(int).tolist()
    return left, top, left + int(size[0]), top + int(size[1])


def _twin(label: str, source: Box, regions: dict[str, Region]) -> str | None:
    def holds(box: Box, other: Box) -> bool:
        x, y = _centre(other)
        return bool(box[0] <= x <= box[2] and box[1] <= y <= box[3])

    for name, other in regions.items():
        origins = (ground.source for ground in other.grounds if ground.source)
        if name != label and holds(source, other.box) and any(holds(o, regions[label].box) for o in origins):
            return name
    return None


def _arrow(start: Box, end: Box) -> tuple[int, int, int, int, int]:
    """From edge to edge along the line between the centres, or all of that line where the boxes are close."""
    origin, way = _centre(start), _centre(end) - _centre(start)
    leaves, enters = (
        np.min(np.subtract(box[2:], box[:2]) / 2 / np.maximum(np.abs(way), 1e-9)) for box in (start, end)
    )
    if leaves + enters > 0.85:
        leaves = enters = 0
    x0, y0, x1, y1 = np.rint([*origin + leaves * way, *origin + (1 - enters) * way]).astype(int).tolist()
    return x0, y0, x1, y1, round(math.degrees(math.atan2(way[1], way[0])))


def _tag(
    text: str,
    box: Box,
    mask: np.ndarray | None,
    shape: tuple[int, int],
    placed: list[Tag],
    below: bool = False,
) -> Tag:
    """Above or below the shape, or else inside it: within the photo, and clear of those `placed`."""
    left, top, right, bottom = box
    line = max(shape) // 16
    half = min(line * (len(text) + 2) // 6, shape[1] // 2)

    def at(row: int, y: int, side: int) -> Tag:
        inside = np.empty(0) if mask is None else np.flatnonzero(mask[row, left:right])
        x = left + int(inside[len(inside) // 2]) if len(inside) else (left + right) // 2
        return Tag(text, min(max(x, half), shape[1] - half), min(max(y, 0), shape[0]), side)

    def faults(tag: Tag) -> tuple[bool, int]:
        crowd = sum(
            abs(tag.x - other.x) < half + line * (len(other.text) + 2) // 6
            and abs(tag.y - other.y + (tag.side - other.side) * line / 2) < line
            for other in placed
        )
        return not 0 <= tag.y + tag.side * line <= shape[0], crowd

    beside = [at(top, top, -1), at(bottom - 1, bottom, 1)]
    placed.append(min(*(beside[::-1] if below else beside), at(top, top, 1), key=faults))
    return placed[-1]
