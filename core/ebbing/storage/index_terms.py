"""Reading the words out of the search index's pages, where they are stemmed and share their beginnings.

SQLite's own views of the index hide the words of deleted rows, and a search of the bytes would miss them.
"""

from collections.abc import Iterator
from sqlite3 import Connection

from ebbing.storage.pages import varint

# A page's row id is its segment (from bit 37), a flag and height for skip lists (from bit 31), and its number.
_LEAVES = "SELECT block FROM search_data WHERE id >> 37 > 0 AND (id >> 31) & 63 = 0"
_CONTINUING = bytes(range(0x80, 0x100))


def dead_terms(connection: Connection) -> tuple[int, int]:
    """How many words the index's pages hold, and how many of them no stored memory uses."""
    connection.execute("SAVEPOINT flushing")  # FTS5 writes out what it has buffered
    connection.execute("RELEASE flushing")
    connection.execute("CREATE VIRTUAL TABLE temp.live_words USING fts5vocab(main, search, row)")
    try:
        # Every live word is in the pages, so if they hold no more words than that, they hold no others.
        (live,) = connection.execute("SELECT count(*) FROM live_words").fetchone()
        if live == sum(_term_count(page) for (page,) in connection.execute(_LEAVES)):
            return live, 0
        stored = {term for (page,) in connection.execute(_LEAVES) for term in _terms(page)}
        count = len(stored)
        stored.difference_update(term for (term,) in connection.execute("SELECT CAST(term AS BLOB) FROM live_words"))
    finally:
        connection.execute("DROP TABLE temp.live_words")
    return count, len(stored)


def _term_count(page: bytes) -> int:
    """Each number in the footer ends with a byte under 0x80."""
    footer = int.from_bytes(page[2:4])
    return len(page[footer:].translate(None, _CONTINUING)) if footer >= 4 else 0


def _terms(page: bytes) -> Iterator[bytes]:
    """The page's footer lists where each word starts. All but the first give only what differs from the one before."""
    footer, start, term = int.from_bytes(page[2:4]), 0, b""
    while 4 <= footer < len(page):
        step, footer = varint(page, footer)
        start += step
        shared, at = varint(page, start) if term else (0, start)
        length, at = varint(page, at)
        term = term[:shared] + page[at : at + length]
        yield term[1:]  # the first byte says which index it is in
