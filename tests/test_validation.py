import json

import pytest

import prnuloc
from prnuloc.cli import run
from prnuloc.errors import ModelError
from tests.simulated import simulated, workspace  # noqa: F401


def test_a_validated_camera_quotes_its_own_rates(workspace, capsys):  # noqa: F811
    assert "photos like this one" in prnuloc.localize("questioned.jpg", "camera.prnu").error_rates.basis
    references = [f"reference/{number}.jpg" for number in range(4)]
    assert run(["enroll", *references, "-o", "own.prnu", "--validate", "--json"]) == 0
    tallies = json.loads(capsys.readouterr().out)["validation"]["tallies"]
    assert {(tally["quality"], tally["photos"]) for tally in tallies} == {(None, 4), (90, 4), (75, 4)}
    found = {tally["side"]: tally["tampered"] for tally in tallies if tally["quality"] is None}
    assert found[None] == 0 < found[140]
    rates = prnuloc.localize("questioned.jpg", "own.prnu").error_rates
    assert "this camera's own" in rates.basis
    assert [total for _, _, total in rates.rows] == [4] * 4
    assert (
        prnuloc.localize(
            "questioned.jpg", "own.prnu", settings=prnuloc.Settings(significance=0.2)
        ).error_rates
        is None
    )


def test_validation_needs_the_references(simulated):  # noqa: F811
    with pytest.raises(ModelError, match="8 of its references are not among"):
        prnuloc.validate(simulated / "camera.prnu", simulated / "photos")
    with pytest.raises(ModelError, match="enrol the camera again"):
        prnuloc.validate(
            prnuloc.CameraModel.from_fingerprint(simulated / "fingerprint.npy"), simulated / "reference"
        )
