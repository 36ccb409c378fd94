"""Correlating a photo with a fingerprint: PCE, and how significant it is after a search."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.compute import for_bands
from prnuloc.decision import Shape
from prnuloc.noise.residual import Analysis

SMALLEST_SIDE = 64
"""Of a photo or fingerprint, in pixels."""
USUAL_THRESHOLD = 60.0
"""The PCE that counts as a match when one alignment of one camera is tried."""

FALSE_MATCHES = 1e-5
"""The largest p-value of a match."""

_JPEG_BLOCK = 8
_TILE = 256
_NEAR = np.arange(-5, 6)
"""Shifts that belong to the peak."""


class Correlation(NamedTuple):
    """How well a photo agrees with a fingerprint under one alignment."""

    pce: float
    """The signed squared correlation, over the mean square at other shifts."""
    score: float
    """The correlation in standard deviations above that at shifts by whole JPEG blocks.

    Those keep block and colour-filter patterns in step. For an unrelated sensor this is standard normal even
    if the camera is of the same model, while the root of the PCE then runs high.
    """


def weighted_residual(analysis: Analysis) -> np.ndarray:
    """r·I, H x W float32. Its product with K is r·z, and it stays with the photo when K is shifted."""
    weighted = np.empty_like(analysis.residual)
    for_bands(
        lambda a, b: np.multiply(analysis.residual[a:b], analysis.grey[a:b], out=weighted[a:b]), len(weighted)
    )
    return weighted


def levelled_residual(analysis: Analysis) -> np.ndarray:
    """r·√I over the local variance, H x W float32: what searches correlate.

    Its noise is nearly even, so that small parts of it give normal scores.
    """
    residual, grey = analysis.residual, analysis.grey
    height, width = residual.shape
    levelled = np.empty_like(residual)

    def energy(start: int, stop: int) -> np.ndarray:
        band = cv2.copyMakeBorder(
            np.square(residual[start:stop]), 0, -stop % 4, 0, -width % 4, cv2.BORDER_REFLECT
        )
        return cv2.resize(band, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)

    variance = cv2.GaussianBlur(np.vstack(for_bands(energy, height, 64)), (3, 3), 0.8)
    sample = variance[::4, ::4]
    floor = float(np.median(np.append(sample[sample > 0.01], 0.01)))
    weights = cv2.resize(1 / (variance + floor), None, fx=4, fy=4)

    def level(start: int, stop: int) -> None:
        band = np.sqrt(grey[start:stop], out=levelled[start:stop])
        band *= residual[start:stop]
        band *= weights[start:stop, :width]

    for_bands(level, height, 64)
    return levelled


def smoothness(grey: np.ndarray) -> np.ndarray:
    """Weights that fall from 1 in plain areas towards 0 on edges and texture, H x W float32."""
    roughness = cv2.blur(np.abs(grey - cv2.GaussianBlur(grey, (9, 9), 1.5)), (9, 9))
    return 1 / (np.square(roughness) + 1)


def emphasise(pattern: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The frequencies that tell in a fingerprint that was resized by `scale`.

    Below 0.1 cycles a sensor pixel it holds traces of scenes and little else. Its finest detail is destroyed
    by re-saving, and dulled unevenly by interpolation.
    """
    sigma = max(1.8 * scale, 0.7)
    coarse = cv2.GaussianBlur(pattern, (2 * math.ceil(1.6 * sigma) + 1,) * 2, sigma)
    return cv2.subtract(cv2.GaussianBlur(pattern, (3, 3), 0.55) if scale > 0.8 else pattern, coarse, coarse)


def correlate(weighted: np.ndarray, fingerprint: np.ndarray) -> Correlation:
    """Compare two H x W planes.

    Shifts wrap around within tiles, so the time is linear in the area, whatever the sides' prime factors.
    """
    height, width = weighted.shape
    rows, columns = (min(_TILE, 1 << (length.bit_length() - 1)) for length in (height, width))

    def correlate_band(start: int, stop: int) -> np.ndarray:
        total = np.zeros((rows, columns), np.float32)
        for left in range(0, width, columns):
            # The last tiles overlap their neighbours, and only the photo is blanked there. Padding both
            # planes would lower the energy at other shifts, and so inflate the PCE.
            right = min(left + columns, width)
            blank = rows - (stop - start), 0, columns - (right - left), 0
            photo = cv2.copyMakeBorder(weighted[start:stop, left:right], *blank, cv2.BORDER_CONSTANT)
            pattern = fingerprint[stop - rows : stop, right - columns : right]
            total += cv2.mulSpectrums(cv2.dft(photo), cv2.dft(pattern), 0, conjB=True)
        return total

    total = np.sum(for_bands(correlate_band, height, rows), axis=0)
    return _judge_origin(cv2.idft(total, flags=cv2.DFT_REAL_OUTPUT))


def _judge_origin(surface: np.ndarray) -> Correlation:
    """From a cyclic correlation at all shifts."""
    surface, far = surface.astype(np.float64), np.ones(surface.shape, bool)
    far[np.ix_(_NEAR, _NEAR)] = False
    peak, floor = float(surface[0, 0]), math.sqrt(np.square(surface[far]).mean())
    if floor == 0:
        return Correlation(0.0, 0.0)
    in_step = surface[::_JPEG_BLOCK, ::_JPEG_BLOCK].ravel()[1:]
    score = (peak - max(in_step.mean(), 0)) / max(in_step.std(), floor)
    return Correlation(peak * abs(peak) / floor**2, float(score))


def fast_shape(shape: tuple[int, ...]) -> Shape:
    """The smallest size that holds `shape` and transforms fast."""
    return cv2.getOptimalDFTSize(shape[0]), 2 * cv2.getOptimalDFTSize((shape[1] + 1) // 2)


def spectrum(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """OpenCV's packed DFT of a plane that is padded with zeros to `shape`."""
    rows = len(plane)
    if plane.shape != shape:
        padding = 0, shape[0] - plane.shape[0], 0, shape[1] - plane.shape[1]
        plane = cv2.copyMakeBorder(plane, *padding, cv2.BORDER_CONSTANT)
    return cv2.dft(plane, nonzeroRows=rows)


def log_p_value(score: float, trials: float) -> float:
    """ln of the chance that the best of `trials` alignments of unrelated sensors reaches this score.

    This is Bonferroni's bound, which holds however the trials depend on each other.
    """
    if score < 30:
        tail = math.log(math.erfc(score / math.sqrt(2)) / 2)
    else:  # erfc would underflow.
        tail = -(score**2) / 2 - math.log(score * math.sqrt(2 * math.pi))
    return min(tail + math.log(trials), 0.0)


def threshold(trials: float) -> float:
    """The PCE that a match needs: 60 for one alignment, rising slowly, and enough for `FALSE_MATCHES`."""
    exponent = 2 * math.log(trials / FALSE_MATCHES)
    normal_tail = exponent - math.log(2 * math.pi * (exponent - 7))
    return max(USUAL_THRESHOLD + math.log(trials) / 2, normal_tail)
