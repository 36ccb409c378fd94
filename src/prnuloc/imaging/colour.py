"""Other kinds of samples as RGB, by plain formulas, which keep the noise of each pixel to itself."""

import cv2
import numpy as np


def full_scale(samples: np.ndarray) -> int:
    """The value of white."""
    return 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max


def without_ink(cmyk: np.ndarray) -> np.ndarray:
    """CMYK as RGB of the same type."""
    full = full_scale(cmyk)
    paper = (full - cmyk[..., 3:4]) / np.float32(full)
    return ((full - cmyk[..., :3]) * paper + (0.5 if full > 1 else 0)).astype(cmyk.dtype)


def without_inverted_ink(cmyk: np.ndarray, depth: int) -> np.ndarray:
    """A JPEG file's CMYK, where 0 is full ink, as RGB. Recorded hashes of pixels depend on the rounding."""
    paper = cmyk[..., 3:].astype(np.uint32)
    return (paper - ((2**depth - 1 - cmyk[..., :3]) * paper >> depth)).astype(cmyk.dtype)


def from_lab(samples: np.ndarray) -> np.ndarray:
    """CIELAB as sRGB from 0 to 1. Integers span the whole range, with a and b in two's complement."""
    lab = samples[..., :3].astype(np.float32)
    if samples.dtype.kind != "f":
        lab[..., 0] = samples[..., 0].view(f"u{samples.itemsize}") * (100 / (256**samples.itemsize - 1))
        lab[..., 1:] = samples[..., 1:3].view(f"i{samples.itemsize}") / 256 ** (samples.itemsize - 1)
    return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)


def unpremultiplied(samples: np.ndarray) -> np.ndarray:
    """Samples that were multiplied by the last one, their alpha, as they were before."""
    full, alpha = full_scale(samples), samples[..., -1:]
    gain = np.divide(np.float32(full), alpha, out=np.zeros(alpha.shape, np.float32), where=alpha > 0)
    return np.dstack([np.minimum(samples[..., :-1] * gain, full).astype(samples.dtype), alpha])
