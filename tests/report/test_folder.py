import hashlib
import json

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

import prnuloc
from prnuloc.errors import OutputError, SettingsError
from prnuloc.report import rates


@pytest.fixture(scope="module")
def case(simulated):
    photo, camera = simulated / "questioned.jpg", prnuloc.CameraModel.load(simulated / "camera.prnu")
    return prnuloc.localize(photo, camera), photo, camera


def test_the_four_files_hold_the_result(case, tmp_path):
    result, photo, camera = case
    page = prnuloc.write_report(*case, tmp_path, case="7/26", examiner="<i>E</i>").read_text()
    record = json.loads((tmp_path / "result.json").read_text())
    assert {path.name for path in tmp_path.iterdir()} == {*record["files"], "result.json"}
    for name in ("mask.png", "probability.png", "report.html"):
        assert record["files"][name] == hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()
    assert np.array_equal(Image.open(tmp_path / "mask.png"), result.mask * 255) and result.mask.any()
    assert (
        np.abs(np.asarray(Image.open(tmp_path / "probability.png")) / 255 - result.probability).max() < 0.002
    )
    assert (record["format_version"], record["verdict"]) == (1, "tampered")
    assert [region["area"] for region in record["regions"]] == [region.area for region in result.regions]
    for text in (
        hashlib.sha256(photo.read_bytes()).hexdigest(),
        camera.sha256,
        "7/26",
        "&lt;i&gt;E&lt;/i&gt;",
    ):
        assert text in page


def test_a_model_may_be_given_by_its_path(case, simulated, tmp_path):
    by_path = prnuloc.write_report(*case[:2], simulated / "camera.prnu", tmp_path / "path")
    assert by_path.read_bytes() == prnuloc.write_report(*case, tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"case": 26}, "case takes text"),
        ({"examiner": b"E"}, "examiner takes text"),
        ({"folder": None}, "folder takes a path"),
        ({"folder": "a\0b"}, "NUL"),
        ({"result": {}}, "result takes"),
    ],
)
def test_a_wrong_argument_is_named(case, tmp_path, wrong, words):
    arguments = dict(zip(("result", "photo", "camera"), case, strict=True), folder=tmp_path / "out")
    with pytest.raises(SettingsError, match=words):
        prnuloc.write_report(**arguments | wrong)
    assert not any(tmp_path.iterdir())


def test_another_result_is_not_replaced_unasked(case, tmp_path):
    prnuloc.write_report(*case, tmp_path)
    prnuloc.write_report(*case, tmp_path)
    with pytest.raises(OutputError, match="already exists"):
        prnuloc.write_report(*case, tmp_path, case="other")
    assert "other</bdi>" in prnuloc.write_report(*case, tmp_path, case="other", overwrite=True).read_text()


def test_a_report_is_refused_for_another_camera_or_photo(case, simulated, tmp_path):
    result, photo, camera = case
    other = prnuloc.CameraModel.load(simulated / "other.prnu")
    same_size = simulated / "photos/untouched.jpg"
    for inputs in ((photo, other), (np.zeros((99, 99), np.uint8), camera), (same_size, camera)):
        with pytest.raises(SettingsError, match="that gave this result"):
            prnuloc.write_report(result, *inputs, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("count", "total"), [(0, 12), (1, 30), (54, 108), (5, 5)])
def test_the_interval_is_the_exact_one(count, total):
    expected = binomtest(count, total).proportion_ci(method="exact")
    assert rates.interval(count, total) == pytest.approx(tuple(expected), abs=1e-6)
