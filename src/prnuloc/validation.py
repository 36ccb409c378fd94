"""Measuring a camera's own error rates on its references."""

from collections import defaultdict
from dataclasses import replace
from statistics import median

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel, as_model
from prnuloc.camera.references import Tally, Validation
from prnuloc.clues.evidence_model import shipped
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.enrolment.passes import Sources, list_photos
from prnuloc.errors import ModelError
from prnuloc.examination import Examination
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import as_bytes
from prnuloc.matching.identification import CameraSource
from prnuloc.progress import Progress, silent
from prnuloc.simulation.camera import resave
from prnuloc.simulation.edits import heal
from prnuloc.verdict.error_rates import likeness

QUALITIES = (None, 90, 75)
SHARES = (0.01, 0.03, 0.1)
"""Of the frame, that the edits cover."""


@checks_arguments("camera", "references")
def validate(camera: CameraSource, references: Sources, *, progress: Progress = silent) -> CameraModel:
    """The model with its own error rates, which reports then quote.

    Each reference is left out of the fingerprint and examined 12 times: as it is and with a square of each of
    three sizes replaced, and all that again at JPEG qualities 90 and 75.

    Parameters
    ----------
    references : the files, folders or arrays that the model was enrolled from
    """
    camera, rng = as_model(camera), np.random.default_rng(0)
    if camera.totals is None:
        raise ModelError(f"{camera.name}: no reference can be left out of this model; enrol the camera again")
    sides = [round((share * camera.fingerprint.size) ** 0.5 / 10) * 10 for share in SHARES]
    outcomes: dict[tuple[int | None, int | None], list[tuple[bool, float]]] = defaultdict(list)
    waiting = {reference.pixel_sha256 for reference in camera.references}
    for source in list_photos(references):
        progress("Validating", len(camera.references) - len(waiting), len(camera.references))
        if (photo := read_photo(source)).pixel_sha256 not in waiting:
            continue
        waiting.remove(photo.pixel_sha256)
        others, pixels = without_own_share(photo, camera), as_bytes(photo.pixels)
        for side in (None, *sorted(set(sides))):
            edited, square = _edit(pixels, side, rng)
            for quality in QUALITIES:
                copy = Photo(edited if quality is None else resave(edited, quality), photo.name)
                examination = Examination(copy, others, search="quick")
                found = bool(examination.result().mask[square].any())
                outcomes[quality, side].append((found, likeness(examination.survey)[0]))
    if waiting:
        raise ModelError(f"{camera.name}: {len(waiting)} of its references are not among the photos given")
    tallies = tuple(
        Tally(
            quality=quality,
            side=side,
            strength=round(median(strength for _, strength in cases), 1),
            tampered=sum(found for found, _ in cases),
            photos=len(cases),
        )
        for (quality, side), cases in outcomes.items()
    )
    return replace(camera, validation=Validation(shipped().sha256, tallies))


def _edit(
    pixels: np.ndarray, side: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[slice, ...]]:
    """Heal a square with its own transposed texture, which has the right grain and the wrong pattern."""
    if side is None:
        return pixels, (slice(None),)
    side = min(side, *pixels.shape[:2])
    top, left = (rng.integers(length - side + 1) // 16 * 16 for length in pixels.shape[:2])
    square, edited = np.s_[top : top + side, left : left + side], pixels.copy()
    inner = np.pad(np.ones((side - 4, side - 4), bool), 2)
    patch = np.broadcast_to(pixels[square], (side, side, 3))
    edited[square] = heal(patch, patch.swapaxes(0, 1), inner, 1.5)[..., : pixels.shape[2]]
    return edited, square
