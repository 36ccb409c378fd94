"""A photo's noise in two bits a pixel: small enough to keep for thousands of photos, and quick to compare."""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.bits import count_ones
from prnuloc.compute import kernel
from prnuloc.decision import Shape
from prnuloc.imaging.orientation import TURNS, then, turn
from prnuloc.noise.cleanup import clean
from prnuloc.noise.residual import analyse

SIDE = 1408
"""A sketch covers at most the square of this side, in the middle of the photo. That takes 0.5 MB."""
_TILE = 64
"""Evidence is counted in tiles of this side, so that a row of a tile is one word."""
_SHRINK = 4
_PERIOD = 16
"""JPEG, colour filters and focus pixels repeat within this, alike in all cameras of a model."""
_CLEAR = 0.6
"""Standard deviations from which a sign is kept. This loses least of a Gaussian signal."""
_DETAIL = 2.0
"""Grey levels that no sensor pattern reaches once the photo is shrunk."""


@dataclass(frozen=True, eq=False)
class Signs:
    """A plane of -1, 0 and 1."""

    words: np.ndarray
    """2 x rows of tiles x side x columns of tiles: the bits of where it is positive, and where not zero."""
    shape: Shape

    @classmethod
    def of(cls, plane: np.ndarray, least: float, side: int = _TILE) -> "Signs":
        """The signs of the values whose size exceeds `least`."""
        height, width = plane.shape
        packed = np.zeros((2, -(-height // side) * side, -(-width // side) * side // 8), np.uint8)
        positive = np.packbits(plane > least, axis=1)
        packed[:, :height, : -(-width // 8)] = positive, positive | np.packbits(plane < -least, axis=1)
        return cls(packed.view(f"u{side // 8}").reshape(2, -(-height // side), side, -1), (height, width))

    def values(self) -> np.ndarray:
        """The plane, as int8."""
        packed = self.words.reshape(2, -1, self.words.shape[3]).view(np.uint8)[:, : self.shape[0]]
        positive, clear = np.unpackbits(packed, axis=2, count=self.shape[1]).view(np.int8)
        return positive + positive - clear

    def turned(self, orientation: int) -> "Signs":
        """Rotated or mirrored."""
        if orientation == 1:
            return self
        return Signs.of(turn(self.values(), orientation), 0, self.words.shape[2])

    def counts(self) -> np.ndarray:
        """For each tile, its number of signs."""
        return _count(self.words[1])

    def agreement(self, other: "Signs") -> np.ndarray:
        """For each tile, by how many the equal signs outnumber the opposite ones, and their total: 2 x T."""
        both = self.words[1] & other.words[1]
        total = _count(both)
        return np.stack([total - 2 * _count(both & (self.words[0] ^ other.words[0])), total])


@dataclass(frozen=True, eq=False)
class Sketch:
    """The middle of a photo, turned to landscape."""

    noise: Signs
    """Its residual, evened out so that busy areas count no more than smooth ones."""
    detail: Signs
    """The scene's detail, on the same tiles."""
    shading: Signs
    """The scene's faint, broad variations, by which even a smooth scene is recognised."""
    turns: tuple[int, ...]
    """The orientation codes that leave the photo's shape as it is."""
    orientation: int
    """The code by which it is turned from the photo's stored pixels."""

    @classmethod
    def of(cls, pixels: np.ndarray, side: int = SIDE, residual: np.ndarray | None = None) -> "Sketch":
        """Sketch a photo, with its uncleaned `residual` if that is at hand."""
        height, width = pixels.shape[:2]
        window, orientation = _window((height, width), side), 8 if height > width else 1
        middle = pixels[window]
        grey = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY) if pixels.shape[2] == 3 else middle[..., 0].copy()
        noise = analyse(grey[..., None]).residual if residual is None else clean(residual[window])
        noise = turn(_even_out(noise), orientation)
        return cls(
            clear_signs(noise),
            Signs.of(turn(_detail(grey, _SHRINK), orientation), _DETAIL, _TILE // _SHRINK),
            Signs.of(turn(_detail(_detail(grey, _SHRINK**2), 1), orientation), 0),
            tuple(code for code in TURNS if height == width or code <= 4),
            orientation,
        )

    @property
    def kind(self) -> tuple[Shape, int]:
        """Only sketches of one kind can be compared."""
        return self.noise.shape, len(self.turns)

    def turned(self, orientation: int) -> "Sketch":
        """Rotated or mirrored by one of its `turns`."""
        noise, detail, shading = (
            signs.turned(orientation) for signs in (self.noise, self.detail, self.shading)
        )
        return Sketch(noise, detail, shading, self.turns, then(self.orientation, orientation))


def clear_signs(plane: np.ndarray) -> Signs:
    """The signs of a plane of noise, where they are clear. A blank photo has none."""
    return Signs.of(plane, max(_CLEAR * cv2.norm(plane) / plane.size**0.5, 0.05))


def stack(signs: list[Signs]) -> np.ndarray:
    """N x 2 x words, as `best_agreement` takes them."""
    return np.stack([one.words.reshape(2, -1) for one in signs])


@kernel
def best_agreement(choices: np.ndarray, other: np.ndarray) -> tuple[int, int, int]:
    """Which of a `stack` agrees best with `other` (2 x words), and its `Signs.agreement` over all tiles."""
    best = (0, -(1 << 62), 0)
    for choice in range(len(choices)):
        positive, clear, total, opposite = choices[choice, 0], choices[choice, 1], 0, 0
        for i in range(len(clear)):
            both = clear[i] & other[1, i]
            total += int(np.int64(count_ones(both)))
            opposite += int(np.int64(count_ones(both & (positive[i] ^ other[0, i]))))
        if total - 2 * opposite > best[1]:
            best = (choice, total - 2 * opposite, total)
    return best


def _count(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words).sum(axis=1, dtype=np.int32).ravel()


def _window(shape: Shape, side: int) -> tuple[slice, slice]:
    """The same pixels however the photo is turned. A low photo gets a wider window."""
    longest = side**2 // min(*shape, side)
    top, left = (max(length - longest, 0) // 2 for length in shape)
    return np.s_[top : shape[0] - top, left : shape[1] - left]


def _detail(grey: np.ndarray, factor: int) -> np.ndarray:
    """The finest detail that is left after shrinking by a factor."""
    size = [-(-length // factor) for length in grey.shape[::-1]]
    shrunk = cv2.resize(np.asarray(grey, np.float32), size, interpolation=cv2.INTER_AREA)
    return shrunk - cv2.blur(shrunk, (3, 3))


def _even_out(residual: np.ndarray) -> np.ndarray:
    """Divide by the local deviation, and remove what then repeats."""
    height, width = residual.shape
    even = residual / cv2.sqrt(cv2.blur(residual * residual, (9, 9)) + np.float32(0.05))
    whole = even[: height // _PERIOD * _PERIOD, : width // _PERIOD * _PERIOD]
    rows = whole.reshape(-1, _PERIOD, whole.shape[1]).mean(axis=0)
    repeated = np.tile(rows.reshape(_PERIOD, -1, _PERIOD).mean(axis=1), width // _PERIOD + 1)[:, :width]
    for phase in range(_PERIOD):
        even[phase::_PERIOD] -= repeated[phase]
    return even
