"""From a photo and a camera to a verdict."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from prnuloc.camera.model import CameraModel, as_model
from prnuloc.clues.missing.calibration import Prior, expected_pce
from prnuloc.clues.missing.survey import Survey
from prnuloc.decision import Decision
from prnuloc.errors import ModelError, SettingsError
from prnuloc.geometry.lens import find_bend
from prnuloc.imaging.photo import PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.matching.identification import CameraSource, check_photo, match_analysis
from prnuloc.noise.residual import analyse
from prnuloc.progress import Progress, silent
from prnuloc.result import Region, Result, Verdict
from prnuloc.settings import CELL, DEFAULT_METHOD, LEARNED, Search, Settings, method_name
from prnuloc.verdict.rules import judge_matched, judge_unmatched
from prnuloc.verdict.significance import Deficit

if TYPE_CHECKING:
    from prnuloc.paper.methods import PaperMethods

_STEPS = 4


def localize(
    photo: PhotoSource,
    camera: CameraSource,
    *,
    method: str = DEFAULT_METHOD,
    settings: Settings = Settings(),
    search: Search = "auto",
    progress: Progress = silent,
) -> Result:
    """Find the parts of a photo from which a camera's sensor pattern is missing.

    Parameters
    ----------
    photo : a path or an array
    camera : a model or its path
    method : one of `prnuloc.METHODS`, in any letter case
    search : which rotations, crops and resizes to try; see `prnuloc.identify`

    Raises
    ------
    PhotoError
        If the photo is unreadable, is one of the camera's references, or has an impossible size.
    ModelError
        If the method needs a predictor and the fingerprint was imported.
    """
    model = as_model(camera)
    check_method(method, model)
    result = Examination(photo, model, settings=settings, search=search, progress=progress).result(method)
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
        progress: Progress = silent,
    ) -> None:
        if not isinstance(settings, Settings):
            raise SettingsError(f"settings takes a Settings, not {type(settings).__name__}")
        progress("Extracting the noise", 0, _STEPS)
        self.photo, self.camera, self.settings = read_photo(photo), camera, settings
        check_photo(self.photo, camera, search=search)
        self.analysis = analyse(self.photo.pixels, camera.noise)
        progress("Matching the camera", 1, _STEPS)
        self.match = match_analysis(self.photo, self.analysis, camera, search=search)
        progress("Weighing the evidence", 2, _STEPS)
        alignment = self.match.alignment
        self.fingerprint = alignment.project(camera.fingerprint)
        prior = None if camera.prior is None else Prior.unpack(camera.prior)
        sensitivity = np.ones((1, 1), np.float32) if prior is None else prior.sensitivity
        self.survey = Survey(
            self.analysis,
            self.fingerprint,
            alignment.project_zones(sensitivity),
            None if prior is None else prior.effects,
            alignment.block_offset(CELL),
        )
        self._unmatched = None if self.match.matched else self._judge_unmatched(prior)
        self._paper: PaperMethods | None = None
        progress("Finding regions", 3, _STEPS)

    def decide(self, method: str) -> Decision:
        """A method's raw decision."""
        if (method := check_method(method, self.camera)) == LEARNED:
            return self.survey.decide()
        from prnuloc.paper.methods import (
            PaperMethods,
        )  # The default method starts sooner without these kernels.

        assert self.camera.predictor is not None
        self._paper = self._paper or PaperMethods(
            self.analysis, self.fingerprint, self.camera.predictor, self.settings
        )
        return self._paper.decide(method)

    def result(self, method: str = DEFAULT_METHOD) -> Result:
        """A method's decision, less what cannot be assessed and what is not significant, with the verdict."""
        decision, level = self.decide(method), self.settings.significance
        threshold = self.settings.threshold or decision.threshold
        assessable, mask = np.zeros(self.survey.odds.shape, bool), np.zeros(self.photo.shape, bool)
        regions, smallest = [], None
        if self._unmatched is None:
            raw, assessable = decision.mask_at(threshold), self.survey.assessable()
            smallest = self.survey.smallest_edit(assessable, level)
            findings = self.survey.findings(raw, level)
            for deficit in findings.proven:
                if (part := raw & self.survey.pixels_of(deficit.cells & assessable)).any():
                    mask |= part
                    regions.append(_describe(part, deficit))
            doubted = False
            for deficit in findings.doubtful:
                doubted |= bool(assessable[deficit.cells].any())
                assessable &= ~deficit.cells
            verdict, reason = judge_matched(
                regions, assessable.mean(), smallest, doubted=doubted, faded=findings.faded
            )
        else:
            verdict, reason = self._unmatched
        return Result(
            verdict=verdict,
            reason=reason,
            mask=mask,
            assessable=self.survey.pixels_of(assessable),
            regions=tuple(regions),
            smallest_edit=smallest,
            match=self.match,
            flags=self._flags(method_name(method)),
            method=method_name(method),
            threshold=threshold,
            settings=self.settings,
            decision=decision,
        )

    def _judge_unmatched(self, prior: Prior | None) -> tuple[Verdict, str]:
        hoped = None if prior is None else expected_pce(self.analysis, self.fingerprint, prior)
        bent = self.survey.bend is not None or find_bend(self.analysis.residual, self.fingerprint) is not None
        return judge_unmatched(self.match, hoped, bent=bent)

    def _flags(self, method: str) -> dict[str, str]:
        flags = dict(self.match.flags)
        if self.match.matched and self.survey.bend is not None:
            flags["lens-correction"] = (
                "The whole frame was bent, as by a lens correction. "
                "Regions were tested against the fingerprint bent to match."
            )
        if self.match.matched and self.match.alignment.resized and method != LEARNED:
            flags["resized"] = (
                "The photo was resized, and this method's predictor was fitted to photos that were not, "
                "so its probabilities are unreliable. The test of significance allows for resizing."
            )
        return flags


def _describe(part: np.ndarray, deficit: Deficit) -> Region:
    left, top, width, height = cv2.boundingRect(part.view(np.uint8))
    return Region(
        area=int(np.count_nonzero(part)),
        box=(left, top, left + width, top + height),
        # A score is a correlation times the root of the number of pixels.
        expected_correlation=deficit.expected / CELL,
        observed_correlation=deficit.observed / CELL,
        p_value=deficit.p_value,
    )
