"""Examining real photos, untouched and edited, and keeping every figure that the test's fit needs."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.survey import Survey
from prnuloc.enrolment.passes import enroll
from prnuloc.errors import PhotoError
from prnuloc.examination import Examination
from prnuloc.imaging.reading import read_photo
from prnuloc.settings import Search
from prnuloc.verdict.error_rates import likeness
from prnuloc.verdict.leads import Lead
from prnuloc.verdict.suspects import find_suspects
from training.forgeries import outline, paint_over, paste
from training.processing import save_again, tone_curve, tone_map
from training.sources import log_uniform, pick, resize

Trial = dict
PROCESSINGS = ("saved", "resized", "cropped", "tone-mapped")
EDITS = ("foreign", "control", "turned", "foreign", "shot", "painted", "control", "foreign", "turned")
"""A control is another photo's pixels from the same place: it has the seams, and keeps the pattern."""


def camera_trials(folder: Path, role: str, scenes: list[Path], model: EvidenceModel, cache: Path) -> None:
    """Write ``CAMERA.prnu`` and ``CAMERA/PHOTO.json`` in the cache, as far as they are missing."""
    if not (stored := cache / f"{folder.name}.prnu").exists():
        enroll(folder / "reference", model=model).save(stored)
    camera, paths = (
        CameraModel.load(stored),
        sorted(folder.glob(f"{role}/*")),
    )
    (cache / folder.name).mkdir(exist_ok=True)
    # A reference that the others hardly know can teach nothing, and searching for it takes long.
    strong = {reference.name for reference in camera.references if reference.pce > 60}
    for number, path in enumerate(paths):
        target = cache / folder.name / f"{path.parent.name}-{path.stem}.json"
        if target.exists() or (path.parent.name == "reference" and path.name not in strong):
            continue
        rng = np.random.default_rng(zlib.crc32(f"{folder.name}/{path.name}".encode()))
        trials = list(_photo_trials(path, number, paths, scenes, camera, model, rng))
        known = {"camera": folder.name, "photo": target.stem, "unevenness": camera.prior.unevenness}
        target.with_suffix(".partial").write_text(json.dumps([known | trial for trial in trials]))
        target.with_suffix(".partial").rename(target)


def search_for(camera: CameraModel) -> Search:
    """The default, unless the references hardly know each other, which makes a long search hopeless."""
    return "quick" if median(reference.pce for reference in camera.references) < 100 else "auto"


def _photo_trials(
    path: Path,
    number: int,
    paths: list[Path],
    scenes: list[Path],
    camera: CameraModel,
    model: EvidenceModel,
    rng: np.random.Generator,
) -> Iterator[Trial]:
    """The photo as it is; and if it matches, with a square's pattern displaced, processed, and edited."""
    try:
        original = Examination(path, camera, model=model, search=search_for(camera))
    except PhotoError as error:  # It repeats a reference.
        yield {"kind": path.parent.name, "refused": str(error)}
        return
    yield _trial(path.parent.name, original) | _reach(original)
    if not original.match.matched:
        return
    yield _square(original, rng)
    pixels, others = np.ascontiguousarray(original.photo.pixels), original.camera
    cases: list[tuple] = []
    # Large photos take turns.
    if number % 2 == 0 or pixels.size < 1e7:
        kind = pick(PROCESSINGS, rng)
        cases.append((kind, _process(pixels, kind, rng), None))
    if number % 4 == 1 or pixels.size < 1e7:
        kind = pick(EDITS, rng)
        source = pick(scenes if kind == "foreign" else [other for other in paths if other != path], rng)
        cases.append((kind, *edit(pixels, read_photo(source).pixels, kind, rng)))
    for kind, changed, truth in cases:
        try:
            yield _trial(kind, Examination(changed, others, model=model, search="quick"), truth)
        except PhotoError as error:
            yield {"kind": kind, "refused": str(error)}


