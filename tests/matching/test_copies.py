from dataclasses import replace

import cv2
import numpy as np
import pytest

from prnuloc import enroll, identify
from prnuloc.errors import PhotoError
from prnuloc.imaging.orientation import turn
from prnuloc.imaging.photo import Metadata, Photo
from prnuloc.simulation.camera import resave
from prnuloc.simulation.scenes import random_scene

COPIES = {
    "rotated": lambda pixels: turn(pixels, 6),
    "mirrored": lambda pixels: turn(pixels, 2),
    "re-saved": lambda pixels: resave(pixels, 90),
    "cropped": lambda pixels: pixels[30:180, 50:250],
    "resized": lambda pixels: cv2.resize(pixels, (256, 192), interpolation=cv2.INTER_AREA),
    "edited": lambda pixels: np.hstack([pixels[:, :200], pixels[::-1, :120]]),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_reference_cannot_vouch_for_itself(own, model, copy):
    with pytest.raises(PhotoError, match=r"array 3, a reference.*move array 3 out.*enroll"):
        identify(copy(own.references[2]), model)


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_another_exposure_is_not_refused(own, model, copy):
    assert identify(copy(own.photo()), model).matched


def test_a_reference_s_scene_cannot_vouch_for_another_camera(own, other):
    rng = np.random.default_rng(0)
    scene = random_scene(own.camera.shape, rng)
    camera = enroll([*own.references, own.camera.shoot(scene, rng)])
    with pytest.raises(PhotoError, match="exact scene of array 9"):
        identify(other.camera.shoot(scene, rng), camera)


@pytest.mark.parametrize(
    ("metadata", "flags"),
    [
        (Metadata(), []),
        (Metadata(iso=200, focal_length=5.5, digital_zoom=1, shooting_mode="standard"), []),
        (Metadata(iso=1600), ["iso"]),
        (Metadata(focal_length=20, digital_zoom=2), ["focal-length", "digital-zoom"]),
        (Metadata(shooting_mode="night"), ["shooting-mode"]),
    ],
)
def test_distant_settings_are_flagged(own, model, metadata, flags):
    camera = replace(model, references=tuple(replace(r, iso=100, focal_length=5.0) for r in model.references))
    assert list(identify(Photo(own.photo(), metadata=metadata), camera).flags) == flags


def test_the_grain_of_a_surface_in_one_reference_is_no_match(make_device):
    device, rng = make_device(11, (480, 640), 5), np.random.default_rng(0)
    grain = cv2.GaussianBlur(rng.standard_normal((480, 640), np.float32), (3, 3), 0.7)[..., None]
    camera = enroll([(device.references[0] + 3 * grain).clip(0, 255), *device.references[1:]])
    stranger = np.float32(140 + 1.3 * grain + rng.normal(0, 3, grain.shape))[50:250, 60:330]
    match = identify(stranger, camera, search="quick")
    assert not match.matched
    assert match.p_value > 0.01
    assert "array 1" in match.flags["shared-scene"]
