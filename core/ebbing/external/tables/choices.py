"""How a plain table is read: what was guessed, and what a person can choose instead."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class ColumnRole(StrEnum):
    """What a column can be for. Only the text is needed."""

    TEXT = "text"
    OWNER = "owner"
    CREATED = "created"
    EXPIRES = "expires"
    IMPORTANCE = "importance"
    LAST_ACCESS = "last_access"
    RECALLS = "recalls"
    KIND = "kind"
    ID = "id"


@dataclass(frozen=True)
class TableChoices:
    """Whatever is None, or is not in `columns`, is guessed."""

    part: str | None = None  # the sheet, the SQLite table or the JSON list
    columns: Mapping[ColumnRole, str | None] = field(default_factory=dict)  # a heading, or None for no column
    day_first: bool | None = None  # whether 03/04/2027 is in April
    decimal_comma: bool | None = None
    has_header: bool | None = None  # without one, the columns are "Column 1" and so on
    encoding: str | None = None  # never guessed: None is UTF-8

    @property
    def is_only_encoding(self) -> bool:
        """Then the file need not be a plain table."""
        return bool(self.encoding) and self == TableChoices(encoding=self.encoding)


@dataclass(frozen=True)
class TableGuess:
    parts: tuple[str, ...]  # what `choices.part` can be; empty if the file is one table
    headings: tuple[str, ...]  # all different
    sample: tuple[tuple[str, ...], ...]  # the first rows as written, one cell for each heading
    choices: TableChoices  # those in force; change some and pass them to `detect`
    ambiguities: tuple[str, ...] = ()  # what must be chosen first: until then, `rows()` raises with these words
