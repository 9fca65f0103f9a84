"""Removing what deleted rows leave behind, and reading the bytes to see that it worked."""

import time
from collections.abc import Iterator

import numpy as np

from ebbing.storage import header, side_tables
from ebbing.storage.database import Database, patiently
from ebbing.storage.index_terms import dead_terms
from ebbing.storage.queries import integers

READER_WAIT_SECONDS = 3.0
_CHUNK_BYTES = 1 << 20
_REBUILD_UP_TO = 20_000
_PAGE_HEADER_BYTES = 4

# All the text that has a right to be in the file. Rows count only through what they belong to,
# so a part that erasure missed cannot explain itself.
_SURVIVING = (
    "SELECT run, request, tally FROM memories",
    "SELECT author, text, fields, flags, quarantine FROM revisions WHERE memory IN (SELECT number FROM memories)",
    "SELECT subject FROM subjects WHERE memory IN (SELECT number FROM memories)",
    "SELECT version FROM pins WHERE memory IN (SELECT number FROM memories)",
    "SELECT c0, c1, c2 FROM search_content WHERE id IN (SELECT number FROM memories)",
    "SELECT name FROM sources",
    "SELECT version, text, link FROM source_versions WHERE source IN (SELECT number FROM sources)",
    "SELECT text FROM labels",
    "SELECT reviewer, reason FROM notes",
    "SELECT detail, key FROM decisions",
    "SELECT document FROM receipts",
    "SELECT text FROM policies",
    "SELECT kind, body FROM papers",
    "SELECT text FROM carried_ledger",
    "SELECT scope, run, request, subjects, parents FROM stubs",
    "SELECT name FROM embedding_model",
    "SELECT id FROM store",
    "SELECT migration_set, name, applied_at FROM _sqlite_migrations",
    "SELECT name, sql FROM sqlite_schema",
    "SELECT 'SQLite format 3'",
)


def merge_index(database: Database) -> tuple[int, int]:
    """FTS5 keeps a deleted row's words until its segments are merged. Returns what `dead_terms` then finds."""
    with database.write() as connection:
        # `optimize` drops them only when it merges into the index's top level, which an index that was
        # once emptied never reaches again. Rebuilding resets the levels, and is quick while rows are few.
        few = integers(connection, "SELECT count(*) FROM memories")[0] <= _REBUILD_UP_TO
        connection.execute("INSERT INTO search (search) VALUES (?)", ["rebuild" if few else "optimize"])
        terms, dead = dead_terms(connection)
        if dead:
            connection.execute("INSERT INTO search (search) VALUES ('rebuild')")
            return dead_terms(connection)
        return terms, dead


def vacuum(database: Database) -> None:
    """`secure_delete` misses the copies that SQLite leaves when it moves rows between pages."""
    with database.writer() as connection:
        # The working copy holds surviving rows only, and may be too large for memory.
        connection.execute("PRAGMA temp_store = FILE")
        try:
            patiently(connection, "VACUUM")
        finally:
            connection.execute("PRAGMA temp_store = MEMORY")


def truncate_log(database: Database) -> bool:
    """False if another connection still reads an older state, which keeps the old pages alive."""
    deadline = time.monotonic() + READER_WAIT_SECONDS
    with database.writer() as connection:
        # A checkpoint holds off writers while it waits, which lets running agents' readers drain.
        connection.execute("PRAGMA busy_timeout = 500")
        try:
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
        finally:
            connection.execute("PRAGMA busy_timeout = 10")
    return True


def file_chunks(database: Database, overlap: int) -> Iterator[bytes]:
    """The store's bytes and its log's. The shared-memory file holds page numbers only."""
    page_size = header.page_size(database.raw.read(0, header.HEADER_BYTES))
    offset = 0
    while chunk := database.raw.read(offset, _CHUNK_BYTES):
        offset += len(chunk)
        pages = np.frombuffer(chunk, np.uint8).copy()
        # No text runs across a page's header, but by chance a header's bytes can seem to continue one.
        for byte in range(_PAGE_HEADER_BYTES):
            pages[byte::page_size] = 0xFF
        yield pages.tobytes()
    try:
        with header.wal_path(database.path).open("rb") as log:
            carried = b""
            while chunk := log.read(_CHUNK_BYTES):
                yield carried + chunk
                carried = chunk[-overlap:]
    except FileNotFoundError:
        return


def surviving_chunks(database: Database) -> Iterator[bytes]:
    """Surviving values, each between two 0xFF bytes, which UTF-8 never uses.

    The view opens when the first chunk is asked for, so it includes what agents wrote during the file's search.
    """
    with database.read() as connection:
        for query in _SURVIVING:
            cursor = connection.execute(query)
            while rows := cursor.fetchmany(5_000):
                yield b"\xff".join([b"", *(str(value).encode() for row in rows for value in row if value), b""])
        logged = (value for row in side_tables.every(connection) for value in (row.scope, *row.strings) if value)
        yield b"\xff".join([b"", *(value.encode() for value in logged), b""])
