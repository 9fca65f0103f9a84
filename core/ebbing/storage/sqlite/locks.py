"""A second set of locks on a store, which no stray `close` can drop.

A file dialog, or a host that copies the store's folder, closes these files and so drops SQLite's own locks. Each
promise that those make is therefore made again here. The offsets are those of SQLite's file and WAL-index formats.
"""

import hashlib
import struct

from ebbing.storage.sqlite.raw_file import RawFile

# In the store's file. While IN_USE is held, no program that closes the store deletes the log.
IN_USE = range((1 << 30) + 2, (1 << 30) + 512)
# Held for every write and every checkpoint. Before 3.51.3, SQLite can lose a commit if those two overlap.
WRITING = range(1 << 50, (1 << 50) + 1)
# In the index (`-shm`). While it is held, no program that opens the store empties the index.
INDEX_IN_USE = range(128, 129)

_FIRST_READ_MARK = 123
_INDEX_HEADER = struct.Struct("=16xI76xI5I")  # the last frame, the last one checkpointed, and five read marks
_CLAIMS = range(1 << 51, 1 << 52)
EVERYTHING = range(_CLAIMS.stop)


def claim(file: RawFile, partners: object) -> bool:
    """Say which other files this one is used with. False if another program uses it with different ones.

    A store that is used with two logs, or a log that is used with two stores, gets corrupted.
    """
    byte = _byte_for(partners)
    return file.lock(range(byte, byte + 1)) and not has_rival(file, partners)


def has_rival(file: RawFile, partners: object) -> bool:
    byte = _byte_for(partners)
    return any(map(file.is_locked_by_another, (range(_CLAIMS.start, byte), range(byte + 1, _CLAIMS.stop))))


def is_shared(file: RawFile) -> bool:
    return file.is_locked_by_another(_CLAIMS)


def pin_snapshot(index: RawFile) -> bool:
    """Keep checkpoints from changing what a transaction that starts after this will read. False means try again.

    Any read mark that is not past the log's end will do, and the latest holds up checkpoints least. Mark 0 stops
    them altogether, but lets a log that is checkpointed already start over.
    """
    last, checkpointed, *marks = _INDEX_HEADER.unpack(index.read(0, _INDEX_HEADER.size))
    usable = [slot for slot in range(1, len(marks)) if marks[slot] <= last and checkpointed != last]
    slot = max(usable, key=marks.__getitem__, default=0)
    if not index.lock(range(_FIRST_READ_MARK + slot, _FIRST_READ_MARK + slot + 1)):
        return False
    if slot:
        last, _, *marks = _INDEX_HEADER.unpack(index.read(0, _INDEX_HEADER.size))
        if marks[slot] > last:  # it moved before we had it
            index.unlock(EVERYTHING)
            return False
    return True


def _byte_for(partners: object) -> int:
    return _CLAIMS.start + 1 + int.from_bytes(hashlib.sha256(repr(partners).encode()).digest()[:6])
