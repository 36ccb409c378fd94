"""The residual with PyWavelets and SciPy. Its time is the yardstick B."""

import numpy as np
import pywt
from scipy import ndimage

LUMA = (0.299, 0.587, 0.114)


def gain(values, variance, mode):
    means = [ndimage.uniform_filter(values**2, side, mode=mode) for side in (3, 5, 7, 9)]
    return variance / np.maximum(np.min(means, axis=0), variance)


def channel_noise(channel, sigma=3.0, levels=4):
    coarse, *details = pywt.wavedec2(channel, "db4", level=levels)
    noise = [tuple(band * gain(band, sigma**2, "constant") for band in level) for level in details]
    return pywt.waverec2([np.zeros_like(coarse), *noise], "db4")[: channel.shape[0], : channel.shape[1]]


def plain_clean(plane):
    plane = plane.copy()
    for y, x in np.ndindex(2, 2):
        lattice = plane[y::2, x::2]
        lattice -= lattice.mean(axis=1, keepdims=True)
        lattice -= lattice.mean(axis=0, keepdims=True)
    spectrum = np.fft.fft2(plane, norm="ortho")
    return np.fft.ifft2(spectrum * gain(np.abs(spectrum), plane.var(), "wrap"), norm="ortho").real


def plain_residual(pixels):
    channels = np.moveaxis(np.atleast_3d(pixels).astype(np.float32), 2, 0)
    weights = LUMA if len(channels) == 3 else (1,)
    return plain_clean(
        sum(weight * channel_noise(channel) for weight, channel in zip(weights, channels, strict=True))
    )


def plain_highpass(grey):
    coarse, *details = pywt.wavedec2(grey, "db4", level=2)
    return pywt.waverec2([np.zeros_like(coarse), *details], "db4")[: grey.shape[0], : grey.shape[1]]
