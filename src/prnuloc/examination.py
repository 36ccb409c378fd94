"""The path of a photo: read, register, weigh the evidence, propose regions, test them, give a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel, as_model
from prnuloc.clues.evidence_model import EvidenceModel, shipped
from prnuloc.clues.missing.survey import weigh
from prnuloc.clues.repeated.search import find_repeats
from prnuloc.decision import Decision
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.errors import ModelError
from prnuloc.geometry.hints import NO_HINTS, Hints
from prnuloc.imaging.photo import PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.matching.identification import CameraSource, check_photo, match_analysis
from prnuloc.noise.residual import analyse
from prnuloc.progress import Progress, silent
from prnuloc.result import Result
from prnuloc.settings import DEFAULT_METHOD, LEARNED, Search, Settings, method_name
from prnuloc.verdict.error_rates import quote_rates
from prnuloc.verdict.findings import sort_out
from prnuloc.verdict.leads import follow_up, tell_copies
from prnuloc.verdict.reach import measure_reach
from prnuloc.verdict.rules import Facts, judge
from prnuloc.verdict.significance import Significance
from prnuloc.verdict.suspects import find_suspects

if TYPE_CHECKING:
    from prnuloc.paper.methods import PaperMethods

_STEPS = 4
_RESIZED = (
    "The photo was resized, and this method's predictor was fitted to photos that were not, "
    "so its probabilities are unreliable. The test of significance allows for resizing."
)


@checks_arguments("photo", "camera")
def localize(
    photo: PhotoSource,
    camera: CameraSource,
    *,
    method: str = DEFAULT_METHOD,
    donors: Iterable[CameraSource] = (),
    settings: Settings = Settings(),
    search: Search = "auto",
    hints: Hints = NO_HINTS,
    progress: Progress = silent,
) -> Result:
    """Find the parts of a photo that lack its camera's sensor pattern, or were copied from elsewhere.

    Parameters
    ----------
    photo : a path or an array
    camera : a model or its path
    method : one of `prnuloc.METHODS`, in any letter case
    donors : models of other cameras, or their paths; a region that holds the pattern of one is traced to it
    search, hints : which alignments to try, where to start and what to leave out; see `prnuloc.identify`

    Raises
    ------
    PhotoError
        If the photo is unreadable, is a copy of one of the camera's references, or has an impossible size.
    ModelError
        If the method needs a predictor and the fingerprint was imported.
    """
    camera = as_model(camera)
    check_method(method, camera)
    result = Examination(
        photo,
        camera,
        donors=[*map(as_model, donors)],
        settings=settings,
        search=search,
        hints=hints,
        progress=progress,
    ).result(method)
    progress("Done", _STEPS, _STEPS)
    return result


def check_method(method: str, camera: CameraModel) -> str:
    """The method's canonical name, if the camera model can serve it."""
    method = method_name(method)
    if method != LEARNED and camera.predictor is None:
        raise ModelError(
            f"{camera.name}: {method} needs reference photos for its predictor, and this fingerprint "
            f"was imported; enrol the camera from photos, or use the {LEARNED} method"
        )
    return method


