import pytest

from prnuloc.imaging.reading import read_photo


@pytest.fixture
def read(tmp_path):
    def read(content, name="Фото[1].JPG"):
        (tmp_path / name).write_bytes(content)
        return read_photo(tmp_path / name)

    return read
