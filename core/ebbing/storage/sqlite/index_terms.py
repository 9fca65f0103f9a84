"""Reading the words out of the search index's pages, where they are stemmed and share their beginnings.

SQLite's own views of the index hide the words of deleted rows, and a search of the bytes would miss them.
"""

import heapq
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from sqlite3 import Connection

from ebbing.storage.sqlite.pages import varint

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
        return _compared(connection)
    finally:
        connection.execute("DROP TABLE temp.live_words")


def _compared(connection: Connection) -> tuple[int, int]:
    """Each segment is in order, and so are the live words, so no list of them need be held."""
    segments = [id_ for (id_,) in connection.execute("SELECT DISTINCT id >> 37 FROM search_data WHERE id >> 37 > 0")]
    each = f"{_LEAVES} AND id >= ?1 << 37 AND id < ?1 + 1 << 37 ORDER BY id"
    pages = (connection.execute(each, [segment]) for segment in segments)
    stored = heapq.merge(*((term for (page,) in own for term in _terms(page)) for own in pages))
    count = dead = 0
    with closing(connection.execute("SELECT CAST(term AS BLOB) FROM live_words")) as live:
        word = live.fetchone()
        for term, _ in groupby(stored):
            while word and word[0] < term:
                word = live.fetchone()
            count, dead = count + 1, dead + (word != (term,))
    return count, dead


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
