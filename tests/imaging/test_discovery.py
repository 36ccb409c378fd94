import pytest

from prnuloc.errors import PhotoError
from prnuloc.imaging.discovery import find_photos
from prnuloc.imaging.reading import read_photo

PHOTOS = ["IMG.JPG", "IMG.png", "old.bmp", "recovered", "sub/IMG.JPG", "sub/mask.png", "写真.Tiff"]
CLUTTER = [
    *(".DS_Store", "._IMG.JPG", "IMG.xmp", "IMG.THM", "Thumbs.db", "__MACOSX/IMG.JPG", ".thumbnails/a.png"),
    *("out/IMG/mask.png", "out/IMG/probability.png", "out/IMG/result.json"),
]


@pytest.fixture
def folder(tmp_path):
    for name in PHOTOS + CLUTTER:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"" if name.endswith("json") else b"\xff\xd8\xff")
    (tmp_path / "sub/notes.txt").write_text("notes")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    return tmp_path


def test_photos_are_found_once_each_and_clutter_is_not(folder):
    expected = [folder / name for name in PHOTOS]
    assert find_photos(folder) == expected
    assert find_photos([str(folder), folder / "sub", folder / "IMG.JPG"]) == expected


def test_a_shell_pattern_that_names_sidecars_does_no_harm(folder):
    assert find_photos(sorted(folder.glob("IMG*"))) == [folder / "IMG.JPG", folder / "IMG.png"]


def test_a_missing_file_is_kept_for_the_reader_to_name(tmp_path):
    assert find_photos([tmp_path / "absent.jpg"]) == [tmp_path / "absent.jpg"]


def test_a_folder_without_photos_is_refused_by_name(folder):
    with pytest.raises(PhotoError, match="out: no photos found"):
        find_photos(folder / "out")


def test_links_in_a_circle_fail_by_name_and_the_rest_go_on(tmp_path):
    (tmp_path / "a.jpg").symlink_to("b.jpg")
    (tmp_path / "b.jpg").symlink_to("a.jpg")
    (tmp_path / "b.png").symlink_to("a.jpg")
    (tmp_path / "c.jpg").touch()
    photos = find_photos(tmp_path)
    assert [photo.name for photo in photos] == ["a.jpg", "b.jpg", "b.png", "c.jpg"]
    for photo in photos[:3]:
        with pytest.raises(PhotoError, match=f"{photo.name}: cannot be read"):
            read_photo(photo)
