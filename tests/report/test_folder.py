import hashlib
import json
from dataclasses import replace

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


def test_another_result_is_not_replaced_unasked(case, tmp_path):
    prnuloc.write_report(*case, tmp_path)
    prnuloc.write_report(*case, tmp_path)
    with pytest.raises(OutputError, match="already exists"):
        prnuloc.write_report(*case, tmp_path, case="other")
    assert "other</bdi>" in prnuloc.write_report(*case, tmp_path, case="other", overwrite=True).read_text()


def test_a_report_is_refused_for_another_camera_or_photo(case, simulated, tmp_path):
    result, photo, camera = case
    other = prnuloc.CameraModel.load(simulated / "other.prnu")
    for inputs in ((photo, other), (np.zeros((99, 99), np.uint8), camera)):
        with pytest.raises(SettingsError):
            prnuloc.write_report(result, *inputs, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_error_rates_are_given_only_for_what_was_measured(case, tmp_path, monkeypatch):
    result, *inputs = case
    counts = {"pristine": [1, 30], "control": [0, 12], "forged": [80, 108]}
    monkeypatch.setattr(rates, "_table", lambda: {"dataset": "some photos", "methods": {"learned": counts}})
    page = prnuloc.write_report(*case, tmp_path / "measured").read_text()
    assert all(
        text in page for text in ("1 of 30", "under 0.1% to 17.2%", "0 of 12", "28 of 108", "some photos")
    )
    for name, value in {"method": "st", "settings": prnuloc.Settings(significance=0.5)}.items():
        page = prnuloc.write_report(replace(result, **{name: value}), *inputs, tmp_path / name).read_text()
        assert "not measured" in page and "1 of 30" not in page


def test_the_packaged_rates_are_counts_for_known_methods():
    assert rates.measured_rates("no such method", prnuloc.Settings()) is None
    for method in rates._table()["methods"]:
        counts = rates.measured_rates(method, prnuloc.Settings()).counts
        assert method in prnuloc.METHODS and set(counts) == {"pristine", "control", "forged"}
        assert all(0 <= called <= total for called, total in counts.values())


@pytest.mark.parametrize(("count", "total"), [(0, 12), (1, 30), (54, 108), (5, 5)])
def test_the_interval_is_the_exact_one(count, total):
    expected = binomtest(count, total).proportion_ci(method="exact")
    assert rates.interval(count, total) == pytest.approx(tuple(expected), abs=1e-6)
