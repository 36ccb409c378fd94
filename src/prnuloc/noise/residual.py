"""A photo's noise residual, with the by-products that later stages need."""

from dataclasses import dataclass

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.compute import for_bands, vector_kernel
from prnuloc.imaging.photo import as_pixels
from prnuloc.noise import wavelet
from prnuloc.noise.cleanup import clean
from prnuloc.settings import NoiseSettings

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    """What the wavelet filter makes of a photo. Planes are H x W float32."""

    pixels: np.ndarray
    grey: np.ndarray
    residual: np.ndarray
    """The channels' noise, mixed to luma, and cleaned unless that was declined."""
    channels: np.ndarray | None
    """Each channel's noise before the clean-up, C x H x W, if it was asked for."""
    coarse: np.ndarray
    """The approximation band of `grey` after two levels."""

    @property
    def highpass(self) -> np.ndarray:
        """The two finest wavelet levels of `grey`."""
        # Python 3.11's cached_property would make the threads of a batch take turns.
        if "_highpass" not in vars(self):
            half = wavelet.merge(self.coarse, wavelet.NO_DETAILS, wavelet.halved(self.grey.shape))
            smooth = wavelet.merge(half, wavelet.NO_DETAILS, self.grey.shape)
            vars(self)["_highpass"] = np.subtract(self.grey, smooth, out=smooth)
        return vars(self)["_highpass"]


@checks_arguments("pixels")
def noise_residual(pixels: np.ndarray, *, settings: NoiseSettings = NoiseSettings()) -> np.ndarray:
    """The cleaned wavelet residual of an image.

    Parameters
    ----------
    pixels : H x W or H x W x C array

    Returns
    -------
    H x W float32, on a 0-255 intensity scale.
    """
    return analyse(as_pixels(pixels), settings).residual


def analyse(
    pixels: np.ndarray,
    settings: NoiseSettings = NoiseSettings(),
    *,
    keep_channels: bool = False,
    cleaned: bool = True,
) -> Analysis:
    """Filter validated pixels. Without `keep_channels`, one inverse transform serves all channels."""
    height, width, count = pixels.shape
    shapes = [(height, width)]
    for _ in range(settings.levels):
        shapes.append(wavelet.halved(shapes[-1]))
    grey, plane = np.zeros((height, width), np.float32), np.empty((height, width), np.float32)
    coarse = np.zeros(shapes[2], np.float32)
    details = [np.zeros((3, *shape), np.float32) for shape in shapes[1:]]
    channels = np.empty((count, height, width), np.float32) if keep_channels else None
    weights = LUMA if count == 3 else np.ones(1, np.float32)
    for channel, weight in enumerate(weights):
        _take_channel(pixels, channel, weight, plane, grey)
        band = plane
        for level, noise in enumerate(details, 1):
            band = wavelet.split(band, float(settings.sigma), 1.0 if keep_channels else float(weight), noise)
            if level == 2:
                coarse += weight * band
        if channels is not None:
            channels[channel] = _invert(details, shapes)
            for noise in details:
                noise.fill(0)
    del plane
    mixed = _invert(details, shapes) if channels is None else np.einsum("c,cyx->yx", weights, channels)
    del details, noise
    residual = clean(mixed) if cleaned else mixed
    return Analysis(pixels=pixels, grey=grey, residual=residual, channels=channels, coarse=coarse)


def _invert(details: list[np.ndarray], shapes: list[tuple[int, int]]) -> np.ndarray:
    band = np.zeros(shapes[-1], np.float32)
    for noise, shape in zip(details[::-1], shapes[-2::-1], strict=True):
        band = wavelet.merge(band, noise, shape)
    return band


def _take_channel(
    pixels: np.ndarray, channel: int, weight: np.float32, plane: np.ndarray, grey: np.ndarray
) -> None:
    samples = pixels.reshape(len(pixels), -1).view()
    samples.flags.writeable = False  # One compiled version serves read-only and writable arrays.
    for_bands(lambda a, b: _copy_channel(samples[a:b], channel, weight, plane[a:b], grey[a:b]), len(pixels))


@vector_kernel
def _copy_channel(
    samples: np.ndarray, channel: int, weight: np.float32, plane: np.ndarray, grey: np.ndarray
) -> None:
    width = plane.shape[1]
    for y in range(len(plane)):
        source, target, mixed = samples[y, channel:], plane[y], grey[y]
        if samples.shape[1] == width:
            for x in range(width):
                target[x] = source[x]
        else:
            for x in range(width):
                target[x] = source[3 * x]
        for x in range(width):
            mixed[x] += weight * target[x]
