"""Where in a fingerprint a photo lies: every shift, at each of some scales, angles and orientations."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.decision import Shape
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import emphasise, log_p_value
from prnuloc.geometry.fourier import at_all_shifts, fast_shape, spectrum
from prnuloc.geometry.resampling import corners, rotation, scaling, shrink, transform, whole
from prnuloc.imaging.orientation import turn, turn_back_matrix, turned_shape

_STEP = 2.6
"""Working pixels by which the photo's longer side grows, or its ends part, from one trial to the next."""
_BAND = 1.25
"""The range of scales that one shrinking of photo and fingerprint serves."""
_OVERSAMPLING = 1.5
"""A reduced photo is enlarged this much where time allows, so that a peak between its pixels is not lost."""
_OVERHANG = 0.015
"""Of the frame: how far a photo may lie beyond it."""


@dataclass(frozen=True)
class Peak:
    """The best of some alignments."""

    score: float
    """Its correlation, in standard deviations of the others'."""
    trials: float
    """Among how many it was the best."""
    alignment: Alignment
    error: float
    """Pixels of the photo by which it may be off, since it was sought on a coarse grid."""

    @property
    def log_p(self) -> float:
        """ln of the chance that an unrelated sensor's best would be as good."""
        return log_p_value(self.score, self.trials)


Step = Callable[[np.ndarray, np.ndarray], list[Peak]]
"""A part of a search, given the levelled residual and the fingerprint."""


class _Band(NamedTuple):
    """A range of scales, with how many scales and angles are tried, and at what resolution."""

    low: float
    high: float
    scales: int
    angles: int
    resolution: float


@dataclass(frozen=True)
class Sweep:
    """Every shift of a photo, at a range of scales and of angles, in orientations that agree in shape.

    To save time, photo and fingerprint are shrunk to a resolution, in working pixels for each of the sensor.
    The time goes as its cube, so the whole photo at a low resolution shows more than a patch at a high one.
    """

    shape: Shape
    codes: Sequence[int]
    lowest: float
    highest: float
    tilt: float = 0.0
    """The largest angle either way, in radians."""

    def cost(self, resolution: float) -> float:
        """In Fourier transforms of the whole fingerprint."""
        return (1 + len(self.codes)) * sum(
            band.scales * band.angles * band.resolution**2 for band in self._bands(resolution)
        )

    def steps(self, resolution: float = 1.0) -> list[Step]:
        """One for each band of scales, from the lowest; none if the range is empty."""
        return [partial(_sweep, self.codes, self.tilt, band) for band in self._bands(resolution)]

    def _bands(self, resolution: float) -> Iterator[_Band]:
        count = max(math.ceil(math.log(self.highest / self.lowest, _BAND)), 1) * (self.lowest <= self.highest)
        for band in range(count):
            low, high = (self.lowest * (self.highest / self.lowest) ** (n / count) for n in (band, band + 1))
            used = min(resolution, _OVERSAMPLING * low, 1)
            longest, shortest = max(self.shape) * used / low, max(self.shape) * used / high
            scales = max(math.ceil((longest - shortest) / _STEP), 1)
            yield _Band(low, high, scales, 2 * math.ceil(self.tilt * longest / _STEP) + 1, used)


def _sweep(
    codes: Sequence[int],
    tilt: float,
    band: _Band,
    levelled: np.ndarray,
    fingerprint: np.ndarray,
) -> list[Peak]:
    """The best peak in each orientation. The fingerprint is turned, so that each view is transformed once."""
    resolution, factor = band.resolution, band.resolution / band.low
    ratios, angles = (
        np.linspace(1, band.low / band.high, band.scales, False),
        np.linspace(-tilt, tilt, band.angles),
    )
    photo, pattern = shrink(levelled, factor), emphasise(shrink(fingerprint, resolution), resolution)
    frame = np.array(turned_shape(pattern.shape, codes[0]))
    slack = np.ceil(_OVERHANG * frame).astype(int) + 1
    # Shifts count from the furthest that the photo may start before the frame.
    before = slack + np.maximum(np.subtract(photo.shape, frame), 0)
    padded = fast_shape(tuple(np.maximum(frame, photo.shape).tolist()))

    def transform_frame(code: int) -> np.ndarray:
        plane = np.zeros(padded, np.float32)
        plane[: frame[0], : frame[1]] = turn(pattern, code)
        return cv2.dft(np.roll(plane, before, (0, 1)))

    def try_scale(view: np.ndarray, onto: np.ndarray, ratio: float) -> list[tuple[float, int, np.ndarray]]:
        if ratio != 1:
            view = cv2.resize(view, None, fx=ratio, fy=ratio, interpolation=cv2.INTER_CUBIC)
        seen = spectrum(view[: padded[0], : padded[1]], padded)
        rows, columns = np.minimum(before + np.maximum(frame - view.shape, 0) + slack + 1, padded).tolist()

        def try_code(frame_spectrum: np.ndarray) -> tuple[float, int, np.ndarray]:
            surface = at_all_shifts(frame_spectrum, seen)[:rows]
            _, peak, _, place = cv2.minMaxLoc(surface[:, :columns])
            some = surface[:: max(rows // 32, 1)]
            score = peak * math.sqrt(some.size) / (cv2.norm(some) + 1e-30)
            return score, rows * columns, scaling(ratio, place - before[::-1]) @ onto

        return parallel_map(try_code, spectra)

    def try_angle(angle: float) -> list[list[tuple[float, int, np.ndarray]]]:
        view, onto = _tilt(photo, angle) if angle else (photo, np.eye(3))
        return parallel_map(partial(try_scale, view, onto), ratios.tolist())

    spectra = parallel_map(transform_frame, codes)
    found = [row for rows in parallel_map(try_angle, angles.tolist()) for row in rows]
    exact = len(found) == 1 and factor == resolution == 1
    peaks = []
    for code, column in zip(codes, zip(*found, strict=True), strict=True):
        score, _, onto = max(column, key=lambda one: one[0])
        matrix = scaling(1 / resolution) @ turn_back_matrix(tuple(frame), code) @ onto @ scaling(factor)
        alignment = Alignment.of_matrix(levelled.shape, fingerprint.shape, matrix)
        trials = len(codes) * sum(one[1] for one in column)
        peaks.append(Peak(score, trials, alignment, 0 if exact else alignment.scale / resolution))
    return peaks


def _tilt(plane: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """A plane rotated on a canvas that holds it, and the matrix that takes its points there."""
    outline = transform(rotation(angle), corners(whole(plane.shape)))
    onto = scaling(1, -outline.min(0)) @ rotation(angle)
    by_centres = scaling(1, (-0.5, -0.5)) @ onto @ scaling(1, (0.5, 0.5))
    size = np.ceil(np.ptp(outline, axis=0)).astype(int).tolist()
    return cv2.warpAffine(plane, by_centres[:2], size, flags=cv2.INTER_CUBIC), onto
