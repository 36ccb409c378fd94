import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc import localize, verify, write_report
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import encode_png
from prnuloc.report.checksums import decode_checked, encode_checked
from tests.batch.small import LOCALIZE, OUT, contents, edit, replace_text


@pytest.fixture
def digest(prnuloc):
    return re.search("Digest.*: (.{64})", prnuloc(LOCALIZE))[1]


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def mend_every_hash(**changes):
    """As a careful forger would, after an edit of ``out/own``."""
    files = {name: sha256(OUT / "own" / name) for name in ("mask.png", "probability.png", "report.html")}
    edit("out/own/result.json", mend=True, files=files, **changes)
    results = json.loads(Path("out/manifest.json").read_text())["results"]
    results["own"]["record_sha256"] = sha256("out/own/result.json")
    results["own"]["verdict"] = changes.get("verdict", results["own"]["verdict"])
    edit("out/manifest.json", mend=True, results=results)


def test_an_intact_folder_verifies_anywhere_under_the_digest_of_its_run(prnuloc, digest):
    assert digest == sha256("out/manifest.json")
    before = contents()
    shutil.copytree("out", "elsewhere")
    assert f"Verified: 2 results, as written\nDigest: {digest}" in prnuloc("verify elsewhere")
    found = json.loads(prnuloc(f"verify out --digest {digest.upper()} --rerun --json"))
    assert found == {"ok": True, "results": 2, "recomputed": 2, "problems": [], "notes": [], "digest": digest}
    assert contents() == before


def test_a_changed_byte_or_the_loss_of_any_file_is_named(digest):
    for name, content in contents().items():
        middle = len(content) // 2
        for changed in (
            content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :],
            content + b" ",
            None,
        ):
            (OUT / name).unlink() if changed is None else (OUT / name).write_bytes(changed)
            found = verify(OUT)
            assert found.digest is None and [line.split(": ")[0] for line in found.problems] == [
                str(OUT / name)
            ]
        (OUT / name).write_bytes(content)
    assert verify(OUT, digest=digest).ok


def test_results_that_were_removed_added_or_swapped_are_named(digest):
    Path("out/own").rename("out/third")
    assert verify(OUT).problems == (
        "out/own: the result of photos/own.jpg is missing",
        "out/third: was added after the last run that finished",
    )
    Path("out/foreign").rename("out/own")
    Path("out/third").rename("out/foreign")
    assert verify(OUT).problems == (
        "out/foreign/result.json: was swapped: it is the result that was written to own",
        "out/own/result.json: was swapped: it is the result that was written to foreign",
    )


def test_a_users_files_are_named_and_do_no_harm(digest):
    Path("out/own/notes.txt").write_text("mine")
    Path("out/letters").mkdir()
    found = verify(OUT, digest=digest)
    assert found.ok and found.notes[0].endswith("not checked: out/own/notes.txt, out/letters")


@pytest.mark.parametrize("what", ["verdict", "reason", "mask.png", "report.html"])
def test_a_forgery_that_mends_every_hash_shows_by_the_digest_and_by_a_rerun(digest, what):
    if what == "mask.png":
        Path("out/own/mask.png").write_bytes(encode_png(np.eye(128, dtype=np.uint8) * 255))
    if what == "report.html":
        replace_text("out/own/report.html", "Inconclusive", "Tampered")
    mend_every_hash(**({} if "." in what else {what: "tampered"}))
    assert verify(OUT).ok
    assert "another digest" in verify(OUT, digest=digest).problems[0]
    (problem,) = verify(OUT, rerun=True).problems
    assert problem.startswith("out/own: ") and what.replace("verdict", "says tampered") in problem


def test_a_rerun_finds_photos_and_models_by_their_contents(prnuloc):
    prnuloc("identify photos/foreign.jpg -c camera.prnu -o out")
    prnuloc(
        "localize photos/own.jpg -c camera.prnu -o out --threshold 0.3 --windows.square-scales 64 96 --case 7"
    )
    Path("photos/own.jpg").rename("photos/renamed.jpg")
    assert "own.jpg was not found unchanged" in prnuloc("verify out --rerun", 1)
    assert "Note" not in prnuloc("verify out --rerun --photos photos")
    Path("camera.prnu").rename("renamed.prnu")
    assert "give it with --camera" in prnuloc("verify out --rerun --photos photos", 1)
    assert "Note" not in prnuloc("verify out --rerun --photos photos --camera .")


@pytest.mark.parametrize("as_array", [False, True])
def test_a_report_of_the_api_verifies_alone_and_among_others(prnuloc, as_array):
    photo = read_photo("photos/own.jpg").pixels if as_array else "photos/own.jpg"
    write_report(localize(photo, "camera.prnu"), photo, "camera.prnu", "reports/one")
    assert verify("reports/one").digest == sha256("reports/one/result.json")
    assert verify("reports", rerun=True, photos="photos", cameras="camera.prnu").recomputed == 1
    edit("reports/one/result.json", verdict="tampered")
    assert verify("reports").problems == ("reports/one/result.json: was edited: verdict was changed",)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("verify photos", 1, "holds no results"),
        ("verify absent", 1, "is not a folder"),
        ("verify . --digest 12ab", 2, "64 hexadecimal digits"),
        ("verify . --camera camera.prnu", 2, "only with --rerun"),
    ],
)
def test_a_mistake_gives_one_line(prnuloc, line, status, words):
    (printed,) = prnuloc(line, status).splitlines()
    assert words in printed


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text("abc"), VALUES, max_size=4), st.data())
def test_checksums_hold_for_any_document_and_for_no_other_bytes(document, data):
    content = bytearray(encode_checked(document))
    assert decode_checked(bytes(content)).items() >= document.items()
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(ValueError, match=r"was edited|is damaged"):
        decode_checked(bytes(content))
