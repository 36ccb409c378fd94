"""The path of a photo: read, register, weigh the evidence, propose regions, test them, give a verdict."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel, as_model
from prnuloc.clues.evidence_model import EvidenceModel, shipped
from prnuloc.clues.missing.survey import weigh
from prnuloc.decision import Decision
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.errors import ModelError, SettingsError
from prnuloc.geometry.hints import NO_HINTS, Hints
from prnuloc.imaging.photo import PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.matching.identification import CameraSource, check_photo, match_analysis
from prnuloc.noise.residual import analyse
from prnuloc.progress import Progress, silent
from prnuloc.result import Result
from prnuloc.settings import DEFAULT_METHOD, LEARNED, Search, Settings, method_name
from prnuloc.verdict.findings import Findings, judge_regions
from prnuloc.verdict.rules import judge_matched, judge_unmatched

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
    settings: Settings = Settings(),
    search: Search = "auto",
    hints: Hints = NO_HINTS,
    progress: Progress = silent,
) -> Result:
    """Find the parts of a photo from which a camera's sensor pattern is missing.

    Parameters
    ----------
    photo : a path or an array
    camera : a model or its path
    method : one of `prnuloc.METHODS`, in any letter case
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
        photo, camera, settings=settings, search=search, hints=hints, progress=progress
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
    """One photo against one camera. All methods share its residual, alignment and evidence."""

    def __init__(
        self,
        photo: PhotoSource,
        camera: CameraModel,
        *,
        settings: Settings = Settings(),
        search: Search = "auto",
        hints: Hints = NO_HINTS,
        progress: Progress = silent,
        model: EvidenceModel | None = None,
    ) -> None:
        if not isinstance(settings, Settings):
            raise SettingsError(f"settings takes a Settings, not {type(settings).__name__}")
        progress("Extracting the noise", 0, _STEPS)
        self.photo, self.settings = read_photo(photo), settings
        self.camera = camera = without_own_share(self.photo, camera)
        self.model = model = model or shipped()
        check_photo(self.photo, camera, search=search, hints=hints)
        self.analysis = analyse(self.photo.pixels, camera.noise)
        progress("Matching the camera", 1, _STEPS)
        self.match = match_analysis(
            self.photo, self.analysis, camera, search=search, hints=hints, progress=progress
        )
        progress("Weighing the evidence", 2, _STEPS)
        self.projected = self.match.alignment.project(camera.fingerprint)
        self.survey = weigh(self.analysis, self.projected, self.match.alignment, camera.prior, model)
        progress("Finding regions", 3, _STEPS)

    def decide(self, method: str) -> Decision:
        """A method's raw decision, which proposes regions."""
        if (method := check_method(method, self.camera)) == LEARNED:
            return self.survey.decide(self.photo.pixels)
        return self._paper.decide(method)

    def result(self, method: str = DEFAULT_METHOD) -> Result:
        """Propose regions, test them, and give the verdict."""
        method, decision = method_name(method), self.decide(method)
        threshold, flags = self.settings.threshold or decision.threshold, dict(self.match.flags)
        if self.match.matched:
            proposal = decision.mask_at(threshold)
            findings = judge_regions(proposal, self.survey, self.model, self.settings.significance)
            verdict, reason = judge_matched(findings)
            if self.match.alignment.resized and method != LEARNED:
                flags["resized"] = _RESIZED
        else:
            mask, assessable = np.zeros((2, *self.photo.shape), bool)
            findings, prior = (
                Findings(mask=mask, doubtful_mask=mask, assessable=assessable),
                self.camera.prior,
            )
            verdict, reason = judge_unmatched(self.match, prior and prior.expected_pce(self.survey.evidence))
        return Result(
            verdict=verdict,
            reason=reason,
            mask=findings.mask,
            assessable=findings.assessable,
            regions=findings.regions,
            doubtful=findings.doubtful,
            doubtful_mask=findings.doubtful_mask,
            outside=np.zeros(self.photo.shape, bool),
            advice="",
            error_rates=None,
            smallest_edit=findings.smallest_edit,
            match=self.match,
            flags=flags,
            method=method,
            threshold=threshold,
            settings=self.settings,
            decision=decision,
            pixel_sha256=self.photo.pixel_sha256,
            evidence_sha256=self.model.sha256,
        )

    @cached_property
    def _paper(self) -> "PaperMethods":
        from prnuloc.paper.methods import PaperMethods  # The default method starts sooner without these.

        assert self.camera.predictor is not None
        return PaperMethods(self.analysis, self.projected, self.camera.predictor, self.settings)
