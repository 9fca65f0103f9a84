from pathlib import Path

import pytest

from ebbing import EbbingError, Store
from ebbing.storage.sqlite.database import is_on_network
from support.files import sql


def test_a_store_is_one_marked_sqlite_file_in_wal_mode(path):
    Store.open(path).close()
    marks = [sql(path, f"PRAGMA {name}")[0][0] for name in ("application_id", "user_version", "journal_mode")]
    assert marks == [int.from_bytes(b"EBBG"), 3, "wal"]


def test_an_existing_empty_file_is_not_taken_over(path):
    path.touch()
    with pytest.raises(EbbingError, match="empty"):
        Store.open(path)
    assert path.read_bytes() == b""


def test_a_new_store_is_not_made_beside_an_old_log(path):
    Path(f"{path}-wal").write_bytes(b"pages of another store")
    with pytest.raises(EbbingError, match="its log"):
        Store.open(path)
    assert not path.exists()


def test_a_newer_format_is_refused_while_it_is_only_in_the_log(path, store):
    sql(path, "PRAGMA user_version = 99")
    with pytest.raises(EbbingError, match="newer Ebbing"):
        Store.open(path)


@pytest.mark.parametrize(
    ("file", "remote"), [("/mnt/my share/a", True), ("/mnt/my share/disk/a", False), ("/a", False)]
)
def test_the_nearest_mount_decides_whether_a_path_is_on_the_network(file, remote):
    mounts = "sda / ext4 rw\nhost:/x /mnt/my\\040share nfs4 rw\nsdb /mnt/my\\040share/disk ext4 rw\n"
    assert is_on_network(Path(file), mounts) is remote
