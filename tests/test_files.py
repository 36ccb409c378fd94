import errno
import os
import subprocess
import sys

import pytest

from prnuloc.errors import OutputError
from prnuloc.files import printable, write_atomically, write_folder_atomically


def fill_the_disk(monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)


def test_a_file_appears_only_when_it_is_whole(tmp_path):
    path = tmp_path / "new" / "file"
    with write_atomically(path, overwrite=False) as file:
        file.write(b"content")
        assert not path.exists()
    assert path.read_bytes() == b"content"
    assert list(path.parent.iterdir()) == [path]


def test_a_file_is_replaced_only_on_request(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(OutputError, match="file: already exists"), write_atomically(path, overwrite=False):
        pass
    with write_atomically(path, overwrite=True) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(OutputError), write_atomically(tmp_path / "file", overwrite=False):
        (tmp_path / "file").write_bytes(b"theirs")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"theirs"]


def test_a_folder_is_never_replaced_by_a_file(tmp_path):
    with pytest.raises(OutputError, match="not a file"), write_atomically(tmp_path, overwrite=True):
        pass


def test_a_full_disk_keeps_what_was_there(tmp_path, monkeypatch):
    write_folder_atomically(tmp_path / "old", {"a": b"old"}, overwrite=False)
    fill_the_disk(monkeypatch)
    with pytest.raises(OutputError, match="No space"), write_atomically(tmp_path / "old/a", overwrite=True):
        pass
    for name in ("old", "new"):
        with pytest.raises(OutputError, match=f"{name}: cannot be written: No space"):
            write_folder_atomically(tmp_path / name, {"a": b"new"}, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "old", tmp_path / "old/a"]
    assert (tmp_path / "old/a").read_bytes() == b"old"


def test_replacing_a_folder_keeps_the_users_files(tmp_path):
    write_folder_atomically(tmp_path / "out", {"a": b"1", "b": b"1"}, overwrite=False)
    (tmp_path / "out/notes").write_bytes(b"mine")
    with pytest.raises(OutputError, match="already exists"):
        write_folder_atomically(tmp_path / "out", {"a": b"2", "b": b"2"}, overwrite=False)
    write_folder_atomically(tmp_path / "out", {"a": b"3", "b": b"3"}, overwrite=True)
    found = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert found == {"a": b"3", "b": b"3", "notes": b"mine"}


@pytest.mark.parametrize(
    "writing",
    [
        "with write_atomically(path, overwrite=False): pass",
        "write_folder_atomically(path, {'a': b''}, overwrite=False)",
    ],
)
def test_the_next_writer_tidies_up_after_a_kill_but_not_after_a_live_writer(tmp_path, writing):
    start = "import os, sys, pathlib\nfrom prnuloc.files import *\npath = pathlib.Path(sys.argv[1])\n"
    killed = "os.fsync = lambda descriptor: os.kill(os.getpid(), 9)\n"
    with write_atomically(tmp_path / "live", overwrite=False):
        assert (
            subprocess.run([sys.executable, "-c", start + killed + writing, tmp_path / "a"]).returncode == -9
        )
        assert len(list(tmp_path.iterdir())) == 2
        subprocess.run([sys.executable, "-c", start + writing, tmp_path / "a"], check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "live"]


def test_printable_escapes_only_what_would_disturb_a_terminal():
    assert printable("写真 фото صورة [b]é.jpg") == "写真 фото صورة [b]é.jpg"
    assert printable("a\nb\x1b[2J\u202e\udcff") == r"a\nb\x1b[2J\u202e\udcff"
