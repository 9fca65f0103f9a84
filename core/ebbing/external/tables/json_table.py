"""JSON Lines, and each list of records in a JSON document, as a table."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial, reduce
from itertools import zip_longest
from operator import getitem
from typing import Any

from ebbing.external.fields.headings import MAX_HEADING_CHARACTERS, meaning_of, ranked_roles
from ebbing.external.path_probe import PathProbe, Records
from ebbing.external.tables.choices import ColumnRole
from ebbing.external.tables.table import FileTable
from ebbing.model.checks import MAX_NESTING
from ebbing.model.errors import InvalidInputError
from ebbing.model.progress import Skipped
from ebbing.text_files import json_stream
from ebbing.text_files.csv_files import MAX_COLUMNS

_LEVELS_SEARCHED = 3
_LEVELS_FLATTENED = 3
_MOST_LISTS_SAMPLED = 10
_MOST_COLUMN_LISTS = 100  # where each is read through a file of its own


def tables_in(probe: PathProbe) -> list[FileTable]:
    if probe.is_json_lines:
        pages = [at for at in _lists(probe.document, ()) if _names_text(probe.first_record(*at))]
        # Each line is a page of a listing, unless it is a record that happens to hold a list.
        places = pages if pages and not _names_text(probe.document) else [()]
        return [table_of(".".join(at), partial(probe.records, *at)) for at in places]
    # Reading to the end finds every list, and any damage before a row has been used.
    document = json_stream.outline(probe.path, probe.encoding)
    if _is_deeper(document, MAX_NESTING):
        raise InvalidInputError(f"It is nested more than {MAX_NESTING} levels deep.")
    if isinstance(document, list):
        return [table_of("", probe.records)] if any(map(_is_record, document)) else []
    if columns := _columns(document):
        return [table_of("", partial(_by_column, probe, columns))]
    if document and all(isinstance(value, dict) and _names_text(value) for value in document.values()):
        return [table_of("", partial(_by_key, probe))]
    lists = list(_lists(document, ()))
    # A wrapper can have a description of its own, and a record can have a list of tags.
    if _names_text(document) and not any(probe.first_record(*at) or meaning_of(at[-1]) for at in lists):
        return [table_of("", probe.records)]
    found = [table_of(".".join(at), partial(probe.records, *at)) for at in lists]
    if len(found) <= _MOST_LISTS_SAMPLED:
        return found
    # Each sample would be another pass through the file.
    outlined = (partial(_flat_records, partial(_outlined, document, at)) for at in lists)
    return [replace(part, first_records=first) for part, first in zip(found, outlined, strict=True)]


def _outlined(document: Any, at: tuple[str, ...]) -> Records:
    for number, item in enumerate(reduce(getitem, at, document), 1):
        yield f"item {number}", item


def table_of(name: str, records: Callable[[], Records]) -> FileTable:
    return FileTable(name, partial(_flat_records, records))


def _is_deeper(value: object, levels: int) -> bool:
    """Along its first members only: one deep record among others is skipped by itself."""
    inner = list(value.values()) if isinstance(value, dict) else value
    return isinstance(inner, list) and len(inner) == 1 and (not levels or _is_deeper(inner[0], levels - 1))


def _is_record(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and (" " in value.strip() or not value.isascii()))


def _names_text(record: dict[str, Any]) -> bool:
    return any(role is ColumnRole.TEXT and isinstance(record[key], str) for role, key in ranked_roles(record))


def _lists(value: Any, at: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, list) and (any(map(_is_record, value)) or (value == [] and meaning_of(at[-1]))):
        yield at
    elif isinstance(value, dict) and len(at) < _LEVELS_SEARCHED:
        for key, inner in value.items():
            yield from _lists(inner, (*at, key))


def _columns(document: dict[str, Any]) -> list[str]:
    """Its keys, if it holds a table column by column, as pandas and Chroma's `get` give one."""
    cells = {
        key: value if isinstance(value, list) else list(value.values())
        for key, value in document.items()
        if isinstance(value, list) or (isinstance(value, dict) and all(map(str.isdigit, value)))
    }
    texts = (
        key
        for role, key in ranked_roles(cells)
        if role is ColumnRole.TEXT and any(isinstance(c, str) for c in cells[key])
    )
    text = next(texts, None)
    lengths = {key: json_stream.full_length(document[key]) for key in cells}
    columns = [key for key in cells if text and lengths[key] == lengths[text] and key != "included"]
    roles = {role for role, _ in ranked_roles(columns)}
    return columns if len(roles) > 1 and len(columns) <= _MOST_COLUMN_LISTS else []


def _by_column(probe: PathProbe, columns: list[str]) -> Records:
    with ExitStack() as stack:
        streams = (json_stream.members(probe.path, probe.encoding, (key,), keyed=True) for key in columns)
        rows = zip_longest(*(stack.enter_context(closing(stream)) for stream in streams))
        for number, cells in enumerate(rows, 1):
            yield f"row {number}", {key: cell[2] for key, cell in zip(columns, cells, strict=True) if cell}


def _by_key(probe: PathProbe) -> Records:
    for where, key, value in json_stream.members(probe.path, probe.encoding, (), keyed=True):
        yield where, {"key": key, **value} if isinstance(value, dict) else value


def _flat_records(records: Callable[[], Records]) -> Records:
    with closing(records()) as found:
        for record in found:
            if isinstance(record, Skipped):
                yield record
            elif isinstance(record[1], str):
                yield record[0], {"text": record[1]}
            elif not isinstance(record[1], dict):
                yield Skipped(record[0], "It is not a JSON object.")
            elif len(flat := flattened(record[1])) > MAX_COLUMNS:
                yield Skipped(record[0], f"It has more than the limit of {MAX_COLUMNS:,} columns.")
            else:
                yield record[0], flat


def flattened(record: dict[str, Any], levels: int = _LEVELS_FLATTENED) -> dict[str, Any]:
    """With columns such as `metadata.user_id`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        # The key is repeated in each of its columns.
        if isinstance(value, dict) and levels and len(key) <= MAX_HEADING_CHARACTERS and len(value) <= MAX_COLUMNS:
            inner = {f"{key}.{name}": item for name, item in flattened(value, levels - 1).items()}
            flat.update(inner if record.keys().isdisjoint(inner) else {key: value})
        else:
            flat[key] = value
    return flat
