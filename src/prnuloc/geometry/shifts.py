"""Finding where in a fingerprint a part of a photo lies, at one scale or at all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.compute import parallel_map
from prnuloc.decision import Shape
from prnuloc.geometry.alignment import Box
from prnuloc.imaging.orientation import turn, turn_back

_SCALE_STEP = 2.6
"""Between neighbouring scales, the pixels by which a patch's longer side grows."""


@dataclass(frozen=True)
class Peak:
    """The best place for a photo."""

    score: float
    """The correlation in standard deviations of the other shifts."""
    orientation: int
    box: Box
    """Where the whole photo then lies."""
    share: float = 1.0
    """Of the photo's longer side, that the correlation covered."""


def fast_shape(shape: tuple[int, ...]) -> Shape:
    """The smallest size that holds `shape` and transforms fast."""
    return cv2.getOptimalDFTSize(shape[0]), 2 * cv2.getOptimalDFTSize((shape[1] + 1) // 2)


def spectrum(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """OpenCV's packed DFT of a plane that is padded with zeros to `shape`."""
    if plane.shape != shape:
        padding = 0, shape[0] - plane.shape[0], 0, shape[1] - plane.shape[1]
        plane = cv2.copyMakeBorder(plane, *padding, cv2.BORDER_CONSTANT)
    return cv2.dft(plane)


def find_crop(weighted: np.ndarray, frame: np.ndarray, frame_shape: Shape, orientation: int) -> Peak:
    """The best shift that keeps an unresized photo inside a fingerprint, whose `spectrum` is `frame`."""
    patch = turn_back(weighted, orientation)
    room = frame_shape[0] - patch.shape[0], frame_shape[1] - patch.shape[1]
    score, top, left = _best_shift(frame, spectrum(patch, frame.shape), (0, 0), room)
    return Peak(score, orientation, (left, top, left + patch.shape[1], top + patch.shape[0]))


def sweep_scales(
    weighted: np.ndarray,
    fingerprint: np.ndarray,
    orientations: Sequence[int],
    side: int,
    scales: tuple[float, float],
) -> list[Peak]:
    """The best place of the photo at each orientation, and each of many scales in a range.

    Only a central patch is correlated, of at most `side` pixels of photo or sensor, whichever are larger.
    Either all or none of the orientations must swap height and width.
    """
    photo = cv2.transpose(weighted) if orientations[0] > 4 else weighted
    frame, size = np.array(fingerprint.shape), np.array(photo.shape)
    padded = fast_shape(fingerprint.shape)
    # Mirroring the fingerprint once spares transforming every resized patch in every orientation.
    mirrorings = {code: {5: 1, 6: 4, 7: 3, 8: 2}.get(code, code) for code in orientations}
    spectra = {code: spectrum(turn(fingerprint, mirroring), padded) for code, mirroring in mirrorings.items()}

    def try_scale(scale: float) -> list[Peak]:
        margins = np.maximum(size - int(side * max(scale, 1)), 0) // 2
        patch = photo[margins[0] : size[0] - margins[0], margins[1] : size[1] - margins[1]]
        if scale > 1.2:
            patch = cv2.GaussianBlur(patch, (5, 5), 0.4 * math.sqrt(scale**2 - 1))
        patch = cv2.resize(patch, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_CUBIC)
        transformed = spectrum(patch[: frame[0], : frame[1]], padded)
        # The shifts of the patch that keep the whole photo inside the frame, give or take rounding.
        room, share = frame - size / scale, side * max(scale, 1) / size.max()
        first = np.maximum(margins / scale - 2, 0).astype(int)
        last = np.ceil(margins / scale + np.maximum(room, 0) + 1).astype(int)
        peaks = []
        for code, mirroring in mirrorings.items():
            score, *shift = _best_shift(spectra[code], transformed, first.tolist(), last.tolist())
            corner = shift - margins / scale
            top, left = np.where([mirroring in (3, 4), mirroring in (2, 3)], room - corner, corner).tolist()
            bottom, right = ((top, left) + size / scale).tolist()
            peaks.append(Peak(score, code, (left, top, right, bottom), share))
        return peaks

    grid = [scales[0]]
    while grid[-1] < scales[1]:
        grid.append(grid[-1] * (1 + _SCALE_STEP / min(side, size.max() / max(grid[-1], 1))))
    return [peak for peaks in parallel_map(try_scale, grid) for peak in peaks]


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
