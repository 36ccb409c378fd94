"""Finding where in a fingerprint a part of a photo lies, at one scale or at all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.camera.alignment import turn, turn_back
from prnuloc.camera.correlation import spectrum
from prnuloc.compute import parallel_map
from prnuloc.decision import Shape

_SCALE_STEP = 2.6
"""Between neighbouring scales, the pixels by which a patch's longer side grows."""


@dataclass(frozen=True)
class Peak:
    """The best place for a patch."""

    score: float
    """The correlation in standard deviations of the other shifts."""
    orientation: int
    scale: float
    top: float
    left: float
    """The patch's corner in the fingerprint's pixels."""


def fast_shape(shape: tuple[int, ...]) -> Shape:
    """The smallest size that holds `shape` and transforms fast."""
    return cv2.getOptimalDFTSize(shape[0]), 2 * cv2.getOptimalDFTSize((shape[1] + 1) // 2)


def find_crop(weighted: np.ndarray, frame: np.ndarray, frame_shape: Shape, orientation: int) -> Peak:
    """The best shift that keeps an unresized photo inside a fingerprint, whose `spectrum` is `frame`."""
    patch = turn_back(weighted, orientation)
    room = frame_shape[0] - patch.shape[0], frame_shape[1] - patch.shape[1]
    score, top, left = _best_shift(frame, spectrum(patch, frame.shape), (0, 0), room)
    return Peak(score, orientation, 1.0, top, left)


def sweep_scales(
    patch: np.ndarray,
    margins: tuple[float, float],
    fingerprint: np.ndarray,
    orientations: Sequence[int],
    scales: np.ndarray,
) -> list[Peak]:
    """The best place of a resized patch at each scale and orientation.

    Parameters
    ----------
    patch : the centre of the photo's weighted residual
    margins : the rows and columns of the photo on each side of the patch, which must fit in the frame too
    orientations : either all or none of them must swap height and width
    """
    swapped = orientations[0] > 4
    if swapped:
        patch, margins = cv2.transpose(patch), margins[::-1]
    height, width = fingerprint.shape
    shape = fast_shape(fingerprint.shape)
    # Mirroring the fingerprint once spares transforming every resized patch in every orientation.
    mirrorings = {code: {5: 1, 6: 4, 7: 3, 8: 2}.get(code, code) for code in orientations}
    frames = {code: spectrum(turn(fingerprint, mirroring), shape) for code, mirroring in mirrorings.items()}

    def try_scale(scale: float) -> list[Peak]:
        source = patch if scale < 1.2 else cv2.GaussianBlur(patch, (5, 5), 0.4 * math.sqrt(scale**2 - 1))
        resized = cv2.resize(source, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_CUBIC)
        transformed, peaks = spectrum(resized[:height, :width], shape), []
        spare = height - patch.shape[0] / scale, width - patch.shape[1] / scale
        first = [
            max(int(min(margin / scale, room / 2)) - 2, 0)
            for margin, room in zip(margins, spare, strict=True)
        ]
        last = [max(math.ceil(room) - start, start) for room, start in zip(spare, first, strict=True)]
        for code, frame in frames.items():
            score, top, left = _best_shift(frame, transformed, first, last)
            down, across = mirrorings[code] in (3, 4), mirrorings[code] in (2, 3)
            peaks.append(
                Peak(score, code, scale, spare[0] - top if down else top, spare[1] - left if across else left)
            )
        return peaks

    return [peak for peaks in parallel_map(try_scale, scales.tolist()) for peak in peaks]


def scale_grid(patch_shape: tuple[int, ...], lowest: float, highest: float) -> np.ndarray:
    """Scales so close that the nearest misplaces the patch's ends by under a pixel of photo or sensor."""
    scales = [lowest]
    while scales[-1] < highest:
        scales.append(scales[-1] * (1 + _SCALE_STEP * max(scales[-1], 1) / max(patch_shape)))
    return np.array(scales)


def _best_shift(
    frame: np.ndarray, patch: np.ndarray, first: Sequence[int], last: Sequence[int]
) -> tuple[float, int, int]:
    """Score, row and column of the highest correlation between two shifts, from two spectra."""
    surface = cv2.mulSpectrums(frame, patch, 0, conjB=True)
    cv2.idft(surface, surface, flags=cv2.DFT_REAL_OUTPUT)
    _, peak, _, (left, top) = cv2.minMaxLoc(surface[first[0] : last[0] + 1, first[1] : last[1] + 1])
    some = surface[::7]
    floor = cv2.norm(some) / math.sqrt(some.size)
    return peak / floor if floor else 0.0, top + first[0], left + first[1]
