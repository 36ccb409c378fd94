"""Correlating a photo with a fingerprint: PCE, and how significant it is after a search."""

import math

import cv2
import numpy as np

from prnuloc.compute import for_bands
from prnuloc.noise.residual import Analysis

SMALLEST_SIDE = 64
"""Of a photo or fingerprint, in pixels."""
USUAL_THRESHOLD = 60.0
"""The PCE that counts as a match when one alignment of one camera is tried."""

_FALSE_MATCHES = 1e-6
_TILE = 256
_NEAR = np.arange(-5, 6)
"""Shifts that belong to the peak."""


def weighted_residual(analysis: Analysis) -> np.ndarray:
    """r·I, H x W float32. Its product with K is r·z, and it stays with the photo when K is shifted."""
    weighted = np.empty_like(analysis.residual)
    for_bands(
        lambda a, b: np.multiply(analysis.residual[a:b], analysis.grey[a:b], out=weighted[a:b]), len(weighted)
    )
    return weighted


def pce(weighted: np.ndarray, fingerprint: np.ndarray) -> float:
    """The signed squared correlation of two H x W planes, over the mean square at other shifts.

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
    return _peak_energy(cv2.idft(total, flags=cv2.DFT_REAL_OUTPUT))


def _peak_energy(surface: np.ndarray) -> float:
    """The PCE at the origin of a cyclic correlation; 0 if there is no signal."""
    squares = np.square(surface, dtype=np.float64)
    near = np.ix_(_NEAR, _NEAR)
    peak, squares[near] = math.copysign(squares[0, 0], surface[0, 0]), 0
    floor = squares.sum() / (squares.size - _NEAR.size**2)
    return float(peak / floor) if floor > 0 else 0.0


def log_p_value(pce: float, trials: float) -> float:
    """ln of the chance that the best of `trials` alignments of other cameras reaches this PCE.

    Without the fingerprint the signed root of the PCE is standard normal. Bonferroni's bound is used,
    which holds however the trials depend on each other.
    """
    if pce < 1000:
        tail = math.log(math.erfc(math.copysign(math.sqrt(abs(pce) / 2), pce)) / 2)
    else:  # erfc would underflow.
        tail = -(pce + math.log(2 * math.pi * pce)) / 2
    return min(tail + math.log(trials), 0.0)


def threshold(trials: float) -> float:
    """The PCE that counts as a match: 60 for one alignment, rising slowly, and never at a p-value over 1e-6.

    For one alignment 60 is far stricter than that p-value, since cameras can share artefacts in place.
    """
    exponent = 2 * math.log(trials / _FALSE_MATCHES)
    normal_tail = exponent - math.log(2 * math.pi * (exponent - 7))
    return max(USUAL_THRESHOLD + math.log(trials) / 2, normal_tail)
