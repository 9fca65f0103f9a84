"""Values too long for their page, which go on in a chain of overflow pages. Only a value's size says where it ends."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ebbing.storage.sqlite.pages import TREE_HEADER_BYTES, varint

_INDEX_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 10, 13
_LINK_BYTES = 4
_HEADER_BYTES = np.zeros(256, np.intp)  # by a page's first byte, for the pages that hold values
for _kind in (_INDEX_BRANCH, _INDEX_LEAF, _TABLE_LEAF):
    _HEADER_BYTES[_kind] = TREE_HEADER_BYTES[_kind]


class OverflowChains:
    def __init__(self, page_size: int) -> None:
        self._size = page_size
        self._most_in_an_index = (page_size - 12) * 64 // 255 - 23
        self._values: list[tuple[int, int]] = []  # the first page of each chain, and the bytes that it carries
        self._pages: dict[int, tuple[int, int]] = {}  # the next page, and how far this one is from blank
        first, second = np.divmod(np.arange(1 << 16), 256)
        at_least = np.where(first < 0x80, first, np.where(second < 0x80, (first & 0x7F) << 7 | second, 1 << 16))
        self._may_overflow = at_least > self._most_in_an_index  # by the first two bytes of a value's size

    def note_values(self, pages: bytes) -> None:
        """Of whole pages, of any kind."""
        for cell in self._long_cells(pages):
            kind = pages[cell - cell % self._size]
            size, at = varint(pages, cell)
            most = self._size - 35 if kind == _TABLE_LEAF else self._most_in_an_index
            if size > most:
                least = (self._size - 12) * 32 // 255 - 23
                here = least + (size - least) % (self._size - _LINK_BYTES)
                here = here if here <= most else least
                link = here + (varint(pages, at)[1] if kind == _TABLE_LEAF else at)  # a table's row id comes between
                self._values.append((int.from_bytes(pages[link : link + _LINK_BYTES]), size - here))

    def note_page(self, number: int, page: bytes) -> None:
        self._pages[number] = int.from_bytes(page[:_LINK_BYTES]), len(page.rstrip(b"\0"))

    def holds_only_values(self) -> bool:
        """Once all is noted: whether every chain is whole, and blank past its value's end."""
        for number, left in self._values:
            while left > 0:
                if number not in self._pages:
                    return False
                number, filled = self._pages.pop(number)
                if filled > _LINK_BYTES + left:
                    return False
                left -= self._size - _LINK_BYTES
        return not any(filled for _, filled in self._pages.values())

    def _long_cells(self, pages: bytes) -> Iterator[int]:
        """Sifted by numpy, since a Python step for each row would take longer than all the rest of an erasure."""
        kinds = np.frombuffer(pages, np.uint8)[:: self._size]
        starts = np.flatnonzero(_HEADER_BYTES[kinds]) * self._size
        kinds = kinds[starts // self._size]
        pairs: NDArray[np.uint16] = np.ndarray(len(pages) - 1, ">u2", pages, strides=(1,))
        counts = pairs[starts + 3].astype(np.intp)
        before = np.cumsum(counts) - counts
        pointers = np.repeat(starts + _HEADER_BYTES[kinds] - 2 * before, counts) + np.arange(0, 2 * counts.sum(), 2)
        cells = np.repeat(starts + _LINK_BYTES * (kinds == _INDEX_BRANCH), counts)
        cells += pairs[pointers.clip(0, len(pairs) - 1)]
        cells = cells.clip(0, len(pairs) - 1)
        yield from cells[self._may_overflow[pairs[cells]]].tolist()
