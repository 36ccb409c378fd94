"""The outcome of an evaluation, and its tables."""

import json
import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal, get_args

from scipy.stats import binomtest

from prnuloc.errors import DatasetError
from prnuloc.evaluation.dataset import KINDS
from prnuloc.evaluation.scores import THRESHOLDS
from prnuloc.evaluation.statistics import MEASURES, STATISTICS, Sample, estimate
from prnuloc.files import printable
from prnuloc.result import Verdict

Row = dict[str, Any]
Resample = Literal["host", "camera"]

ALL = "all"
BOUNDARY_SUBSETS = ("hard+mixed", "soft+mixed", "hard", "soft", "mixed")
CAMERA = "camera "
"""How the name of one camera's subset starts."""


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Every method's outcome on every photo. A quality of None stands for the photos as they are."""

    version: str
    methods: list[str]
    qualities: list[int | None]
    baseline: str
    """The method from which differences are taken."""
    resample: Resample
    settings: dict[str, Any] = field(repr=False)
    evidence_model: str | None = None
    """Its SHA-256, which prnuloc 0.1.0 did not record."""
    models: dict[str, str] = field(repr=False)
    """The SHA-256 of each camera's model."""
    photos: list[Row] = field(repr=False)
    """For each photo and quality: its camera, kind, name, boundary and host, and each method's record."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Evaluation":
        """Read a ``results.json``."""
        try:
            stored = json.loads(Path(path).read_bytes())
            return cls(**{entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DatasetError(
                f"{printable(path)}: cannot be read as the results of an evaluation"
            ) from error

    def to_dict(self) -> dict[str, Any]:
        """The contents of ``results.json``."""
        stored = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {**stored, "scores": self.scores, "differences": self.differences, "verdicts": self.verdicts}

    @cached_property
    def subsets(self) -> list[str]:
        """The subsets that hold forgeries: all, by boundary type, and by camera."""
        names = [ALL, *BOUNDARY_SUBSETS, *(CAMERA + camera for camera in self.models)]
        return [name for name in names if self._select(name, None, "forged")]

    def sample(self, *subsets: str, quality: int | None = None) -> Sample:
        """The forgeries in any of these `subsets`, for comparisons of one's own."""
        photos = [photo for subset in subsets for photo in self._select(subset, quality, "forged")]
        photos = list({id(photo): photo for photo in photos}.values())
        if not photos:
            raise DatasetError(f"the evaluation has no forgeries in {subsets!r} at quality {quality}")
        return Sample([photo["methods"] for photo in photos], [photo[self.resample] for photo in photos])

    @property
    def scores(self) -> list[Row]:
        """Each statistic of each method, by quality and subset, with its interval."""
        return self._estimates[0]

    @property
    def differences(self) -> list[Row]:
        """The same, less the baseline's, with paired intervals."""
        return self._estimates[1]

    @cached_property
    def curves(self) -> list[Row]:
        """Mean F1 at each threshold."""
        rows = []
        for quality, subset in product(self.qualities, self.subsets):
            sample = self.sample(subset, quality=quality)
            for method in self.methods:
                means = [
                    sample.curves(method, measure).mean(axis=0).round(4).tolist() for measure in MEASURES
                ]
                key = {"quality": quality, "subset": subset, "method": method}
                rows += [
                    {**key, "threshold": threshold, "region": region, "boundary": boundary}
                    for threshold, region, boundary in zip(THRESHOLDS, *means, strict=True)
                ]
        return rows

    @cached_property
    def verdicts(self) -> list[Row]:
        """How often each verdict was given, with Wilson's interval of the share called tampered."""
        rows = []
        subsets = [ALL, *(CAMERA + camera for camera in self.models)]
        for quality, subset, kind in product(self.qualities, subsets, KINDS.values()):
            photos = self._select(subset, quality, kind)
            for method in self.methods if photos else ():
                given = [photo["methods"][method]["verdict"] for photo in photos]
                counts = {verdict: given.count(verdict) for verdict in get_args(Verdict)}
                interval = binomtest(counts["tampered"], len(photos)).proportion_ci(method="wilson")
                low, high = (round(float(end), 4) for end in interval)
                key = {"quality": quality, "subset": subset, "kind": kind, "method": method}
                rows.append({**key, "photos": len(photos), **counts, "low": low, "high": high})
        return rows

    @cached_property
    def _estimates(self) -> tuple[list[Row], list[Row]]:
        scores, differences = [], []
        for quality, subset in product(self.qualities, self.subsets):
            sample = self.sample(subset, quality=quality)
            for measure, statistic in product(MEASURES, STATISTICS):
                draws = {method: sample.draws(method, measure, statistic) for method in self.methods}
                for method in self.methods:
                    key = {"quality": quality, "subset": subset, "method": method, "measure": measure}
                    key |= {"statistic": statistic, "forgeries": sample.size, "groups": sample.groups}
                    best = (
                        THRESHOLDS[sample.curves(method, measure).mean(axis=0).argmax()]
                        if statistic == "best_mean"
                        else None
                    )
                    scores.append({**key, **estimate(draws[method]), "threshold": best})
                    if method != self.baseline:
                        change = estimate(draws[method] - draws[self.baseline])
                        differences.append({**key, "baseline": self.baseline, **change})
        return scores, differences

    def _select(self, subset: str, quality: int | None, kind: str) -> list[Row]:
        def belongs(photo: Row) -> bool:
            if subset in BOUNDARY_SUBSETS:
                return photo["boundary"] in subset.split("+")
            return subset in (ALL, CAMERA + photo["camera"])

        return [p for p in self.photos if p["quality"] == quality and p["kind"] == kind and belongs(p)]


def pick(rows: list[Row], **wanted: Any) -> list[Row]:
    """The rows of a table that have these values."""
    return [row for row in rows if wanted.items() <= row.items()]
