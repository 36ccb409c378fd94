"""The stages of the search for a photo's alignment, cheapest first."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prnuloc.camera import shifts
from prnuloc.camera.alignment import TURNS, Alignment, turn_back, turned_shape
from prnuloc.camera.correlation import pce, spectrum
from prnuloc.camera.refinement import refine
from prnuloc.compute import parallel_map
from prnuloc.decision import Shape

SMALLEST_SCALE, LARGEST_SCALE = 0.5, 2.0
_SMALLEST_WHOLE_SCALE = 0.2
"""Without a crop the sizes give the scale, so smaller ones cost nothing."""
_SLACK = 1.005
"""For sizes that were rounded."""
_ASPECT_TOLERANCE = 0.02

_PATCH_SIDES = (400, 1024)
_SWEEP_BUDGET = 2.5e9
"""Orientations x fingerprint pixels x patch side, for one sweep over the scales."""
_AFFORDABLE_FRAME = 8e6
"""Pixels up to which the default search combines crop and resize with every orientation."""
_PROMISING = 3
"""Peaks of a sweep that are refined on the whole photo."""
_SUBPIXEL_TRIALS = 256
"""Independent alignments that refinement can choose among, generously counted."""


@dataclass(frozen=True)
class Finding:
    """An alignment, and the PCE of the whole photo under it."""

    alignment: Alignment
    pce: float


@dataclass(frozen=True)
class Stage:
    """One family of alignments."""

    name: str
    trials: float
    """How many distinct alignments it holds."""
    run: Callable[[np.ndarray, np.ndarray], Iterator[Finding]]
    """From the weighted residual and the fingerprint. The caller stops it at the first match."""


def fits(shape: Shape, frame: Shape) -> bool:
    """Whether any supported alignment gives a photo of this size."""
    return any(_lowest_scale(shape, frame, code) <= LARGEST_SCALE * _SLACK for code in (1, 6))


def quick_stages(shape: Shape, frame: Shape) -> list[Stage]:
    """Everything but crop and resize together, as far as the sizes allow."""
    whole = [code for code in TURNS if turned_shape(shape, code) == frame]
    rest = [code for code in TURNS if code not in whole]
    resized = [code for code in rest if _is_resized_frame(turned_shape(shape, code), frame)]
    cropped = [code for code in rest if _lowest_scale(shape, frame, code) <= 1]
    turned = [code for code in whole if code != 1]
    places = sum(math.prod(np.subtract(frame, turned_shape(shape, code)) + 1.0) for code in cropped)
    stages = [
        Stage("as stored", int(1 in whole), partial(_try_turns, [1])),
        Stage("rotated or mirrored", len(turned), partial(_try_turns, turned)),
        Stage("resized, in any orientation", len(resized) * _SUBPIXEL_TRIALS, partial(_try_resizes, resized)),
        Stage("cropped, in any orientation", places, partial(_try_crops, cropped)),
    ]
    return [stage for stage in stages if stage.trials]


def slow_stages(shape: Shape, frame: Shape, *, at_any_cost: bool) -> list[Stage]:
    """Crop and resize together: first unturned, which is usual, and then turned."""
    if at_any_cost or math.prod(frame) <= _AFFORDABLE_FRAME:
        families = {"cropped and resized": [1], "cropped, resized and rotated or mirrored": list(TURNS)[1:]}
    else:
        families = {"cropped and resized": [1], "cropped, resized and rotated by 90°": [6, 8]}
    stages = []
    for name, family in families.items():
        if codes := [code for code in family if _lowest_scale(shape, frame, code) <= LARGEST_SCALE * _SLACK]:
            trials = len(codes) * math.prod(frame) * max(frame) * math.log(LARGEST_SCALE / SMALLEST_SCALE)
            stages.append(Stage(name, trials * _SUBPIXEL_TRIALS, partial(_try_crops_and_resizes, codes)))
    return stages


def _lowest_scale(shape: Shape, frame: Shape, orientation: int) -> float:
    """The scale at which the photo just fits in the frame."""
    height, width = turned_shape(shape, orientation)
    return max(height / frame[0], width / frame[1])


def _is_resized_frame(shape: Shape, frame: Shape) -> bool:
    low, high = sorted((shape[0] / frame[0], shape[1] / frame[1]))
    return low >= _SMALLEST_WHOLE_SCALE and high <= min(LARGEST_SCALE * _SLACK, low * (1 + _ASPECT_TOLERANCE))


def _place(
    weighted: np.ndarray, fingerprint: np.ndarray, orientation: int, box: Sequence[float] | None = None
) -> Finding:
    """Measure one alignment; without a box, that of the whole frame."""
    frame = turned_shape(fingerprint.shape, 1)
    left, top, right, bottom = box or (0, 0, frame[1], frame[0])
    alignment = Alignment(
        shape=turned_shape(weighted.shape, 1),
        frame=frame,
        box=(left, top, right, bottom),
        orientation=orientation,
    )
    return Finding(alignment, pce(weighted, alignment.project(fingerprint)))


def _try_turns(codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray) -> Iterator[Finding]:
    yield max((_place(weighted, fingerprint, code) for code in codes), key=lambda finding: finding.pce)


def _try_resizes(codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray) -> Iterator[Finding]:
    """Programs differ by up to a pixel in where they put the frame's edges."""
    (plain,) = _try_turns(codes, weighted, fingerprint)
    if plain.pce < 9:
        yield plain
        return
    code = plain.alignment.orientation
    refined = _place(
        weighted, fingerprint, code, refine(turn_back(weighted, code), fingerprint, plain.alignment.box)
    )
    yield refined if refined.pce > 1.01 * plain.pce + 15 else plain


