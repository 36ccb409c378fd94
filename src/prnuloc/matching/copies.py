"""Checks of a questioned photo against the references: is it one of them, and was it shot like them?"""

from typing import NamedTuple

import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.camera.references import is_copy, sample_points
from prnuloc.errors import PhotoError
from prnuloc.geometry.alignment import Alignment
from prnuloc.imaging.photo import Photo

_COPY_MARGIN = 0.05
_ALONE = 4.2
"""Standard deviations that the best of some dozen references reaches by chance in 1 of 3,000 photos."""
_ISO_RATIO = 4.0
"""Two stops."""
_FOCAL_RATIO = 1.25
_ZOOM_RATIO = 1.02


def refuse_reference(photo: Photo, camera: CameraModel) -> None:
    """Raise `PhotoError` if the photo has the pixels of a reference that is still in the fingerprint."""
    for reference in camera.references:
        if reference.pixel_sha256 == photo.pixel_sha256:
            cause = (
                "this model is too old for its share to be left out;"
                if camera.totals is None
                else "its share cannot be left out exactly, as when it was warped to fit the others; "
                "move it out of the reference folder and"
            )
            raise PhotoError(
                f"{photo.name}: has the same pixels as {reference.name}, a reference of {camera.name}, and "
                f"would vouch for itself, since {cause} run `prnuloc enroll` again"
            )


class Echo(NamedTuple):
    """The reference whose noise a photo follows best.

    Two exposures share only the sensor pattern, so a photo correlates with each reference in proportion to
    that reference's √PCE. What stands far above that line is one reference's own noise, or its scene.
    """

    name: str
    correlation: float
    """1 for the reference itself."""
    usual: float
    """What the other references lead one to expect."""
    deviation: float
    """Of the correlation by chance."""

    @property
    def stands_alone(self) -> bool:
        """Whether a match rests on this reference, as when a search aligns the grain of a wall in both."""
        return self.correlation > 3 * self.usual + _ALONE * self.deviation


def find_echo(residual: np.ndarray, alignment: Alignment, camera: CameraModel) -> Echo | None:
    """None if there are no references to compare."""
    values = alignment.sample(residual, *sample_points(camera.shape)).astype(np.float64)
    if len(camera.references) < 2 or not values.any():
        return None
    values /= np.abs(values).sum()
    samples = (np.unpackbits(np.frombuffer(one.noise_sample, np.uint8)) for one in camera.references)
    correlations = np.array([2 * (values * bits).sum() for bits in samples]) - values.sum()
    strengths = np.sqrt([max(reference.pce, 1) for reference in camera.references])
    best = int(correlations.argmax())
    slopes = np.sort(np.delete(correlations / strengths, best))
    usual = np.clip(slopes[(len(slopes) - 1) // 2] * strengths[best], 0, 1)
    return Echo(camera.references[best].name, correlations[best], usual, np.sqrt(np.square(values).sum()))


def refuse_copy(photo: Photo, echo: Echo, camera: CameraModel) -> None:
    """Raise `PhotoError` if the photo is a turned, cropped, re-saved or edited copy of a reference.

    So is a shot of the same scene from the same tripod, which would match whichever camera took it.
    """
    if is_copy(np.array(echo.correlation - 5 * echo.deviation), np.array(echo.usual), _COPY_MARGIN):
        raise PhotoError(
            f"{photo.name}: repeats the noise or the exact scene of {echo.name}, a reference of "
            f"{camera.name}, and would vouch for itself; move {echo.name} out of the reference folder "
            "and run `prnuloc enroll` again"
        )


def exif_flags(photo: Photo, camera: CameraModel) -> dict[str, str]:
    """Cautions, by name: that the photo is a reference, or that its EXIF settings are far from theirs."""
    shot, references, flags = photo.metadata, camera.references, {}
    if camera.left_out:
        flags["reference"] = (
            f"This photo is the model's reference {camera.left_out}. Its own share of the fingerprint "
            f"was left out, so it was compared with the other {len(references)}."
        )
    if usual := _beyond(shot.iso, [one.iso for one in references], _ISO_RATIO):
        flags["iso"] = (
            f"Taken at ISO {shot.iso}, the references at {usual}: the noise may differ from theirs."
        )
    if usual := _beyond(shot.focal_length, [one.focal_length for one in references], _FOCAL_RATIO):
        flags["focal-length"] = (
            f"Taken at {shot.focal_length:g} mm, the references at {usual} mm: "
            "lens correction or another sensor may have moved the pattern."
        )
    zooms = [max(one.digital_zoom or 1, 1) for one in references]
    if usual := _beyond(shot.digital_zoom and max(shot.digital_zoom, 1), list(zooms), _ZOOM_RATIO):
        flags["digital-zoom"] = (
            f"Taken with a digital zoom of {shot.digital_zoom:g}, the references with {usual}: "
            "zoom crops and resizes the pattern, and weakens it."
        )
    modes = sorted({one.shooting_mode or "standard" for one in references})
    if modes and shot.shooting_mode and shot.shooting_mode not in modes:
        flags["shooting-mode"] = (
            f"Taken in {shot.shooting_mode} mode, the references in {' or '.join(modes)} mode: "
            "other processing can weaken or move the pattern."
        )
    return flags


def _beyond(value: float | None, others: list[float | None], ratio: float) -> str | None:
    """The others' range in words, if `value` is at least `ratio` away from every one of them."""
    known = [other for other in others if other]
    if not value or not known or any(1 / ratio < value / other < ratio for other in known):
        return None
    return f"{min(known):g}" if min(known) == max(known) else f"{min(known):g} to {max(known):g}"
