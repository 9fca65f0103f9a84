"""What a back end's full-text index offers. Numbers "in range" ascend, and have no other memory between them."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ebbing.model.columns import Ints
from ebbing.model.names import Name
from ebbing.model.records import Record

TEXT_START = np.dtype("S48")


class SearchColumn(Enum):
    """Where a word is looked for."""

    ANYWHERE = auto()
    TEXT = auto()
    OPENING = auto()  # the text's first word


class WordBatch(NamedTuple):
    columns: list[bytes]  # each has a line of words for each memory
    numbers: Callable[[], Ints]  # of those lines; most batches never need them


class TextIndex(Protocol):
    def add(self, records: Sequence[Record]) -> None:
        """Index each memory, which must not be in the index yet."""

    def delete(self, numbers: Iterable[int]) -> None:
        """Take these memories out. Their words may linger until the next scrub."""

    def strays(self) -> list[int]:
        """The numbers of entries that belong to no memory."""

    def last_number(self) -> int:
        """The highest in the index, or 0."""

    def word_batches(self, numbers: Sequence[int]) -> Iterable[WordBatch]:
        """The words of these memories, whose numbers ascend. A list, unless they are too long to hold at once."""

    def name_candidates(self, name: Name) -> set[int]:
        """Includes every memory that is tagged with the name or mentions it, unless its letters are escaped."""

    def entries(self, numbers: Iterable[int]) -> dict[int, tuple[str, str, str]]:
        """The indexed text, fields and rest of each, to compare with its `IndexEntry`."""

    def holding(self, word: str, place: SearchColumn, first: int, last: int) -> Ints:
        """Memories numbered from `first` to `last`, of any scope, that have this word or another of its stem."""

    def has_together(self, words: Iterable[str], but_by: Container[int] = ()) -> bool:
        """Whether any one memory has all these words."""

    def outlines(self, scope: int, numbers: Iterable[int] | None = None) -> Iterator[list[Any]]:
        """Batches of number, kind, trusted, created, length, having fields, revision and run, oldest first."""

    def is_consistent(self) -> bool:
        """Whether the index holds exactly the words of its entries."""

    def with_words_in_range(self, numbers: Ints, words: Sequence[str]) -> Ints:
        """Memories in which each of these starts a word, in any revision, field or tag."""

    def with_words_among(self, words: Sequence[str], numbers: Sequence[int]) -> Ints:
        """As `with_words_in_range`, for any memories."""

    def with_all_words(self, words: Sequence[str]) -> Ints:
        """From the index, so only in the present text and fields. The words are folded ones."""

    def text_starts(self, numbers: Ints) -> NDArray[np.bytes_]:
        """Enough of each memory's folded text to sort most of them by. Empty for one that is gone."""

    def text_starts_in_range(self, numbers: Ints) -> NDArray[np.bytes_]:
        """As `text_starts`, but faster."""

    def places_by_whole_text(self, numbers: Ints) -> Ints:
        """The places in `numbers`, in the order of the texts and then of the numbers."""

    def precede(self, firsts: Ints, seconds: Ints) -> NDArray[np.bool_]:
        """For each pair, in that same order."""
