import hashlib
import tracemalloc

import numpy as np
import pytest

from prnuloc import enroll, identify
from prnuloc.enrolment.leave_one_out import check
from prnuloc.errors import ModelError, PhotoError, SettingsError
from prnuloc.grouping.merging import Group
from prnuloc.imaging.orientation import TURNS, turn
from prnuloc.imaging.writing import encode_jpeg, encode_png
from prnuloc.noise.residual import analyse
from prnuloc.settings import NoiseSettings, Settings
from prnuloc.simulation.camera import resave


def reasons(camera):
    return {photo.name: photo.reason for photo in camera.set_aside}


def test_the_fingerprint_is_the_sensor_pattern(own, model):
    assert np.corrcoef(model.fingerprint.ravel(), own.camera.pattern.ravel())[0, 1] > 0.3
    assert (len(model.references), model.set_aside) == (8, ())
    assert model.predictor is not None
    assert model.prior is not None


def test_a_folder_is_enrolled_with_hashes_and_progress(own, model, tmp_path):
    for number, pixels in enumerate(own.references):
        (tmp_path / f"{number}.png").write_bytes(encode_png(pixels))
    (tmp_path / "notes.txt").write_text("clutter")
    steps = []
    camera = enroll(tmp_path, progress=lambda *step: steps.append(step))
    np.testing.assert_array_equal(camera.fingerprint, model.fingerprint)
    assert camera.references[3].file_sha256 == hashlib.sha256((tmp_path / "3.png").read_bytes()).hexdigest()
    assert camera.references[3].pixel_sha256 == model.references[3].pixel_sha256
    finished = [stage for stage, done, total in steps if done == total]
    assert finished == ["Reading references", "Checking references"]


def test_the_model_does_not_depend_on_the_threads(own, model, monkeypatch):
    for threads in ("1", "3"):
        monkeypatch.setenv("PRNULOC_THREADS", threads)
        assert enroll(np.stack(own.references)).sha256 == model.sha256


@pytest.mark.parametrize(
    "codes",
    [*([code] + [1] * 7 for code in list(TURNS)[1:]), [3, 3, 3, 1, 1, 1, 1, 6], [8, 5, 2, 1, 4, 7, 1, 3]],
    ids=str,
)
@pytest.mark.parametrize("sketched", [True, False], ids=["by sketches", "by leave-one-out"])
def test_turned_references_give_the_same_fingerprint(own, model, codes, sketched, monkeypatch):
    if not sketched:
        if codes.count(1) < 7:
            codes = [1, 1, 1, 1, 1, *codes[:3]]
        monkeypatch.setattr(Group, "absorb", lambda *_: False)
    camera = enroll(list(map(turn, own.references, codes)))
    assert [reference.orientation for reference in camera.references] == codes
    np.testing.assert_array_equal(camera.fingerprint, model.fingerprint)


def test_references_that_are_upside_down_alike_do_not_vouch_for_each_other(own, model):
    mixed = model.fingerprint + np.float32(0.6) * turn(model.fingerprint, 3)
    upright, turned = (check(analyse(turn(own.references[0], code)), mixed) for code in (1, 3))
    assert turned.pce > 1000
    assert (upright.misturn, turned.misturn) == (1, 3)


def test_a_square_sensor_has_all_eight_turns(make_device):
    references, codes = make_device(5, (200, 200), 6).references, [6, 1, 5, 1, 7, 8]
    camera = enroll(list(map(turn, references, codes)))
    np.testing.assert_array_equal(camera.fingerprint, enroll(references).fingerprint)


def test_misfits_are_set_aside_and_leave_no_mark(own, other, model):
    first = own.references[0]
    misfits = [
        (first.copy(), "duplicate of array 3"),
        (turn(first, 8), "duplicate of array 3"),
        (resave(own.references[1], 93), "duplicate of array 4"),
        (np.zeros((8, 8), np.uint8), "too small"),
        (np.full_like(first, 255), "blank"),
    ]
    camera = enroll([own.photo()[:200], other.photo(), *own.references, *(pixels for pixels, _ in misfits)])
    expected = [
        "another size: 320 x 200 px, not 320 x 240 px",
        "another device",
        *(why for _, why in misfits),
    ]
    assert all(why in found for why, found in zip(expected, reasons(camera).values(), strict=True))
    np.testing.assert_array_equal(camera.fingerprint, model.fingerprint)


