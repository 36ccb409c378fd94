import shutil

import pytest
from scipy.io import savemat

import prnuloc
from prnuloc.errors import DatasetError
from prnuloc.evaluation.boundaries import boundary_types
from prnuloc.evaluation.dataset import read_dataset


@pytest.fixture
def root(tmp_path):
    for camera in ("Nikon", "Sony α57"):
        for name in ("Hard_1", "software.v2"):
            for path in (
                f"tampered-realistic/{name}.TIF",
                f"Ground-Truth/{name.lower()}.PNG",
                "model.prnu",
                "pristine/._a.TIF",
            ):
                (tmp_path / "set" / camera / path).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / "set" / camera / path).touch()
    (tmp_path / "set/readme.txt").touch()
    (tmp_path / "set/notes").mkdir()
    return tmp_path / "set"


def types(root, text=None):
    table = root.parent / "types.csv"
    table.write_text(text or "", encoding="utf-8")
    return list(
        boundary_types([c for camera in read_dataset(root) for c in camera.cases], text and table).values()
    )


def test_photos_pair_with_masks_in_any_letter_case(root):
    nikon, sony = read_dataset(root)
    assert (sony.name, sony.model.name) == ("Sony α57", "model.prnu")
    assert [(case.name, case.truth.name) for case in nikon.cases] == [
        ("Hard_1", "hard_1.PNG"),
        ("software.v2", "software.v2.PNG"),
    ]
    assert read_dataset(root / "Nikon") == [nikon]
    assert types(root) == ["hard", "hard"]


@pytest.mark.parametrize(
    ("removed", "cause"),
    [("Ground-Truth/hard_1.PNG", r"Hard_1\.TIF: has no mask"), ("model.prnu", "Nikon: needs photos")],
)
def test_what_is_missing_is_named(root, removed, cause):
    (root / "Nikon" / removed).unlink()
    with pytest.raises(DatasetError, match=cause):
        read_dataset(root)


@pytest.mark.parametrize(("folder", "cause"), [("notes", "holds no CAMERA"), ("absent", "cannot be read")])
def test_other_folders_are_refused(root, folder, cause):
    with pytest.raises(DatasetError, match=cause):
        read_dataset(root / folder)


def test_a_table_as_a_spreadsheet_saves_it(root):
    text = "\ufeffTypes;;\n\nBoundary; Name;Camera\n"
    text += "SBF;software.v2.TIF;nikon\n;;\nMixed ;software.v2;Sony α57\nsoft;hard_1;Nikon"
    assert types(root, text) == ["soft", "hard", "soft", "mixed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,type", "headings"),
        ("name,boundary\nHard_1,hard", "line 2: several cameras"),
        ("name,boundary\nnothing,hard", "line 2: there is no forgery"),
        ("camera,name,boundary\nNikon,Hard_1,sharp", "line 2: the boundary 'sharp'"),
        ("camera,name,boundary\nNikon,Hard_1,soft\nNikon,Hard_1,hard", "line 3: .* listed before"),
        ("camera,name,boundary\nNikon,Hard_1,soft", "no boundary for .*software"),
    ],
)
def test_a_doubtful_table_is_refused(root, text, cause):
    with pytest.raises(DatasetError, match=cause):
        types(root, text)


@pytest.mark.parametrize("place", ["Nikon/k.MAT", "Nikon/k.npy", "camera_models/nikon.mat"])
def test_a_fingerprint_serves_where_there_is_neither_model_nor_reference(root, place):
    (root / place).parent.mkdir(exist_ok=True)
    (root / place).touch()
    assert read_dataset(root)[0].model == root / "Nikon/model.prnu"
    (root / "Nikon/model.prnu").unlink()
    assert read_dataset(root)[0].model == root / place
    (root / "Nikon/reference").mkdir()
    (root / "Nikon/reference/1.jpg").touch()
    assert read_dataset(root)[0].model is None


def test_a_dataset_with_fingerprints_and_no_references_is_scored(workspace):
    fingerprint = prnuloc.CameraModel.load("camera.prnu").fingerprint
    savemat("dataset/simulated/model.mat", {"camera_model": {"name": "simulated", "prnu": fingerprint}})
    shutil.rmtree("dataset/simulated/reference")
    photos = prnuloc.evaluate("dataset", "out").photos
    verdicts = {row["kind"]: row["methods"]["learned"]["verdict"] for row in photos}
    assert verdicts["forged"] == "tampered" != verdicts["pristine"]
