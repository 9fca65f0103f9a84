"""Turning a table's rows into memories, once it is settled what each column is for."""

import json
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from ebbing.external.fields import dates_and_numbers
from ebbing.external.fields.headings import heading_key, kind_of, ranked_roles
from ebbing.external.fields.values import json_or_text, names_in, rest_of, time_of
from ebbing.external.source import ExternalMemory, Rows, read_row
from ebbing.external.tables.choices import ColumnRole
from ebbing.external.tables.table import FileTable
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import system_clock, to_moment
from ebbing.model.progress import Skipped

TIMES = (ColumnRole.CREATED, ColumnRole.EXPIRES, ColumnRole.LAST_ACCESS)
_MEASURES = (*TIMES, ColumnRole.IMPORTANCE, ColumnRole.RECALLS)
_NOBODY = {"null", "n/a", "#n/a", "\\n", "-", "none"}


@dataclass(frozen=True)
class RowReader:
    columns: dict[ColumnRole, str]
    day_first: bool | None = None
    decimal_comma: bool | None = None
    scale: int = 1  # of importance

    def value(self, role: ColumnRole, heading: str, cell: Any) -> Any:
        """What a cell that is not blank says."""
        if role in TIMES:
            if cell in (0, "0"):
                return None  # a common way to say never
            _, ttl, unit = heading_key(heading).rpartition("ttl")
            is_ttl = ttl and role is ColumnRole.EXPIRES
            if is_ttl and (span := dates_and_numbers.duration(cell, unit)):
                return span
            # A duration in seconds could pass for a spreadsheet's count of days.
            return time_of(cell) if is_ttl else dates_and_numbers.read_time(cell, self.day_first)
        if role is ColumnRole.IMPORTANCE:
            return dates_and_numbers.importance(cell, self.scale)
        if role is ColumnRole.RECALLS:
            return dates_and_numbers.count(cell, self.decimal_comma)
        return _owners(heading, cell) if role is ColumnRole.OWNER else cell


def rows(part: FileTable, reader: RowReader) -> Rows:
    known = frozenset(part.headings)
    # Owners, importances and dates repeat from row to row.
    remembered = lru_cache(maxsize=4096)(reader.value)

    def value(role: ColumnRole, heading: str, cell: Any) -> Any:
        return (remembered if type(cell) is str and len(cell) < 100 else reader.value)(role, heading, cell)

    make = partial(_memory, columns=reader.columns, value=value, known=known)
    with closing(part.records()) as records:
        for record in records:
            yield record if isinstance(record, Skipped) else read_row(record[0], make, record[1])


def _memory(
    where: str,
    row: dict[str, Any],
    columns: dict[ColumnRole, str],
    value: Callable[[ColumnRole, str, Any], Any],
    known: frozenset[str],
) -> ExternalMemory:
    text = _text(row.get(heading := columns[ColumnRole.TEXT]), heading)
    found: dict[ColumnRole, Any] = {}
    used, warnings = [heading], []
    for role, heading in columns.items():
        if role is not ColumnRole.TEXT and (cell := row.get(heading)) is not None:
            try:
                if role not in _MEASURES or not dates_and_numbers.is_blank(cell):
                    found[role] = value(role, heading, cell)
            except InvalidInputError as error:
                warnings.append(f"In the column {heading!r}, {error}")
                continue
            if role not in (ColumnRole.KIND, ColumnRole.ID):
                used.append(heading)
    # In JSON, a key can first appear after the rows that were looked at.
    for role, heading in () if known.issuperset(row) else ranked_roles(key for key in row if key not in known):
        if (
            role in (ColumnRole.OWNER, *_MEASURES)
            and role not in found
            and not dates_and_numbers.is_blank(row[heading])
        ):
            with suppress(InvalidInputError):
                found[role] = value(role, heading, row[heading])
    owners, created, identifier = (
        found.get(ColumnRole.OWNER, ()),
        found.get(ColumnRole.CREATED),
        found.get(ColumnRole.ID),
    )
    if isinstance(span := found.get(ColumnRole.EXPIRES), timedelta):
        found[ColumnRole.EXPIRES] = _after(created, span)
    return ExternalMemory(
        where=where,
        # Never the row's number, which sorting would change.
        locator="/".join((*owners, str(identifier or (to_moment(created) if created else "")))),
        text=text,
        owners=owners,
        created=created,
        expires=found.get(ColumnRole.EXPIRES),
        importance=found.get(ColumnRole.IMPORTANCE),
        extra=rest_of(row, *used),
        last_access=found.get(ColumnRole.LAST_ACCESS),
        recalls=found.get(ColumnRole.RECALLS),
        kind=kind_of(found.get(ColumnRole.KIND)),
        stated=ColumnRole.IMPORTANCE in found,
        has_id=bool(identifier),
        ref={} if identifier is None else {"id": str(identifier)},
        warning=" ".join(warnings),
    )


def _after(created: datetime | None, span: timedelta) -> datetime | None:
    """Without a date of creation, a TTL runs from now."""
    with suppress(OverflowError):
        return (created or system_clock()) + span
    return None


def _text(cell: object, heading: str) -> str:
    if cell is None or cell == "":
        raise InvalidInputError(f"It has no text in the column {heading!r}.")
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape")
    if isinstance(cell, list | dict):
        return json.dumps(rest_of({"": cell})[""], ensure_ascii=False)
    return str(cell)


def _owners(heading: str, cell: Any) -> tuple[str, ...]:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # a spreadsheet has only one kind of number
    elif isinstance(cell, str) and cell.startswith("["):
        cell = json_or_text(cell)
    if isinstance(cell, str):
        cell = [name.strip() for name in cell.split(";")] if heading.lower() == "subjects" else cell.strip()
    return tuple(name for name in names_in(cell) if name.lower() not in _NOBODY)
