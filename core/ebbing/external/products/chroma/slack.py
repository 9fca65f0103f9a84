"""The unused bytes of Chroma's index files. It fills them from uninitialised memory, which can hold any record."""

import re
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

from ebbing.external.sqlite.eraser import exclusively
from ebbing.storage.sqlite.raw_file import RawFile

# The version, the number of vectors and the bytes that each takes.
_HEADER = struct.Struct("<i16xQQ64x")
_VERSION = 1
_LENGTH_BYTES = 4
_COSINE = re.compile(r'"space"\s*:\s*"cosine"')


def zero(database: Path, indexes: list[Path]) -> bool:
    """False if an index has an unknown layout, and so was left alone."""
    with exclusively(database) as connection:
        segments = {id_ for (id_,) in connection.execute("SELECT id FROM segments")}
        cosine = _cosine_segments(connection)
    in_use = (index for index in indexes if index.name in segments and (index / "header.bin").exists())
    zeroed = [_zero_index(index, index.name in cosine) for index in in_use]
    return all(zeroed)


def _cosine_segments(connection: sqlite3.Connection) -> set[str]:
    """Versions differ in where they say so, and any mention counts: such an index needs its vectors' lengths."""
    configured = connection.execute("SELECT s.id, c.* FROM segments s JOIN collections c ON c.id = s.collection")
    found = {id_ for id_, *settings in configured if any(_COSINE.search(str(setting)) for setting in settings)}
    in_metadata = """SELECT segment_id FROM segment_metadata WHERE key = ?1 AND str_value = ?2
        UNION SELECT s.id FROM segments s JOIN collection_metadata m ON m.collection_id = s.collection
        WHERE m.key = ?1 AND m.str_value = ?2"""
    return found | {id_ for (id_,) in connection.execute(in_metadata, ["hnsw:space", "cosine"])}


def _zero_index(index: Path, uses_lengths: bool) -> bool:
    header = (index / "header.bin").read_bytes()
    if len(header) != _HEADER.size:
        return False
    version, count, bytes_each = _HEADER.unpack(header)
    if version != _VERSION:
        return False
    _zero_from(index / "data_level0.bin", count * bytes_each)
    _zero_from(index / "length.bin", count * _LENGTH_BYTES if uses_lengths else 0)
    return True


def _zero_from(path: Path, start: int) -> None:
    with closing(RawFile(path, writable=True)) as file:
        if start < file.size():
            file.zero([(start, file.size())])
