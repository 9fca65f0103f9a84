from contextlib import closing

import pytest

from ebbing.storage.sqlite import raw_file


@pytest.mark.parametrize("length", [3, 5, 10])
def test_the_bytes_that_sqlite_locks_are_never_read(tmp_path, monkeypatch, length):
    monkeypatch.setattr(raw_file, "_LOCKED", range(4, 7))
    (file := tmp_path / "file").write_bytes(b"0123456789"[:length])
    expected = b"0123\0\0\000789"[:length]
    with closing(raw_file.RawFile(file)) as raw:
        for offset in range(12):
            assert [raw.read(offset, size) for size in range(12)] == [expected[offset:][:size] for size in range(12)]
