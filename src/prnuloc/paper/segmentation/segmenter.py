"""All four algorithms on one image, sharing their preparation."""

import threading

import numpy as np

from prnuloc.errors import SettingsError
from prnuloc.imaging.writing import as_bytes
from prnuloc.paper.predictor import Predictor
from prnuloc.paper.segmentation.colour import integrate, to_lab
from prnuloc.paper.segmentation.ers import ers
from prnuloc.paper.segmentation.etps import Guidance, etps
from prnuloc.paper.segmentation.slic import slic
from prnuloc.settings import SEGMENTERS, SegmentationSettings


class Segmenter:
    """Cuts one image into superpixels, any number of times and from any number of threads.

    Parameters
    ----------
    pixels
        H x W x C on a 0-255 scale. Colours are compared at 8 bits.
    planes, predictor
        The evidence, 7 x H x W, and the camera's predictor. Only EG-ETPS needs them.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        settings: SegmentationSettings,
        planes: np.ndarray | None = None,
        predictor: Predictor | None = None,
    ) -> None:
        self._pixels, self._settings = pixels, settings
        self._lock = threading.Lock()
        self._lab_integral: np.ndarray | None = None
        self._guidance = None
        if planes is not None and predictor is not None:
            weight = predictor.entropy_weight if settings.etps_entropy is None else settings.etps_entropy
            self._guidance = Guidance(planes, predictor.table, weight)

    def labels(self, algorithm: str, count: int) -> np.ndarray:
        """Each pixel's superpixel, H x W int32 from 0. There are about `count`; with ERS, exactly."""
        count = min(count, self._pixels.shape[0] * self._pixels.shape[1])
        match algorithm:
            case "slic":
                return slic(to_lab(self._rgb()), count, self._settings)
            case "ers":
                return ers(self._rgb(), count, self._settings)
            case "etps":
                return etps(self._integral(), count, self._settings)
            case "eg-etps" if self._guidance is None:
                raise SettingsError("eg-etps needs a camera")
            case "eg-etps":
                return etps(self._integral(), count, self._settings, self._guidance)
        raise SettingsError(f"unknown algorithm {algorithm!r}; choose one of {', '.join(SEGMENTERS)}")

    def _rgb(self) -> np.ndarray:
        pixels = as_bytes(self._pixels)
        rgb = pixels.view() if pixels.shape[2] == 3 else pixels.repeat(3, axis=2)
        rgb.flags.writeable = False  # One compiled version serves read-only and writable arrays.
        return rgb

    def _integral(self) -> np.ndarray:
        with self._lock:
            if self._lab_integral is None:
                self._lab_integral = integrate(to_lab(self._rgb()))
            return self._lab_integral
