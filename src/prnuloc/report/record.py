"""``result.json``: a result in types that JSON can hold."""

import json
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from prnuloc.clues.evidence_model import shipped
from prnuloc.files import printable
from prnuloc.imaging.photo import Photo
from prnuloc.matching.identification import Match
from prnuloc.report.wording import VERDICTS
from prnuloc.result import Result
from prnuloc.settings import Search, Settings

RECORD, REPORT, INDEX, TABLE = "result.json", "report.html", "index.html", "results.csv"
FORMAT_VERSION = 1
LOCALIZATION, IDENTIFICATION, TRIAL = "prnuloc-localization", "prnuloc-identification", "prnuloc-trial"
_KEYS = {LOCALIZATION: {"match", "regions", "flags", "files"}, IDENTIFICATION: {"matches"}, TRIAL: {"scores"}}

Record = dict[str, Any]


@cache
def program_version() -> str:
    """The version of prnuloc."""
    return version("prnuloc")


def localization_request(
    camera_sha256: str,
    method: str,
    settings: Settings,
    search: Search | None = None,
    case: str | None = None,
    examiner: str | None = None,
) -> Record:
    """Everything but the photo that a result depends on, as a record holds it."""
    return {
        **identification_request([camera_sha256], search),
        "evidence_model": shipped().sha256,
        "method": method,
        "settings": json.loads(json.dumps(asdict(settings))),
        "case": case and printable(case),
        "examiner": examiner and printable(examiner),
    }


def identification_request(cameras_sha256: list[str], search: Search | None) -> Record:
    """Everything but the photo that a ranking of cameras depends on."""
    return {"version": program_version(), "cameras": sorted(set(cameras_sha256)), "search": search}


def localization_record(result: Result, photo: Photo, request: Record) -> Record:
    """The record of `prnuloc.localize`."""
    return {
        "format": LOCALIZATION,
        "format_version": FORMAT_VERSION,
        "verdict": result.verdict,
        "reason": result.reason,
        "method": result.method,
        "threshold": result.threshold,
        "regions": [asdict(region) for region in result.regions],
        "marked_share": np.count_nonzero(result.mask) / result.mask.size,
        "assessable_share": np.count_nonzero(result.assessable) / result.assessable.size,
        "smallest_edit": result.smallest_edit,
        "flags": result.flags,
        "match": result.match.to_dict(),
        "photo": _describe(photo),
        "request": request,
    }


def identification_record(matches: list[Match], photo: Photo, search: Search) -> Record:
    """The record of `prnuloc.identify`, given its ranking."""
    return {
        "format": IDENTIFICATION,
        "format_version": FORMAT_VERSION,
        "verdict": "matched" if any(match.matched for match in matches) else "not-matched",
        "matches": [match.to_dict() for match in matches],
        "photo": _describe(photo),
        "request": identification_request([match.camera_sha256 for match in matches], search),
    }


def trial_record(result: Result, photo: Photo, request: Record, scores: Record) -> Record:
    """What `prnuloc.evaluate` keeps of one method on one photo."""
    kept = {"verdict": result.verdict, "scores": scores, "photo": {"file_sha256": photo.file_sha256}}
    return {"format": TRIAL, "format_version": FORMAT_VERSION, **kept, "request": request}


def encode_record(record: Record) -> bytes:
    """Strict JSON."""
    return (
        json.dumps(record, indent=2, allow_nan=False, default=lambda scalar: scalar.item()).encode() + b"\n"
    )


def read_record(folder: Path) -> Record | None:
    """The record in a photo's folder, or None if there is no whole record of this format."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        whole = (
            record["format_version"] == FORMAT_VERSION
            and record.keys() >= _KEYS[record["format"]]
            and record["verdict"] in VERDICTS
            and "file_sha256" in record["photo"]
            and "version" in record["request"]
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return record if whole else None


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
