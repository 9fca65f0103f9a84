"""Private temporary folders for copies of other products' stores. The next one made clears what a crash left."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ebbing.model.errors import StoreFileError

_PREFIX, _LOCK, _COPY = "ebbing-visit-", "lock", "copy.ebbing"


class Scratch:
    def __init__(self) -> None:
        try:
            remove_abandoned()
            self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
            self._lock = FileLock(self.folder / _LOCK, thread_local=False)
            self._lock.acquire()
        except OSError as error:
            raise StoreFileError(f"No temporary folder could be made for the copy: {error.strerror}.") from error
        self.copy = self.folder / _COPY

    def remove(self) -> None:
        self._lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def remove_abandoned() -> None:
    # Only folders with a copy in them: their owner took the lock before making it.
    for copy in list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_COPY}")):
        with suppress(OSError):  # which includes a lock that is held
            if _is_ours(copy.parent):
                with FileLock(copy.with_name(_LOCK), timeout=0):
                    pass
                shutil.rmtree(copy.parent)


def _is_ours(folder: Path) -> bool:
    """Where accounts share a temporary folder, another could plant a link in it."""
    return not folder.is_symlink() and (os.name != "posix" or folder.stat().st_uid == os.getuid())
