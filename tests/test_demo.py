import pytest

from prnuloc.demo import run_demo
from prnuloc.errors import OutputError
from prnuloc.imaging.reading import read_photo


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_finds_both_edits_and_a_rerun_changes_nothing(tmp_path):
    demo = run_demo(tmp_path)
    assert demo.result.verdict == "tampered"
    assert len(demo.result.regions) == 2
    assert demo.f1 > 0.8
    assert {path.name for path in demo.folder.iterdir()} == {
        "mask.png",
        "probability.png",
        "result.json",
        "report.html",
    }
    assert read_photo(demo.comparison).pixels.std() > 20

    (tmp_path / "reference" / "mine.jpg").write_bytes(b"not a photo")
    before = contents(tmp_path)
    assert run_demo(tmp_path).f1 == demo.f1
    assert contents(tmp_path) == before


def test_a_users_file_is_not_replaced_unasked(tmp_path):
    mine = tmp_path / "reference" / "flat-0.jpg"
    mine.parent.mkdir()
    mine.write_bytes(b"mine")
    with pytest.raises(OutputError, match=r"flat-0\.jpg"):
        run_demo(tmp_path)
    assert contents(tmp_path) == {mine: b"mine"}
