"""Reaching a database's bytes without disturbing SQLite.

On POSIX, closing any descriptor of a file drops every lock the process holds on it, SQLite's included,
and another process may then delete the write-ahead log from under us. So all raw readers of a file share
one descriptor, which stays open until the last of them, and with it the last open store, is closed.
"""

import errno
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

# SQLite keeps no data in the bytes that it locks, and Windows refuses to read them, so they are given as zeros.
_LOCKED = range(1 << 30, (1 << 30) + 512)


@dataclass
class _Shared:
    file: BinaryIO
    users: int = 0
    writable: BinaryIO | None = None


# Process-wide, because the locks it protects are.
_open_files: dict[tuple[int, int], _Shared] = {}
_lock = threading.Lock()


class RawFile:
    def __init__(self, path: Path) -> None:
        with _lock:
            self._path, self._identity = path, _identity_of(path.stat())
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

    def size(self) -> int:
        return os.fstat(self._shared.file.fileno()).st_size

    def zero(self, spans: Iterable[tuple[int, int]]) -> None:
        """On disk before it returns."""
        with _lock:
            file = self._writable()
            for start, end in spans:
                file.seek(start)
                if file.write(bytes(end - start)) != end - start:
                    raise OSError(errno.EIO, "a write was cut short")
        os.fsync(file.fileno())

    def close(self) -> None:
        with _lock:
            self._shared.users -= 1
            if not self._shared.users:
                _open_files.pop(self._identity).file.close()
                if self._shared.writable:
                    self._shared.writable.close()

    def _writable(self) -> BinaryIO:
        if self._shared.writable is None and _identity_of(self._path.stat()) == self._identity:
            self._shared.writable = self._path.open("r+b", buffering=0)
        file = self._shared.writable
        if file is None or _identity_of(os.fstat(file.fileno())) != self._identity:
            raise OSError(errno.ESTALE, "another file has taken its place")
        return file


def _identity_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
