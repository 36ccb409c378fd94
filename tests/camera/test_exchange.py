import numpy as np
import pytest
from scipy.io import loadmat, savemat

from prnuloc import CameraModel, identify
from prnuloc.errors import ModelError, OutputError


@pytest.mark.parametrize("name", ["k.npy", "k.mat", "K.MAT"])
def test_an_exported_fingerprint_identifies_as_well(own, other, model, tmp_path, name):
    model.export_fingerprint(path := tmp_path / name)
    exported = np.load(path) if name == "k.npy" else loadmat(path, appendmat=False)["Fingerprint"]
    np.testing.assert_array_equal(exported, model.fingerprint)
    CameraModel.from_fingerprint(path).save(tmp_path / "k.prnu")
    imported = CameraModel.load(tmp_path / "k.prnu")
    assert (imported.predictor, imported.prior, imported.summary()["imported"]) == (None, None, True)
    assert identify(own.photo(), imported).pce > 0.9 * identify(own.photo(), model).pce
    assert not identify(other.photo(), imported).matched


def test_exporting_needs_a_known_suffix_and_a_free_name(model, tmp_path):
    with pytest.raises(OutputError, match=r"\.npy or \.mat"):
        model.export_fingerprint(tmp_path / "k.png")
    model.export_fingerprint(tmp_path / "k.npy")
    with pytest.raises(OutputError, match="exists"):
        model.export_fingerprint(tmp_path / "k.npy")


def test_layout_scale_and_colour_do_not_matter(model):
    plane = model.fingerprint.astype(np.float64)
    expected = CameraModel.from_fingerprint(plane).fingerprint
    for array in (
        np.asfortranarray(plane) * 1e-30,
        np.dstack([plane] * 3),
        1 + plane / 252,
        plane.astype(">f4"),
    ):
        np.testing.assert_allclose(CameraModel.from_fingerprint(array).fingerprint, expected, atol=0.01)


def test_the_variable_of_a_workspace_is_chosen_or_asked_for(own, other_model, model, tmp_path):
    def matches(variables, **options):
        savemat(tmp_path / "w.mat", variables, do_compression=True)
        return identify(own.photo(), CameraModel.from_fingerprint(tmp_path / "w.mat", **options)).matched

    assert matches({"Noisex": other_model.fingerprint, "Fingerprint": model.fingerprint, "sigmaRP": 0.5})
    assert matches({"RP": np.dstack([model.fingerprint] * 3), "name": "d70"})
    assert matches({"a": other_model.fingerprint, "b": model.fingerprint}, variable="b")
    with pytest.raises(ModelError, match=r"w\.mat.*a, b"):
        matches({"a": other_model.fingerprint, "b": model.fingerprint})


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(4096), "H x W"),
        (np.zeros((3, 64, 64)), "H x W"),
        (np.ones((64, 64)), "blank"),
        (np.full((64, 64), np.nan), "NaN"),
        (np.zeros((64, 64), np.uint8), "signed real"),
        (np.array([{}]), "of numbers"),
    ],
)
def test_an_unusable_array_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "k.npy", array)
    with pytest.raises(ModelError, match=rf"k\.npy: .*{cause}"):
        CameraModel.from_fingerprint(tmp_path / "k.npy")


@pytest.mark.parametrize("name", ["k.npy", "k.mat"])
@pytest.mark.parametrize("length", [0, 50, 200, 5000])
def test_a_truncated_file_is_refused(model, tmp_path, name, length):
    model.export_fingerprint(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ModelError, match=f"{name}: not a complete"):
        CameraModel.from_fingerprint(path)


def test_a_matlab_73_file_gets_the_way_out(tmp_path):
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"
    (tmp_path / "k.mat").write_bytes(header.ljust(512, b"\0") + b"\x89HDF\r\n\x1a\n")
    with pytest.raises(ModelError, match=r"k\.mat: MATLAB 7\.3.*-v7"):
        CameraModel.from_fingerprint(tmp_path / "k.mat")
