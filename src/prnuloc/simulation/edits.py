"""Edits as people make them. Images are H x W x 3 on a 0-255 scale, masks H x W bool; results are uint8."""

import cv2
import numpy as np

from prnuloc.imaging.writing import as_bytes


def splice(host: np.ndarray, donor: np.ndarray, mask: np.ndarray, feather: float = 1.0) -> np.ndarray:
    """Paste the donor's pixels inside the mask, fading over a Gaussian edge of `feather` pixels."""
    alpha = _blur(mask, feather)[..., None]
    return as_bytes(np.maximum(host + alpha * (donor.astype(np.float32) - host), 0))


def heal(
    host: np.ndarray, source: np.ndarray, mask: np.ndarray, feather: float = 3.0, reach: float = 16.0
) -> np.ndarray:
    """Cover the mask with the texture of `source`, keeping the host's shading beyond `reach` pixels."""
    texture = source.astype(np.float32)
    return splice(host, texture + _blur(host - texture, reach), mask, feather)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; a wide one is made at reduced size."""
    image, step = image.astype(np.float32), max(int(sigma / 3), 1)
    height, width = image.shape[:2]
    small = cv2.resize(image, (-(-width // step), -(-height // step)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), max(sigma / step, 0.01)), (width, height))
