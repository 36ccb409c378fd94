"""A photo's noise residual, with the by-products that later stages need."""

from dataclasses import dataclass

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.compute import for_bands, vector_kernel
from prnuloc.imaging.photo import as_pixels
from prnuloc.noise import wavelet
from prnuloc.noise.cleanup import clean_in_place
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
            smooth = _invert(self.coarse, [wavelet.NO_DETAILS] * 2, np.empty_like(self.grey))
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
    shapes = _shapes((height, width), settings.levels)
    details = [np.empty((3, *shape), np.float32) for shape in shapes[1:]]
    coarse, nothing = np.zeros(shapes[2], np.float32), np.zeros(shapes[-1], np.float32)
    channels = np.empty((count, height, width), np.float32) if keep_channels else None
    weights = LUMA if count == 3 else np.ones(1, np.float32)
    for channel, weight in enumerate(weights):
        share, add = (1.0, False) if keep_channels else (float(weight), channel > 0)
        band = pixels
        for level, noise in enumerate(details):
            band = wavelet.split(band, 0 if level else channel, float(settings.sigma), share, noise, add=add)
            if level == 1:
                coarse += weight * band
        if channels is not None:
            _invert(nothing, details, channels[channel])
    mixed = np.empty((height, width), np.float32)
    if channels is None:
        _invert(nothing, details, mixed)
    else:
        for_bands(lambda a, b: np.einsum("c,cyx->yx", weights, channels[:, a:b], out=mixed[a:b]), height, 32)
    del details, noise
    residual = clean_in_place(mixed) if cleaned else mixed
    return Analysis(pixels=pixels, grey=_grey(pixels), residual=residual, channels=channels, coarse=coarse)


def _shapes(shape: tuple[int, ...], levels: int) -> list[tuple[int, ...]]:
    return [shape, *_shapes(wavelet.halved(shape), levels - 1)] if levels else [shape]


def _invert(band: np.ndarray, details: list[np.ndarray], plane: np.ndarray) -> np.ndarray:
    """Transform back from the coarsest `band` and each level's `details`, finest first, into `plane`."""
    shapes = _shapes(plane.shape, len(details))
    for level in reversed(range(len(details))):
        band = wavelet.merge(band, details[level], np.empty(shapes[level], np.float32) if level else plane)
    return band


def _grey(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[2] == 1:
        return pixels[..., 0].astype(np.float32, order="C")
    grey, rows = np.empty(pixels.shape[:2], np.float32), wavelet.as_rows(pixels)
    for_bands(lambda start, stop: _mix_colours(rows[start:stop], grey[start:stop]), len(grey))
    return grey


@vector_kernel
def _mix_colours(rows: np.ndarray, grey: np.ndarray) -> None:
    for y in range(len(grey)):
        for x in range(grey.shape[1]):
            red, green, blue = rows[y, 3 * x], rows[y, 3 * x + 1], rows[y, 3 * x + 2]
            grey[y, x] = LUMA[0] * np.float32(red) + LUMA[1] * np.float32(green) + LUMA[2] * np.float32(blue)
