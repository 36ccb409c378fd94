"""One photo at one JPEG quality, examined by several methods that share their work."""

import base64
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prnuloc.batch.models import ModelFile
from prnuloc.batch.stored import read_record
from prnuloc.batch.tasks import refuse_other_program
from prnuloc.decision import Decision
from prnuloc.errors import PhotoError
from prnuloc.evaluation.hosts import thumbnail
from prnuloc.evaluation.masks import read_truth
from prnuloc.evaluation.scores import THRESHOLDS, Truth
from prnuloc.examination import Examination
from prnuloc.files import printable
from prnuloc.imaging.jpeg import decode_jpeg
from prnuloc.imaging.photo import Photo, as_pixels
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import encode_jpeg, encode_png
from prnuloc.report.checksums import encode_checked
from prnuloc.report.record import Record, trial_record
from prnuloc.result import Result
from prnuloc.settings import Settings

Scores = dict[str, Any]
Folders = dict[str, Path]
"""Where the record of each method is kept."""

_DIAGONAL = math.hypot(480, 270)
"""Masks are compared on a lattice of pixels with about this many along its diagonal."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A job, which may run on another machine."""

    photo: Path
    truth: Path | None
    model: ModelFile
    quality: int | None
    settings: Settings
    requests: dict[Path, Record]
    """One for each method, by the folder that is to keep its record."""


def run_trial(trial: Trial) -> dict[Path, bytes]:
    """Each method's record: its verdict, and for a forgery its scores and its best mask."""
    photo = read_photo(trial.photo)
    lattice = Lattice(read_truth(trial.truth, photo.shape)) if trial.truth else None
    picture = base64.b64encode(thumbnail(photo.pixels)).decode()
    try:
        examination = Examination(_resaved(photo, trial.quality), trial.model.load(), settings=trial.settings)
    except PhotoError as error:  # Cameras may have photos of one name, so the message needs the whole path.
        raise PhotoError(f"{printable(trial.photo)}: {str(error).removeprefix(f'{photo.name}: ')}") from error
    records = {}
    for folder, request in trial.requests.items():
        refuse_other_program(request)
        result = examination.result(request["method"])
        scores = {"thumbnail": picture, **(lattice.score(result) if lattice else {})}
        records[folder] = encode_checked(trial_record(result, photo, request, scores))
    return records


def read_scores(folder: Path) -> Scores:
    """The verdict and scores of a finished trial."""
    record = read_record(folder)
    assert record is not None
    return {"verdict": record["verdict"], **record["scores"]}


class Lattice:
    """The evenly spaced pixels at which masks are compared with one truth: 480 x 270 of 1920 x 1080."""

    def __init__(self, forged: np.ndarray) -> None:
        step = max(round(math.hypot(*forged.shape) / _DIAGONAL), 1)
        while not forged[step // 2 :: step, step // 2 :: step].any():
            step //= 2
        self._points = slice(step // 2, None, step)
        self.truth = Truth(self.sample(forged))

    def sample(self, array: np.ndarray) -> np.ndarray:
        """The lattice's part of a full-size array."""
        return np.ascontiguousarray(array[self._points, self._points])

    def masks(self, decision: Decision) -> list[np.ndarray]:
        """`Decision.mask_at` on the lattice, at each of `THRESHOLDS`, without making full-size masks."""
        if decision.rule is None:
            probability = self.sample(decision.probability)
            return [probability > threshold for threshold in THRESHOLDS]
        assert decision.cell is not None
        rows, columns = (np.arange(length)[self._points] // decision.cell for length in decision.shape)
        return [decision.rule(threshold).take(columns, axis=1).take(rows, axis=0) for threshold in THRESHOLDS]

    def score(self, result: Result) -> Scores:
        """Region and boundary F1 at each threshold, and of the final mask."""
        masks = self.masks(result.decision)
        curve: list[tuple[float, float]] = []
        for i, mask in enumerate(masks):
            curve.append(curve[-1] if i and np.array_equal(mask, masks[i - 1]) else self.truth.f1(mask))
        region, boundary = np.round(curve, 5).T
        final = [round(f1, 5) for f1 in self.truth.f1(self.sample(result.mask))]
        return {
            "region": {"curve": region.tolist(), "mask": final[0]},
            "boundary": {"curve": boundary.tolist(), "mask": final[1]},
            "best_mask": base64.b64encode(encode_png(masks[region.argmax()])).decode(),
        }


def _resaved(photo: Photo, quality: int | None) -> Photo:
    if quality is None:
        return photo
    return replace(photo, pixels=as_pixels(decode_jpeg(encode_jpeg(photo.pixels, quality))[0]))
