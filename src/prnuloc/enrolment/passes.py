"""From reference photos to a camera model.

Photos are read twice and never held: once to sum the fingerprint, and once to measure each against the
fingerprint of the others. Whenever photos are turned or set aside the sums are made anew, so the model is
the one that a tidy folder would have given.
"""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import TypeVar

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel
from prnuloc.camera.references import Reference, sample_noise
from prnuloc.clues.evidence_model import EvidenceModel, shipped
from prnuloc.clues.missing import prior
from prnuloc.compute import parallel_map, thread_count
from prnuloc.enrolment.fingerprint import FingerprintSums
from prnuloc.enrolment.leave_one_out import Check, advise, check, find_faint
from prnuloc.enrolment.registration import find_warp, unwarp
from prnuloc.enrolment.selection import Candidate, Selection
from prnuloc.errors import PhotoError
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import SMALLEST_SIDE, correlate, threshold, weighted_residual
from prnuloc.grouping.sketch import Sketch
from prnuloc.imaging.discovery import find_photos
from prnuloc.imaging.orientation import turn_back
from prnuloc.imaging.photo import Metadata, Photo, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import Analysis, analyse
from prnuloc.paper import fitting
from prnuloc.progress import Progress, silent
from prnuloc.settings import NoiseSettings

Item = TypeVar("Item")
Output = TypeVar("Output")
Sources = PhotoSource | Iterable[PhotoSource]

_PIXELS_AT_ONCE = 30_000_000
"""Each core takes a photo if together they are no larger. Otherwise all cores share one photo."""
_SEARCHES_IN_VAIN = 3
"""Once so many more searches have failed than succeeded, faintness has another cause, such as denoising."""
_SKETCH_PIXELS, _ALL_SKETCH_PIXELS = 2**20, 2**26
"""With many photos each sketch is smaller, so that together they take about 20 MB."""


@dataclass(frozen=True)
class _Measurement:
    """A member against the fingerprint of the others."""

    check: Check
    reference: Reference
    sample: prior.Sample


@checks_arguments("paths", "others")
def enroll(
    paths: Sources,
    *,
    others: Sources = (),
    settings: NoiseSettings = NoiseSettings(),
    progress: Progress = silent,
    model: EvidenceModel | None = None,
) -> CameraModel:
    """Build a camera's model from unedited photos that it is known to have taken.

    Photos that are rotated, mirrored or warped are put right. Duplicates, other sizes and photos of other
    devices are listed in `CameraModel.set_aside`, and `CameraModel.advice` says if the fingerprint is weak.

    Parameters
    ----------
    paths : files, folders or arrays
    others : photos of other cameras, from which to estimate σ0 as the paper does
    settings : of the wavelet residual
    progress : called with a stage's name, the photos done and the photos in all
    model : for training: an evidence model to use in place of the shipped one

    Raises
    ------
    PhotoError
        If a photo cannot be read.
    ModelError
        If fewer than two photos are usable, or it is unclear which of two devices is meant.
    """
    sources, foreign = list_photos(paths), list_photos(others)
    if not sources:
        raise PhotoError("no photos given")
    model = model or shipped()
    passes = _Passes(settings, model, progress)
    selection = passes.survey(sources)
    selection.sort_out()
    measurements = passes.measure(selection.members)
    while passes.register(selection, checks := [one.check for one in measurements]) or selection.revise(
        checks
    ):
        measurements = passes.measure(selection.members)
    fingerprint = passes.sums.fingerprint()
    references = tuple(one.reference for one in measurements)
    device = _device([member.metadata for member in selection.members])
    return CameraModel(
        fingerprint=fingerprint,
        predictor=fitting.fit_predictor([passes.moments], passes.measure_foreign(foreign, fingerprint)),
        prior=prior.fit_prior([one.sample for one in measurements]),
        totals=passes.sums.totals(),
        noise=settings,
        references=references,
        set_aside=selection.set_aside,
        advice=advise(references, fingerprint.size),
        device=device,
        name=device or "camera",
    )


