import numpy as np
import pytest
from scipy import ndimage
from scipy.io import loadmat, savemat

from prnuloc import CameraModel, identify
from prnuloc.errors import ModelError, OutputError
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.cleanup import clean
from prnuloc.noise.residual import LUMA


@pytest.mark.parametrize("name", ["k.npy", "k.mat", "K.MAT"])
def test_an_exported_fingerprint_identifies_as_well(own, other, model, tmp_path, name):
    model.export_fingerprint(path := tmp_path / name)
    exported = np.load(path) if name == "k.npy" else loadmat(path, appendmat=False)["Fingerprint"]
    np.testing.assert_array_equal(exported, model.fingerprint)
    CameraModel.from_fingerprint(path).save(tmp_path / "k.prnu")
    imported = CameraModel.load(tmp_path / "k.prnu")
    assert (imported.predictor, imported.prior, imported.summary()["imported"]) == (None, None, True)
    assert identify(own.photo(), imported).pce == pytest.approx(identify(own.photo(), model).pce, rel=1e-3)
    assert not identify(other.photo(), imported).matched


def test_exporting_needs_a_known_suffix_and_a_free_name(model, tmp_path):
    with pytest.raises(OutputError, match=r"\.npy, \.mat or \.png"):
        model.export_fingerprint(tmp_path / "k.txt")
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


def imported(array):
    return CameraModel.from_fingerprint(array).fingerprint


def raw_estimate(shape, seed=0):
    """Coloured noise, like the estimate of a camera that demosaics and compresses."""
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), 0.6)


def without_lines(plane):
    for y, x in np.ndindex(2, 2):
        for axis in (0, 1):
            plane[y::2, x::2] -= plane[y::2, x::2].mean(axis, keepdims=True)
    return plane


@pytest.mark.parametrize("shape", [(64, 64), (241, 317), (130, 4200)])
def test_a_clean_fingerprint_is_not_cleaned_again(shape):
    cleaned = clean(raw_estimate(shape))
    np.testing.assert_allclose(imported(cleaned), cleaned / cleaned.std(), atol=1e-3)


def test_what_prnu_python_has_cleaned_is_not_cleaned_again(data):
    cleaned = np.load(data / "peers/residual-512.npy").astype(np.float32)
    np.testing.assert_allclose(imported(cleaned), cleaned / cleaned.std(), atol=1e-3)


def test_raw_and_half_cleaned_estimates_are_cleaned():
    raw = raw_estimate((240, 320))
    periodic = without_lines(raw + 0.1 * np.cos(np.indices(raw.shape).sum(axis=0) * np.float32(np.pi / 4)))
    colours = np.dstack([without_lines(raw_estimate(raw.shape, seed)) for seed in range(3)])
    for estimate, luma in ((raw, raw), (periodic, periodic), (colours, colours @ LUMA)):
        expected = clean(luma)
        np.testing.assert_allclose(imported(estimate), expected / expected.std(), atol=1e-3)


def test_a_fingerprint_is_found_in_a_struct(model, other_model, tmp_path):
    fields = {"name": "d70", "predictors": [{"window": 64}], "prnu": model.fingerprint}
    fields["stats"] = {"mean": other_model.fingerprint}
    savemat(path := tmp_path / "k.mat", {"camera_model": fields})
    assert np.allclose(imported(path), imported(model.fingerprint), atol=1e-4)
    chosen = CameraModel.from_fingerprint(path, variable="camera_model.stats.mean")
    assert np.allclose(chosen.fingerprint, imported(other_model.fingerprint), atol=1e-4)


def test_a_real_struct_is_imported(data):
    assert imported(data / "formats/awkward/struct-fingerprint.mat").shape == (96, 128)


def test_the_picture_shows_the_pattern_around_mid_grey(model, tmp_path):
    model.export_fingerprint(tmp_path / "k.png")
    picture = read_photo(tmp_path / "k.png").pixels[..., 0]
    assert picture.mean() == pytest.approx(127.5, abs=1) and picture.std() == pytest.approx(42, abs=2)
    assert np.corrcoef(picture.ravel(), model.fingerprint.ravel())[0, 1] > 0.99
