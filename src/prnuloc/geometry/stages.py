"""Which families of alignments each kind of search tries, and in what order."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prnuloc.decision import Shape
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.centred import find_centred
from prnuloc.geometry.correlation import correlate, emphasise
from prnuloc.geometry.shifts import Peak, Step, Sweep
from prnuloc.geometry.warps import find_warps
from prnuloc.imaging.orientation import TURNS, turned_shape
from prnuloc.settings import Search

SMALLEST_SCALE, LARGEST_SCALE = 0.24, 2.02
_WHOLE_SCALES = 0.2, 4.0
"""Without a crop the sizes give the scale, so a wider range costs nothing."""
_ASPECT_TOLERANCE = 0.02
_STRAIGHTENING, _ANY_TILT = math.radians(5.2), math.radians(15.2)

_BUDGET, _FULL_BUDGET = 320.0, 8000.0
"""Fourier transforms of the whole fingerprint for all sweeps. 80 take about as long as a plain residual."""
_WARPS_COST = 130.0
_SMALL_FRAME = 6e5
"""Pixels. Smaller frames get the budget of this one."""
_CARE: dict[tuple[int, ...], float] = {(1, 2): 1.0, (6, 8): 0.76, (3, 4): 0.55, (5, 7): 0.5}
"""Orientations that agree in shape, and their relative resolution in the default search."""


@dataclass(frozen=True)
class Stage:
    """One family of alignments."""

    name: str
    steps: Sequence[Step]
    slow: bool = False
    """Whether the quick search leaves it out."""
    turns: Sequence[int] = ()
    """Instead of steps: orientations in which the photo is exactly the frame."""


def turn_stages(shape: Shape, frame: Shape) -> list[Stage]:
    """The stages for a photo of the frame's own size."""
    codes = [code for code in TURNS if turned_shape(shape, code) == frame]
    families = {"as stored": [1] * (1 in codes), "rotated or mirrored": [code for code in codes if code != 1]}
    return [Stage(name, (), turns=family) for name, family in families.items() if family]


def plan_stages(shape: Shape, frame: Shape, search: Search, *, turns: bool = False) -> list[Stage]:
    """For a picture of this size, as far as the sizes allow; the likeliest and cheapest first.

    Unless `turns`, what `turn_stages` covers is left out.
    """
    stages = _quick_stages(shape, frame, turns)
    if search in ("auto", "full"):
        stages += nearby_stages(shape, frame) + _sweeps(shape, frame, full=search == "full")
    return [stage for stage in stages if stage.steps]


def nearby_stages(shape: Shape, frame: Shape) -> list[Stage]:
    """The slow stages for a picture that shares the frame's centre."""
    lowest = max(0.8 * min(max(shape) / max(frame), min(shape) / min(frame), 1), 0.8 * SMALLEST_SCALE)
    if min(shape) > 1.25 * min(frame):  # The fingerprint may be the centre of a larger sensor's.
        lowest = 0.32
    edges = lowest * 2.53 ** np.arange(math.ceil(math.log(LARGEST_SCALE / lowest, 2.53)) + 1)
    bands = zip(edges.tolist(), edges[1:].clip(max=LARGEST_SCALE).tolist(), strict=False)
    upright = [code for code in (1, 6, 8) if _is_whole_frame(turned_shape(shape, code), frame)]
    stages = [
        Stage("straightened or zoomed", [partial(find_centred, lowest=a, highest=b) for a, b in bands], True),
        Stage("keystone, lens or stabilisation", [partial(_try_warps, code) for code in upright], True),
    ]
    return [stage for stage in stages if stage.steps]


def _quick_stages(shape: Shape, frame: Shape, turns: bool) -> list[Stage]:
    other = [code for code in TURNS if turned_shape(shape, code) != frame]
    resized = [
        code for code in (TURNS if turns else other) if _is_whole_frame(turned_shape(shape, code), frame)
    ]
    cropped = [code for code in other if _fitting_scale(shape, frame, code) <= 1]
    stages = [
        Stage(
            "whole, in any orientation" if turns else "resized, in any orientation",
            [partial(_try_resizes, resized)] if resized else [],
        ),
        Stage("cropped, in any orientation", _at_one_scale(shape, dict.fromkeys(cropped, 1.0))),
    ]
    # A thin crop would pass for a resize, in part of the photo.
    thin = any(_fitting_scale(shape, frame, code) > 1 - _ASPECT_TOLERANCE for code in cropped)
    return stages[::-1] if thin else stages


