"""Folders that prnuloc 0.1.0 wrote."""

import shutil
from pathlib import Path

import pytest

from tests.batch.small import LOCALIZE, OUT, RELEASE, contents, edit, replace_text, table, verdicts

ADD = "localize new.jpg -c camera.prnu -o out"


@pytest.fixture(autouse=True)
def released(prnuloc):
    shutil.copytree(RELEASE / "results", OUT)
    shutil.copy("photos/own.jpg", "new.jpg")


def test_it_is_listed_whole_and_can_be_added_to(prnuloc):
    before = table()
    prnuloc(ADD)
    after = table()
    assert after.pop("new.jpg")["verdict"] == "inconclusive"
    assert after.keys() == before.keys() and all(before[key].items() <= after[key].items() for key in before)
    assert after["photos/own.jpg"]["case"] == "26-041"
    for name in ("own", "foreign"):
        assert contents(OUT / name) == contents(RELEASE / "results" / name)
    assert "Verified: 3 results" in prnuloc("verify out")


def test_its_results_are_replaced_only_on_request(prnuloc):
    before = verdicts()
    assert "another version of prnuloc; use --overwrite" in prnuloc(f"{LOCALIZE} --case 26-041", 1)
    assert verdicts() == before
    prnuloc(f"{LOCALIZE} --overwrite")
    assert "0.1.0" not in prnuloc("verify out")


def test_verify_says_what_it_cannot_check(prnuloc):
    printed = prnuloc("verify out --rerun -c camera.prnu", 1)
    assert "says no-tampering-found, but examined again, by another version" in printed  # It is too small.
    assert printed.count("gives the same verdict") == 1
    printed = prnuloc("verify out")
    assert "0.1.0 wrote 2 of the results" in printed
    assert contents() == contents(RELEASE / "results")
    digest = printed.partition("Digest: ")[2][:64]
    edit("out/own/result.json", smallest_edit=1)
    prnuloc("verify out")
    assert "another digest" in prnuloc(f"verify out --digest {digest}", 1)


def test_once_added_to_it_shows_any_edit(prnuloc):
    prnuloc(ADD)
    edit("out/own/result.json", smallest_edit=1)
    assert "own/result.json: was edited" in prnuloc("verify out", 1)


@pytest.mark.parametrize(
    ("folder", "changes"),
    [
        ("own", {"verdict": "tampered"}),
        ("own", {"reason": "Forged."}),
        ("own", {"match": {}}),
        ("own", {"files": {}}),
        ("own", {"assessable_share": "all"}),
        *(("own", {key: None}) for key in ("format", "regions", "request")),
        ("foreign", {"verdict": "matched"}),
    ],
    ids=str,
)
def test_an_edited_record_is_not_republished(prnuloc, folder, changes):
    edit(OUT / folder / "result.json", **changes)
    assert f"{folder}/result.json: was edited" in prnuloc("verify out", 1)
    assert f"{folder}/result.json: was edited" in prnuloc(ADD, 1)
    assert verdicts()[f"photos/{folder}.jpg"] == "failed"
    prnuloc("verify out", 1)


def test_an_edit_that_only_the_table_shows_stops_the_run(prnuloc):
    edit("out/own/result.json", marked_share=0.5)
    before = contents()
    assert "disagrees with the record on the marked_share of photos/own.jpg" in prnuloc(ADD, 1)
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("results.csv", "777.17", "77.17"),
        ("index.html", ">No tampering found<", ">Tampered<"),
        ("own/report.html", "26-041", "26-042"),
    ],
)
def test_an_edited_page_or_table_is_named(prnuloc, name, old, new):
    replace_text(OUT / name, old, new)
    assert f"{Path('out', name)}: " in prnuloc("verify out", 1)
