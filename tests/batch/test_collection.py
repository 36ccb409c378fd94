import errno
import json
import os
import shutil
import threading
from pathlib import Path

import pytest

from prnuloc.batch.collection import examine
from prnuloc.batch.models import ModelFile
from prnuloc.batch.output import holding
from prnuloc.batch.places import new_folders
from prnuloc.batch.tasks import Task
from prnuloc.errors import ModelError, OutputError
from prnuloc.files import PARTIAL
from prnuloc.imaging.discovery import find_photos
from prnuloc.progress import silent
from prnuloc.report.record import identification_request, localization_request
from prnuloc.settings import Settings
from tests.batch.small import OUT, contents, table

pytestmark = pytest.mark.usefixtures("workspace")


def localization(camera="camera.prnu", settings=Settings(), case=None):
    model = ModelFile.open(Path(camera))
    return Task(localization_request(model.sha256, "learned", settings, "auto", case), (model,))


def identification(*cameras):
    models = tuple(ModelFile.note(Path(camera)) for camera in cameras)
    return Task(identification_request([model.sha256 for model in models], "auto"), models)


def localize(paths="photos", output=OUT, task=None, **options):
    return list(examine(task or localization(), find_photos(paths), output, **options))


def redone(outcomes):
    assert not any(outcome.error for outcome in outcomes)
    return [outcome.photo.stem for outcome in outcomes if not outcome.reused]


def test_bad_files_are_listed_and_the_rest_go_on():
    Path("photos/cut.jpg").write_bytes(Path("questioned.jpg").read_bytes()[:9000])
    shutil.copy("reference/0.jpg", "photos/known.jpg")
    outcomes = localize(["photos", "absent.jpg"])
    assert [outcome.photo for outcome in outcomes] == find_photos(["photos", "absent.jpg"])
    rows = table()
    assert {Path(photo).stem: row["verdict"] for photo, row in rows.items()} == {
        "forged": "tampered",
        "untouched": "no-tampering-found",
        "foreign": "camera-not-matched",
        "known": "no-tampering-found",
        **dict.fromkeys(("cut", "absent"), "failed"),
    }
    assert rows["photos/cut.jpg"]["error"].startswith("photos/cut.jpg: damaged")
    assert {path.name for path in OUT.iterdir()} == {
        "foreign",
        "forged",
        "untouched",
        "known",
        "index.html",
        "results.csv",
        "manifest.json",
    }


def test_a_run_without_any_result_leaves_nothing():
    assert localize("absent.jpg", OUT / "deep")[0].error
    Path("camera.prnu").write_bytes(b"damaged")
    with pytest.raises(ModelError, match=r"camera\.prnu"):
        localize()
    assert not OUT.exists()


def test_a_rerun_does_only_what_is_unfinished_and_gives_the_same_bytes(monkeypatch):
    localize()
    whole = contents()
    assert redone(localize()) == redone(localize(overwrite=True)) == []
    (OUT / "forged/mask.png").unlink()
    os.truncate(OUT / "foreign/result.json", 100)
    (OUT / f"{PARTIAL}left-by-a-kill").mkdir()
    (OUT / f"{PARTIAL}left-by-a-kill/mask.png").touch()
    shutil.copytree(OUT / f"{PARTIAL}left-by-a-kill", OUT / f"untouched/{PARTIAL}too")
    monkeypatch.setenv("PRNULOC_THREADS", "3")
    assert redone(localize()) == ["foreign", "forged"]
    assert contents() == whole


def test_a_full_disk_stops_the_run_and_a_rerun_finishes_it(monkeypatch):
    def fsync(descriptor):
        if list(OUT.glob("[!.]*/result.json")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full, pytest.raises(OutputError, match="No space"):
        full.setattr(os, "fsync", fsync)
        localize()
    assert len(contents()) == 4
    assert len(redone(localize())) == 2 and len(table()) == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "another photo"),
        ({"camera": Path("other.prnu")}, "another camera model"),
        ({"settings": Settings(significance=0.001)}, "other settings"),
        ({"case": "7"}, "another case number"),
    ],
)
def test_another_result_is_replaced_only_on_request(change, words):
    localize("questioned.jpg")
    (OUT / "questioned/notes.txt").write_text("mine")
    before, task = contents(OUT / "questioned"), localization(**change)
    if not change:
        shutil.copy("photos/untouched.jpg", "questioned.jpg")
    assert f"{words}; use --overwrite" in localize("questioned.jpg", task=task)[0].error
    assert contents(OUT / "questioned") == before
    assert redone(localize("questioned.jpg", task=task, overwrite=True)) == ["questioned"]
    after = contents(OUT / "questioned")
    assert after != before and after.keys() == before.keys()


