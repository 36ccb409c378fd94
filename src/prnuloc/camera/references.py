"""What a camera model remembers of the photos it was made from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from prnuloc.blocks import grid_shape
from prnuloc.decision import Shape

SAMPLE_SIZE = 2**14
"""Points at which the sign of each reference's residual is kept, so that a copy of it can be recognised."""


@dataclass(frozen=True, kw_only=True)
class Reference:
    """A photo that is part of the fingerprint."""

    name: str
    file_sha256: str | None
    pixel_sha256: str
    iso: int | None
    focal_length: float | None
    digital_zoom: float | None
    shooting_mode: str | None
    orientation: int
    """How its pixels were turned from the fingerprint's frame, as an EXIF code; 1 if they were not."""
    pce: float
    """Against the fingerprint of the other references."""
    noise_sample: bytes = field(repr=False)
    """One bit for each of the `sample_points`: whether the residual is positive there."""

    def __post_init__(self) -> None:
        if not (1 <= self.orientation <= 8 and abs(self.pce) < 1e12):
            raise ValueError("not a reference")


class Totals(NamedTuple):
    """The references' terms, mixed to luma and summed. Any one reference's can be subtracted again."""

    noise_total: np.ndarray
    """Σ W·t, H x W float16."""
    weight_total: np.ndarray
    """Σ t², as a mean over each 8x8 cell, float32."""

    def fit(self, shape: Shape) -> bool:
        """Whether they can be those of a fingerprint of this shape."""
        noise, weight = self
        return bool(
            (noise.dtype, noise.shape, weight.dtype, weight.shape)
            == (np.float16, shape, np.float32, grid_shape(shape))
            and 0 <= weight.min() <= weight.max() < 1e9
        )


@dataclass(frozen=True)
class SetAside:
    """A photo that was offered for enrolment and not used."""

    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Tally:
    """How many references, each left out of the model, were called tampered after one treatment."""

    quality: int | None
    """The JPEG quality at which they were saved again, if they were."""
    side: int | None
    """Of the square that was replaced, in pixels; None for untouched photos."""
    strength: float
    """Their median Σμ², by which a questioned photo is compared with them."""
    tampered: int
    photos: int

    def __post_init__(self) -> None:
        if not 0 <= self.tampered <= self.photos or not 0 <= self.strength < 1e12:
            raise ValueError("not a count")


@dataclass(frozen=True)
class Validation:
    """A camera's own error rates, at default settings."""

    evidence_sha256: str
    """Of the evidence model that they were measured with."""
    tallies: tuple[Tally, ...]


def sample_points(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of points spread evenly over a frame (the R2 sequence, in 32-bit fixed point)."""
    index = np.arange(1, SAMPLE_SIZE + 1, dtype=np.int64)
    return (index * 3242174889 % 2**32 * shape[0]) >> 32, (index * 2447445414 % 2**32 * shape[1]) >> 32


def sample_noise(residual: np.ndarray) -> bytes:
    """A reference's `Reference.noise_sample`."""
    return np.packbits(residual[sample_points(residual.shape)] > 0).tobytes()


def is_copy(correlation: np.ndarray, usual: np.ndarray, margin: float) -> np.ndarray:
    """Whether two residuals correlate far better than is `usual` for two exposures of their sensor."""
    return correlation > np.minimum(margin + 1.5 * usual, (1 + usual) / 2)
