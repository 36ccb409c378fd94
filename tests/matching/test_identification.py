import gc
import json
import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest

from prnuloc import CameraModel, enroll, identify
from prnuloc.errors import ModelError, PhotoError, SettingsError
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import correlate, weighted_residual
from prnuloc.imaging.orientation import TURNS, turn
from prnuloc.imaging.photo import Photo
from prnuloc.imaging.reading import read_photo
from prnuloc.matching import identification
from prnuloc.noise.residual import analyse


def edit(pixels, box, scale=1.0, code=1):
    left, top, right, bottom = box
    size = round((right - left) * scale), round((bottom - top) * scale)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return turn(cv2.resize(pixels[top:bottom, left:right], size, interpolation=how), code)


def test_an_aligned_photo_matches_at_once(own, model):
    match = identify(own.photo(), model)
    assert match.matched
    assert match.pce > 300
    assert (match.searched, match.threshold) == (("as stored",), 60)
    assert match.alignment.project(model.fingerprint) is model.fingerprint
    assert json.loads(json.dumps(match.to_dict()))["alignment"]["description"] == "aligned"


@pytest.mark.parametrize("code", TURNS)
@pytest.mark.parametrize("box", [(0, 0, 320, 240), (157, 13, 317, 134), (1, 0, 320, 239)])
def test_turns_and_crops_are_found_exactly(own, model, code, box):
    match = identify(edit(own.photo(), box, code=code), model, search="quick")
    assert match.matched
    assert (match.alignment.box, match.alignment.orientation) == (box, code)
    assert not match.alignment.resized


@pytest.mark.parametrize(("scale", "code"), [(0.5, 1), (0.73, 6), (0.99, 1), (1.31, 2), (2, 1)])
def test_a_resize_is_found_quickly(own, model, scale, code):
    match = identify(edit(own.photo(), (0, 0, 320, 240), scale, code), model, search="quick")
    assert match.matched
    assert match.alignment.orientation == code
    assert match.alignment.box == pytest.approx((0, 0, 320, 240), abs=0.3)


@pytest.mark.parametrize(
    ("scale", "code"), [(0.5, 1), (1.006, 1), (2, 1), *zip(np.geomspace(0.6, 1.9, 8), TURNS, strict=True)]
)
def test_crop_and_resize_are_found_to_a_fraction_of_a_pixel(own, model, scale, code):
    box = 71, 22, 301, 190
    match = identify(edit(own.photo(), box, scale, code), model)
    assert match.matched
    assert match.alignment.orientation == code
    assert match.alignment.box == pytest.approx(box, abs=0.3 / min(scale, 1))
    assert match.alignment.scale == pytest.approx(scale, rel=0.005)


@pytest.mark.parametrize("box", [(1, 1, 319, 239), (40, 30, 280, 210), (10, 50, 250, 230)])
def test_a_zoom_back_to_the_frame_is_found(own, model, box):
    zoomed = cv2.resize(edit(own.photo(), box), (320, 240), interpolation=cv2.INTER_CUBIC)
    assert identify(zoomed, model).alignment.box == pytest.approx(box, abs=0.3)


def test_a_large_forgery_or_clone_keeps_the_identity(own, other, model):
    for patch in (other.photo()[:, :128], own.photo()[:, 180:308]):
        forged = own.photo()
        forged[:, :128] = patch
        for search in ("auto", "full"):
            match = identify(forged, model, search=search)
            assert match.matched
            assert match.alignment.describe() == "aligned"


def test_a_cloned_centre_does_not_mislead_the_sweep(make_device):
    device = make_device(3, (420, 1300), count=3)
    forged, box = device.photo(), (30, 20, 1270, 400)
    forged[:410, 440:860] = device.photo()[10:, 460:880]
    match = identify(edit(forged, box, 0.9), enroll(device.references))
    assert match.alignment.box == pytest.approx(box, abs=0.5)


@pytest.mark.parametrize(
    ("box", "search", "last"),
    [
        ((0, 0, 320, 240), "none", "as stored"),
        ((0, 0, 320, 240), "quick", "rotated or mirrored"),
        ((0, 0, 320, 240), "auto", "cropped, resized and rotated or mirrored"),
        ((9, 9, 200, 200), "quick", "cropped, in any orientation"),
        ((9, 9, 200, 200), "auto", "cropped, resized and rotated or mirrored"),
    ],
)
def test_another_camera_does_not_match_and_the_search_is_named(other, model, box, search, last):
    match = identify(edit(other.photo(), box), model, search=search)
    assert not match.matched
    assert match.p_value > 0.01
    assert match.searched[-1] == last
    assert match.to_dict()["alignment"] == {"description": "none found"}


