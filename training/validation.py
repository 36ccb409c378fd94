"""The cases on which thresholds and designs are chosen.

They are our own edits to reference photos that are left out of their camera's model, and to simulated
photos of scenes that training never sees.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import prnuloc
from prnuloc.imaging.writing import encode_png
from prnuloc.simulation.camera import resave
from training.forgeries import forge
from training.sources import Sources, log_uniform, pick, pixels_of, random_camera, restage

SHAPE = (1080, 1920)
KINDS = {"hard": ("insert", "insert", "object"), "soft": ("heal",), "mixed": ("mixed",)}


def cameras(data: Path, rng: np.random.Generator) -> Iterator[tuple[str, list, list[np.ndarray]]]:
    """Each camera's name, its references, and other photos of it."""
    sources = Sources.find(data, validation=True)
    for folder in sorted((data / "cameras").iterdir()):
        paths = sorted((folder / "reference").iterdir())
        scenes = [path for path in paths if path.name.startswith("scene")]
        held = [path for path in sources.references if folder in path.parents] or [paths[0], *scenes]
        # A flat field is too easy a host, unless it is compressed hard.
        photos = [pixels_of(path) if path in scenes else resave(pixels_of(path), 75) for path in held]
        yield folder.name, [path for path in paths if path not in held], photos
    for number in range(8):
        camera = random_camera(SHAPE, rng)
        references = [camera.flat_field(rng) for _ in range(6)]
        scenes = [restage(pixels_of(pick(sources.scenes, rng)), SHAPE, rng) for _ in range(4)]
        yield f"simulated-{number}", references, [camera.shoot(scene, rng) for scene in scenes]


def write(data: Path, folder: Path, seed: int = 0) -> None:
    """Write the cases as a dataset for ``prnuloc evaluate``."""
    rng, donors = np.random.default_rng(seed), Sources.find(data, validation=True).scenes

    def save(path: Path, pixels: np.ndarray) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_png(pixels))

    for name, references, photos in cameras(data, rng):
        for number, photo in enumerate(photos):
            save(folder / name / "pristine" / f"photo-{number}.png", photo)
            for group, kinds in KINDS.items():
                area = log_uniform(rng, 30_000, 350_000)
                forged, mask = forge(
                    photo, lambda: pixels_of(pick(donors, rng)), rng.choice(kinds), area, rng
                )
                save(folder / name / "tampered-realistic" / f"{group}-{number}.png", forged)
                save(folder / name / "ground-truth" / f"{group}-{number}.png", mask)
            if number:
                control, _ = forge(photo, lambda donor=photos[number - 1]: donor, "insert", area, rng)
                save(folder / name / "control" / f"control-{number}.png", control)
        prnuloc.enroll(references).save(folder / name / "camera.prnu", overwrite=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training.validation", description=__doc__)
    parser.add_argument("data", type=Path, help="the test data folder")
    parser.add_argument("folder", type=Path, help="where the cases go")
    write(**vars(parser.parse_args()))