def _sweeps(shape: Shape, frame: Shape, *, full: bool) -> list[Stage]:
    fitting = {code: _fitting_scale(shape, frame, code) for code in TURNS}
    whole = [code for code in TURNS if _is_whole_frame(turned_shape(shape, code), frame)]
    tilt = _ANY_TILT if full else _STRAIGHTENING

    def resizing(codes: tuple[int, ...], overhang: float = 0.7 if full else 0.98, tilt: float = 0) -> Sweep:
        return Sweep(shape, codes, max(fitting[codes[0]] * overhang, SMALLEST_SCALE), LARGEST_SCALE, tilt)

    unturned, *turned = ((resizing(codes), 1.5 if full else care) for codes, care in _CARE.items())
    tilted: list[tuple[int, ...]] = [(1, 3), (6, 8)] if full else [(1,)]
    families: dict[str, list[tuple[Sweep, float]]] = {
        "cropped and resized": [unturned],
        "tilted and cropped": [(Sweep(shape, c, 1, 1, tilt), 1 + full) for c in tilted if fitting[c[0]] < 1],
        "cropped, resized and rotated or mirrored": turned,
        "tilted, cropped and resized": [(resizing((1,), 1, tilt), 1)] * full,
    }
    budget = (_FULL_BUDGET if full else _BUDGET - _WARPS_COST * bool(whole)) * max(
        _SMALL_FRAME / math.prod(frame), 1
    )
    every = [pair for family in families.values() for pair in family]
    resolutions = np.geomspace(2, 0.1, 128).tolist()
    affordable = bisect_left(
        resolutions,
        True,
        hi=127,
        key=lambda base: sum(sweep.cost(base * care) for sweep, care in every) <= budget,
    )
    larger = dict.fromkeys(TURNS if full else (1, 6, 8), 1.0) if min(fitting.values()) > 1 else {}
    spanning = {
        c: scale
        for c, scale in fitting.items()
        if SMALLEST_SCALE <= scale <= LARGEST_SCALE and c not in whole
    }
    stages = {
        "larger than the frame": _at_one_scale(shape, larger),
        "cropped on two sides and resized": _at_one_scale(shape, spanning),
    }
    for name, family in families.items():
        stages[name] = [
            step for sweep, care in family for step in sweep.steps(resolutions[affordable] * care)
        ]
    return [Stage(name, steps, True) for name, steps in stages.items()]


def _at_one_scale(shape: Shape, scales: dict[int, float]) -> list[Step]:
    """Every shift, in some orientations that have a scale each. Two at a time, to bound the memory."""
    pairs = ([code for code in pair if code in scales] for pair in ((1, 3), (6, 8), (2, 4), (5, 7)))
    sweeps = (Sweep(shape, codes, scales[codes[0]], scales[codes[0]]) for codes in pairs if codes)
    return [step for sweep in sweeps for step in sweep.steps()]


def _fitting_scale(shape: Shape, frame: Shape, orientation: int) -> float:
    """The scale at which the picture just fits in the frame."""
    height, width = turned_shape(shape, orientation)
    return max(height / frame[0], width / frame[1])


def _is_whole_frame(shape: Shape, frame: Shape) -> bool:
    low, high = sorted((shape[0] / frame[0], shape[1] / frame[1]))
    return low >= _WHOLE_SCALES[0] and high <= min(_WHOLE_SCALES[1], low * (1 + _ASPECT_TOLERANCE))


def _try_resizes(codes: list[int], levelled: np.ndarray, fingerprint: np.ndarray) -> list[Peak]:
    alignments = [Alignment.of_box(levelled.shape, fingerprint.shape, None, code) for code in codes]
    scores = [correlate(levelled, emphasise(one.project(fingerprint), one.scale)).score for one in alignments]
    return [Peak(score, len(codes), one, 0) for score, one in zip(scores, alignments, strict=True)]


def _try_warps(code: int, levelled: np.ndarray, fingerprint: np.ndarray) -> list[Peak]:
    return find_warps(levelled, fingerprint, Alignment.of_box(levelled.shape, fingerprint.shape, None, code))
