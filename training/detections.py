"""The paper's probability maps of edited photos, from which the fusion network learns.

A pattern is planted in real scenes, so that it can be as strong as in the uncompressed photos on which such
maps are mostly made. The detector and its predictor are the real ones, with their real errors.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.imaging.writing import as_bytes
from prnuloc.noise.residual import Analysis, analyse
from prnuloc.paper.fitting import fit_predictor, measure
from prnuloc.paper.methods import PaperMethods
from prnuloc.settings import Settings
from prnuloc.standalone.map_network import GUIDES, SCALES, guide_planes
from training.forgeries import cell_shares, outline
from training.sources import Host, Sources, log_uniform, random_window, resize
from training.staging import GRID, SHAPE, make_edits

PHOTOS, _REFERENCES = 10, 6
"""Of each planted pattern: the examples, and the photos to which the predictor is fitted."""
DETECTIONS = np.dtype(
    [
        (name, np.float16, (PHOTOS, count, *GRID))
        for name, count in (("maps", SCALES), ("guide", GUIDES), ("shares", 1))
    ]
)
"""`maps` run from -1 to 1, and `shares` is the part of each cell that lacks the pattern."""
_PERFECT = 0.45
"""The share of photos in which only the pattern goes, mostly from an object: an edit that no eye can see."""
_KEPT = 0.12
"""The share of edits that keep the pattern, and count as untouched."""


@dataclass(frozen=True, eq=False)
class _Sensor:
    pattern: np.ndarray
    noise: float
    """In grey levels, at mid grey."""
    darkness: float
    """The power of the brightness with which the noise grows."""

    def shoot(self, pixels: np.ndarray, present: np.ndarray | float, rng: np.random.Generator) -> Analysis:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        shoulder = np.minimum((255 - grey) / 25, 1)
        noise = self.noise * log_uniform(rng, 0.8, 1.25) * ((grey + 10) / 128) ** self.darkness * _grain(rng)
        return analyse(
            as_bytes((grey + shoulder * (noise + present * grey * self.pattern)).clip(0))[..., None]
        )


def detections(sources: Sources, rng: np.random.Generator) -> tuple:
    """One `DETECTIONS`."""
    noise, unit = log_uniform(rng, 1, 2.6), _grain(rng)
    sensor = _Sensor(unit * (noise / 128 * log_uniform(rng, 0.05, 0.3)), noise, rng.uniform(-0.3, 0.4))
    fingerprint = unit + log_uniform(rng, 0.3, 1.5) * _grain(rng)
    references = (sensor.shoot(_scene(sources, rng).pixels, 1.0, rng) for _ in range(_REFERENCES))
    predictor, cases = fit_predictor(measure(one, fingerprint) for one in references), []
    for _ in range(PHOTOS):
        pixels, forged = _forge(_scene(sources, rng), sources, rng)
        analysis = sensor.shoot(pixels, ~forged * np.float32(log_uniform(rng, 0.75, 1.3)), rng)
        maps = np.array(PaperMethods(analysis, fingerprint, predictor, Settings()).maps("so"))
        guide = guide_planes(cv2.resize(pixels, (2 * GRID[1], 2 * GRID[0]), interpolation=cv2.INTER_AREA))
        cases.append((2 * maps - 1, guide, cell_shares(forged)[None]))
    return tuple(zip(*cases, strict=True))


def _forge(host: Host, sources: Sources, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if rng.random() < _PERFECT:
        areas = [log_uniform(rng, 12_000, 350_000 / (1 + number)) for number in range(rng.choice([1, 1, 2]))]
        return host.pixels, np.any(
            [outline(host.pixels, area, rng.random() < 0.65, rng) for area in areas], 0
        )
    pixels, masks = make_edits(host, sources, rng)
    return pixels, masks[rng.random(len(masks)) > _KEPT].any(0)


def _scene(sources: Sources, rng: np.random.Generator) -> Host:
    host = sources.photo(0.85, rng)
    reduction = log_uniform(rng, 0.8, min(*np.divide(host.pixels.shape[:2], SHAPE), 2))
    window = random_window(host.pixels.shape, tuple(int(side * reduction) for side in SHAPE), rng)
    return Host(cv2.flip(resize(host.pixels[window], SHAPE, rng), int(rng.integers(-1, 2))), host.camera)


def _grain(rng: np.random.Generator) -> np.ndarray:
    """Unit noise, a little smoothed as by demosaicing."""
    return cv2.GaussianBlur(rng.standard_normal(SHAPE, np.float32), (3, 3), 0.5) / np.float32(0.64)
