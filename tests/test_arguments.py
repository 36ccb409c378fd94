"""A wrong argument of the API gives an error that names it."""

from pathlib import Path

import pytest

import prnuloc

RELEASE = Path(__file__).parent / "batch/release"
PHOTO, CAMERA = RELEASE / "photos/own.jpg", RELEASE / "camera.prnu"


@pytest.mark.parametrize(
    "call",
    [
        lambda: prnuloc.localize(PHOTO, CAMERA, progress=None),
        lambda: prnuloc.enroll(PHOTO, progress=None),
        lambda: prnuloc.verify(RELEASE, progress=None),
    ],
)
def test_progress_is_a_function(call):
    with pytest.raises(prnuloc.PrnulocError, match="progress takes a function"):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda path: prnuloc.localize(path, CAMERA),
        lambda path: prnuloc.identify(PHOTO, [path]),
        lambda path: prnuloc.enroll(path),
        lambda path: prnuloc.verify(path),
        lambda path: prnuloc.evaluate(path, "out"),
        lambda path: prnuloc.evaluate(RELEASE, path),
        lambda path: prnuloc.CameraModel.load(CAMERA).save(path),
        lambda path: prnuloc.CameraModel.load(CAMERA).export_fingerprint(path),
        lambda path: prnuloc.CameraModel.from_fingerprint(path),
    ],
)
def test_a_path_holds_no_nul(call):
    with pytest.raises(prnuloc.PrnulocError, match=r"a\\x00b.*NUL"):
        call("a\0b.npy")


def test_the_public_names_are_listed():
    assert {"localize", "verify"} <= set(dir(prnuloc)) == set(prnuloc.__all__)