def _try_crops(codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray) -> Iterator[Finding]:
    frame = spectrum(fingerprint, shifts.fast_shape(fingerprint.shape))
    find = partial(shifts.find_crop, weighted, frame, turned_shape(fingerprint.shape, 1))
    # Each search holds three planes of the frame's size, so large frames get one at a time.
    batch = len(codes) if fingerprint.size <= _AFFORDABLE_FRAME else 1
    for start in range(0, len(codes), batch):
        peak = max(parallel_map(find, codes[start : start + batch]), key=lambda peak: peak.score)
        height, width = turned_shape(weighted.shape, peak.orientation)
        yield _place(
            weighted,
            fingerprint,
            peak.orientation,
            (peak.left, peak.top, peak.left + width, peak.top + height),
        )


def _try_crops_and_resizes(
    codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray
) -> Iterator[Finding]:
    """Sweep the scales with the photo's centre: a small patch is quick, and a large one finds weak patterns."""
    shape, frame = turned_shape(weighted.shape, 1), turned_shape(fingerprint.shape, 1)
    smallest, largest = _PATCH_SIDES
    affordable = min(largest, max(shape), int(_SWEEP_BUDGET * 4 / len(codes) / fingerprint.size))
    for side in [smallest, affordable] if affordable > 1.5 * smallest else [max(smallest, affordable)]:
        top, left = (max(length - side, 0) // 2 for length in shape)
        patch = np.ascontiguousarray(weighted[top : shape[0] - top, left : shape[1] - left])
        peaks: list[shifts.Peak] = []
        for family in filter(None, ([c for c in codes if c <= 4], [c for c in codes if c > 4])):
            lowest = max(_lowest_scale(shape, frame, family[0]), SMALLEST_SCALE / _SLACK)
            scales = shifts.scale_grid(patch.shape, lowest, LARGEST_SCALE * _SLACK)
            peaks += shifts.sweep_scales(patch, (top, left), fingerprint, family, scales)
        for peak in sorted(peaks, key=lambda peak: -peak.score)[:_PROMISING]:
            down, across = (margin / peak.scale for margin in turned_shape((top, left), peak.orientation))
            height, width = (length / peak.scale for length in turned_shape(shape, peak.orientation))
            box = peak.left - across, peak.top - down, peak.left - across + width, peak.top - down + height
            box = refine(turn_back(weighted, peak.orientation), fingerprint, box, side / max(shape))
            yield _place(weighted, fingerprint, peak.orientation, box)