class _Passes:
    """The readings of all photos, and the sums that they leave."""

    def __init__(self, settings: NoiseSettings, model: EvidenceModel, progress: Progress) -> None:
        self.sums = FingerprintSums((0, 0))
        self.moments = fitting.Moments.empty()
        self._summed: dict[Candidate, int] = {}
        self._warps: dict[tuple[Candidate, int], Alignment | None] = {}
        """For each photo and orientation that was searched."""
        self._settings, self._model, self._progress = settings, model, progress
        self._largest = 0

    def survey(self, sources: Sequence[PhotoSource]) -> Selection:
        """Sketch every photo. In the hope that all is in order, sum those of the first one's size."""
        selection, side = Selection(), math.isqrt(min(_SKETCH_PIXELS, _ALL_SKETCH_PIXELS // len(sources)))

        def read(index: int) -> tuple[Candidate, Analysis | None]:
            photo = read_photo(sources[index])
            analysis = self._analyse(photo.pixels) if min(photo.shape) >= SMALLEST_SIDE else None
            if analysis is not None and np.abs(analysis.residual[::7, ::7]).max() < 0.01:
                analysis = None
            candidate = Candidate(
                source=sources[index],
                name=f"array {index + 1}" if isinstance(sources[index], np.ndarray) else photo.name,
                shape=photo.shape,
                file_sha256=photo.file_sha256,
                pixel_sha256=photo.pixel_sha256,
                metadata=photo.metadata,
                sketch=None if analysis is None else Sketch.of(photo.pixels, side, analysis.residual),
            )
            return candidate, analysis

        def admit(outcome: tuple[Candidate, Analysis | None]) -> None:
            candidate, analysis = outcome
            self._largest = max(self._largest, candidate.shape[0] * candidate.shape[1])
            if (
                selection.admit(candidate)
                and analysis
                and (not self._summed or candidate.shape == self.sums.shape)
            ):
                self._add(candidate, 1, analysis)

        self._stream("Reading references", read, range(len(sources)), admit)
        return selection

    def measure(self, members: dict[Candidate, int]) -> list[_Measurement]:
        """Measure each member against the fingerprint of the others, after summing anew if they changed."""
        if self._summed != members:
            self._summed = {}
            self._stream(
                "Summing the fingerprint",
                lambda member: (member, members[member], self._reread(member, members[member])),
                list(members),
                lambda outcome: self._add(*outcome),
            )

        def measure_one(member: Candidate) -> tuple[_Measurement, fitting.Moments]:
            analysis = self._reread(member, members[member], cleaned=True)
            fingerprint = self.sums.fingerprint(without=analysis)
            analysis = replace(analysis, channels=None)
            outcome = check(analysis, fingerprint)
            reference = Reference(
                name=member.name,
                file_sha256=member.file_sha256,
                pixel_sha256=member.pixel_sha256,
                iso=member.metadata.iso,
                focal_length=member.metadata.focal_length,
                digital_zoom=member.metadata.digital_zoom,
                shooting_mode=member.metadata.shooting_mode,
                orientation=members[member],
                pce=round(outcome.pce, 1),
                noise_sample=sample_noise(analysis.residual),
            )
            sample = prior.measure_reference(analysis, fingerprint, self._model)
            return _Measurement(outcome, reference, sample), fitting.measure(analysis, fingerprint)

        def keep(measured: tuple[_Measurement, fitting.Moments]) -> None:
            measurements.append(measured[0])
            self.moments += measured[1]

        measurements: list[_Measurement] = []
        self.moments = fitting.Moments.empty()
        self._stream("Checking references", measure_one, list(members), keep)
        return measurements

    def register(self, selection: Selection, checks: Sequence[Check]) -> bool:
        """Once none is misturned, seek warps for faint members and strangers. Returns if any has one."""
        if any(one.misturn != 1 for one in checks):
            return False

        def has_warp(photo: Candidate, orientation: int = 1) -> bool:
            if (photo, orientation) in self._warps:
                return False
            self._progress(f"Aligning {photo.name}", 0, 1)
            analysis = self._reread(photo, orientation, cleaned=True)
            others = self.sums.fingerprint(without=analysis if photo in self._summed else None)
            return self._warps.setdefault((photo, orientation), find_warp(analysis, others)) is not None

        members, found = list(selection.members.items()), []
        for place in find_faint(checks):
            if sum(-1 if warp else 1 for warp in self._warps.values()) < _SEARCHES_IN_VAIN:
                found.append(has_warp(*members[place]))
        for group in selection.strangers:
            for stranger in takewhile(has_warp, group):
                selection.readmit(stranger)
                found.append(True)
        if any(found):
            self._summed = {}
        return any(found)

    def measure_foreign(
        self, sources: Sequence[PhotoSource], fingerprint: np.ndarray
    ) -> list[fitting.Moments]:
        """Measure other cameras' photos against the finished fingerprint."""

        def measure_one(source: PhotoSource) -> fitting.Moments:
            photo = read_photo(source)
            if min(photo.shape) < SMALLEST_SIDE:
                return fitting.Moments.empty()
            analysis = analyse(photo.pixels, self._settings)
            same_size = photo.shape == fingerprint.shape
            if same_size and correlate(weighted_residual(analysis), fingerprint).pce >= threshold(
                len(sources)
            ):
                raise PhotoError(f"{photo.name}: given as another camera's photo, but it matches this camera")
            return fitting.measure_foreign(analysis, fingerprint)

        records: list[fitting.Moments] = []
        self._stream("Reading other cameras' photos", measure_one, sources, records.append)
        return records

    def _stream(
        self, stage: str, work: Callable[[Item], Output], items: Sequence[Item], use: Callable[[Output], None]
    ) -> None:
        """`work` on a few items at a time and `use` the outcomes in order, keeping none of them."""
        done = 0
        while done < len(items):
            self._progress(stage, done, len(items))
            count = thread_count() if 0 < self._largest * thread_count() <= _PIXELS_AT_ONCE else 1
            outcomes = parallel_map(work, items[done : done + count])
            while outcomes:
                use(outcomes.pop(0))
            done += count
        if items:
            self._progress(stage, len(items), len(items))

    def _analyse(self, pixels: np.ndarray, cleaned: bool = False) -> Analysis:
        return analyse(pixels, self._settings, keep_channels=True, cleaned=cleaned)

    def _reread(self, member: Candidate, orientation: int, *, cleaned: bool = False) -> Analysis:
        photo = read_photo(member.source)
        if photo.file_sha256 != member.file_sha256:
            raise PhotoError(f"{member.name}: the file changed during enrolment")
        pixels, alignment = turn_back(photo.pixels, orientation), self._warps.get((member, orientation))
        return self._analyse(unwarp(pixels, alignment) if alignment else pixels, cleaned)

    def _add(self, member: Candidate, orientation: int, analysis: Analysis) -> None:
        if not self._summed:
            self.sums = FingerprintSums((analysis.grey.shape[0], analysis.grey.shape[1]))
        self.sums.add(analysis)
        self._summed[member] = orientation


def list_photos(given: Sources) -> list[PhotoSource]:
    """Files and arrays, with folders opened. An N x H x W x C array is a list of photos."""
    if isinstance(given, np.ndarray) and given.ndim == 4:
        return list(given)
    single = isinstance(given, str | bytes | os.PathLike | np.ndarray | Photo) or not isinstance(
        given, Iterable
    )
    photos: list[PhotoSource] = []
    sources: list = [given] if single else list(given)  # type: ignore[arg-type]
    for are_paths, run in groupby(sources, lambda source: isinstance(source, str | os.PathLike)):
        photos += (find_photos if are_paths else list)(run)
    return photos


def _device(metadata: list[Metadata]) -> str | None:
    """The commonest make and model. Most models repeat the make's first word."""
    names = Counter((one.make or "", one.model) for one in metadata if one.model)
    if not names:
        return None
    make, model = names.most_common(1)[0][0]
    return model if make.partition(" ")[0].lower() in model.lower() else f"{make} {model}"
