"""Zeroing the copies of rows that SQLite leaves in a page's gap when it moves them to another page.

`secure_delete` misses those, and no statement but VACUUM reaches them, so this is for files that are too large for
that. SQLite never reads a gap, so zeros can go straight into it, and a crash halfway harms nothing.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ebbing.storage.sqlite.overflow import OverflowChains
from ebbing.storage.sqlite.pages import Pages, Span, free_blocks, gap, gap_is_unused, is_btree_page
from ebbing.storage.sqlite.raw_file import RawFile

if TYPE_CHECKING:
    from ebbing.storage.sqlite.database import SqliteDatabase

_PAGES_A_READ = 256
# A page of a long value starts with the next one's number, which from here on could pass for a tree page's type.
_MOST_PAGES = 2**25


class _UnusualLayoutError(Exception):
    """The file is not as Ebbing's own writes leave it."""


def zero_unused_space(database: "SqliteDatabase", wait_for_readers: float) -> int | None:
    """Returns how many pages had something to zero, or None if the file must be rewritten instead."""
    with database.at_rest(wait_for_readers) as is_at_rest:
        if not is_at_rest:
            return None
        try:
            spans = list(_leftovers(database.raw))
            database.raw.zero(spans)
        except (_UnusualLayoutError, OSError):
            return None
        return len(spans)


def _leftovers(file: RawFile) -> Iterator[Span]:
    pages = Pages(file)
    _require_plain_layout(file, pages)
    size, overflow = pages.size, OverflowChains(pages.size)
    for offset in range(size, file.size(), _PAGES_A_READ * size):  # the first page holds only the schema
        chunk = file.read(offset, _PAGES_A_READ * size)
        overflow.note_values(chunk)
        yield from _leftovers_in(chunk, offset, pages, overflow)
    _require(overflow.holds_only_values())


def _leftovers_in(chunk: bytes, offset: int, pages: Pages, overflow: OverflowChains) -> Iterator[Span]:
    size, zeros = pages.size, bytes(pages.size)
    for at in range(0, len(chunk), size):
        number, page = (offset + at) // size + 1, chunk[at : at + size]
        if number in pages.trunks:
            start, end = pages.trunks[number]
        elif number in pages.free:
            _require(page == zeros)  # or another program has deleted without `secure_delete`
            continue
        elif is_btree_page(page):
            for start, end in free_blocks(page):
                _require(zeros.startswith(page[start:end]))
            start, end = gap(page)
        else:
            overflow.note_page(number, page)
            continue
        if not zeros.startswith(page[start:end]):
            _require(number in pages.trunks or gap_is_unused(page))
            yield offset + at + start, offset + at + end


def _require_plain_layout(file: RawFile, pages: Pages) -> None:
    count, free, auto_vacuum = (int.from_bytes(pages.header[at : at + 4]) for at in (28, 36, 52))
    reserved_bytes = pages.header[20]
    _require(not (auto_vacuum or reserved_bytes) and count < _MOST_PAGES and count * pages.size == file.size())
    _require(len(pages.free) == free)


def _require(holds: bool) -> None:
    if not holds:
        raise _UnusualLayoutError
