"""Examining one of a model's own references, which would otherwise vouch for itself."""

from dataclasses import replace

import numpy as np

from prnuloc.camera.model import CameraModel
from prnuloc.camera.references import sample_noise
from prnuloc.enrolment.fingerprint import fingerprint_without
from prnuloc.imaging.orientation import turn_back
from prnuloc.imaging.photo import Photo
from prnuloc.noise.residual import analyse

_ROUNDING = 0.002
"""The share of a residual's signs that may come out differently on another machine."""


def without_own_share(photo: Photo, camera: CameraModel) -> CameraModel:
    """If the photo has the very pixels of a reference, the model that the others give. Otherwise `camera`.

    That is also returned if the share cannot be removed exactly; matching then refuses the photo.
    """
    own = next((one for one in camera.references if one.pixel_sha256 == photo.pixel_sha256), None)
    if own is None or camera.totals is None:
        return camera
    analysis = analyse(turn_back(photo.pixels, own.orientation), camera.noise, keep_channels=True)
    now, then = (
        np.frombuffer(bits, np.uint8) for bits in (sample_noise(analysis.residual), own.noise_sample)
    )
    if analysis.grey.shape != camera.shape or np.unpackbits(now ^ then).mean() > _ROUNDING:
        return camera
    reduced = replace(
        camera,
        fingerprint=fingerprint_without(camera.totals, analysis),
        references=tuple(one for one in camera.references if one is not own),
        totals=None,
        left_out=own.name,
    )
    vars(reduced)["sha256"] = camera.sha256
    return reduced
