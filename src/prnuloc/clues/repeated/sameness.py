"""Whether two places share their noise, or only look alike.

Two shots of one scene differ by the sensor's noise and by all that lens and perspective do. A copy differs
from its source by what saving it cost, and no more. So a window counts as far as

- its sides agree at every frequency, which lines and periodic patterns cannot do;
- their difference is as small as the photo's JPEG rounding;
- its pixels could show noise: they are not flat, not a clean ramp, not next to stark edges, and not of a few
  greys only.

The strength is the score that eight windows of a crop reach: about 64 px square, or a stroke 40 px wide.
"""

import cv2
import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view

from prnuloc.clues.missing.dct import DCT
from prnuloc.clues.missing.history import EDGES, last_steps

_DETAIL = 1.2
_WINDOW = 32
_ENOUGH = 8
_HOPELESS = 0.05
_FLAT, _STARK = 0.05, 400.0
"""Local energies of the detail between which noise can show."""
_DRAWN, _ROUNDED = 0.22, 0.7
"""A third of a drawn window lies within this share of its spread, give or take this many grey levels."""
_RAMP = 0.21
"""How much a clean ramp varies across its slope after JPEG, at most. Noise of one grey level doubles it."""
_LOSS = {False: 0.0004, True: 0.0015}
"""The share of its power that blending costs a copy, without and with resampling."""
_TOLERANCE = 2.3
"""The multiple of the expected difference at which a window counts half."""
_COARSEST_STEP = 6
"""JPEG at about quality 80. Coarser rounding leaves too little noise to tell a copy from a like scene."""

_taper = np.sin(np.pi * (np.arange(_WINDOW) + 0.5) / _WINDOW) ** 2
_TAPER = (np.outer(_taper, _taper) / (_taper @ _taper)).astype(np.float32)
_RADIUS = np.hypot(*np.meshgrid(fft.rfftfreq(_WINDOW), fft.fftfreq(_WINDOW)))
_BROAD, _LOW = (_RADIUS > 0.08) & (_RADIUS < 0.3), (_RADIUS > 0.07) & (_RADIUS < 0.22)
_LOW_GAIN = (1 - np.exp(-2 * (np.pi * _DETAIL * _RADIUS[_LOW]) ** 2)).astype(np.float32)


def detail(grey: np.ndarray) -> np.ndarray:
    """What is finer than about 10 px."""
    return grey - cv2.GaussianBlur(grey, (9, 9), _DETAIL)


def local_energy(plane: np.ndarray) -> np.ndarray:
    return cv2.blur(plane * plane, (5, 5))


def rounding_noise(grey: np.ndarray) -> float:
    """The variance that JPEG added at low frequencies, on the photo's own grid or on that before a crop."""
    starts = {(0, 0), (_block_start(grey.T), _block_start(grey))}
    step = max(_step(grey[top:, left:]) for top, left in starts)
    # A photo that was resized since shows no steps, yet was rounded once.
    return float(np.clip(step, 2, _COARSEST_STEP) ** 2 + 1) / 12


def _block_start(grey: np.ndarray) -> int:
    """The column, modulo 8, before which small jumps are commonest."""
    rows = grey[:: max(len(grey) // 128, 1)]
    jumps = np.minimum(np.abs(np.diff(rows)), 4).sum(0)
    return (int(jumps[: len(jumps) // 8 * 8].reshape(-1, 8).sum(0).argmax()) + 1) % 8


def _step(grey: np.ndarray) -> float:
    """The typical step at whose multiples the low DCT coefficients of 8 x 8 blocks gather."""
    rows, columns = grey.shape[0] // 8, grey.shape[1] // 8
    stride = max(int(np.sqrt(rows * columns / 1500)), 1)
    blocks = grey[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8)[::stride, :, ::stride]
    coefficients = (DCT[:4] @ blocks.transpose(0, 2, 1, 3) @ DCT[:4].T).reshape(-1, 16)
    sizes = np.abs(coefficients[:, [2, 3, 5, 6, 8, 9, 10, 12]])
    return float(np.median(last_steps(np.array([np.histogram(own, EDGES)[0] for own in sizes.T]))))


def strength(a: np.ndarray, b: np.ndarray, rounding: float, resampled: bool) -> float:
    """From 0 to 1, for two grey crops laid over each other, at least 64 px a side."""
    details = np.stack([detail(a), detail(b)])
    scores = _closeness(details, rounding, resampled)
    if np.count_nonzero(scores > _HOPELESS) < _ENOUGH:
        return 0.0
    energies = np.stack([local_energy(plane) for plane in details])
    scores *= _agreement(details, energies) * _photographic(a, energies.min(0))
    return max(float(np.sort(scores, axis=None)[-_ENOUGH]), 0.0)


def _closeness(details: np.ndarray, rounding: float, resampled: bool) -> np.ndarray:
    """How far each window's sides differ as little as a copy's would."""
    low = _spectra(details)[..., _LOW] / _LOW_GAIN
    own = _typical_power(low)
    # A copy's contrast may have been changed.
    gain = (own[1] / own[0])[..., None] ** 0.25
    difference = _typical_power(low[0] * gain - low[1] / gain) / 2
    return 1 / (1 + (difference / (_TOLERANCE * (rounding + _LOSS[resampled] * own.mean(0)))) ** 4)


def _agreement(details: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """The correlation in each window, once every pixel and then every frequency weighs the same."""
    a, b = even = _spectra(details / np.sqrt(energies + np.float32(0.1)))[..., _BROAD]
    return (2 * (a * b.conj()).real / (np.square(np.abs(even)).sum(0) + 0.002)).mean(-1)


def _photographic(grey: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """How far each window could show noise. Date stamps and captions repeat exactly, and have none."""
    nearby = cv2.dilate(energy, np.ones((9, 9), np.uint8))
    noisy = 1 / (1 + np.square(_FLAT / (energy + 1e-9)) + np.square(nearby / _STARK))
    samples = _windows(grey)
    samples = np.sort(samples.reshape(*samples.shape[:2], -1)[..., ::3])
    third = samples.shape[-1] // 3
    narrowest = (samples[..., third:] - samples[..., :-third]).min(-1)
    variety = (narrowest + _ROUNDED) / (samples.std(-1) + _ROUNDED)
    return _windows(noisy).mean((-2, -1)) / (1 + (_DRAWN / variety) ** 4) * _uneven(grey)


def _uneven(grey: np.ndarray) -> np.ndarray:
    """How far each window varies across its own slope, as noise does.

    A clean ramp, such as the halo that tone mapping draws on a clipped area, varies in one direction only.
    Rounding cuts it into steps that are as fine as noise, and that repeat wherever the slope does.
    """
    across = np.sqrt(cv2.cornerMinEigenVal(cv2.GaussianBlur(grey, (7, 7), 1), 9).clip(0))
    return 1 - 1 / (1 + (_windows(across).mean((-2, -1)) / _RAMP) ** 6)


def _windows(planes: np.ndarray) -> np.ndarray:
    step = _WINDOW // 2
    return sliding_window_view(planes, (_WINDOW, _WINDOW), (-2, -1))[..., ::step, ::step, :, :]


def _spectra(planes: np.ndarray) -> np.ndarray:
    return fft.rfft2(_windows(planes) * _TAPER)


def _typical_power(spectra: np.ndarray) -> np.ndarray:
    """The geometric mean along the last axis, scaled to equal the variance of white noise."""
    return np.exp(2 * np.log(np.abs(spectra) + np.float32(0.01)).mean(-1) + np.euler_gamma)
