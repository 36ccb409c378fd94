from dataclasses import replace

import numpy as np
import pytest

from prnuloc import CameraModel, enroll, identify, localize
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.errors import ModelError, PhotoError
from prnuloc.imaging.orientation import turn
from prnuloc.imaging.photo import Photo
from prnuloc.noise.residual import analyse


def test_nothing_of_the_photo_is_left_in_the_fingerprint(own, model):
    """Two models that differ in one reference give the same fingerprint once that one is left out."""
    first, another = own.references[0], own.photo(7, brightness=220)
    one = without_own_share(Photo(first), model).fingerprint
    other = without_own_share(Photo(another), enroll([another, *own.references[1:]])).fingerprint
    assert np.std(one - other) < 1e-3 * one.std()
    noise = analyse(first).residual
    assert abs(np.vdot(one - other, noise)) < 1e-4 * np.vdot(model.fingerprint - one, noise)
    assert np.corrcoef(one.ravel(), enroll(own.references[1:]).fingerprint.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_forged_reference_is_found_out(make_device, orientation, tmp_path):
    device, stranger = (make_device(seed, (384, 512), 6, strength=0.012) for seed in (3, 4))
    forged, edit = device.photo(), np.zeros((384, 512), np.uint8)
    edit[60:220, 280:460] = 1
    forged[edit > 0] = stranger.photo()[edit > 0]
    forged, edit = turn(forged, orientation), turn(edit, orientation) > 0
    enroll([*device.references, forged]).save(tmp_path / "camera.prnu")
    camera = CameraModel.load(tmp_path / "camera.prnu")
    result = localize(forged, camera)
    assert result.verdict == "tampered"
    assert result.mask[edit].mean() > 0.7 > 0.05 > result.mask[~edit].mean()
    assert "array 7" in result.flags["reference"]
    assert result.match.camera_sha256 == camera.sha256
    assert localize(device.references[0], camera).verdict == "no-tampering-found"


def test_a_reference_matches_as_well_as_enrolment_found(own, model):
    for pixels in (own.references[2], own.references[2] * np.uint16(257)):
        assert identify(pixels, model).pce == pytest.approx(model.references[2].pce, rel=0.05)


def test_a_reference_is_refused_where_its_share_cannot_be_removed(own, model):
    altered = replace(model.references[2], noise_sample=model.references[3].noise_sample)
    for camera in (replace(model, totals=None), replace(model, references=(altered, *model.references[3:]))):
        with pytest.raises(PhotoError, match=r"same pixels as array 3.*(too old|exactly).*enroll"):
            identify(own.references[2], camera)


def test_totals_of_another_size_are_refused(model):
    with pytest.raises(ModelError, match="inconsistent"):
        replace(model, totals=model.totals._replace(weight_total=model.totals.weight_total[1:]))
