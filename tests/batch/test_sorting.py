import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import prnuloc as api
from prnuloc.batch import group_models, sketching
from prnuloc.errors import PhotoError, SettingsError
from prnuloc.imaging.orientation import turn
from prnuloc.imaging.writing import encode_png
from prnuloc.simulation.camera import SimulatedCamera
from tests.batch.small import contents
from tests.batch.test_workers import cluster

GROUP = "group seized -o out --min-photos 3"


@pytest.fixture
def seized(prnuloc):
    """Four photos of a, three of b, two of c at another size, and one of d. Each is turned differently."""
    rng, folder = np.random.default_rng(0), Path("seized")
    folder.mkdir()
    for seed, (name, count) in enumerate({"a": 4, "b": 3, "c": 2, "d": 1}.items()):
        camera = SimulatedCamera((128, 128) if name == "c" else (128, 192), seed, strength=0.015)
        for number, code in enumerate((1, 6, 3, 8)[:count]):
            (folder / f"{name}{number}.png").write_bytes(encode_png(turn(camera.flat_field(rng), code)))
    return folder


def stems(paths):
    return " ".join(path.stem for path in paths)


def rows():
    with Path("out/groups.csv").open(encoding="utf-8-sig", newline="") as file:
        return {Path(row["photo"]).stem: row for row in csv.DictReader(file)}


def test_every_file_ends_in_a_group_or_ungrouped(seized, monkeypatch):
    for copy, original in {"b3": "b0", "b4": "b0", "d1": "d0"}.items():
        shutil.copy(seized / f"{original}.png", seized / f"{copy}.png")
    (seized / "x.png").write_bytes(encode_png(np.zeros((99, 99), np.uint8)))
    (seized / "y.png").write_bytes(encode_png(np.zeros((9, 9), np.uint8)))
    (seized / "z.jpg").write_text("no photo")
    before, steps = contents(Path()), []
    grouping = api.group("seized", progress=lambda *step: steps.append(step))
    assert list(map(stems, grouping.groups)) == ["b0 b1 b2 b3 b4", "a0 a1 a2 a3", "c0 c1"]
    assert (stems(grouping.ungrouped), stems(grouping.failures)) == ("d0 d1 x y z", "z")
    assert {("Photos", 16, 16), ("Comparing", 10, 10)} <= set(steps)
    assert contents(Path()) == before
    monkeypatch.setenv("PRNULOC_THREADS", "3")
    assert api.group(sorted(seized.iterdir())) == grouping


def test_the_command_writes_a_table_a_page_and_models_that_audit_their_groups(seized, prnuloc):
    (seized / "d0.png").rename("=<i>d0.png")
    printed = json.loads(prnuloc("group seized =<i>d0.png -o out --min-photos 3 --audit --json"))
    assert [group["model"] for group in printed["groups"]] == ["out/group-1.prnu", "out/group-2.prnu", None]
    table = rows()
    assert [table[name]["group"] for name in ("a3", "b0", "c1", "'=<i>d0")] == ["1", "2", "3", ""]
    assert (table["b1"]["model"], table["b1"]["reference"]) == ("group-2.prnu", "True")
    page = Path("out/groups.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 10 and "<i>" not in page
    results = [json.loads(path.read_text()) for path in Path("out").glob("group-1-audit-*/*/result.json")]
    assert [(one["match"]["matched"], "reference" in one["flags"]) for one in results] == [(True, True)] * 4


def test_a_rerun_does_only_what_is_left(seized, prnuloc, monkeypatch):
    prnuloc(GROUP)
    whole, calls = contents(), []
    for module, name in ((sketching, "read_photo"), (group_models, "enroll")):

        def spy(*arguments, name=name, function=getattr(module, name), **options):  # noqa: B008
            calls.append(name)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, spy)
    prnuloc(GROUP)
    assert (calls, contents()) == ([], whole)
    cut = next(Path("out/.sketches").rglob("*.npz"))
    cut.write_bytes(cut.read_bytes()[:-40])
    for name in ("groups.csv", "group-2.prnu"):
        Path("out", name).unlink()
    prnuloc(GROUP)
    assert calls == ["read_photo", "enroll"]
    assert all(contents()[name] == content for name, content in whole.items() if ".npz" not in str(name))


def test_another_grouping_is_replaced_only_when_asked_and_then_wholly(seized, prnuloc):
    prnuloc(GROUP)
    shutil.copy("camera.prnu", "out/group-7.prnu")
    before = contents()
    for photo in seized.glob("a*"):
        photo.unlink()
    assert "--overwrite" in prnuloc(GROUP, 1)
    assert contents() == before
    prnuloc(f"{GROUP} --overwrite")
    assert stems(sorted(Path("out").glob("*.prnu"))) == "group-1 group-7"
    assert next(one.name for one in api.CameraModel.load("out/group-1.prnu").references) == "b0.png"


@pytest.mark.parametrize("name", ["groups.csv", "groups.html", "group-1.prnu"])
def test_a_user_s_file_is_not_replaced(seized, prnuloc, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert name in prnuloc(GROUP, 1)
    assert Path("out", name).read_text() == "mine"


def test_a_cluster_gives_the_same_files(seized, prnuloc, tmp_path):
    prnuloc(GROUP)
    with cluster(tmp_path, 1) as (address, _):
        prnuloc(f"group seized -o remote --min-photos 3 --scheduler {address}")
    for name in ("groups.csv", "groups.html", "group-1.prnu", "group-2.prnu"):
        assert Path("remote", name).read_bytes() == Path("out", name).read_bytes()


def test_bad_arguments(seized):
    for options in ({"min_photos": 1}, {"min_photos": 2.5}, {"progress": None}, {"output": 3}):
        with pytest.raises(SettingsError, match=next(iter(options))):
            api.group(seized, **options)
    with pytest.raises(PhotoError, match="no photos"):
        api.group([])


def test_two_real_bodies_of_one_model_stay_apart(data):
    bodies = [sorted((data / "cameras" / f"nikon-d70-{body}" / "reference").iterdir())[:4] for body in "ab"]
    assert api.group([*bodies[0], *bodies[1]]).groups in (bodies, bodies[::-1])
