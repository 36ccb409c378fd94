from dataclasses import replace

import cv2
import numpy as np
import pytest

import prnuloc
from prnuloc.errors import ModelError, PhotoError, SettingsError
from prnuloc.evaluation.scores import region_f1
from prnuloc.examination import Examination
from prnuloc.imaging.reading import read_photo
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.edits import splice
from prnuloc.simulation.scenes import random_scene

SHAPE = (603, 805)
EDIT = np.zeros(SHAPE, bool)
EDIT[91:330, 420:701] = True
DEVICE, STRANGER = (SimulatedCamera(SHAPE, seed, strength=0.01, noise=0.02) for seed in (11, 12))


def scene(seed):
    return 60 + 0.65 * random_scene(SHAPE, np.random.default_rng(seed))


def shoot(picture, device=DEVICE):
    return device.shoot(picture, np.random.default_rng(int(picture.sum())))


@pytest.fixture(scope="module")
def camera():
    rng = np.random.default_rng(0)
    return prnuloc.enroll(
        [DEVICE.flat_field(rng) for _ in range(5)] + [shoot(scene(seed)) for seed in range(4)]
    )


@pytest.fixture(scope="module")
def untouched():
    return shoot(scene(10))


@pytest.fixture(scope="module")
def forged(untouched):
    return splice(untouched, shoot(scene(11), STRANGER), EDIT)


@pytest.mark.parametrize("method", ["learned", "EG-ETPS+MO+MS", "so+aw"])
def test_an_edit_is_found_and_described(camera, forged, method):
    result = prnuloc.localize(forged, camera, method=method)
    assert (result.verdict, result.method) == ("tampered", method.lower())
    assert region_f1(EDIT, result.mask) > 0.7
    assert result.probability.shape == result.assessable.shape == SHAPE
    assert (result.probability.dtype, result.mask.dtype, result.assessable.dtype) == (np.float32, bool, bool)
    assert not (result.mask & ~(result.mask_at(result.threshold) & result.assessable)).any()
    (region,) = result.regions
    left, top, width, height = cv2.boundingRect(result.mask.view(np.uint8))
    assert (region.area, region.box) == (result.mask.sum(), (left, top, left + width, top + height))
    assert region.observed_correlation < region.expected_correlation / 3
    assert region.p_value <= 0.01


def test_an_edit_that_no_eye_could_see_is_found(camera, untouched):
    result = prnuloc.localize(splice(untouched, shoot(scene(10) + 0.01, STRANGER), EDIT), camera)
    assert region_f1(EDIT, result.mask) > 0.8


def test_no_method_accuses_an_untouched_photo(camera, untouched):
    examination = Examination(untouched, camera)
    results = [examination.result(method) for method in prnuloc.METHODS]
    assert not any(result.verdict == "tampered" or result.mask.any() for result in results)
    assert results[0].verdict == "no-tampering-found"
    assert 30 < results[0].smallest_edit < 300


def test_a_paste_that_keeps_the_pattern_is_not_accused(camera, untouched):
    assert prnuloc.localize(splice(untouched, shoot(scene(12)), EDIT), camera).verdict != "tampered"


@pytest.mark.parametrize("level", [0, 400])
def test_black_and_clipped_areas_cannot_be_told(camera, level):
    result = prnuloc.localize(shoot(np.where(EDIT[..., None], level, scene(13))), camera)
    assert result.verdict != "tampered"
    assert result.assessable[EDIT].mean() < 0.1 < 0.9 < result.assessable[~EDIT].mean()


def test_a_flat_painted_block_is_never_called_clean(camera, untouched):
    painted = untouched.copy()
    painted[300:420, 100:260] = 120, 140, 170
    assert prnuloc.localize(painted, camera).verdict in ("inconclusive", "tampered")


def grounds_of(result):
    return {ground.kind: ground for region in result.regions for ground in region.grounds}


def test_a_small_clone_is_traced_to_its_source(camera, untouched):
    forged, truth = untouched.copy(), np.zeros(SHAPE, bool)
    forged[400:490, 500:590], truth[400:490, 500:590] = untouched[60:150, 83:173], True
    result = prnuloc.localize(forged, camera)
    assert region_f1(truth, result.mask) > 0.9
    assert grounds_of(result)["copied"].source == pytest.approx((83, 60, 173, 150), abs=6)


def test_a_pair_in_a_strangers_photo_is_shown_and_accuses_nobody(camera):
    forged = shoot(scene(15), STRANGER)
    forged[400:520, 500:620] = forged[60:180, 83:203]
    result = prnuloc.localize(forged, camera, search="quick")
    assert (result.verdict, result.mask.any(), len(result.doubtful)) == ("camera-not-matched", False, 2)
    assert result.doubtful[0].grounds[0].source == result.doubtful[1].box


def test_another_shot_of_the_camera_is_traced_on_the_sensor(camera, untouched):
    result = prnuloc.localize(splice(untouched, np.roll(shoot(scene(12)), (-150, 300), (0, 1)), EDIT), camera)
    assert grounds_of(result)["pattern-displaced"].source == pytest.approx((120, 241, 401, 480), abs=24)


@pytest.mark.parametrize("other", ["bystander", "stranger"])
def test_a_donor_is_named_even_if_another_has_its_name(camera, forged, other):
    donors = [
        replace(prnuloc.CameraModel.from_fingerprint(device.pattern), name=name)
        for name, device in (("stranger", STRANGER), (other, SimulatedCamera((500, 700), 13)))
    ]
    (region,) = prnuloc.localize(forged, camera, donors=donors).regions
    assert [ground.camera for ground in region.grounds if ground.camera] == ["stranger"]


