"""The fingerprint and the PCE, straight from their definitions."""

import numpy as np

from prnuloc.noise.cleanup import clean
from prnuloc.noise.residual import LUMA


def plain_fingerprint(analyses):
    noise = weight = 0
    for analysis in analyses:
        level = analysis.pixels.astype(np.float64)
        t = np.where(level <= 252, level / 252, np.exp(-((level - 252) ** 2) / 6)) * (level < 254.5)
        noise = noise + np.moveaxis(analysis.channels, 0, 2) * t * np.ones(3)
        weight = weight + t**2
    return clean(noise / (weight + 1) @ LUMA)


def plain_pce(a, b):
    surface = np.fft.ifft2(np.fft.fft2(a) * np.fft.fft2(b).conj()).real
    far = np.ones(surface.shape, bool)
    far[:11, :11] = False
    return surface[0, 0] * abs(surface[0, 0]) / np.mean(np.roll(surface, (5, 5), (0, 1))[far] ** 2)
