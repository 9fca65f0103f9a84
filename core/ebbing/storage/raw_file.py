"""Reading a database's bytes without disturbing SQLite.

On POSIX, closing any descriptor of a file drops every lock the process holds on it, SQLite's included,
and another process may then delete the write-ahead log from under us. So all raw readers of a file share
one descriptor, which stays open until the last of them, and with it the last open store, is closed.
"""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO


@dataclass
class _Shared:
    file: BinaryIO
    users: int = 0


# Process-wide, because the locks it protects are.
_open_files: dict[tuple[int, int], _Shared] = {}
_lock = threading.Lock()


class RawFile:
    def __init__(self, path: Path) -> None:
        with _lock:
            status = path.stat()
            self._identity = (status.st_dev, status.st_ino)
            if self._identity not in _open_files:
                _open_files[self._identity] = _Shared(path.open("rb", buffering=0))
            self._shared = _open_files[self._identity]
            self._shared.users += 1

    def read(self, offset: int, size: int) -> bytes:
        with _lock:
            self._shared.file.seek(offset)
            return self._shared.file.read(size)

    def close(self) -> None:
        with _lock:
            self._shared.users -= 1
            if not self._shared.users:
                _open_files.pop(self._identity).file.close()
