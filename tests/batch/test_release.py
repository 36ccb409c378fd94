"""``release/results`` was written by prnuloc 0.1.0, from the simulated photos and model beside it."""

import shutil
from pathlib import Path

import pytest

from prnuloc.cli import run
from tests.batch.test_collection import contents, table

RELEASE = Path(__file__).parent / "release"


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    Path("results").rename("out")


def test_a_released_folder_is_listed_and_can_be_added_to():
    before = table()
    Path("new.jpg").write_bytes(Path("photos/own.jpg").read_bytes() + b"\0")
    assert run(["localize", "new.jpg", "--camera", "camera.prnu", "-o", "out"]) == 0
    after = table()
    assert after["new.jpg"]["verdict"] == "no-tampering-found"
    for name in ("own", "foreign"):
        assert before[f"photos/{name}.jpg"].items() <= after[f"photos/{name}.jpg"].items()
        assert contents(Path("out", name)) == contents(RELEASE / "results" / name)