class Examination:
    """One photo against one camera. All methods share everything up to the proposal of regions."""

    def __init__(
        self,
        photo: PhotoSource,
        camera: CameraModel,
        *,
        donors: Sequence[CameraModel] = (),
        settings: Settings = Settings(),
        search: Search = "auto",
        hints: Hints = NO_HINTS,
        progress: Progress = silent,
        model: EvidenceModel | None = None,
    ) -> None:
        self.settings, self.donors, self.model = settings, donors, model or shipped()

        progress("Extracting the noise", 0, _STEPS)
        self.photo = photo = read_photo(photo)
        self.camera = camera = without_own_share(photo, camera)
        check_photo(photo, camera, search=search, hints=hints)
        self.analysis = analysis = analyse(photo.pixels, camera.noise)

        progress("Matching the camera", 1, _STEPS)
        self.match = match = match_analysis(
            photo, analysis, camera, search=search, hints=hints, progress=progress
        )
        self.projected = projected = match.alignment.project(camera.fingerprint)
        outside = match.alignment.outside if match.matched else hints.leave_out
        self.outside = np.zeros(photo.shape, bool) if outside is None else outside

        progress("Weighing the evidence", 2, _STEPS)
        self.survey = survey = weigh(analysis, projected, match.alignment, camera.prior, self.model)
        # In an unresampled photo of the sensor's size, a bar was not added around the scene but hides it.
        hides = sorted(photo.shape) == sorted(camera.shape) and not match.alignment.resized
        self.reach = measure_reach(survey, hints.leave_out if hides else outside)
        self.copies = tell_copies(
            find_repeats(analysis, outside), analysis, projected if match.matched else None
        )

        progress("Finding regions", 3, _STEPS)
        suspects = find_suspects(survey) if match.matched else []
        self.leads = follow_up(suspects, self.copies, survey, analysis, projected, donors)
        self.test = Significance(self.model, camera.prior.unevenness if camera.prior else None)

    def decide(self, method: str) -> Decision:
        """A method's raw decision, which proposes outlines."""
        if (method := check_method(method, self.camera)) != LEARNED:
            return self._paper.decide(method)
        probability = self.survey.probability(self.photo.pixels)
        for copy in self.copies:
            copy.raise_in(probability)
        np.copyto(probability, 0, where=self.outside)
        return Decision(grid=probability, shape=self.photo.shape)

    def result(self, method: str = DEFAULT_METHOD) -> Result:
        """Propose regions, test them, and give the verdict."""
        method, decision, matched = method_name(method), self.decide(method), self.match.matched
        threshold, flags = self.settings.threshold or decision.threshold, dict(self.match.flags)
        if matched and self.match.alignment.resized and method != LEARNED:
            flags["resized"] = _RESIZED
        level = self.settings.significance if matched else 0
        found = sort_out(
            decision.mask_at(threshold), self.leads, self.copies, self.survey, self.test, level, self.outside
        )
        assessable = self.survey.grid.pixels(self.reach.assessable & matched)
        assessable = (assessable & ~(found.doubtful_mask | self.outside)) | found.mask
        side, share = self.reach.smallest_edit(self.test) if matched else (None, None)
        facts = replace(
            self.match_facts,
            regions=found.regions,
            doubtful=found.doubtful,
            assessable_share=np.count_nonzero(assessable) / assessable.size,
            smallest_edit=side,
            smallest_share=share,
            noiseless_share=self.reach.noiseless_share,
            blank_share=self.reach.blank_share,
        )
        rates = quote_rates(self.survey, self.camera.validation, self.model, misses=method == LEARNED)
        return Result(
            **judge(facts)._asdict(),
            **vars(found),
            assessable=assessable,
            outside=self.outside,
            smallest_edit=side,
            error_rates=rates if matched and self.settings == Settings() else None,
            match=self.match,
            flags=flags,
            method=method,
            threshold=threshold,
            settings=self.settings,
            decision=decision,
            pixel_sha256=self.photo.pixel_sha256,
            evidence_sha256=self.model.sha256,
            donors_sha256=tuple(donor.sha256 for donor in self.donors),
        )

    @property
    def match_facts(self) -> Facts:
        """What the verdict needs to know of the match."""
        match, prior, references = self.match, self.camera.prior, self.camera.references
        return Facts(
            matched=match.matched,
            pce=match.pce,
            threshold=match.threshold,
            match_p_value=match.p_value,
            hoped_pce=prior.expected_pce(self.survey.evidence) if prior else None,
            reference_pce=median(reference.pce for reference in references) if references else None,
        )

    @cached_property
    def _paper(self) -> "PaperMethods":
        from prnuloc.paper.methods import PaperMethods  # The default method starts sooner without these.

        assert self.camera.predictor is not None
        return PaperMethods(self.analysis, self.projected, self.camera.predictor, self.settings)