def _trial(kind: str, examination: Examination, truth: np.ndarray | None = None) -> Trial:
    survey, match = examination.survey, examination.match
    forged = np.zeros(survey.odds.shape) if truth is None else survey.grid.shares(truth)
    strength, zeroed = likeness(survey)
    return {
        "kind": kind,
        "matched": match.matched,
        "pce": match.pce,
        "alignment": match.alignment.describe(),
        "strength": strength,
        "zeroed": zeroed,
        "forged": float(forged.sum()),
        "copies": [copy.repeat.strength for copy in examination.copies],
        "leads": [_lead(lead, forged) for lead in examination.leads],
    }


def _lead(lead: Lead, forged: np.ndarray) -> Trial:
    cells = lead.suspect.cells
    return {
        "figures": lead.suspect.figures._asdict(),
        "hit": float(forged[cells].sum()),
        "box": cv2.boundingRect(cells.view(np.uint8)),
    }


def _reach(examination: Examination) -> Trial:
    reach = examination.reach
    return {
        "facts": vars(examination.match_facts),
        "reach": {name: value for name, value in vars(reach).items() if isinstance(value, float)},
        "power": reach.power.round(3).tolist() if examination.match.matched else [],
    }


def _square(examination: Examination, rng: np.random.Generator) -> Trial:
    """A square gets the scores of the displaced fingerprint. Its size is near the limit of what shows."""
    survey, reach = examination.survey, examination.reach
    evidence, (rows, columns) = survey.evidence, survey.odds.shape
    side = np.sqrt(log_uniform(rng, 25, 900) / np.square(survey.expected).mean())
    side = int(np.clip(side, 6, np.sqrt(rows * columns * rng.uniform(0.08, 0.25))))
    top, left = (rng.integers(max(length - side, 0) + 1) for length in (rows, columns))
    forged = np.zeros((rows, columns), bool)
    forged[top : top + side, left : left + side] = True
    erased = replace(evidence, score=np.where(forged, evidence.displaced, evidence.score))
    suspects = find_suspects(Survey.of(erased, survey.breaks, survey.grid, examination.model))
    return {
        "kind": "square",
        "matched": True,
        "forged": float(forged.sum()),
        "share": float(forged.mean()),
        "held": float(np.nansum(reach.power[top // 2 : (top + side) // 2, left // 2 : (left + side) // 2])),
        "photo_unevenness": reach.unevenness,
        "copies": [],
        "leads": [_lead(Lead(suspect=suspect), forged) for suspect in suspects],
    }


def _process(pixels: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    if kind == "resized":
        scale = rng.uniform(1080, min(2048, 0.9 * max(pixels.shape))) / max(pixels.shape)
        pixels = resize(pixels, tuple(round(side * scale) for side in pixels.shape[:2]), rng)
    elif kind == "cropped":
        sides = [(rng.integers(0.25 * side), side - rng.integers(0.25 * side)) for side in pixels.shape[:2]]
        pixels = np.ascontiguousarray(pixels[tuple(slice(*ends) for ends in sides)])
    elif kind == "tone-mapped":
        pixels = tone_map(tone_curve(pixels, rng), rng)
    return save_again(pixels, rng.integers(75 if kind == "saved" else 85, 96), rng)


def edit(
    pixels: np.ndarray, donor: np.ndarray, kind: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    height, width = pixels.shape[:2]
    donor = donor.swapaxes(0, 1) if kind == "turned" else donor
    lacking = [(0, max(wanted - has, 0)) for wanted, has in zip(pixels.shape, donor.shape, strict=True)]
    donor = np.pad(donor, lacking, "symmetric")[:height, :width]
    mask = outline(pixels, log_uniform(rng, 0.01, 0.15) * height * width, False, rng)
    if kind == "painted":
        edited = paint_over(pixels, mask, rng)
    else:
        edited = paste(pixels, np.ascontiguousarray(donor), mask, rng, move=kind == "shot")
    quality = pick([None, 95, 92, 90, 85, 75], rng)
    return edited if quality is None else save_again(edited, quality, rng), mask
