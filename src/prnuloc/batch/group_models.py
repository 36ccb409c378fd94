"""Enrolling a camera for each group, once."""

import json
import sys
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from prnuloc.batch.jobs import run_jobs
from prnuloc.batch.manifest import digest_of
from prnuloc.batch.stored import sha256_if_readable
from prnuloc.batch.workers import Workers
from prnuloc.camera.model import CameraModel
from prnuloc.enrolment.passes import enroll
from prnuloc.errors import ModelError, PhotoError, PrnulocError
from prnuloc.files import printable, read_if_there, write_atomically
from prnuloc.progress import Progress, silent
from prnuloc.report.checksums import decode_checked, encode_checked
from prnuloc.report.groups import Enrolled
from prnuloc.report.record import program


class Order(NamedTuple):
    """A model that is due."""

    number: int
    references: dict[Path, str]
    """Each with its file's SHA-256."""

    @property
    def file(self) -> str:
        """The name of the model's file."""
        return f"group-{self.number}.prnu"


class GroupModels:
    """The models of an output folder. A receipt in `work` says what each was made from."""

    def __init__(self, output: Path, work: Path, orders: list[Order]) -> None:
        self._output, self._receipts = output, work / "models"
        self.made: dict[int, Enrolled] = {}
        """By their group's number."""
        for order in orders:
            made = _read(self._receipt(order))
            if made and (not made.file or sha256_if_readable(output / made.file) == made.sha256):
                self.made[order.number] = made
        self.left = [order for order in orders if order.number not in self.made]
        earlier = filter(None, map(_read, self._receipts.glob("*.json")))
        files = {
            one.file for one in earlier if one.file and sha256_if_readable(output / one.file) == one.sha256
        }
        files = files.union(order.file for order in self.left) - {made.file for made in self.made.values()}
        self.outdated = [path for path in sorted(output.glob("group-*.prnu")) if path.name in files]
        """The files that stand in the way of a model, or are the models of other groups."""

    def enrol(self, workers: Workers, progress: Progress) -> dict[Path, str]:
        """Make the models that are left. Returns why any failed that another run might make."""
        failures = {}
        jobs = [(order, [workers.reachable(path) for path in order.references]) for order in self.left]
        work = partial(_enrol, progress if workers.is_local else silent)
        # On this machine one runs at a time, since each takes all cores and much memory.
        finishing = run_jobs(work, jobs, scheduler=workers if jobs else None, weight=lambda job: sys.maxsize)
        with closing(finishing):
            for done, ((order, _), model) in enumerate(finishing, 1):
                path = self._output / order.file
                if isinstance(model, PrnulocError):
                    self.made[order.number] = Enrolled(advice=[f"No model could be made: {model}."])
                    if not isinstance(model, ModelError):
                        failures[path] = f"{printable(path)}: not made: {model}"
                        continue
                else:
                    self.made[order.number] = _describe(order, model)
                with write_atomically(self._receipt(order), overwrite=True) as file:
                    file.write(encode_checked(asdict(self.made[order.number])))
                if isinstance(model, CameraModel):
                    model.save(path)
                progress("Models", done, len(jobs))
        return failures

    def _receipt(self, order: Order) -> Path:
        asked = [program(), order.file, [(path.name, sha256) for path, sha256 in order.references.items()]]
        return self._receipts / f"{digest_of(json.dumps(asked).encode())}.json"


def _enrol(progress: Progress, job: tuple[Order, list[Path]]) -> CameraModel:
    order, paths = job
    model = enroll(paths, progress=lambda stage, *steps: progress(f"Group {order.number}: {stage}", *steps))
    for reference in model.references:
        if reference.file_sha256 not in order.references.values():
            raise PhotoError(f"{reference.name}: changed since it was grouped")
    return model


def _describe(order: Order, model: CameraModel) -> Enrolled:
    return Enrolled(
        file=order.file,
        sha256=model.sha256,
        references=[reference.file_sha256 or "" for reference in model.references],
        advice=[
            *model.advice,
            *(f"Not used: {photo.name}, which is {photo.reason}." for photo in model.set_aside),
        ],
    )


def _read(receipt: Path) -> Enrolled | None:
    with suppress(ValueError, TypeError):
        stored = decode_checked(read_if_there(receipt) or b"")
        return Enrolled(**{key: stored.get(key) for key in asdict(Enrolled())})  # type: ignore[arg-type]
    return None
