"""Edits as people make them. Images are H x W x 3 on a 0-255 scale, masks H x W bool; results are uint8."""

import cv2
import numpy as np

from prnuloc.imaging.writing import as_bytes


def splice(host: np.ndarray, donor: np.ndarray, mask: np.ndarray, feather: float = 1.0) -> np.ndarray:
    """Paste the donor's pixels inside the mask, fading over a Gaussian edge of `feather` pixels."""
    alpha = _blur(mask, feather)[..., None]
    return as_bytes(np.maximum(host + alpha * (donor.astype(np.float32) - host), 0))


def heal(
    host: np.ndarray, mask: np.ndarray, shift: tuple[int, int], feather: float = 3.0, reach: float = 16.0
) -> np.ndarray:
    """Cover the mask with the texture from `shift` pixels away, keeping the host's shading beyond `reach`."""
    clone = np.roll(host, shift, (0, 1)).astype(np.float32)
    return splice(host, clone + _blur(host - clone, reach), mask, feather)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), max(sigma, 0.01))
