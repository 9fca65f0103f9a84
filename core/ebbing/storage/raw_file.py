"""Reading a database's bytes without disturbing SQLite.

On POSIX, closing any descriptor of a file drops every lock the process holds on it, SQLite's included,
and another process may then delete the write-ahead log from under us. So all raw readers of a file share
one descriptor, which stays open until the last of them, and with it the last open store, is closed.
"""

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

# SQLite keeps no data in the bytes that it locks, and Windows refuses to read them, so they are given as zeros.
_LOCKED = range(1 << 30, (1 << 30) + 512)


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
            file, start, end = self._shared.file, max(offset, _LOCKED.start), min(offset + size, _LOCKED.stop)
            file.seek(offset)
            if start >= end:
                return file.read(size)
            before, present = file.read(start - offset), min(end, file.seek(0, os.SEEK_END)) - start
            file.seek(end)
            return before + bytes(max(present, 0)) + file.read(offset + size - end)

    def close(self) -> None:
        with _lock:
            self._shared.users -= 1
            if not self._shared.users:
                _open_files.pop(self._identity).file.close()
