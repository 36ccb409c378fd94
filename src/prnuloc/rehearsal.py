"""Running every feature once on small simulated photos, so that no later run has to stop and compile."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from prnuloc.enrolment.passes import enroll
from prnuloc.examination import Examination
from prnuloc.imaging.jpeg import decode_jpeg
from prnuloc.imaging.writing import encode_jpeg
from prnuloc.progress import Progress, silent
from prnuloc.settings import LEARNED, SEGMENTERS
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.scenes import random_scene

_SHAPE = (320, 384)
_METHODS = (LEARNED, "st", "sg", "so+aw", "slic+aw", *(f"{segmenter}+mo+ms" for segmenter in SEGMENTERS))


def rehearse(progress: Progress = silent) -> None:
    """Compile all kernels that are not in the cache yet."""
    steps = list(_steps())
    for done, step in enumerate(steps):
        progress("Compiling", done, len(steps))
        step()
    progress("Compiling", len(steps), len(steps))


def _steps() -> Iterator[Callable[[], object]]:
    sensor, rng = SimulatedCamera(_SHAPE, strength=0.02), np.random.default_rng(0)
    references = [sensor.flat_field(rng) for _ in range(4)]
    photo = sensor.shoot(70 + 0.6 * random_scene(_SHAPE, rng), rng).copy()
    photo[20:140, 20:140] = photo[180:300, 240:360]
    deep = photo + np.float32(0.25)  # As photos of more than 8 bits are held.
    tilted = cv2.warpAffine(photo, cv2.getRotationMatrix2D((192, 160), 1.5, 1.05), _SHAPE[::-1])
    camera = enroll([references[0] + np.float32(0.25), *references[1:]])

    def examine(pixels: np.ndarray, methods: tuple[str, ...]) -> None:
        examination = Examination(pixels, camera)
        for method in methods:
            examination.result(method)

    yield partial(decode_jpeg, encode_jpeg(photo, 90))
    yield from (partial(examine, photo, (method,)) for method in _METHODS)
    yield partial(examine, deep, _METHODS)
    for pixels in (tilted, photo[20:, 30:], photo[..., 0], SimulatedCamera(_SHAPE, 1).flat_field(rng)):
        yield partial(examine, pixels, (LEARNED,))
