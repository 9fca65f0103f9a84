"""A file as a table of memories. A row's `ref` is its id, if a column gives one."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ebbing.external.path_probe import PathProbe
from ebbing.external.source import ExternalSource, Rows
from ebbing.external.sqlite.reader import check_intact
from ebbing.external.sqlite.unused_space import unused_text
from ebbing.external.tables import csv_table, json_table, rows, sqlite_table, workbook
from ebbing.external.tables.choices import ColumnRole, TableChoices, TableGuess
from ebbing.external.tables.column_roles import ColumnGuess, guess_columns, matching_name, memory_likeness, quoted_names
from ebbing.external.tables.table import FileTable
from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError, StoreFileError

_ROWS_SHOWN = 20
_CHARACTERS_SHOWN = 500


def as_table(probe: PathProbe, choices: TableChoices) -> ExternalSource | None:
    path = probe.path
    try:
        title, parts = _parts(probe, choices.has_header)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    # With no sign of text anywhere, it is some other file, unless a person says otherwise.
    if not parts or not (choices.columns or choices.part or any(_could_be_memories(part, probe) for part in parts)):
        return None
    source = table_source("table", title, path, parts, choices)
    if probe.is_sqlite and source.table:
        check_intact(path, source.table.choices.part or parts[0].name)
        return replace(source, leftovers=partial(unused_text, path))
    return source


def _could_be_memories(part: FileTable, probe: PathProbe) -> bool:
    if part.has_header is False:  # or else any prose with commas in it would be a table
        return memory_likeness(part)[0] and (not probe.opening or len(part.sample) > 2)
    return any(memory_likeness(part)) or (part.has_header is True and part.sample != [] and len(part.headings) > 1)


def _parts(probe: PathProbe, has_header: bool | None) -> tuple[str, list[FileTable]]:
    if probe.is_sqlite:
        return "SQLite table", sqlite_table.tables_in(probe)
    if probe.start.startswith(b"PK\x03\x04"):
        return "xlsx workbook", workbook.tables_in(probe.path, has_header)
    if probe.document is not None:
        return "JSON Lines table" if probe.is_json_lines else "JSON table", json_table.tables_in(probe)
    return "CSV table", csv_table.tables_in(probe, has_header)


def table_source(name: str, title: str, path: Path, parts: list[FileTable], choices: TableChoices) -> ExternalSource:
    try:
        found = _guess_among(parts, choices)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    part, columns = found.part, found.reader.columns
    in_force = TableChoices(
        part=part.name if len(parts) > 1 else None,
        columns={**dict.fromkeys(choices.columns), **columns},
        day_first=found.reader.day_first,
        decimal_comma=found.reader.decimal_comma,
        has_header=part.has_header,
        encoding=choices.encoding,
    )
    sample = tuple(tuple(_shown(row.get(key)) for key in part.headings) for _, row in part.sample[:_ROWS_SHOWN])
    names = tuple(other.name for other in parts) if len(parts) > 1 else ()
    table = TableGuess(names, part.headings, sample, in_force, tuple(found.ambiguities))
    caveats = (*_assumptions(found), *found.caveats)
    return ExternalSource(
        name, title, str(path), partial(_rows, path, found), paths={"file": path}, caveats=caveats, table=table
    )


def _guess_among(parts: list[FileTable], choices: TableChoices) -> ColumnGuess:
    by_name = {part.name: part for part in parts}
    promises = {part.name: memory_likeness(part) for part in parts}
    if choices.part:
        best = [matching_name(choices.part, tuple(filter(None, by_name)), "sheet, table or list")]
    else:
        most = max(promises.values())
        best = [name for name in by_name if promises[name] == most]
    found = guess_columns(by_name[best[0]], choices)
    if len(best) > 1:
        found.ambiguities.insert(0, f"The memories could be in any of {quoted_names(best)}. Choose the sheet or table.")
    elif others := [name for name in by_name if name != best[0] and promises[name][0]]:
        found.caveats.append(f"Only {best[0]!r} is read. There is text in {quoted_names(others)} too.")
    return found


def _assumptions(found: ColumnGuess) -> list[str]:
    columns = found.reader.columns
    taken = ", ".join(f"{role.replace('_', ' ')} from {columns[role]!r}" for role in ColumnRole if role in columns)
    said = [f"Columns: {taken}."] if taken else []
    if found.part.has_header is False:
        said.append("The first row is read as data, not as headings.")
    if found.part.titles:
        said.append(f"Taken for a title and not read: {counted(found.part.titles, 'row')} above the header.")
    if columns.keys() & set(rows.TIMES):
        said.append("Times without a zone are read as UTC, and a date as the start of its day.")
    return said


def _shown(cell: object) -> str:
    return "" if cell is None else str(cell)[:_CHARACTERS_SHOWN].encode(errors="replace").decode()


def _rows(path: Path, found: ColumnGuess) -> Rows:
    try:
        if found.ambiguities:
            raise InvalidInputError(" ".join(found.ambiguities))
        yield from rows.rows(found.part, found.reader)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    except OSError as error:
        raise StoreFileError(f"{path} cannot be read: {error.strerror}.") from error
