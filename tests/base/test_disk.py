import errno
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from shapebeam.base import disk


def failing_with(number):
    def link(*_):
        raise OSError(number, os.strerror(number))

    return link


@pytest.mark.parametrize("has_links", [True, False])
def test_of_many_writers_one_creates_the_file_and_it_is_whole(has_links, tmp_path, monkeypatch):
    if not has_links:
        monkeypatch.setattr(os, "link", failing_with(errno.EPERM))

    def create(writer):
        with suppress(FileExistsError):
            disk.create(path, bytes([writer]) * 100_000)
            return writer
        assert len(path.read_bytes()) == 100_000
        return None

    for round_number in range(10):
        path = tmp_path / str(round_number)
        with ThreadPoolExecutor(8) as pool:
            (winner,) = filter(None, pool.map(create, range(1, 9)))
        assert set(path.read_bytes()) == {winner}


def test_another_error_is_not_taken_for_a_disk_without_links(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing_with(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        disk.create(tmp_path / "a", b"data")
    assert list(tmp_path.iterdir()) == []
