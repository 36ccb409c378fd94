"""Looking for a region's sensor pattern elsewhere on the sensor, or on another camera's."""

import math
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.decision import Shape
from prnuloc.geometry.correlation import log_p_value
from prnuloc.geometry.fourier import at_all_shifts, spectrum
from prnuloc.imaging.orientation import turn_back
from prnuloc.noise.residual import Analysis

NEAREST = 24
"""The least distance between a copy and its source, in pixels. Merged frames move the pattern by less."""

_PERIOD = 8
"""Of JPEG blocks, and so of colour filters too."""
_POWER_A_FOLD = 160.0
"""Each fold adds its noise. This Σμ² for each leaves a score well above the 7 that proof takes."""
_LEAST_SIDE = 512

_Spans = tuple[slice, slice]
"""Along one axis: where a patch lies in a frame, and which part of it does."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """The place of a fingerprint that best matches a region of a photo."""

    box: tuple[int, int, int, int]
    """Left, top, right and bottom edge in the fingerprint's pixels, within its frame."""
    orientation: int
    """The EXIF code of the turn that takes that place to the region."""
    score: float
    """In standard deviations of the shifts that keep JPEG blocks in step; less if other places match too."""
    p_value: float
    """A bound on the chance that any of the places tried would score as high with an unrelated sensor."""


def pattern_weights(residual: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """r·I over the local variance of r: the filter matched to a pattern that grows with the light."""
    variance = cv2.blur(residual * residual, (9, 9))
    return residual * grey * np.clip((255 - grey) / 8, 0, 1) / (variance + np.float32(2))


def find_source(
    analysis: Analysis, region: np.ndarray, fingerprint: np.ndarray, *, donor: bool = False, power: float = 0
) -> Source | None:
    """The best place for a region (H x W bool), however poor. None if it or the fingerprint holds nothing.

    Parameters
    ----------
    fingerprint : the photo's own, as it lies in the photo. It is searched plain, mirrored and upside down,
        except within `NEAREST` pixels of the region's own place.
    donor : whether it is another camera's instead, of any size. All places and 8 orientations are searched.
    power : the Σμ² that the region should show at its source. With enough to spare the fingerprint is folded
        onto itself, so that one small search covers several parts of it.
    """
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    if not width:
        return None
    window = np.s_[top : top + height, left : left + width]
    weights = pattern_weights(analysis.residual[window], analysis.grey[window]) * region[window]
    down = max(math.isqrt(int(power / _POWER_A_FOLD)), 1)
    folds = down, max(int(power / _POWER_A_FOLD / down), 1)
    periods = np.ceil(np.divide(fingerprint.shape, folds).clip(_LEAST_SIDE) / _PERIOD).astype(int).tolist()
    size = _PERIOD * cv2.getOptimalDFTSize(periods[0]), _PERIOD * cv2.getOptimalDFTSize(periods[1])
    evened, codes = _evened(fingerprint), range(1, 9 if donor else 5)
    frame = spectrum(_folded(evened, size), size)

    def search(code: int) -> tuple[float, float, int, int, int]:
        patch = spectrum(_folded(turn_back(weights, code), size), size)
        scores = _standardised(at_all_shifts(frame, patch))
        own = _take_peak(scores, top, left) if code == 1 and not donor else 0.0
        y, x = divmod(int(scores.argmax()), size[1])
        return _take_peak(scores, y, x), max(own, float(scores.max())), code, y, x

    found = sorted(parallel_map(search, codes))
    score, _, code, y, x = found[-1]
    if score <= 0:
        return None
    # A sensor's own pattern matches in one place. What a camera's processing tiles over the frame matches in
    # many, the region's own among them. So the spread is widened until the next best place is one of chance.
    trials = len(codes) * size[0] * size[1]
    rival = max(found[-2][0], *(second for _, second, *_ in found))
    score /= max(rival / -NormalDist().inv_cdf(1 / trials), 1)
    patch = turn_back(weights, code)
    (rows, own_rows), (columns, own_columns) = _unfolded(patch, evened, (y, x), size)
    # A scene that a reference also shows matches in coarse detail alone. A sensor's pattern is mostly fine.
    score = min(score, 2 * _fine_score(patch[own_rows, own_columns], evened[rows, columns]))
    return Source(
        box=(columns.start, rows.start, columns.stop, rows.stop),
        orientation=code,
        score=score,
        p_value=math.exp(log_p_value(score, trials)),
    )


def _unfolded(patch: np.ndarray, frame: np.ndarray, place: Shape, size: Shape) -> tuple[_Spans, ...]:
    """Of the places in the frame that wrap or fold onto one, the one where the patch matches best."""

    def overlaps(axis: int) -> list[_Spans]:
        side, length = patch.shape[axis], frame.shape[axis]
        starts = range((place[axis] + side - 1) % size[axis] - side + 1, length, size[axis])
        return [
            (slice(max(start, 0), min(start + side, length)), slice(max(-start, 0), length - start))
            for start in starts
        ]

    return max(
        product(overlaps(0), overlaps(1)),
        key=lambda spans: np.einsum(
            "yx,yx->", frame[spans[0][0], spans[1][0]], patch[spans[0][1], spans[1][1]]
        ),
    )


def _fine_score(patch: np.ndarray, place: np.ndarray) -> float:
    """Roughly the standard score of two planes' agreement above about 0.2 cycles a pixel."""
    first, second = (plane - cv2.GaussianBlur(plane, (5, 5), 0.8) for plane in (patch, place))
    products = first * second
    return float(products.sum(dtype=float)) / (cv2.norm(products) + 1e-30)


def _take_peak(scores: np.ndarray, y: int, x: int) -> float:
    """The highest score near a shift. Those near it are then set to 0."""
    near = np.arange(1 - NEAREST, NEAREST)
    around = np.ix_((y + near) % scores.shape[0], (x + near) % scores.shape[1])
    peak, scores[around] = float(scores[around].max()), 0
    return peak


def _evened(fingerprint: np.ndarray) -> np.ndarray:
    """With the same power everywhere, so that no place scores high for being poorly estimated."""
    power = cv2.blur(fingerprint * fingerprint, (9, 9))
    power += np.float32(0.1 * cv2.mean(power)[0] + 1e-30)
    return np.divide(fingerprint, cv2.sqrt(power), out=power)


def _folded(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A plane wrapped into at most `size`, as a cyclic correlation would see it."""
    if plane.shape[0] <= size[0] and plane.shape[1] <= size[1]:
        return plane
    padded = np.pad(plane, [(0, -length % limit) for length, limit in zip(plane.shape, size, strict=True)])
    return padded.reshape(-1, size[0], padded.shape[1] // size[1], size[1]).sum((0, 2))


def _standardised(surface: np.ndarray) -> np.ndarray:
    """In place: each shift against those that differ from it by whole periods."""
    width = surface.shape[1]
    phases = np.arange(width) % _PERIOD
    for phase in range(_PERIOD):
        rows = surface[phase::_PERIOD]
        count = np.bincount(phases) * len(rows)
        mean = np.bincount(phases, rows.sum(0)) / count
        power = np.bincount(phases, np.einsum("yx,yx->x", rows, rows)) / count
        rows -= mean[phases].astype(np.float32)
        rows /= np.sqrt(np.maximum(power - mean**2, 1e-30))[phases].astype(np.float32)
    return surface
