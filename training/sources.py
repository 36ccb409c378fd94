"""The photos that shipped weights may learn from, and what everyday software does to photos."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from prnuloc.enrolment.fingerprint import FingerprintSums
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import as_bytes
from prnuloc.noise.residual import analyse
from prnuloc.simulation.camera import SimulatedCamera, resave

TRAINING_CAMERAS = ("canon-a3300", "canon-s100", "canon-sx260")
"""The cameras whose reference photos are licensed for training."""


@cache
def pixels_of(path: Path) -> np.ndarray:
    return np.ascontiguousarray(np.broadcast_to(pixels := read_photo(path).pixels, (*pixels.shape[:2], 3)))


@cache
def _sums_of(folder: Path) -> FingerprintSums:
    photos = [pixels_of(path) for path in sorted(folder.iterdir())]
    sums = FingerprintSums(photos[0].shape[:2])
    for photo in photos:
        sums.add(analyse(photo, keep_channels=True))
    return sums


@cache
def fingerprint_without(reference: Path) -> np.ndarray:
    """The fingerprint of the other photos in a reference's folder."""
    return _sums_of(reference.parent).fingerprint(without=analyse(pixels_of(reference), keep_channels=True))


@dataclass(frozen=True)
class Sources:
    """Every fifth scene and reference is kept for validation."""

    scenes: list[Path]
    references: list[Path]

    @classmethod
    def find(cls, data: Path, *, validation: bool = False) -> "Sources":
        def share(folder: Path) -> list[Path]:
            return [path for i, path in enumerate(sorted(folder.iterdir())) if (i % 5 == 2) == validation]

        references = [
            path for name in TRAINING_CAMERAS for path in share(data / "cameras" / name / "reference")
        ]
        return cls(share(data / "scenes"), references)


def pick(paths: list[Path], rng: np.random.Generator) -> Path:
    return paths[rng.integers(len(paths))]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_crop(
    whole: tuple[int, ...], shape: tuple[int, int], step: int, rng: np.random.Generator
) -> tuple[slice, ...]:
    """A window of `shape` that starts at a multiple of `step`."""
    starts = [
        step * rng.integers((has - wanted) // step + 1) for wanted, has in zip(shape, whole, strict=False)
    ]
    return tuple(slice(start, start + wanted) for start, wanted in zip(starts, shape, strict=True))


def restage(pixels: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A new scene from an old photo: scaled, mirrored, cropped, and under other light. Float32."""
    scale = log_uniform(rng, 0.5, 1.3)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    scene = cv2.resize(
        pixels[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])], None, fx=scale, fy=scale, interpolation=how
    )
    lacking = [max(wanted - has, 0) for wanted, has in zip(shape, scene.shape, strict=False)]
    scene = cv2.copyMakeBorder(scene, 0, lacking[0], 0, lacking[1], cv2.BORDER_REFLECT)
    scene = scene[random_crop(scene.shape, shape, 1, rng)]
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


def process(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Perhaps retouch the whole frame, and perhaps save it as JPEG again."""
    for step in (denoise, tone_curve, sharpen):
        if rng.random() < 0.12:
            pixels = step(pixels, rng)
    return resave(pixels, int(rng.integers(60, 99))) if rng.random() < 0.35 else pixels


def shots(
    sources: Sources, shape: tuple[int, int], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Untouched photos of one camera, real or simulated, each with its fingerprint."""
    if rng.random() < 0.5:
        folder = pick(sources.references, rng).parent
        while True:
            path = pick([path for path in sources.references if path.parent == folder], rng)
            crop = random_crop(pixels_of(path).shape, shape, 16, rng)
            yield process(pixels_of(path)[crop].copy(), rng), fingerprint_without(path)[crop].copy()
    camera = random_camera(shape, rng)
    # One flat field with little noise stands for the mean of many.
    steady = copy(camera)
    steady.noise, steady.denoise, steady.quality = camera.noise / 5, 0, None
    fingerprint = analyse(steady.flat_field(rng)).residual
    while True:
        if rng.random() < 0.2:
            yield camera.flat_field(rng), fingerprint
        else:
            scene = restage(pixels_of(pick(sources.scenes, rng)), shape, rng)
            yield process(camera.shoot(scene, rng), rng), fingerprint
