import inspect

import numpy as np
import pytest

import prnuloc
from prnuloc import CameraModel, PrnulocError
from prnuloc.errors import SettingsError

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(0, 256, (64, 64, 3), np.uint8)
MODEL = CameraModel.from_fingerprint(RNG.normal(size=(64, 64)))
CALLS = {
    prnuloc.enroll: {"paths": [PIXELS]},
    prnuloc.localize: {"photo": PIXELS, "camera": MODEL},
    prnuloc.identify: {"photo": PIXELS, "camera": MODEL},
    prnuloc.fuse: {"maps": np.zeros((3, 8, 8)), "image": PIXELS},
    prnuloc.superpixels: {"pixels": PIXELS, "count": 4, "algorithm": "eg-etps"},
    prnuloc.noise_residual: {"pixels": PIXELS},
    prnuloc.evaluate: {"dataset": "dataset", "output": "output"},
    CameraModel.load: {"path": "camera.prnu"},
    CameraModel.from_fingerprint: {"source": MODEL.fingerprint},
    MODEL.save: {"path": "camera.prnu"},
    MODEL.export_fingerprint: {"path": "camera.npy"},
}
PARAMETERS = [(function, name) for function in CALLS for name in inspect.signature(function).parameters]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("function", "name"), PARAMETERS, ids=lambda part: getattr(part, "__name__", part))
def test_no_argument_of_a_wrong_type_gives_a_raw_error(function, name, tmp_path):
    for value in (object(), 1j, [object()], b"bytes"):
        with pytest.raises(PrnulocError) as caught:
            function(**CALLS[function] | {name: value})
        if name not in CALLS[function] and name not in ("camera", "others"):
            assert str(caught.value).startswith(f"{name} takes ")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"progress": None}, "progress takes a function, not None"),
        ({"settings": {}}, "settings takes a Settings, not {}"),
        ({"qualities": "90"}, "qualities takes a list of which each is a whole number, not '90'"),
        ({"overwrite": "no"}, "overwrite takes True or False, not 'no'"),
        ({"models": 3}, "models takes a path or None, not 3"),
    ],
)
def test_the_message_says_what_is_taken(options, message):
    with pytest.raises(SettingsError) as caught:
        prnuloc.evaluate("dataset", "output", **options)
    assert str(caught.value) == message


@pytest.mark.parametrize(("function", "name"), [(f, name) for f in CALLS for name in CALLS[f]])
def test_a_nul_in_a_path_is_refused(function, name):
    with pytest.raises(PrnulocError) as caught:
        function(**CALLS[function] | {name: "a\0b.npy"})
    assert name in ("maps", "pixels") or r"a\x00b" in str(caught.value)
