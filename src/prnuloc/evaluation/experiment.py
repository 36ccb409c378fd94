"""Running the paper's experiments on a dataset."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

from prnuloc.arguments import checks_arguments
from prnuloc.batch.models import ModelFile
from prnuloc.batch.output import holding
from prnuloc.batch.resume import is_finished, work_off
from prnuloc.batch.workers import Workers
from prnuloc.camera.model import CameraModel
from prnuloc.clues.evidence_model import shipped
from prnuloc.enrolment.passes import enroll
from prnuloc.errors import PrnulocError, SettingsError
from prnuloc.evaluation.boundaries import boundary_types
from prnuloc.evaluation.dataset import FINGERPRINT_SUFFIXES, Camera, Case, read_dataset
from prnuloc.evaluation.hosts import find_hosts
from prnuloc.evaluation.outputs import STORE, refuse_foreign_files, write_outputs
from prnuloc.evaluation.statistics import MEASURES
from prnuloc.evaluation.summary import Evaluation, Resample, Row
from prnuloc.evaluation.trial import Folders, Scores, Trial, read_scores, run_trial
from prnuloc.examination import check_method
from prnuloc.files import FilePath, as_path, printable, write_folder_atomically
from prnuloc.imaging.reading import file_sha256
from prnuloc.progress import Progress, silent
from prnuloc.report.record import RECORD, Record, localization_request, program, program_version
from prnuloc.settings import DEFAULT_METHOD, METHODS, PAPER_METHODS, Settings, method_name

_GROUPS = {"all": METHODS, "paper": PAPER_METHODS}
_USUAL_BASELINE = "so+ms"
_BYTES_PER_PIXEL = 300
"""What a trial needs at most, which is with ERS on two threads."""


@checks_arguments()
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
    if not isinstance(settings, Settings) or not isinstance(workers, Workers):
        raise SettingsError("settings takes a Settings, and workers a Workers")
    if resample not in get_args(Resample):
        raise SettingsError(f"resample is host or camera, not {resample!r}")
    folder, table = (
        as_path(output, "output"),
        None if boundaries is None else as_path(boundaries, "boundaries"),
    )
    cameras = read_dataset(as_path(dataset, "dataset"), None if models is None else as_path(models, "models"))
    types = boundary_types([case for camera in cameras for case in camera.cases], table)
    with holding(folder, progress):
        refuse_foreign_files(folder, [table] if table else [], overwrite=overwrite)
        hashes, places, pixels = {}, {}, {}
        for camera in cameras:
            model = (file := ModelFile.open(model_path(camera, folder, progress), workers)).load()
            hashes[printable(camera.name)] = model.sha256
            asked = [localization_request(model.sha256, check_method(m, model), settings) for m in names]
            for case in camera.cases:
                places[case], left = _find_unfinished(case, asked, levels, folder)
                files = workers.reachable(case.path), case.truth and workers.reachable(case.truth), file
                for quality, requests in left.items():
                    pixels[Trial(*files, quality, settings, requests)] = model.fingerprint.size
        _run(pixels, workers, progress)
        progress("Writing tables and plots", 0, 1)
        evaluation = Evaluation(
            version=program_version(),
            methods=names,
            qualities=levels,
            baseline=baseline,
            resample=resample,
            settings=asdict(settings),
            evidence_model=shipped().sha256,
            models=hashes,
            photos=_rows(places, levels, types),
        )
        write_outputs(evaluation, folder, {case: at[0] for case, at in places.items() if case.truth})
    return evaluation


def model_path(camera: Camera, output: Path, progress: Progress) -> Path:
    """The camera's model file. Without one of its own, the camera is enrolled or imported, once."""
    if camera.model and camera.model.suffix.lower() not in FINGERPRINT_SUFFIXES:
        return camera.model
    references = [file_sha256(path) for path in ([camera.model] if camera.model else camera.references)]
    path = _kept_in(output, references, program()).with_suffix(".prnu")
    if not path.exists():
        try:
            model = (
                CameraModel.from_fingerprint(camera.model)
                if camera.model
                else enroll(camera.references, progress=progress)
            )
        except PrnulocError as error:
            raise type(error)(f"camera {printable(camera.name)}: {error}") from error
        model.save(path)
    return path


def _kept_in(output: Path, *inputs: object) -> Path:
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    return output / STORE / digest[:2] / digest[2:32]


def _find_unfinished(
    case: Case, asked: list[Record], qualities: list[int | None], output: Path
) -> tuple[list[Folders], dict[int | None, dict[Path, Record]]]:
    """By quality: the folders of a photo's records, and the requests of those that are still to be made."""
    photo, truth = file_sha256(case.path), case.truth and file_sha256(case.truth)
    places: list[Folders] = []
    left = defaultdict[int | None, dict[Path, Record]](dict)
    for quality in qualities:
        requests: list[Record] = [request | {"truth": truth, "quality": quality} for request in asked]
        places.append({request["method"]: _kept_in(output, photo, request) for request in requests})
        for folder, request in zip(places[-1].values(), requests, strict=True):
            if not is_finished(folder, photo, request, overwrite=True):
                left[quality][folder] = request
    return places, left


def _run(pixels: dict[Trial, int], workers: Workers, progress: Progress) -> None:
    """Stops at the first failure, since scores over some of the photos would mislead."""
    with closing(
        work_off(run_trial, pixels, workers, lambda t: pixels[t] * _BYTES_PER_PIXEL, progress)
    ) as outcomes:
        for _, records in outcomes:
            if isinstance(records, PrnulocError):
                raise records
            for folder, record in records.items():
                write_folder_atomically(folder, {RECORD: record}, overwrite=True)


def _rows(
    places: dict[Case, list[Folders]], qualities: list[int | None], types: dict[Case, str]
) -> list[Row]:
    """The rows of `Evaluation.photos`."""
    thumbnails = [read_scores(min(at[0].values()))["thumbnail"] for at in places.values()]
    hosts = find_hosts(list(places), [base64.b64decode(text) for text in thumbnails])
    return [
        {
            "quality": quality,
            "camera": printable(case.camera),
            "kind": case.kind,
            "name": printable(case.name),
            "boundary": types.get(case),
            "host": host,
            "methods": {method: _scores(folder) for method, folder in folders.items()},
        }
        for (case, at), host in zip(places.items(), hosts, strict=True)
        for quality, folders in zip(qualities, at, strict=True)
    ]


def _scores(folder: Path) -> Scores:
    return {key: value for key, value in read_scores(folder).items() if key in ("verdict", *MEASURES)}


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _methods(methods: str | Iterable[str]) -> list[str]:
    asked = _listed(methods)
    if not asked:
        raise SettingsError("name at least one method")
    names = (name for word in asked for name in _GROUPS.get(str(word).lower()) or [method_name(word)])
    return list(dict.fromkeys(names))


def _qualities(qualities: Iterable[int]) -> list[int | None]:
    asked = _listed(qualities)
    for quality in asked:
        if not isinstance(quality, Integral) or not 1 <= int(quality) <= 100:
            raise SettingsError(f"a JPEG quality is a whole number from 1 to 100, not {quality!r}")
    return [None, *sorted(set(map(int, asked)), reverse=True)]
