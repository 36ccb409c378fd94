"""What a run makes of the results, failures and edits that it finds in its folder."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from prnuloc import CameraModel
from prnuloc.batch import collection, models, output
from prnuloc.cli import photos
from prnuloc.errors import ModelError
from prnuloc.imaging.reading import read_photo
from prnuloc.progress import silent
from tests.batch.small import LOCALIZE, OUT, contents, edit, table, verdicts
from tests.batch.test_collection import identification, localization

BOTH = {"photos/own.jpg": "inconclusive", "photos/foreign.jpg": "camera-not-matched"}
FOREIGN_ALONE = "localize photos/foreign.jpg -c camera.prnu -o out"


def save_another_model(path):
    model = CameraModel.load("camera.prnu")
    replace(model, fingerprint=np.roll(model.fingerprint, 9)).save(path, overwrite=True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"verdict": "tampered"}, "was edited: verdict was changed"),
        ({"verdict": "tampered", "checksums": None}, "was edited: its checksums were removed"),
        ({"verdict": "tampered", "mend": True}, "what was written said inconclusive"),
        ({"marked_share": None}, "was edited: marked_share was removed"),
        ({"match": {}, "mend": True}, "part of it is missing"),
    ],
)
def test_an_edited_record_is_refused_and_never_republished(prnuloc, changes, words):
    prnuloc(LOCALIZE)
    whole = contents()
    edit("out/own/result.json", **changes)
    edited = contents(OUT / "own")
    for line in (LOCALIZE, FOREIGN_ALONE, LOCALIZE):
        printed = prnuloc(line, 1)
        assert (
            printed.count(words) == 1
            and "foreign.jpg: camera-not" in printed
            and "own.jpg: tamp" not in printed
        )
        assert verdicts() == BOTH | {"photos/own.jpg": "failed"} and contents(OUT / "own") == edited
        assert words in prnuloc("verify out", 1)
    prnuloc(f"{LOCALIZE} --overwrite")
    assert contents() == whole


def test_an_edited_manifest_stops_the_run(prnuloc):
    prnuloc(LOCALIZE)
    edit("out/manifest.json", results={})
    assert "manifest.json: was edited: results was changed; use --overwrite" in prnuloc(LOCALIZE, 1)
    assert "2 finished earlier" in prnuloc(f"{LOCALIZE} --overwrite")
    prnuloc("verify out")


def test_a_replaced_photo_with_a_new_namesake_has_one_row(prnuloc):
    prnuloc(LOCALIZE)
    Path("photos/own.jpg").rename("photos/own.jpeg")
    shutil.copy("photos/foreign.jpg", "photos/own.jpg")
    prnuloc(LOCALIZE, 1)
    assert "holds a result of another photo" in table()["photos/own.jpg"]["cautions"]
    prnuloc(f"{LOCALIZE} --overwrite")
    assert verdicts() == BOTH | {
        "photos/own.jpg": "camera-not-matched",
        "photos/own.jpeg": "inconclusive",
    }
    assert not any(row["error"] for row in table().values())


def test_a_renamed_input_folder_adds_no_rows(prnuloc):
    Path("photos/sub").mkdir()
    shutil.copy("photos/foreign.jpg", "photos/sub/own.jpg")
    Path("photos/bad.jpg").write_text("no photo")
    prnuloc(LOCALIZE, 1)
    Path("photos").rename("moved")
    assert "3 finished earlier" in prnuloc(LOCALIZE.replace("photos", "moved"), 1) and len(table()) == 4
    prnuloc(LOCALIZE.replace("photos", "moved") + " --case 1 --overwrite", 1)
    assert len(table()) == 4 and all(photo.startswith("moved/") for photo in table())


def test_a_namesake_from_elsewhere_replaces_nothing(prnuloc):
    prnuloc(LOCALIZE)
    shutil.copy("photos/foreign.jpg", "own.jpg")
    prnuloc("localize own.jpg -c camera.prnu -o out --overwrite")
    assert verdicts() == BOTH | {"own.jpg": "camera-not-matched"}


def test_a_refused_rerun_changes_nothing(prnuloc):
    digest = re.search("Digest.*", prnuloc(f"{LOCALIZE} --case 7"))[0]
    before, printed = contents(), prnuloc(LOCALIZE, 1)
    assert printed.count("another case number") == 2 and digest in printed and contents() == before


def test_identify_leaves_no_stale_report(prnuloc):
    prnuloc(LOCALIZE)
    (OUT / "own/notes.txt").write_text("mine")
    assert "Report" not in prnuloc("identify photos/own.jpg -c camera.prnu -o out --overwrite")
    assert set(contents(OUT / "own")) == {Path("result.json"), Path("notes.txt")}
    prnuloc("verify out")


def test_a_failure_stays_listed_until_it_is_mended_or_dropped(prnuloc):
    Path("bad.jpg").write_text("no photo")
    prnuloc("localize photos/own.jpg bad.jpg typo.jpg -c camera.prnu -o out", 1)
    prnuloc(FOREIGN_ALONE)
    assert verdicts() == BOTH | {"bad.jpg": "failed", "typo.jpg": "failed"}
    assert "typo.jpg: is gone" in prnuloc(f"{FOREIGN_ALONE} --overwrite")
    assert verdicts() == BOTH | {"bad.jpg": "failed"}
    shutil.copy("photos/own.jpg", "bad.jpg")
    prnuloc("localize photos/../bad.jpg -c camera.prnu -o out")
    assert "failed" not in verdicts().values() and len(table()) == 3


def test_a_removed_or_added_result_is_named(prnuloc):
    prnuloc(LOCALIZE)
    shutil.rmtree("out/own")
    printed = prnuloc(FOREIGN_ALONE)
    assert "out/own: is gone" in printed and "Before this run" in printed and len(table()) == 1
    prnuloc(LOCALIZE.replace("out", "elsewhere"))
    shutil.copytree("elsewhere/own", "out/merged")
    assert "had listed them: merged" in prnuloc(FOREIGN_ALONE) and verdicts() == BOTH


@pytest.mark.parametrize("killed", [True, False])
def test_results_of_a_stopped_overwrite_are_not_taken_for_edits(prnuloc, monkeypatch, killed):
    prnuloc(LOCALIZE)
    with monkeypatch.context() as patch:
        if killed:
            patch.setattr(output.ResultsFolder, "conclude", lambda self: None)
        outcomes = collection.examine(localization(case="7"), list(map(Path, BOTH)), OUT, overwrite=True)
        next(outcomes)
        outcomes.close()
    if killed:
        assert "a run was stopped" in prnuloc("verify out", 1)
    else:
        assert table()["photos/own.jpg"]["case"] == "7"
    assert "finished earlier" in prnuloc(f"{LOCALIZE} --case 7 --overwrite")
    prnuloc("verify out")


def test_a_photo_without_a_suffix_may_lie_in_the_output_folder(prnuloc):
    Path("photos/own.jpg").rename("photos/own")
    line = "localize photos -c camera.prnu -o photos"
    assert "photos/own: inconclusive" in prnuloc(line) and "2 finished earlier" in prnuloc(line)
    prnuloc("verify photos")


def test_links_that_loop_fail_alone(prnuloc):
    for first, second in (("a.prnu", "b.prnu"), ("photos/a.jpg", "photos/b.jpg")):
        Path(first).symlink_to(Path(second).name)
        Path(second).symlink_to(Path(first).name)
    printed = prnuloc("identify photos -c . -o out", 1)
    assert re.findall(r"prnuloc: (\S+): cannot be read", printed) == [
        "a.prnu",
        "b.prnu",
        "photos/a.jpg",
        "photos/b.jpg",
    ]
    assert verdicts()["photos/own.jpg"] == "matched"


def test_a_model_replaced_during_a_batch_is_not_used(prnuloc, monkeypatch):
    prnuloc(LOCALIZE.replace("out", "undisturbed"))
    for copy in range(3):
        shutil.copy("photos/own.jpg", f"photos/z{copy}.jpg")
    monkeypatch.setenv("PRNULOC_THREADS", "1")
    monkeypatch.setattr(photos, "_print_localization", lambda *_: save_another_model("camera.prnu"))
    prnuloc(LOCALIZE)
    assert [row["matched"] for row in table().values()] == ["False", *["True"] * 4]
    assert contents(OUT / "own") == contents(Path("undisturbed/own"))


def test_a_worker_refuses_a_replaced_model_and_another_program(prnuloc, monkeypatch):
    shutil.copy("camera.prnu", "first.prnu")
    tasks, photo = (localization(), identification("first.prnu", "camera.prnu")), read_photo("photos/own.jpg")
    save_another_model("camera.prnu")
    monkeypatch.setattr(models, "_held", {})  # As in another process.
    for task in tasks:
        with pytest.raises(ModelError, match=r"camera\.prnu: changed during the run"):
            task.run(photo, None, silent)
        with pytest.raises(ModelError, match="another version"):
            replace(task, request=task.request | {"evidence_model": os.urandom(32).hex()}).run(
                photo, None, silent
            )