def test_an_unproven_region_is_doubtful_and_a_left_out_one_is_neither(camera, forged):
    result = prnuloc.localize(forged, camera, settings=prnuloc.Settings(significance=1e-6))
    assert (result.verdict, result.mask.any(), len(result.doubtful)) == ("inconclusive", False, 1)
    assert region_f1(EDIT, result.doubtful_mask) > 0.8
    result = prnuloc.localize(forged, camera, hints=prnuloc.Hints(leave_out=EDIT))
    assert not (result.regions or result.doubtful or result.assessable[EDIT].any())
    assert result.outside[EDIT].all()


def test_a_version_1_model_gets_the_same_test_and_claims_less(camera, forged, untouched):
    old = replace(camera, prior=replace(camera.prior, unevenness=None), totals=None)
    assert prnuloc.localize(forged, old).verdict == "tampered"
    unmeasured, measured = (prnuloc.localize(untouched, model) for model in (old, camera))
    assert unmeasured.regions == unmeasured.doubtful == ()
    assert (unmeasured.smallest_edit or np.inf) > measured.smallest_edit


def test_a_mostly_clipped_photo_is_inconclusive(camera):
    picture = scene(14)
    picture[110:] = 400
    result = prnuloc.localize(shoot(picture), camera)
    assert (result.verdict, result.match.matched) == ("inconclusive", True)


def test_a_stranger_is_not_matched_unless_nothing_could_show(camera):
    result = prnuloc.localize(shoot(scene(15), STRANGER), camera)
    assert result.verdict == "camera-not-matched"
    assert not result.mask.any()
    assert not result.assessable.any()
    for level in (0, 128, 255):
        blank = prnuloc.localize(np.full((*SHAPE, 3), level, np.uint8), camera)
        assert blank.verdict == "inconclusive"
        assert np.isfinite(blank.probability).all()


def bend(pixels, amount):
    height, width = pixels.shape[:2]
    focal = np.hypot(width, height) / 2
    return cv2.undistort(
        pixels,
        np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]),
        np.array([amount, 0, 0, 0]),
    )


def test_a_lens_correction_is_undone(camera, untouched):
    result = prnuloc.localize(bend(untouched, -0.006), camera)
    assert result.verdict == "no-tampering-found"
    assert "lens-correction" in result.flags


def test_a_lens_correction_that_hides_the_pattern_still_matches(camera, untouched):
    result = prnuloc.localize(bend(untouched, -0.03), camera)
    assert result.match.matched
    assert result.verdict != "tampered"


def test_results_come_in_the_photos_own_pixels(camera, forged):
    def changed(image):
        return np.rot90(image[37:560, 113:])

    assert region_f1(changed(EDIT), prnuloc.localize(changed(forged), camera).mask) > 0.8


def test_an_imported_fingerprint_serves_only_the_learned_method(camera, forged):
    imported = prnuloc.CameraModel.from_fingerprint(camera.fingerprint * 1e-3)
    assert region_f1(EDIT, prnuloc.localize(forged, imported).mask) > 0.8
    with pytest.raises(ModelError, match="needs reference photos"):
        prnuloc.localize(forged, imported, method="so+ms")


def test_thread_count_does_not_matter(camera, forged, monkeypatch):
    results, usual = [], cv2.getNumThreads()
    for threads in (1, 3):
        monkeypatch.setenv("PRNULOC_THREADS", str(threads))
        cv2.setNumThreads(threads)
        results.append(prnuloc.localize(forged, camera))
    cv2.setNumThreads(usual)
    np.testing.assert_array_equal(results[0].probability, results[1].probability)
    assert results[0].regions == results[1].regions


def test_the_threshold_is_a_setting(camera, forged):
    low, high = (prnuloc.localize(forged, camera, settings=prnuloc.Settings(threshold=t)) for t in (0.1, 0.9))
    assert low.mask.sum() > high.mask.sum() > 0


def test_bad_arguments_are_refused(camera, forged):
    with pytest.raises(SettingsError, match="unknown method"):
        prnuloc.localize(forged, camera, method="best")
    with pytest.raises(SettingsError, match="takes a Settings"):
        prnuloc.localize(forged, camera, settings={"threshold": 0.3})
    with pytest.raises(PhotoError, match="at least"):
        prnuloc.localize(forged[:20], camera)


def test_full_size_photos_match_and_a_patch_is_found(data):
    camera = prnuloc.enroll(data / "full-size/reference")
    for path in sorted((data / "full-size/pristine").iterdir()):
        pixels = read_photo(path).pixels.copy()
        result = prnuloc.localize(pixels, camera)
        assert result.match.matched
        assert result.verdict != "tampered"
        brightness = cv2.blur(np.where(pixels[..., 1] < 245, pixels[..., 1], 0), (500, 500), anchor=(0, 0))
        left, top = cv2.minMaxLoc(brightness[:-500, :-500])[3]
        truth = np.zeros(pixels.shape[:2], bool)
        truth[top : top + 500, left : left + 500] = True
        pixels[truth] = (
            read_photo(data / "cameras/canon-a3300/reference/scene-00.jpg").pixels[:500, :500].reshape(-1, 3)
        )
        for method in ("learned", "eg-etps+mo+ms"):
            assert region_f1(truth, prnuloc.localize(pixels, camera, method=method).mask) > 0.6
