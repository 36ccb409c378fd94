"""A simulated camera: sensor pattern, noise, in-camera processing and JPEG."""

import cv2
import numpy as np
import simplejpeg

from prnuloc.imaging.writing import as_bytes, encode_jpeg

GAMMA = 2.2


class SimulatedCamera:
    """One device. The same arguments give the same sensor.

    Parameters
    ----------
    shape : height and width of its photos
    strength : standard deviation of the pixels' sensitivity
    noise : standard deviation of the shot noise at full exposure, as a share of it
    mosaic : whether the sensor has a Bayer filter, whose interpolation spreads the noise
    denoise : grey levels of fine detail that the camera's noise reduction removes
    sharpen : gain of its unsharp mask
    quality : JPEG quality, or None for lossless photos
    """

    def __init__(
        self,
        shape: tuple[int, int],
        seed: int = 0,
        *,
        strength: float = 0.012,
        noise: float = 0.012,
        mosaic: bool = True,
        denoise: float = 0.0,
        sharpen: float = 0.3,
        quality: int | None = 95,
    ) -> None:
        self.shape, self.noise, self.mosaic = shape, noise, mosaic
        self.denoise, self.sharpen, self.quality = denoise, sharpen, quality
        self.pattern = strength * np.random.default_rng([seed, 1]).standard_normal(shape, np.float32)

    def shoot(self, scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Photograph a scene (H x W x 3, 0-255). Returns H x W x 3 uint8."""
        scene = np.clip(scene, 0, None).astype(np.float32)
        light = cv2.pow(scene * np.float32(1 / 255), GAMMA)
        grain = rng.standard_normal(self.shape, np.float32) * np.float32(self.noise)
        gain, shot = self._interpolate(self.pattern), self._interpolate(grain)
        light += light * gain + shot * cv2.sqrt(light + np.float32(0.003))
        image = cv2.pow(np.clip(light, 0, 1), 1 / GAMMA) * np.float32(255)
        detail = image - cv2.GaussianBlur(image, (0, 0), 1.0)
        kept = detail
        if self.denoise:
            energy = cv2.blur(detail * detail, (3, 3))
            kept = detail * energy / (energy + np.float32(self.denoise**2))
        pixels = as_bytes(np.maximum(image - detail + np.float32(1 + self.sharpen) * kept, 0))
        return pixels if self.quality is None else resave(pixels, self.quality)

    def flat_field(self, rng: np.random.Generator) -> np.ndarray:
        """Photograph something bright and featureless, such as an overcast sky."""
        corners = rng.uniform(130, 200) + rng.normal(0, 6, (3, 3, 1)) + rng.normal(0, 5, 3)
        return self.shoot(cv2.resize(corners, self.shape[::-1], interpolation=cv2.INTER_CUBIC), rng)

    def _interpolate(self, plane: np.ndarray) -> np.ndarray:
        """Spread the photosites' noise to three channels, as demosaicing does: most of it stays in luma."""
        if not self.mosaic:
            return plane[..., None]
        sites = np.zeros((*self.shape, 3), np.float32)
        for y, x, channel in ((0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 2)):
            sites[y::2, x::2, channel] = plane[y::2, x::2] * (2 if channel == 1 else 4)
        tent = np.array([0.25, 0.5, 0.25], np.float32)
        detail = plane - cv2.sepFilter2D(plane, -1, tent, tent)
        return cv2.sepFilter2D(sites, -1, tent, tent) + np.float32(0.6) * detail[..., None]


def resave(pixels: np.ndarray, quality: int) -> np.ndarray:
    """The pixels after a trip through JPEG."""
    return simplejpeg.decode_jpeg(encode_jpeg(pixels, quality))
