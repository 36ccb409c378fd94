"""Running the paper's experiments on a dataset."""

import base64
import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import get_args

from prnuloc.batch.jobs import run_jobs
from prnuloc.batch.output import holding
from prnuloc.batch.tasks import shared_camera
from prnuloc.batch.workers import Workers
from prnuloc.errors import PrnulocError, SettingsError
from prnuloc.evaluation import store
from prnuloc.evaluation.boundaries import boundary_types
from prnuloc.evaluation.dataset import Camera, Case, read_dataset
from prnuloc.evaluation.hosts import find_hosts
from prnuloc.evaluation.outputs import refuse_foreign_files, write_outputs
from prnuloc.evaluation.statistics import MEASURES
from prnuloc.evaluation.summary import Evaluation, Resample, Row
from prnuloc.evaluation.trial import Scores, Trial, run_trial
from prnuloc.examination import check_method
from prnuloc.files import printable
from prnuloc.progress import Progress, silent
from prnuloc.report.record import program_version
from prnuloc.settings import DEFAULT_METHOD, METHODS, PAPER_METHODS, Settings, method_name

FilePath = str | os.PathLike[str]

_GROUPS = {"all": METHODS, "paper": PAPER_METHODS}
_USUAL_BASELINE = "so+ms"
_BYTES_PER_PIXEL = 300
"""What a trial needs at most, which is with ERS on two threads."""


def evaluate(
    dataset: FilePath,
    output: FilePath,
    *,
    methods: str | Iterable[str] = DEFAULT_METHOD,
    qualities: Iterable[int] = (),
    boundaries: FilePath | None = None,
    models: FilePath | None = None,
    baseline: str | None = None,
    resample: Resample = "host",
    settings: Settings = Settings(),
    workers: Workers = Workers(),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Score methods on a dataset with ground truth, and write tables and plots.

    Parameters
    ----------
    dataset : a folder in the layout of the Realistic Tampering Dataset
    output : the folder for the results; a rerun into it does only what is missing
    methods : names from `prnuloc.METHODS`, ``"paper"`` or ``"all"``
    qualities : JPEG qualities at which to repeat everything, with the camera models unchanged
    boundaries : a CSV file with the columns name, boundary and, if names repeat, camera
    models : a folder that holds each camera's model as CAMERA.prnu
    baseline : the method from which differences are taken; by default so+ms, or without it the first
    resample : what the bootstrap draws, ``"host"`` photos or ``"camera"``s
    overwrite : whether to replace files in `output` that no evaluation wrote

    Raises
    ------
    DatasetError
        If the dataset is incomplete, or a mask does not fit its photo.
    """
    names, levels = _methods(methods), _qualities(qualities)
    baseline = method_name(baseline or (_USUAL_BASELINE if _USUAL_BASELINE in names else names[0]))
    if baseline not in names:
        raise SettingsError(f"the baseline {baseline} must be one of the methods evaluated")
    if resample not in get_args(Resample):
        raise SettingsError(f"resample is host or camera, not {resample!r}")
    folder, table = Path(output), None if boundaries is None else Path(boundaries)
    cameras = read_dataset(Path(dataset), None if models is None else Path(models))
    types = boundary_types([case for camera in cameras for case in camera.cases], table)
    with holding(folder, progress):
        refuse_foreign_files(folder, [table] if table else [], overwrite=overwrite)
        plan = _Plan(store.Store(folder), names, levels, settings, workers)
        for camera in cameras:
            plan.add(camera, progress)
        plan.run(progress)
        progress("Writing tables and plots", 0, 1)
        evaluation = Evaluation(
            version=program_version(),
            methods=names,
            qualities=levels,
            baseline=baseline,
            resample=resample,
            settings=asdict(settings),
            models=plan.models,
            photos=plan.photos(types),
        )
        write_outputs(evaluation, folder, {case: at[0] for case, at in plan.places.items() if case.truth})
    return evaluation


class _Plan:
    """Where each photo's records belong, and the trials that make the missing ones."""

    def __init__(
        self,
        kept: store.Store,
        methods: list[str],
        qualities: list[int | None],
        settings: Settings,
        workers: Workers,
    ) -> None:
        self._store, self._methods, self._qualities = kept, methods, qualities
        self._settings, self._cluster = settings, workers
        self.models: dict[str, str] = {}
        self.places: dict[Case, list[Path]] = {}
        self._trials: dict[Trial, Path] = {}
        self._pixels: dict[Path, int] = {}

    def add(self, camera: Camera, progress: Progress) -> None:
        reachable = self._workers.reachable
        path = reachable(self._store.model(camera, progress))
        model = shared_camera(path)
        for method in self._methods:
            check_method(method, model)
        self.models[printable(camera.name)], self._pixels[path] = model.sha256, model.fingerprint.size
        for case in camera.cases:
            self.places[case] = self._store.places(case, model.sha256, self._settings, self._qualities)
            for quality, place in zip(self._qualities, self.places[case], strict=True):
                if missing := tuple(m for m in self._methods if not store.is_finished(place, m)):
                    trial = Trial(
                        photo=reachable(case.path),
                        truth=case.truth and reachable(case.truth),
                        model=path,
                        quality=quality,
                        methods=missing,
                        settings=self._settings,
                    )
                    self._trials[trial] = place

    def run(self, progress: Progress) -> None:
        """Stops at the first failure, since scores over some of the photos would mislead."""
        if not self._trials:
            return
        progress("Photos", 0, len(self._trials))
        outcomes = run_jobs(
            run_trial,
            self._trials,
            scheduler=self._workers,
            weight=lambda trial: self._pixels[trial.model] * _BYTES_PER_PIXEL,
        )
        with closing(outcomes):
            for done, (trial, records) in enumerate(outcomes, 1):
                if isinstance(records, PrnulocError):
                    raise records
                for method, record in records.items():
                    store.save(self._trials[trial], method, record)
                progress("Photos", done, len(self._trials))

    def photos(self, types: dict[Case, str]) -> list[Row]:
        """The rows of `Evaluation.photos`."""
        thumbnails = [store.read(at[0], self._methods[0])["thumbnail"] for at in self.places.values()]
        hosts = find_hosts(list(self.places), [base64.b64decode(text) for text in thumbnails])
        return [
            {
                "quality": quality,
                "camera": printable(case.camera),
                "kind": case.kind,
                "name": printable(case.name),
                "boundary": types.get(case),
                "host": host,
                "methods": {method: _scores(store.read(place, method)) for method in self._methods},
            }
            for (case, places), host in zip(self.places.items(), hosts, strict=True)
            for quality, place in zip(self._qualities, places, strict=True)
        ]


def _scores(record: Scores) -> Scores:
    return {key: value for key, value in record.items() if key in ("verdict", *MEASURES)}


def _methods(methods: str | Iterable[str]) -> list[str]:
    asked = [methods] if isinstance(methods, str) else list(methods)
    if not asked:
        raise SettingsError("name at least one method")
    names = (name for word in asked for name in _GROUPS.get(str(word).lower()) or [method_name(word)])
    return list(dict.fromkeys(names))


def _qualities(qualities: Iterable[int]) -> list[int | None]:
    asked = list(qualities)
    for quality in asked:
        if not isinstance(quality, Integral) or not 1 <= quality <= 100:
            raise SettingsError(f"a JPEG quality is a whole number from 1 to 100, not {quality!r}")
    return [None, *sorted(set(map(int, asked)), reverse=True)]