@pytest.mark.parametrize(
    "name", ["index.html", "results.csv", "manifest.json", "questioned/mask.png", "questioned/result.json"]
)
def test_a_users_file_in_the_way_is_kept(name):
    (OUT / "questioned").mkdir(parents=True)
    (OUT / name).write_text('{"mine": 1}')
    try:
        refusal = localize("questioned.jpg")[0].error
    except OutputError as error:
        refusal = str(error)
    assert f"{name}: already exists" in refusal
    assert contents() == {Path(name): b'{"mine": 1}'}


def test_photos_that_share_a_stem_keep_their_own_folders_as_namesakes_come_and_go():
    (first,) = localize("photos/forged.jpg")
    Path("photos/sub").mkdir()
    Path("photos/foreign.jpg").rename("photos/FORGED.jpeg")
    Path("photos/untouched.jpg").rename("photos/sub/forged.jpg")
    outcomes = localize()
    assert [outcome.reused for outcome in outcomes] == [False, True, False] and outcomes[
        1
    ].folder == first.folder
    assert len({outcome.folder.name.lower() for outcome in outcomes}) == len(table()) == 3
    assert redone(localize("photos/sub")) == []


def test_any_name_gives_a_folder_inside_the_output():
    names = [
        "...jpg",
        " .jpg",
        "index.html.jpg",
        "é" * 125 + ".jpg",
        "a\nb:\udcff.jpg",
        "é.jpg",
        "e\u0301.png",
    ]
    for folder in new_folders([Path(name) for name in names], OUT, []).values():
        (OUT / folder).mkdir(parents=True)
    assert len(list(OUT.glob("[!.]*"))) == len(names) and not (OUT / "index.html").exists()


def test_an_output_folder_inside_the_input_is_not_taken_for_input():
    localize(output=Path("photos/out"))
    assert [outcome.reused for outcome in localize(output=Path("photos/out"))] == [True] * 3


def test_not_even_overwrite_replaces_an_input():
    (OUT / "mask").mkdir(parents=True)
    shutil.copy("questioned.jpg", OUT / "mask/mask.png")
    with pytest.raises(OutputError, match="is an input"):
        localize(OUT / "mask", overwrite=True)


def test_a_second_run_waits_for_the_first():
    waiting, outcomes = threading.Event(), []

    def progress(stage, done, total):
        if stage.startswith("Waiting"):
            waiting.set()

    second = threading.Thread(target=lambda: outcomes.extend(localize("questioned.jpg", progress=progress)))
    with holding(OUT, silent):
        (OUT / "first-run").touch()
        second.start()
        assert waiting.wait(60) and len(contents()) == 1
    second.join()
    assert redone(outcomes) == ["questioned"]


def test_names_stay_text_in_the_index_and_the_table():
    name = "=1+1 <b>&#?%20.jpg"
    Path("questioned.jpg").rename(name)
    localize(name)
    assert list(table()) == [f"'{name}"]
    page = (OUT / "index.html").read_text()
    assert "=1+1 &lt;b&gt;&amp;#?%20.jpg" in page and "./%3D1%2B1%20_b_%26%23_%2520/report.html" in page


def test_identification_is_indexed_and_resumed_too():
    task = identification("camera.prnu", "other.prnu")
    localize("photos/foreign.jpg", task=task)
    assert redone(localize(task=task)) == ["forged", "untouched"]
    assert [row["camera"] for row in table().values()] == ["other", "camera", "camera"]
    assert json.loads((OUT / "forged/result.json").read_text())["verdict"] == "matched"
