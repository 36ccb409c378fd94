import hashlib
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc import CameraModel
from prnuloc.camera import archive
from prnuloc.errors import ModelError, OutputError

VERSION_1 = Path(__file__).with_name("version-1.prnu")


def test_a_saved_model_loads_unchanged(model, tmp_path):
    path = tmp_path / "Körper 1.prnu"
    model.save(path)
    loaded = CameraModel.load(path)
    assert (
        loaded.sha256
        == model.sha256
        == replace(loaded).sha256
        == hashlib.sha256(path.read_bytes()).hexdigest()
    )
    assert json.loads(json.dumps(loaded.summary())) == model.summary() | {"name": "Körper 1"}
    assert loaded.references == model.references
    np.testing.assert_array_equal(loaded.predictor.table, model.predictor.table)
    np.testing.assert_array_equal(loaded.prior.quality, model.prior.quality)
    with np.load(path, allow_pickle=False) as arrays:
        np.testing.assert_array_equal(arrays["fingerprint"], model.fingerprint)


def test_a_version_1_file_opens_whole(tmp_path):
    camera = CameraModel.load(VERSION_1)
    assert (camera.shape, camera.noise.sigma, list(camera.predictor.scales)) == ((64, 96), 3, [32, 48])
    assert [reference.name for reference in camera.references] == [f"array {n}" for n in range(1, 7)]
    assert camera.set_aside[0].reason == "a duplicate of array 1"
    camera.save(tmp_path / "new.prnu")
    again = CameraModel.load(tmp_path / "new.prnu")
    assert (camera.format_version, again.format_version, again.references) == (1, 2, camera.references)
    with np.load(VERSION_1) as stored:
        for model in (camera, again):
            prior = model.prior
            np.testing.assert_array_equal(
                stored["prior"], [prior.gain, *prior.trait_effects, *prior.quality.flat]
            )
            np.testing.assert_array_equal(stored["fingerprint"], model.fingerprint)
            np.testing.assert_array_equal(stored["theta"], model.predictor.theta)


def test_saving_replaces_nothing_unasked(model, tmp_path):
    (path := tmp_path / "a.prnu").write_text("mine")
    with pytest.raises(OutputError, match="exists"):
        model.save(path)
    assert path.read_text() == "mine"
    model.save(path, overwrite=True)
    assert CameraModel.load(path).shape == model.shape


def assert_refused(path, cause=""):
    with pytest.raises(ModelError, match=rf"^[^\n]*{path.name}: [^\n]*{cause}[^\n]*$"):
        CameraModel.load(path)


def test_any_flipped_bit_in_the_headers_is_noticed(tmp_path):
    data, path = VERSION_1.read_bytes(), tmp_path / "bad.prnu"
    for position in [*range(100), *range(100, len(data), 499), *range(len(data) - 700, len(data))]:
        damaged = bytearray(data)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        assert_refused(path)


@given(share=st.floats(0, 0.99999))
def test_a_truncated_file_is_noticed(tmp_path, share):
    data = VERSION_1.read_bytes()
    (tmp_path / "cut.prnu").write_bytes(data[: int(len(data) * share)])
    assert_refused(tmp_path / "cut.prnu")


def test_foreign_files_are_named_as_such(tmp_path):
    assert_refused(tmp_path / "missing.prnu", "cannot be read")
    assert_refused(tmp_path, "not a file")
    (tmp_path / "text.prnu").write_text("hello")
    assert_refused(tmp_path / "text.prnu", "not a prnuloc camera model")
    np.savez(tmp_path / "plain.npz", fingerprint=np.zeros((64, 64)))
    assert_refused(tmp_path / "plain.npz", "not a prnuloc camera model")


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.prnu", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("manifest.json", json.dumps({"format": archive.FORMAT, "version": 3}))
    assert_refused(tmp_path / "new.prnu", "version 3.*upgrade")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda manifest, arrays: manifest.pop("settings"),
        lambda manifest, arrays: manifest["settings"].update(levels=10**6),
        lambda manifest, arrays: manifest["references"][0].update(iso="high"),
        lambda manifest, arrays: manifest["references"].pop(),
        lambda manifest, arrays: arrays.pop("theta"),
        lambda manifest, arrays: arrays.update(prior=np.ones(3)),
        lambda manifest, arrays: arrays["fingerprint"].fill(np.nan),
        lambda manifest, arrays: arrays["fingerprint"].fill(1e30),
        lambda manifest, arrays: arrays["prior"].fill(1e30),
        lambda manifest, arrays: arrays["prior"].fill(0),
        lambda manifest, arrays: arrays["theta"].fill(1e300),
        lambda manifest, arrays: arrays["r2"].fill(1e300),
        lambda manifest, arrays: arrays["scales"].__imul__(10**9),
        lambda manifest, arrays: manifest["references"][0].update(pce=1e300),
        lambda manifest, arrays: manifest["references"][0].update(orientation=99),
        lambda manifest, arrays: arrays.update(fingerprint=np.zeros(64, np.float32)),
    ],
)
def test_inconsistent_contents_under_a_good_checksum_are_refused(tmp_path, spoil):
    with VERSION_1.open("rb") as file:
        manifest, arrays, _ = archive.read_archive(file)
    spoil(manifest, arrays)
    with (tmp_path / "odd.prnu").open("wb") as file:
        archive.write_archive(file.write, manifest, arrays)
    assert_refused(tmp_path / "odd.prnu", "inconsistent")
