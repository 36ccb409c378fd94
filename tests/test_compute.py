import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import prnuloc

SOURCES = {
    "constants.py": "STEP = 1\n",
    "unrelated.py": "",
    "inner/__init__.py": "",
    "inner/steps.py": (
        "from prnuloc.compute import kernel\n"
        "from prnuloc.constants import (\n    STEP,\n)\n"
        "@kernel\ndef step(x):\n    return x + STEP\n"
    ),
    "outer.py": (
        "from prnuloc.compute import kernel\n"
        "from prnuloc.inner import steps\n"
        "@kernel\ndef twice(x):\n    return steps.step(steps.step(x))\n"
    ),
}


@pytest.fixture
def package(tmp_path):
    """A package of a kernel that calls one in a second file, which reads a constant in a third."""
    folder = tmp_path / "prnuloc"
    (folder / "inner").mkdir(parents=True)
    for name in ("__init__.py", "__init__.pyi", "compute.py"):
        shutil.copy(Path(prnuloc.__file__).with_name(name), folder)
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    return folder


def answer(package, first=""):
    code = f"{first}\nfrom prnuloc.outer import twice\nprint(twice(0))"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return int(subprocess.check_output([sys.executable, "-Bc", code], cwd=package.parent, env=environment))


def compiled(package):
    return {path: path.stat().st_mtime_ns for path in package.rglob("*.nb[ic]")}


def test_kernels_are_compiled_anew_exactly_when_something_that_they_import_changes(package):
    assert answer(package) == 2
    before = compiled(package)
    (package / "unrelated.py").write_text("STEP = 5\n")
    assert answer(package) == 2
    assert compiled(package) == before != {}
    (package / "constants.py").write_text("STEP = 3\n")
    assert answer(package) == 6
    assert len(compiled(package)) == len(before)


def test_a_process_that_outlives_an_edit_leaves_no_old_kernel_for_the_next(package):
    edit = "import pathlib, time, prnuloc.constants as c; time.sleep(0.05)\n"
    edit += "pathlib.Path(c.__file__).write_text('STEP = 3')"
    assert answer(package, edit) == 2
    assert answer(package) == 6
