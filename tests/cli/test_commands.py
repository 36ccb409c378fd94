import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from prnuloc.cli import run
from prnuloc.cli.application import finish_compiling
from prnuloc.imaging.writing import encode_png
from prnuloc.settings import MultiScaleSettings, Settings, WindowSettings

pytestmark = pytest.mark.usefixtures("workspace")

PRNULOC = [sys.executable, "-m", "prnuloc"]
LOCALIZE = "localize questioned.jpg --camera camera.prnu -o out"


@pytest.fixture
def prnuloc(capsys):
    def prnuloc(line, *more, status=0):
        found = run([*line.split(), *more])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return json.loads(printed.out) if "--json" in line else printed

    return prnuloc


def test_enrolling_and_inspecting(prnuloc):
    shutil.copy("reference/0.jpg", "reference/[red]copy.jpg")
    assert "[red]copy.jpg" in prnuloc("enroll reference -o new.prnu --sigma 2.5").out
    summary = prnuloc("inspect new.prnu --json")
    assert len(summary["references"]) == 8 and summary["settings"]["sigma"] == 2.5
    assert all(
        word in prnuloc("inspect new.prnu").out for word in ("R²", "σ0", "σ1", "λ_etp", summary["sha256"])
    )


def test_a_fingerprint_goes_out_and_comes_back(prnuloc):
    prnuloc("fingerprint export camera.prnu -o k.mat")
    assert prnuloc("fingerprint import k.mat -o k.prnu --json")["imported"]
    assert "imported" in prnuloc("inspect k.prnu").out
    assert prnuloc("localize questioned.jpg --camera k.prnu -o out --json")[0]["verdict"] == "tampered"
    refusal = prnuloc("localize photos --camera k.prnu -o paper --method st", status=1).err
    assert refusal.count("prnuloc: ") == 1 and not Path("paper").exists()


def test_identify_ranks_the_cameras(prnuloc):
    records = prnuloc("identify photos --camera camera.prnu --camera other.prnu --json")
    assert [record["matches"][0]["camera"] for record in records] == ["other", "camera", "camera"]
    assert prnuloc("identify photos --camera . --json") == records
    assert "no match" in prnuloc("identify photos/untouched.jpg --camera other.prnu").out


def test_localize_succeeds_whatever_the_verdicts_unless_a_photo_fails(prnuloc):
    printed = prnuloc("localize photos --camera camera.prnu -o out")
    assert "photos/forged.jpg: tampered" in printed.out and "index.html" in printed.err
    records = prnuloc("localize photos absent.jpg --camera camera.prnu -o out --json", status=1)
    assert records[1] == json.loads(Path("out/forged/result.json").read_text()) | {"folder": "out/forged"}
    (region,) = records[1]["regions"]
    assert (
        f"Region 1: {region['area']:,} pixels" in printed.out
        and region["grounds"][0]["description"] in printed.out
    )
    assert all(record["advice"] in printed.out for record in records[:3])
    assert records[3]["error"].startswith("absent.jpg: cannot be read")


def test_a_paste_is_traced_to_a_donor_which_the_record_names(prnuloc):
    (record,) = prnuloc(f"{LOCALIZE} --donor . --json")
    assert "other" in [ground["camera"] for ground in record["regions"][0]["grounds"]]
    assert record["request"]["donors"] == [prnuloc("inspect other.prnu --json")["sha256"]]
    assert "a result of other donors" in prnuloc(LOCALIZE, status=1).err
    Path("other.prnu").rename("renamed.prnu")
    assert prnuloc("verify out --rerun --camera . --json")["notes"] == []


def test_settings_are_options(prnuloc):
    options = (
        "--method SO+MS --threshold 0.4 --ms.alpha -0.5 --windows.square-scales 64 128 --case 007 --json"
    )
    (record,) = prnuloc(f"{LOCALIZE} {options}")
    settings = Settings(
        threshold=0.4, ms=MultiScaleSettings(alpha=-0.5), windows=WindowSettings(square_scales=(64, 128))
    )
    assert record["request"]["settings"] == json.loads(json.dumps(asdict(settings)))
    assert (record["method"], record["threshold"], record["request"]["case"]) == ("so+ms", 0.4, "007")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("localize absent.jpg --camera camera.prnu -o out", 1, "absent.jpg: cannot be read"),
        ("localize empty --camera camera.prnu -o out", 1, "empty: no photos"),
        ("localize questioned.jpg --camera absent.prnu -o out", 1, "absent.prnu"),
        ("localize questioned.jpg --camera camera.prnu -o other.prnu", 1, "not a folder"),
        (
            "identify questioned.jpg --camera camera.prnu --camera fingerprint.npy -o out",
            1,
            "fingerprint.npy",
        ),
        ("identify questioned.jpg --camera camera.prnu --camera absent.prnu -o out", 1, "absent.prnu"),
        ("identify questioned.jpg --camera empty", 1, "empty: no .prnu"),
        ("enroll empty -o out", 1, "empty: no photos"),
        ("enroll reference -o camera.prnu", 1, "camera.prnu: already exists"),
        ("enroll reference -o reference/0.jpg --overwrite", 1, "reference/0.jpg"),
        ("fingerprint import fingerprint.npy -o fingerprint.npy --overwrite", 1, "fingerprint.npy"),
        ("inspect questioned.jpg", 1, "questioned.jpg"),
        (f"{LOCALIZE} --method best", 2, "unknown method"),
        (f"{LOCALIZE} --threshold 2", 2, "threshold"),
        (f"{LOCALIZE} --ms.beta0 nan", 2, "beta0"),
        (f"{LOCALIZE} --threads 0", 2, "threads"),
        (f"{LOCALIZE} --colour", 2, "--colour"),
        ("localize questioned.jpg", 2, "--camera"),
        ("locate", 2, "locate"),
    ],
)
def test_a_mistake_gives_one_line_and_no_output(prnuloc, line, status, words):
    Path("empty").mkdir()
    printed = prnuloc(line, status=status)
    (complaint,) = (
        line for line in printed.err.splitlines() if not re.match(r"Compiling|.*: \d+ of \d+$", line)
    )
    assert complaint.startswith("prnuloc: ") and words in complaint
    assert printed.out == "" and not Path("out").exists()


