"""The stages of the search for a photo's alignment, cheapest first."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.decision import Shape
from prnuloc.geometry import lens, shifts
from prnuloc.geometry.alignment import Alignment, Box
from prnuloc.geometry.correlation import USUAL_THRESHOLD, correlate
from prnuloc.geometry.refinement import refine, soften
from prnuloc.imaging.orientation import TURNS, turn_back, turned_shape

SMALLEST_SCALE, LARGEST_SCALE = 0.5, 2.0
_SMALLEST_WHOLE_SCALE = 0.2
"""Without a crop the sizes give the scale, so smaller ones cost nothing."""
_SLACK = 1.005
"""For sizes that were rounded."""
_ASPECT_TOLERANCE = 0.02

_SMALL_PATCH, _LARGEST_PATCH = 400, 2048
_SWEEP_BUDGET = 1.7e10
"""Transforms a scale x fingerprint pixels x patch side, for one sweep over the scales."""
_AFFORDABLE_FRAME = 8e6
"""Pixels up to which the default search combines crop and resize with every orientation."""
_WORTH_POLISHING = 12.0
"""The PCE from which a resize of the whole frame is refined."""
_PROMISING = 3
"""Peaks of a sweep that are refined on the whole photo."""
_POLISH_TRIALS = 625
"""Alignments that polishing can choose among: five places for each edge."""
_SUBPIXEL_TRIALS = 32
"""What refinement adds to each whole shift and length of a sweep: half pixels, and unequal scales."""


@dataclass(frozen=True)
class Placement:
    """An alignment, and the `Correlation` of the whole photo under it."""

    alignment: Alignment
    pce: float
    score: float


@dataclass(frozen=True)
class Stage:
    """One family of alignments."""

    name: str
    trials: float
    """How many distinct alignments it holds."""
    run: Callable[[np.ndarray, np.ndarray], Iterator[Placement]]
    """From the weighted residual and the fingerprint. The caller stops it at the first match."""


def fits(shape: Shape, frame: Shape) -> bool:
    """Whether any supported alignment gives a photo of this size."""
    return any(_lowest_scale(shape, frame, code) <= LARGEST_SCALE * _SLACK for code in (1, 6))


def quick_stages(shape: Shape, frame: Shape, *, thorough: bool) -> list[Stage]:
    """Everything but crop and resize together, as far as the sizes allow.

    If `thorough`, even a photo of the frame's size is not assumed to be unresized.
    """
    try_whole, freedom = (_try_resizes, _POLISH_TRIALS) if thorough else (_try_turns, 1)
    whole = [code for code in TURNS if turned_shape(shape, code) == frame]
    rest = [code for code in TURNS if code not in whole]
    resized = [code for code in rest if _is_resized_frame(turned_shape(shape, code), frame)]
    cropped = [code for code in rest if _lowest_scale(shape, frame, code) <= 1]
    turned = [code for code in whole if code != 1]
    places = sum(math.prod(np.subtract(frame, turned_shape(shape, code)) + 1.0) for code in cropped)
    stages = [
        Stage("as stored", (1 in whole) * freedom, partial(try_whole, [1])),
        Stage("rotated or mirrored", len(turned) * freedom, partial(try_whole, turned)),
        Stage("resized, in any orientation", len(resized) * _POLISH_TRIALS, partial(_try_resizes, resized)),
        Stage("cropped, in any orientation", places, partial(_try_crops, cropped)),
    ]
    if any(_lowest_scale(shape, frame, code) > 1 - _ASPECT_TOLERANCE for code in cropped):
        stages[2:] = stages[3], stages[2]  # A thin crop would pass for a resize, in part of the photo.
    return [stage for stage in stages if stage.trials]


def slow_stages(shape: Shape, frame: Shape, *, thorough: bool) -> list[Stage]:
    """Crop and resize together: first unturned, which is usual, and then turned."""
    if thorough or math.prod(frame) <= _AFFORDABLE_FRAME:
        families = {"cropped and resized": [1], "cropped, resized and rotated or mirrored": list(TURNS)[1:]}
    else:
        families = {"cropped and resized": [1], "cropped, resized and rotated by 90°": [6, 8]}
    stages = []
    for name, family in families.items():
        if codes := [code for code in family if _lowest_scale(shape, frame, code) <= LARGEST_SCALE * _SLACK]:
            trials = sum(_count_crops_and_resizes(shape, frame, code) for code in codes)
            stages.append(Stage(name, trials, partial(_try_crops_and_resizes, codes)))
    return stages


def unbend(residual: np.ndarray, weighted: np.ndarray, fingerprint: np.ndarray, flat: Placement) -> Placement:
    """Add the bend of a lens correction, if one clearly shows. Its score pays for the 10,000 bends tried."""
    if (bend := lens.find_bend(residual, flat.alignment.project(fingerprint))) is None:
        return flat
    alignment = replace(flat.alignment, bend=tuple(bend))
    pce, score = correlate(weighted, alignment.project(fingerprint))
    return Placement(alignment, pce, math.sqrt(max(max(score, 0) ** 2 - 2 * math.log(1e4), 0)))


def _lowest_scale(shape: tuple[int, ...], frame: tuple[int, ...], orientation: int) -> float:
    """The scale at which the photo just fits in the frame."""
    height, width = turned_shape(shape, orientation)
    return max(height / frame[0], width / frame[1])


def _scale_range(shape: tuple[int, ...], frame: tuple[int, ...], orientation: int) -> tuple[float, float]:
    return max(_lowest_scale(shape, frame, orientation), SMALLEST_SCALE / _SLACK), LARGEST_SCALE * _SLACK


def _count_crops_and_resizes(shape: Shape, frame: Shape, orientation: int) -> float:
    """Every whole shift of a box of every whole length, times what refinement adds."""
    (height, width), (lowest, highest) = (
        turned_shape(shape, orientation),
        _scale_range(shape, frame, orientation),
    )
    scales = max(shape) / np.arange(max(shape) / highest, max(shape) / lowest + 1)
    places = (np.abs(frame[0] - height / scales) + 4) * (np.abs(frame[1] - width / scales) + 4)
    return float(places.sum()) * _SUBPIXEL_TRIALS


def _is_resized_frame(shape: Shape, frame: Shape) -> bool:
    low, high = sorted((shape[0] / frame[0], shape[1] / frame[1]))
    return low >= _SMALLEST_WHOLE_SCALE and high <= min(LARGEST_SCALE * _SLACK, low * (1 + _ASPECT_TOLERANCE))


def _place(
    weighted: np.ndarray, fingerprint: np.ndarray, orientation: int, box: Box | None = None
) -> Placement:
    """Measure one alignment; without a box, that of the whole frame."""
    frame = turned_shape(fingerprint.shape, 1)
    box = box or (0, 0, frame[1], frame[0])
    alignment = Alignment(
        shape=turned_shape(weighted.shape, 1),
        frame=frame,
        box=box,
        orientation=orientation,
    )
    return Placement(alignment, *correlate(weighted, alignment.project(fingerprint)))


def _try_turns(codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray) -> Iterator[Placement]:
    yield max((_place(weighted, fingerprint, code) for code in codes), key=lambda finding: finding.pce)


def _polish(weighted: np.ndarray, fingerprint: np.ndarray, rough: Placement) -> Placement:
    """Refine an alignment, and keep the result if it is clearly better.

    A scale that is slightly wrong still matches, but leaves the rest of the photo looking forged. Programs
    also differ by up to a pixel in where they put the edges of a resized image.
    """
    code, soft = rough.alignment.orientation, soften(fingerprint)
    box = refine(turn_back(weighted, code), soft, rough.alignment.box)
    if np.allclose(box, rough.alignment.box, rtol=0, atol=0.2):
        return rough
    before, after = (_place(weighted, soft, code, edges).pce for edges in (rough.alignment.box, box))
    return _place(weighted, fingerprint, code, box) if after > 1.04 * before + 15 else rough


def _try_resizes(codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray) -> Iterator[Placement]:
    (rough,) = _try_turns(codes, weighted, fingerprint)
    yield _polish(weighted, fingerprint, rough) if rough.pce > _WORTH_POLISHING else rough


def _try_crops(codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray) -> Iterator[Placement]:
    fingerprint = soften(fingerprint)
    frame = shifts.spectrum(fingerprint, shifts.fast_shape(fingerprint.shape))
    find = partial(shifts.find_crop, weighted, frame, turned_shape(fingerprint.shape, 1))
    # Each search holds three planes of the frame's size, so large frames get one at a time.
    batch = len(codes) if fingerprint.size <= _AFFORDABLE_FRAME else 1
    for start in range(0, len(codes), batch):
        peak = max(parallel_map(find, codes[start : start + batch]), key=lambda peak: peak.score)
        rough = _place(weighted, fingerprint, peak.orientation, peak.box)
        yield _polish(weighted, fingerprint, rough) if rough.pce > USUAL_THRESHOLD else rough


def _try_crops_and_resizes(
    codes: list[int], weighted: np.ndarray, fingerprint: np.ndarray
) -> Iterator[Placement]:
    """Sweep the scales with the photo's centre: a small patch is quick, and a large one finds more."""
    fingerprint = soften(fingerprint)
    affordable = min(
        max(weighted.shape), _LARGEST_PATCH, int(_SWEEP_BUDGET / (len(codes) + 1) / fingerprint.size)
    )
    for side in (
        [_SMALL_PATCH, affordable] if affordable > 1.5 * _SMALL_PATCH else [max(_SMALL_PATCH, affordable)]
    ):
        peaks: list[shifts.Peak] = []
        for family in filter(None, ([c for c in codes if c <= 4], [c for c in codes if c > 4])):
            scales = _scale_range(weighted.shape, fingerprint.shape, family[0])
            peaks += shifts.sweep_scales(weighted, fingerprint, family, side, scales)
        for peak in sorted(peaks, key=lambda peak: -peak.score)[:_PROMISING]:
            box = refine(turn_back(weighted, peak.orientation), fingerprint, peak.box, peak.share)
            finding = _place(weighted, fingerprint, peak.orientation, box)
            yield _reconsider(weighted, fingerprint, finding) if finding.pce > USUAL_THRESHOLD else finding


def _reconsider(weighted: np.ndarray, fingerprint: np.ndarray, finding: Placement) -> Placement:
    """Seek the shift again with the whole photo: its centre may have been cloned from elsewhere in it."""
    code, scale = finding.alignment.orientation, finding.alignment.scale
    family = [other for other in TURNS if (other > 4) == (code > 4)]
    peaks = shifts.sweep_scales(weighted, fingerprint, family, 2 * max(weighted.shape), (scale, scale))
    peak = max(peaks, key=lambda peak: peak.score)
    if peak.orientation == code and np.allclose(peak.box, finding.alignment.box, rtol=0, atol=3):
        return finding
    box = refine(turn_back(weighted, peak.orientation), fingerprint, peak.box, 0.5)
    return max(finding, _place(weighted, fingerprint, peak.orientation, box), key=lambda one: one.pce)
