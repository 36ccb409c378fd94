"""``result.json``: a result in types that JSON can hold."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from prnuloc.clues.evidence_model import shipped
from prnuloc.files import printable
from prnuloc.geometry.hints import NO_HINTS, Hints
from prnuloc.imaging.photo import Photo
from prnuloc.matching.identification import Match
from prnuloc.result import ErrorRates, Result
from prnuloc.settings import Search, Settings

RECORD, MASK, PROBABILITY, REPORT = "result.json", "mask.png", "probability.png", "report.html"
ATTACHMENTS = (MASK, PROBABILITY, REPORT)
"""The files beside a record of `prnuloc.localize`."""
INDEX, TABLE, MANIFEST = "index.html", "results.csv", "manifest.json"
FORMAT_VERSION = 1
LOCALIZATION, IDENTIFICATION, TRIAL = "prnuloc-localization", "prnuloc-identification", "prnuloc-trial"

Record = dict[str, Any]


@cache
def program_version() -> str:
    """The version of prnuloc."""
    return version("prnuloc")


def program() -> Record:
    """The part of a request that says what answers it."""
    return {"version": program_version(), "evidence_model": shipped().sha256}


def localization_request(
    camera_sha256: str,
    method: str,
    settings: Settings,
    search: Search | None = None,
    case: str | None = None,
    examiner: str | None = None,
    hints: Hints = NO_HINTS,
    donors_sha256: Iterable[str] = (),
) -> Record:
    """Everything but the photo that a result depends on, as a record holds it."""
    return {
        **identification_request([camera_sha256], search, hints),
        "donors": sorted(set(donors_sha256)),
        "method": method,
        "settings": json.loads(json.dumps(asdict(settings))),
        "case": case and printable(case),
        "examiner": examiner and printable(examiner),
    }


def identification_request(
    cameras_sha256: Iterable[str], search: Search | None, hints: Hints = NO_HINTS
) -> Record:
    """Everything but the photo that a ranking of cameras depends on."""
    given = {"hints": recorded} if (recorded := hints.to_dict()) else {}
    return {**program(), "cameras": sorted(set(cameras_sha256)), "search": search, **given}


def requested_settings(request: Record) -> Settings:
    """The settings that `localization_request` was given."""
    groups = {name: type(group) for name, group in vars(Settings()).items()}
    chosen = request["settings"].items()
    return Settings(
        **{key: groups[key](**value) if isinstance(value, dict) else value for key, value in chosen}
    )


def localization_record(result: Result, photo: Photo, request: Record) -> Record:
    """The record of `prnuloc.localize`."""
    return {
        "format": LOCALIZATION,
        "format_version": FORMAT_VERSION,
        "verdict": result.verdict,
        "reason": result.reason,
        "advice": result.advice,
        "method": result.method,
        "threshold": result.threshold,
        "regions": [asdict(region) for region in result.regions],
        "doubtful": [asdict(region) for region in result.doubtful],
        "marked_share": _share(result.mask),
        "assessable_share": _share(result.assessable),
        "doubtful_share": _share(result.doubtful_mask),
        "outside_share": _share(result.outside),
        "smallest_edit": result.smallest_edit,
        "error_rates": result.error_rates and _rates(result.error_rates),
        "flags": result.flags,
        "match": result.match.to_dict(),
        "photo": _describe(photo),
        "request": request | {"evidence_model": result.evidence_sha256},
    }


def identification_record(matches: list[Match], photo: Photo, request: Record) -> Record:
    """The record of `prnuloc.identify`, given its ranking."""
    return {
        "format": IDENTIFICATION,
        "format_version": FORMAT_VERSION,
        "verdict": "matched" if any(match.matched for match in matches) else "not-matched",
        "matches": [match.to_dict() for match in matches],
        "photo": _describe(photo),
        "request": request,
    }


def trial_record(result: Result, photo: Photo, request: Record, scores: Record) -> Record:
    """What `prnuloc.evaluate` keeps of one method on one photo."""
    kept = {"verdict": result.verdict, "scores": scores, "photo": _describe(photo)}
    return {"format": TRIAL, "format_version": FORMAT_VERSION, **kept, "request": request}


def photo_of(record: Record) -> str:
    """The photo's path as it was given, or its name if it was no file."""
    return record["photo"]["path"] or record["photo"]["name"]


def _share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / mask.size


def _rates(rates: ErrorRates) -> Record:
    rows = [{"label": label, "errors": errors, "total": total} for label, errors, total in rates.rows]
    return {"basis": rates.basis, "rows": rows}


def _describe(photo: Photo) -> Record:
    return {
        "name": photo.name,
        "path": photo.path and printable(photo.path),
        "height": photo.shape[0],
        "width": photo.shape[1],
        "file_sha256": photo.file_sha256,
        "pixel_sha256": photo.pixel_sha256,
        "exif": asdict(photo.metadata),
    }