@pytest.mark.parametrize("count", [2, 7])
def test_photos_of_a_second_device_do_not_vouch_for_each_other(own, other, model, count):
    camera = enroll(other.references[:count] + own.references)
    assert list(reasons(camera)) == [f"array {number + 1}" for number in range(count)]
    assert all("another device" in reason for reason in reasons(camera).values())
    np.testing.assert_array_equal(camera.fingerprint, model.fingerprint)


def test_two_devices_without_a_majority_are_an_error(own, other):
    with pytest.raises(ModelError, match=r"array 1 .* array 4 .*two devices"):
        enroll(own.references[:3] + other.references[:3])


def test_a_weak_reference_is_kept_and_named(own):
    camera = enroll([*own.references, own.photo(1, brightness=30), own.photo(2, brightness=3)])
    assert not camera.set_aside
    assert camera.advice[-1].endswith(" array 10.")


def test_a_weak_fingerprint_comes_with_advice(make_device):
    camera = enroll(make_device(6, strength=0.0003).references)
    assert not camera.set_aside
    assert "too weak" in camera.advice[0]
    assert "overcast sky" in camera.advice[0]


def test_other_cameras_give_sigma0_only(own, other, model):
    camera = enroll(own.references, others=[*other.references, other.photo()[:100]])
    np.testing.assert_array_equal(camera.fingerprint, model.fingerprint)
    assert 0 < abs(camera.predictor.sigma0[0] / model.predictor.sigma0[0] - 1) < 0.2
    with pytest.raises(PhotoError, match="matches this camera"):
        enroll(own.references, others=own.photo())


def test_two_grey_photos_and_other_settings_do(own):
    camera = enroll([pixels[..., 1] for pixels in own.references[:2]], settings=NoiseSettings(sigma=2))
    assert camera.noise.sigma == 2
    assert identify(own.photo(), camera).matched


def test_memory_does_not_grow_with_the_photos(make_device, tmp_path, monkeypatch):
    monkeypatch.setenv("PRNULOC_THREADS", "1")
    for number, pixels in enumerate(make_device(7, count=24).references):
        (tmp_path / f"{number}.png").write_bytes(encode_png(pixels))
    paths, peaks = sorted(tmp_path.iterdir()), []
    for count in (2, 4, 24):  # The first run compiles.
        tracemalloc.start()
        enroll(paths[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 20 * pixels.size / 3


def test_failures_name_the_file(own, tmp_path):
    with pytest.raises(PhotoError, match="no photos"):
        enroll(tmp_path)
    (tmp_path / "a.png").write_bytes(encode_png(own.references[0]))
    (tmp_path / "b.png").write_bytes(encode_png(own.references[0]))
    with pytest.raises(ModelError, match=r"at least 2.*only a\.png.*b\.png is a duplicate"):
        enroll(tmp_path)
    (tmp_path / "cut.jpg").write_bytes(encode_jpeg(own.references[1], 95)[:5000])
    with pytest.raises(PhotoError, match=r"cut\.jpg"):
        enroll(tmp_path)


def test_a_file_that_changes_between_readings_is_an_error(own, tmp_path):
    (tmp_path / "a.png").write_bytes(encode_png(own.photo()))

    def swap(stage, done, total):
        if done == total:
            (tmp_path / "a.png").write_bytes(encode_png(own.photo(1)))

    with pytest.raises(PhotoError, match=r"a\.png.*changed"):
        enroll([tmp_path, *own.references], progress=swap)


def test_bad_arguments(own):
    for paths in ([], None, [3], b"folder"):
        with pytest.raises(PhotoError):
            enroll(paths)
    with pytest.raises(SettingsError):
        enroll(own.references, settings=Settings())


def test_a_real_twin_body_is_set_aside(data):
    own, twin = (sorted((data / "cameras" / f"nikon-d70-{body}" / "reference").iterdir()) for body in "ab")
    assert len(enroll(twin[:3] + own[:5]).set_aside) == 3
    assert [reference.name for reference in enroll(twin[5:6] + own[:4]).references] == [
        p.name for p in own[:4]
    ]
