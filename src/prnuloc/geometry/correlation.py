"""Correlating a photo with a fingerprint: PCE, and how significant it is after a search."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from prnuloc.compute import for_bands, vector_kernel
from prnuloc.geometry.fourier import cross_spectrum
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
    residual, grey = np.ascontiguousarray(analysis.residual), np.ascontiguousarray(analysis.grey)
    height = len(residual)
    energies = np.vstack(for_bands(lambda start, stop: _block_energies(residual[start:stop]), height))
    variance = cv2.GaussianBlur(energies, (3, 3), 0.8)
    sample = variance[::4, ::4]
    weights = 1 / (variance + float(np.median(np.append(sample[sample > 0.01], 0.01))))
    levelled = np.empty_like(residual)

    def level(start: int, stop: int) -> None:
        top = max(start // 4 - 1, 0)
        fine = cv2.resize(weights[top : stop // 4 + 2], None, fx=4, fy=4)[start - 4 * top :]
        _level(residual[start:stop], grey[start:stop], fine, levelled[start:stop])

    for_bands(level, height, 64)
    return levelled


@vector_kernel
def _block_energies(plane: np.ndarray) -> np.ndarray:
    """The mean square of each 4 x 4 block. The last row and column are repeated to fill theirs."""
    height, width = plane.shape
    energies = np.empty(((height + 3) // 4, (width + 3) // 4), np.float32)
    sums = np.empty(4 * energies.shape[1], np.float32)
    for row in range(len(energies)):
        sums[:] = 0
        for y in range(4 * row, 4 * row + 4):
            line = plane[min(y, height - 1)]
            for x in range(width):
                sums[x] += line[x] * line[x]
        sums[width:] = sums[width - 1]
        for x in range(energies.shape[1]):
            energies[row, x] = (
                sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]
            ) / np.float32(16)
    return energies


@vector_kernel
def _level(residual: np.ndarray, grey: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        for x in range(out.shape[1]):
            out[y, x] = residual[y, x] * np.sqrt(grey[y, x]) * weights[y, x]


def smoothness(grey: np.ndarray) -> np.ndarray:
    """Weights that fall from 1 in plain areas towards 0 on edges and texture, H x W float32."""

    def weigh(band: np.ndarray) -> np.ndarray:
        roughness = cv2.blur(cv2.absdiff(band, cv2.GaussianBlur(band, (9, 9), 1.5)), (9, 9))
        return 1 / (np.square(roughness) + 1)

    return _filter_in_bands(weigh, grey, 8)


def emphasise(pattern: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The frequencies that tell in a fingerprint that was resized by `scale`.

    Below 0.1 cycles a sensor pixel it holds traces of scenes and little else. Its finest detail is destroyed
    by re-saving, and dulled unevenly by interpolation.
    """
    sigma = max(1.8 * scale, 0.7)
    radius = math.ceil(1.6 * sigma)

    def keep(band: np.ndarray) -> np.ndarray:
        coarse = cv2.GaussianBlur(band, (2 * radius + 1,) * 2, sigma)
        return cv2.subtract(cv2.GaussianBlur(band, (3, 3), 0.55) if scale > 0.8 else band, coarse, coarse)

    return _filter_in_bands(keep, pattern, radius)


def _filter_in_bands(apply: Callable[[np.ndarray], np.ndarray], plane: np.ndarray, reach: int) -> np.ndarray:
    """Apply a filter that reads `reach` rows away, on all cores and without full-size intermediates."""
    out = np.empty(plane.shape, np.float32)

    def filter_band(start: int, stop: int) -> None:
        top = max(start - reach, 0)
        out[start:stop] = apply(plane[top : stop + reach])[start - top : stop - top]

    for_bands(filter_band, len(plane))
    return out


def correlate(weighted: np.ndarray, fingerprint: np.ndarray) -> Correlation:
    """Compare two H x W float32 planes.

    Shifts wrap around within tiles, so the time is linear in the area, whatever the sides' prime factors.
    """
    return correlate_each([weighted], fingerprint)[0]


def correlate_each(photos: Sequence[np.ndarray], fingerprint: np.ndarray) -> list[Correlation]:
    """`correlate` for several weightings of a photo, with the fingerprint transformed once."""
    height, width = fingerprint.shape
    rows, columns = (min(_TILE, 1 << (length.bit_length() - 1)) for length in (height, width))

    def correlate_band(start: int, stop: int) -> np.ndarray:
        totals = np.zeros((len(photos), rows, columns), np.float32)
        for left in range(0, width, columns):
            # The last tiles overlap their neighbours, and only the photo is blanked there. Padding both
            # planes would lower the energy at other shifts, and so inflate the PCE.
            right = min(left + columns, width)
            blank = rows - (stop - start), 0, columns - (right - left), 0
            pattern = cv2.dft(fingerprint[stop - rows : stop, right - columns : right])
            for photo, total in zip(photos, totals, strict=True):
                tile = photo[start:stop, left:right]
                tile = cv2.copyMakeBorder(tile, *blank, cv2.BORDER_CONSTANT) if any(blank) else tile
                total += cross_spectrum(cv2.dft(tile), pattern)
        return totals

    totals = np.sum(for_bands(correlate_band, height, rows), axis=0)
    return [_judge_origin(cv2.idft(total, flags=cv2.DFT_REAL_OUTPUT)) for total in totals]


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
