"""Temporary copies of a store, kept where an erasure can find those that a crash left behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ebbing import home
from ebbing.model.errors import file_errors

_EXTERNAL = "foreign"  # in place of a store's id; folders that a crash left bear it


@contextmanager
def scratch_folder(store_id: str = _EXTERNAL) -> Iterator[Path]:
    """Without an id, it is for a copy of another product's store."""
    clear_scratch(store_id)
    with file_errors(f"No temporary folder could be made in {_root()}"):
        _root().mkdir(parents=True, exist_ok=True, mode=0o700)
        # Under the common lock, or another process could take the new folder for an abandoned one.
        with _common_lock():
            folder = Path(tempfile.mkdtemp(prefix=f"{store_id}-", dir=_root()))
            in_use = _lock_of(folder)
            in_use.acquire()
    try:
        yield folder
    finally:
        in_use.release()
        with suppress(OSError):
            _remove(folder)


def clear_scratch(store_id: str = _EXTERNAL) -> int:
    """Removes the abandoned copies, and returns how many are left."""
    left = 0
    for folder in list(_root().glob(f"{store_id}-*")):
        with suppress(Timeout, OSError), _common_lock():
            with _lock_of(folder).acquire(blocking=False):
                pass
            _remove(folder)
        left += folder.exists()
    return left


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    home.sync_folder(_root())  # or a power cut would bring the copy back


def _root() -> Path:
    return home.data_folder() / "scratch"


def _common_lock() -> FileLock:
    return FileLock(_root() / "scratch.lock", mode=0o600)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "in-use.lock", mode=0o600, thread_local=False)