def test_cameras_are_ranked_and_counted(own, model, other_model, make_device):
    tiny = CameraModel.from_fingerprint(make_device(4, (64, 96), 0).camera.pattern)
    first, second, third = identify(own.photo(), [tiny, other_model, model])
    assert (first.camera_sha256, first.matched, second.matched) == (model.sha256, True, False)
    assert first.threshold > 60
    assert (third.matched, third.searched, list(third.flags)) == (False, (), ["size"])
    ranked = identify(own.photo()[:200], [other_model, model])
    assert not any("cropped and resized" in match.searched for match in ranked)
    assert identify(edit(own.photo(), (30, 20, 300, 200), 0.8), [other_model, model])[0].matched


def test_the_p_value_allows_for_the_cameras(own, model):
    noise = np.random.default_rng(0).standard_normal(model.shape, np.float32)
    faint = replace(model, fingerprint=model.fingerprint + 4 * model.fingerprint.std() * noise)
    alone, among = (identify(own.photo(), [faint] * count)[0].p_value for count in (1, 5))
    assert 1e-200 < alone < 1e-3
    assert among / alone == pytest.approx(5)


def test_many_cameras_need_one_residual_and_one_fingerprint_at_a_time(own, model, tmp_path, monkeypatch):
    model.save(tmp_path / "a.prnu")
    load, loaded, analysed = CameraModel.load, [], []

    def tracked_load(path):
        assert not any(fingerprint() is not None for fingerprint in loaded)
        camera = load(path)
        loaded.append(weakref.ref(camera.fingerprint))
        return camera

    monkeypatch.setattr(CameraModel, "load", tracked_load)
    monkeypatch.setattr(identification, "analyse", lambda *args: analysed.append(1) or analyse(*args))
    gc.disable()
    try:
        assert [match.camera for match in identify(own.photo(), [tmp_path / "a.prnu"] * 4)] == ["a"] * 4
    finally:
        gc.enable()
    assert (len(loaded), len(analysed)) == (4, 1)


@pytest.mark.parametrize(
    ("shape", "search", "cause"),
    [
        ((500, 700), "quick", "does not cover"),
        ((20, 30), "auto", "at least 64"),
        ((200, 300), "none", "'auto'"),
    ],
)
def test_an_impossible_size_is_an_error_with_both_sizes(model, tmp_path, shape, search, cause):
    cv2.imwrite(str(tmp_path / "odd.png"), np.zeros(shape, np.uint8))
    with pytest.raises(PhotoError, match=rf"odd\.png.*{shape[1]} x {shape[0]}.*320 x 240.*{cause}"):
        identify(tmp_path / "odd.png", model, search=search)


@pytest.mark.parametrize("shape", [(240, 320), (120, 160), (64, 300)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_photo_does_not_match(model, shape, level):
    match = identify(np.full(shape, level, np.uint8), model)
    assert not match.matched
    json.dumps(match.to_dict(), allow_nan=False)


def test_bad_arguments(own, model):
    with pytest.raises(SettingsError, match="auto, full, quick, none"):
        identify(own.photo(), model, search="slow")
    for camera in ([], None, 7, model.fingerprint):
        with pytest.raises(ModelError):
            identify(own.photo(), camera)


def test_two_real_bodies_of_one_model_are_told_apart(data):
    folder = data / "cameras"
    camera = enroll(folder / "nikon-d70-b/reference")
    assert not camera.set_aside  # Its one dim scene is weak, but honest.
    assert all(
        identify(path, camera, search="quick").p_value < 1e-3
        for path in (folder / "nikon-d70-b/pristine").iterdir()
    )
    assert not any(
        identify(path, camera, search="quick").matched for path in (folder / "nikon-d70-a").glob("*/*")
    )


def test_a_real_scene_that_two_cameras_shot_is_no_match(data):
    camera = enroll(data / "cameras/nikon-d70-b/reference")
    stranger = read_photo(min((data / "cameras/nikon-d70-a/pristine").iterdir()))
    photo = Photo(edit(stranger.pixels, (635, 131, 1775, 895), 0.5675))
    analysis, box = analyse(photo.pixels), (700.39, 182.74, 1820.22, 929.47)
    weighted = weighted_residual(analysis)
    projected = Alignment.of_box(photo.shape, camera.shape, box).project(camera.fingerprint)
    assert correlate(weighted, projected).pce > 72
    match = identify(photo, camera)
    assert not match.matched
    assert match.p_value > 0.01
