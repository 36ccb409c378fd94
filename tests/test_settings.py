import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest

from prnuloc.cli import run
from prnuloc.errors import SettingsError
from prnuloc.settings import (
    PAPER_METHODS,
    MultiScaleSettings,
    NoiseSettings,
    SegmentationSettings,
    Settings,
    WindowSettings,
    method_name,
)


def test_the_paper_has_twenty_methods_in_any_letter_case():
    assert len(set(PAPER_METHODS)) == 20
    assert method_name("EG-ETPS+MO+MS") == "eg-etps+mo+ms"
    with pytest.raises(SettingsError, match="choose one of"):
        method_name("best")


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        (Settings, "threshold", 1),
        (Settings, "threshold", "0.5"),
        (Settings, "significance", None),
        (Settings, "ms", {"drift": 0}),
        (NoiseSettings, "sigma", float("nan")),
        (NoiseSettings, "levels", 3.5),
        (SegmentationSettings, "slic_iterations", True),
        (MultiScaleSettings, "beta0", -1),
        (WindowSettings, "square_scales", ()),
        (WindowSettings, "square_scales", (30,)),
        (WindowSettings, "superpixel_scales", (64, 32)),
        (WindowSettings, "orientations", (1,)),
    ],
)
def test_a_bad_value_is_refused_by_name(group, name, value):
    with pytest.raises(SettingsError, match=name):
        group(**{name: value})


def test_equal_settings_are_stored_alike():
    loose = WindowSettings(square_scales=[np.int64(32)], xi=1)
    assert json.dumps(asdict(loose)) == json.dumps(asdict(WindowSettings(square_scales=(32,), xi=1.0)))


def test_settings_load_no_heavy_library():
    code = "import sys, prnuloc.settings; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        "enroll photos -o camera.prnu --levels 2.5",
        "enroll photos -o camera.prnu --threads 1.5",
        "localize photo.jpg -c camera.prnu -o out --st.window 127.6",
        "localize photo.jpg -c camera.prnu -o out --windows.square-scales 32 64.4",
        "fingerprint import pattern.npy -o camera.prnu --levels 25e-1",
    ],
)
def test_a_fraction_is_refused_where_a_whole_number_is_due(command, capsys):
    assert run(command.split()) == 2
    assert "takes a whole number" in capsys.readouterr().err