@pytest.mark.parametrize(
    ("module", "reaction"),
    [
        ("cyclopts", "press()"),
        ("numpy", "try: press()\n        except KeyboardInterrupt: raise ImportError('as extensions do')"),
        ("numba", "type('Dying', (), {'__del__': lambda self: press()})()"),
    ],
)
def test_ctrl_c_while_a_library_loads_gives_one_line(module, reaction):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
press = lambda: signal.raise_signal(signal.SIGINT)
class Finder:
    def find_spec(self, name, *_):
        if name != {module!r}: return
        {reaction}
sys.meta_path.insert(0, Finder())
from prnuloc.cli import main
main()
"""
    finished = subprocess.run([sys.executable, "-c", code, *LOCALIZE.split()], capture_output=True, text=True)
    assert finished.returncode == 130 and re.fullmatch("prnuloc: interrupted.*\n", finished.stderr)


def test_names_cannot_steer_the_terminal(prnuloc):
    name = os.fsdecode(b"[bold]\x1b[2J\n\xff.jpg")
    Path("questioned.jpg").rename(name)
    printed = prnuloc("localize --camera camera.prnu -o out", name)
    assert r"[bold]\x1b[2J\n\udcff.jpg: tampered" in printed.out and "\x1b" not in printed.out + printed.err


def test_help_loads_no_heavy_library(prnuloc):
    assert prnuloc("--version").out.strip() == version("prnuloc")
    code = """
import sys
from prnuloc.cli import run
for command in ("", "demo", "enroll", "identify", "localize", "verify", "evaluate", "fingerprint import"):
    assert run([*command.split(), "--help"]) == 0
sys.exit(sorted({"numpy", "numba", "cv2", "jinja2", "distributed"} & set(sys.modules)) or 0)
"""
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.stderr == "" and "--sg.closing-radius" in finished.stdout


def test_compiling_is_announced_only_when_it_happens(tmp_path):
    Path("script.py").write_text("""
from prnuloc.cli.terminal import progress_bars
from prnuloc.compute import kernel
@kernel
def one():
    return 1
with progress_bars():
    one()
""")
    first, second = (subprocess.run([sys.executable, "script.py"], capture_output=True).stderr for _ in "12")
    assert first.startswith(b"Compiling") and second == b""


def test_the_default_method_starts_without_the_slow_parts_of_scipy():
    code = """
import sys
from prnuloc.cli import run
assert run(["localize", "questioned.jpg", "--camera", "camera.prnu", "-o", "quick"]) == 0
assert not {"scipy.linalg", "scipy.fft", "scipy.special"} & set(sys.modules)
import scipy.linalg
"""
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize(
    ("verb", "compiled", "rehearsals"), [("enroll", True, 1), ("enroll", False, 0), ("compile", True, 0)]
)
def test_a_command_that_compiles_leaves_nothing_for_later_ones(verb, compiled, rehearsals, monkeypatch):
    calls = []
    monkeypatch.setattr("prnuloc.cli.application.has_compiled", lambda: compiled)
    monkeypatch.setattr("prnuloc.rehearsal.rehearse", calls.append)
    assert finish_compiling([verb]) == 0 and len(calls) == rehearsals


def test_bars_in_a_terminal_leave_json_on_stdout_alone():
    controller, terminal = pty.openpty()
    line = [*PRNULOC, *LOCALIZE.split(), "--json", "--threads", "1"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as job:
        os.close(terminal)
        shown = b""
        with os.fdopen(controller, "rb", buffering=0) as screen, suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
        assert json.load(job.stdout)[0]["verdict"] == "tampered"
    assert "━".encode() in shown and b"report.html" in shown


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_whole_results_and_is_resumed(prnuloc, stop, status):
    Path("many").mkdir()
    for index in range(16):
        shutil.copy("questioned.jpg", f"many/{index}.jpg")
    line = "localize many --camera camera.prnu -o out"
    with subprocess.Popen(
        [*PRNULOC, *line.split(), "--threads", "1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        job.stdout.readline()
        job.send_signal(stop)
        assert b"Traceback" not in job.communicate()[1] and job.returncode == status
    finished = list(Path("out").glob("[!.]*/"))
    assert 0 < len(finished) < 16 and all(len(list(folder.iterdir())) == 4 for folder in finished)
    assert f"16 tampered, {len(finished)} finished earlier" in prnuloc(line).err
    assert len(list(Path("out").iterdir())) == 16 + 3


def test_hints_are_recorded_and_repeated(prnuloc):
    Path("mask.png").write_bytes(encode_png(np.pad(np.full((40, 100), 255, np.uint8), ((344, 0), (0, 412)))))
    (record,) = prnuloc(f"{LOCALIZE} --corners -1,0,512,1,511,384,0,383 --leave-out mask.png --json")
    assert record["request"]["hints"]["corners"][0] == [-1, 0]
    assert record["match"]["alignment"]["description"] == "aligned"
    assert "2.0%" in record["flags"]["left-out"]
    Path("mask.png").unlink()
    prnuloc("verify out --rerun")
    assert "another mask" in prnuloc(LOCALIZE, status=1).err
