import csv
import json
import shutil

import numpy as np
import pytest

import prnuloc
from prnuloc.cli import run
from prnuloc.clues.evidence_model import shipped
from prnuloc.errors import DatasetError, OutputError, PhotoError, SettingsError
from prnuloc.evaluation import experiment
from prnuloc.evaluation.overlays import COLOURS, overlay
from prnuloc.evaluation.scores import THRESHOLDS, boundary_f1, region_f1
from prnuloc.evaluation.summary import pick
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import encode_jpeg, encode_png
from tests.batch.test_workers import cluster
from tests.simulated import EDIT


@pytest.fixture
def camera(workspace):
    shutil.copy("camera.prnu", "dataset/simulated")
    return workspace / "dataset/simulated"


@pytest.fixture
def trials(monkeypatch):
    """The methods and quality of each trial that is run. Nothing is drawn."""
    seen, run_trial = [], experiment.run_trial

    def watched(trial):
        seen.append((tuple(request["method"] for request in trial.requests.values()), trial.quality))
        return run_trial(trial)

    monkeypatch.setattr(experiment, "run_trial", watched)
    monkeypatch.setattr(experiment, "write_outputs", lambda *_: None)
    return seen


def test_the_command_scores_what_localize_gives(workspace, capsys):
    camera = (workspace / "dataset/simulated").rename(workspace / "dataset/=1|<b>")
    (camera / "ground-truth/hard-1.png").write_bytes(encode_png(EDIT * np.uint8(90)))
    command = ["evaluate", "dataset", "--method", "SO+MS", "--method", "etps+mo+ms", "-o", "out"]
    assert run([*command, "--quality", "90", "--json"]) == 0
    printed, out = json.loads(capsys.readouterr().out), workspace / "out"
    assert printed == json.loads(json.dumps(prnuloc.Evaluation.load(out / "results.json").to_dict()))

    result = prnuloc.localize(
        camera / "tampered-realistic/hard-1.png", prnuloc.enroll(camera / "reference"), method="so+ms"
    )
    for measure, score in {"region": region_f1, "boundary": boundary_f1}.items():
        best, peak, mask = pick(
            printed["scores"], quality=None, subset="hard+mixed", method="so+ms", measure=measure
        )
        expected = max(score(EDIT, result.mask_at(threshold)) for threshold in THRESHOLDS)
        assert best["value"] == peak["value"] == pytest.approx(expected, abs=1e-4)
        assert mask["value"] == pytest.approx(score(EDIT, result.mask), abs=1e-4)
    verdicts = pick(printed["verdicts"], quality=None, subset="all", method="so+ms")
    assert [(row["kind"], row["tampered"]) for row in verdicts] == [("forged", 1), ("pristine", 0)]
    original, resaved = pick(printed["photos"], kind="forged")
    assert original["methods"] != resaved["methods"]

    assert r"=1\|\<b\>" in (out / "report.md").read_text()
    assert (
        next(csv.DictReader((out / "photos.csv").read_text("utf-8-sig").splitlines()))["camera"] == "'=1|<b>"
    )
    assert len(list(out.glob("*.png"))) == 4
    assert run(command) == 0
    assert "0 of 1" in capsys.readouterr().out
    assert not list(out.glob("jpeg-*"))


def test_a_rerun_does_only_what_is_missing_or_changed(camera, trials):
    def run_anew(**options):
        trials.clear()
        prnuloc.evaluate("dataset", "out", **options)
        return trials

    assert run_anew(methods="st") == [(("st",), None)] * 2
    assert run_anew(methods="st") == []
    assert set(run_anew(methods=["st", "so+aw"], qualities=[80])) == {
        (("so+aw",), None),
        (("st", "so+aw"), 80),
    }
    (camera / "ground-truth/hard-1.png").write_bytes(encode_png(np.roll(EDIT, 8, axis=0)))
    assert len(run_anew(methods="st")) == 1
    assert len(run_anew(methods="st", settings=prnuloc.Settings(threshold=0.3))) == 2
    shutil.copy("other.prnu", camera / "camera.prnu")
    assert len(run_anew(methods="st")) == 2


def test_new_weights_or_an_edited_record_give_new_scores(camera, workspace, trials, monkeypatch):
    first = prnuloc.evaluate("dataset", "out")
    record = next(path for path in workspace.glob("out/**/result.json") if '"tampered"' in path.read_text())
    record.write_text(record.read_text().replace('"tampered"', '"inconclusive"'))
    assert prnuloc.evaluate("dataset", "out") == first and len(trials) == 3
    monkeypatch.setitem(vars(shipped()), "sha256", "0" * 64)
    assert prnuloc.evaluate("dataset", "out").evidence_model == "0" * 64 and len(trials) == 5


def test_a_cluster_gives_the_local_results(camera, workspace):
    command = ["evaluate", "dataset", "--method", "learned", "so+ms", "-o"]
    assert run([*command, "local"]) == 0
    (workspace / "elsewhere").mkdir()
    with cluster(workspace / "elsewhere", 1) as (address, _):
        assert run([*command, "remote", "--scheduler", address]) == 0
    assert (workspace / "remote/results.json").read_bytes() == (workspace / "local/results.json").read_bytes()


def test_untouched_photos_alone_give_false_alarms(camera, workspace):
    shutil.rmtree(camera / "tampered-realistic")
    evaluation = prnuloc.evaluate(camera, "out")
    assert evaluation.scores == []
    assert "0 of 1 [0%, 79%]" in (workspace / "out/report.md").read_text()


@pytest.mark.parametrize(
    ("mask", "cause"), [(EDIT[:100], "the mask is 512x100"), (EDIT & False, "the mask marks nothing")]
)
def test_a_bad_mask_is_named(camera, workspace, mask, cause):
    (camera / "ground-truth/hard-1.png").write_bytes(encode_png(mask))
    with pytest.raises(DatasetError, match=rf"ground-truth.hard-1\.png: {cause}"):
        prnuloc.evaluate("dataset", "out", methods="st")
    assert not (workspace / "out/report.md").exists()


def test_a_copy_of_a_reference_cannot_count_as_pristine(camera):
    (camera / "pristine/1.jpg").write_bytes(encode_jpeg(read_photo("reference/1.jpg").pixels, 95))
    with pytest.raises(PhotoError, match=r"pristine.1\.jpg: .*reference"):
        prnuloc.evaluate("dataset", "out", methods="st")


def test_other_files_are_not_replaced(camera, workspace):
    (workspace / "report.md").write_text("mine")
    with pytest.raises(OutputError, match="--overwrite"):
        prnuloc.evaluate("dataset", ".")
    assert (workspace / "report.md").read_text() == "mine"


@pytest.mark.parametrize(
    "options",
    [
        {"methods": []},
        {"methods": "best"},
        {"qualities": [0]},
        {"baseline": "sg"},
        {"resample": "pixel"},
        {"progress": None},
        {"settings": {}},
        {"methods": None},
        {"models": "a\0"},
    ],
)
def test_bad_options_are_refused(tmp_path, options):
    with pytest.raises(SettingsError):
        prnuloc.evaluate(tmp_path, tmp_path, **options)


def test_overlay_colours():
    tinted = overlay(np.zeros((1, 4, 3)), np.array([[1, 0, 1, 0]], bool), np.array([[1, 1, 0, 0]], bool))
    np.testing.assert_allclose(tinted[0], 0.7 * np.array([*COLOURS.values(), (0, 0, 0)]), atol=1)
    assert tinted[0, :3].argmax(axis=1).tolist() == [1, 0, 2]
