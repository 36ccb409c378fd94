"""Runs the manual's examples on the files of `tests.simulated`.

Each page's ``python`` blocks run in one namespace. Of its ``sh`` blocks, the lines that start with
``prnuloc`` run. What a block writes with ``-o`` or ``save`` is removed just before it. No other block runs.
`docs/pictures/casework.py` also runs the casework guide's other lines.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from prnuloc.cli import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def lay_out_a_case():
    """The folders that the casework guide starts from, with few references, since it validates them."""
    Path("photos/untouched.jpg").rename("control.jpg")
    Path("photos").rename("questioned")
    shutil.copytree("reference", "seized/first")
    shutil.copytree("other-cameras", "seized/second")
    Path("questioned/foreign.jpg").rename("seized/foreign.jpg")
    for scene in Path("reference").glob("[1357].jpg"):
        scene.unlink()


def anchors(page):
    """Of its headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, workspace):
    if page.name == "casework.md":
        lay_out_a_case()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    namespace = {"__name__": "__main__"}
    for language, code in examples(page):
        for name in re.findall(r"""(?:\s-o |--output |\.save\(")([\w./-]+)""", code):
            if (path := Path(name).resolve()).exists() and workspace in path.parents:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for line in re.findall(r"^prnuloc .*", code.replace("\\\n", ""), re.MULTILINE):
            if re.search(r"[*|<>$]|--threads", line):
                assert subprocess.run(line, shell=True, env=environment).returncode == 0, line
            else:
                assert run(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
