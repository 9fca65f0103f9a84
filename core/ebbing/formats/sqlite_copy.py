"""Reading another program's SQLite file without changing a byte of it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ebbing.model.errors import StoreFileError
from ebbing.storage import header
from ebbing.storage.database import explained

_ATTEMPTS = 5


@contextmanager
def opened_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """Opening the original would fold its log into it or, as immutable, miss the rows in that log."""
    header.check_not_truncated(path)
    with tempfile.TemporaryDirectory(prefix="ebbing-import-") as folder:
        copy = Path(folder) / "source.db"
        _copy_while_unchanged(path.resolve(), copy)
        with explained(path), closing(sqlite3.connect(copy)) as connection:
            connection.text_factory = bytes
            yield connection


def _copy_while_unchanged(original: Path, copy: Path) -> None:
    suffixes = ("", "-wal", "-journal")
    files = [(Path(f"{original}{suffix}"), Path(f"{copy}{suffix}")) for suffix in suffixes]

    def state() -> list[tuple[Path, int, int]]:
        return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file, _ in files if file.exists()]

    for _ in range(_ATTEMPTS):
        try:
            before = state()
            for source, target in files:
                target.unlink(missing_ok=True)
                if source.exists():
                    shutil.copyfile(source, target)
            if state() == before:
                return
        except FileNotFoundError:
            continue  # a side file went away as its owner finished a write
        except OSError as error:
            raise StoreFileError(f"{original} cannot be copied for reading: {error.strerror}.") from error
    raise StoreFileError(f"{original} keeps changing. Stop the program that writes to it, then try again.")
