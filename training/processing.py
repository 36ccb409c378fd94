"""What cameras and everyday software do to whole photos."""

from collections.abc import Callable

import cv2
import numpy as np

from prnuloc.imaging.writing import as_bytes
from prnuloc.settings import CELL
from prnuloc.simulation.camera import SimulatedCamera
from training.sources import log_uniform, random_window


def restage(pixels: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A new scene from an old photo: scaled, mirrored, cropped, and under other light. Float32."""
    scale = log_uniform(rng, 0.6, 1.8)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    scene = cv2.resize(
        cv2.flip(pixels, int(rng.integers(-1, 2))), None, fx=scale, fy=scale, interpolation=how
    )
    lacking = [max(wanted - has, 0) for wanted, has in zip(shape, scene.shape, strict=False)]
    scene = cv2.copyMakeBorder(scene, 0, lacking[0], 0, lacking[1], cv2.BORDER_REFLECT)
    scene = scene[random_window(scene.shape, shape, rng)]
    scene = scene[..., rng.permutation(3)] if rng.random() < 0.3 else scene
    scene = cv2.bilateralFilter(np.ascontiguousarray(scene), 5, 5, 2)
    return scene * np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.06, 3)).astype(np.float32)


def random_camera(shape: tuple[int, int], rng: np.random.Generator) -> SimulatedCamera:
    """Anything from a clean DSLR to a phone that smooths and sharpens hard."""
    return SimulatedCamera(
        shape,
        int(rng.integers(1 << 30)),
        strength=log_uniform(rng, 0.005, 0.016),
        noise=log_uniform(rng, 0.006, 0.035),
        mosaic=rng.random() < 0.85,
        denoise=log_uniform(rng, 0.4, 3) * (rng.random() < 0.6),
        sharpen=rng.uniform(-0.6, 1.0),
        quality=None if rng.random() < 0.1 else int(100 - log_uniform(rng, 1, 30)),
    )


def tone_curve(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.5)
    levels -= rng.uniform(-0.03, 0.12) * np.sin(2 * np.pi * levels)
    return cv2.LUT(pixels, as_bytes(255 * levels[None])[0])


def tone_map(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lift the shadows and hold back the highlights, by the light around each place, as HDR filters do."""
    small = cv2.resize(pixels, None, fx=1 / 16, fy=1 / 16, interpolation=cv2.INTER_AREA).mean(2, np.float32)
    gain = (130 / (cv2.GaussianBlur(small, (0, 0), rng.uniform(1, 6)) + 15)) ** np.float32(
        rng.uniform(0.2, 0.6)
    )
    return as_bytes(pixels * cv2.resize(gain, pixels.shape[1::-1])[..., None])


def sharpen(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    amount = rng.uniform(0.4, 1.6)
    return cv2.addWeighted(
        pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.7, 2)), -amount, 0
    )


def denoise(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.6:
        return cv2.bilateralFilter(
            pixels, int(rng.choice([5, 7])), log_uniform(rng, 6, 40), rng.uniform(1, 4)
        )
    return (
        cv2.medianBlur(pixels, 3) if kind < 0.8 else cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.1))
    )


def straightening(shape: tuple[int, ...], rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """A crop or a slight turn of images and masks, after which no JPEG grid lines up with the cells."""
    angle, scale = (0, 1) if rng.random() < 0.3 else (rng.uniform(-5, 5), log_uniform(rng, 1, 1.6))
    matrix = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), angle, scale)
    matrix[:, 2] += rng.integers(CELL, size=2)

    def move(image: np.ndarray) -> np.ndarray:
        if image.dtype == bool:
            return move(image.view(np.uint8) * np.uint8(255)) > 127
        return cv2.warpAffine(
            image, matrix, shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )

    return move


def save_again(pixels: np.ndarray, quality: int, rng: np.random.Generator) -> np.ndarray:
    """The pixels after a trip through JPEG, with or without chroma subsampling."""
    sampling = rng.choice([cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444])
    options = [cv2.IMWRITE_JPEG_QUALITY, int(quality), cv2.IMWRITE_JPEG_SAMPLING_FACTOR, int(sampling)]
    file = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1]
    return cv2.cvtColor(cv2.imdecode(file, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def finish(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Perhaps retouch the whole photo, and as a rule save it as JPEG."""
    for step, chance in ((denoise, 0.05), (tone_curve, 0.1), (tone_map, 0.06), (sharpen, 0.05)):
        pixels = step(pixels, rng) if rng.random() < chance else pixels
    if rng.random() < 0.25:
        return pixels
    return save_again(pixels, rng.integers(88, 99) if rng.random() < 0.8 else rng.integers(70, 88), rng)
