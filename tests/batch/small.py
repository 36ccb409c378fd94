"""Commands on a camera so small that a run takes a moment, and the edits that tests make to their results."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from prnuloc.cli import run
from prnuloc.report.checksums import encode_checked

RELEASE = Path(__file__).parent / "release"
"""``results`` was written by prnuloc 0.1.0, from the simulated photos and model beside it."""
OUT = Path("out")
LOCALIZE = "localize photos -c camera.prnu -o out"


@pytest.fixture
def prnuloc(tmp_path, monkeypatch, capsys):
    """Runs a command beside ``camera.prnu``, ``photos/own.jpg`` and ``photos/foreign.jpg``."""
    shutil.copytree(RELEASE, tmp_path / "work", ignore=shutil.ignore_patterns("results", "broken.jpg"))
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PRNULOC_DEBUG", "1")

    def prnuloc(line, status=0):
        found, printed = run(line.split()), capsys.readouterr()
        assert found == status, printed
        return printed.out if "--json" in line else printed.out + printed.err

    return prnuloc


def contents(folder=OUT):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def table():
    """The rows of the CSV by photo, of which none may have two."""
    with (OUT / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({row["photo"] for row in rows}) == len(rows)
    return {row["photo"]: row for row in rows}


def verdicts():
    return {photo: row["verdict"] for photo, row in table().items()}


def edit(path, *, mend=False, **changes):
    """Change keys of a JSON file, or remove those given as None. `mend` makes its checksums fit."""
    document = json.loads(Path(path).read_text()) | changes
    document = {key: value for key, value in document.items() if changes.get(key, "") is not None}
    Path(path).write_bytes(
        encode_checked(document) if mend else json.dumps(document, indent=2).encode() + b"\n"
    )


def replace_text(path, old, new):
    content = Path(path).read_bytes()
    assert old.encode() in content
    Path(path).write_bytes(content.replace(old.encode(), new.encode()))
