"""DynamoDB's items, as the AWS command line prints them. They have no fixed attributes, so they are read as a table."""

import re
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from ebbing.external.fields.values import json_or_text, object_of
from ebbing.external.path_probe import PathProbe, Records
from ebbing.external.product import Product
from ebbing.external.products.agentcore import PARTIAL_LISTING
from ebbing.external.source import ExternalSource
from ebbing.external.tables.choices import TableChoices
from ebbing.external.tables.json_table import table_of
from ebbing.external.tables.source import table_source
from ebbing.model.checks import MAX_NESTING
from ebbing.model.errors import InvalidInputError
from ebbing.model.progress import Skipped

_TYPES = {"S", "N", "B", "BOOL", "NULL", "M", "L", "SS", "NS", "BS"}
_USER_KEY = re.compile(r"(?:user|actor|customer)#([^#]+)", re.IGNORECASE)


def recognise(probe: PathProbe, choices: TableChoices | None = None) -> ExternalSource | None:
    # From scan and query, get-item or an export, the option --query, and batch-get-item.
    places: list[tuple[str, ...]] = [("Items",), ("Item",), ()]
    places += (("Responses", table) for table in probe.first_record("Responses"))
    found = [at for at in places if _is_item(probe.first_record(*at))]
    if not found:
        return None
    parts = [table_of(".".join(at), partial(_records, probe, at)) for at in found]
    source = table_source("dynamodb", "DynamoDB listing", probe.path, parts, choices or TableChoices())
    has_more = probe.has_value("LastEvaluatedKey", "NextToken")
    # An item is served until the table gets round to deleting it.
    return replace(source, serves_expired=True, caveats=(*source.caveats, *[PARTIAL_LISTING] * has_more))


def _is_item(item: object) -> bool:
    return isinstance(item, dict) and 2 * sum(map(_is_typed, item.values())) > len(item)


def _is_typed(value: object) -> bool:
    return isinstance(value, dict) and len(value) == 1 and value.keys() <= _TYPES


def _records(probe: PathProbe, at: tuple[str, ...]) -> Records:
    with closing(probe.records(*at)) as records:
        for record in records:
            if isinstance(record, Skipped):
                yield record
                continue
            try:
                yield record[0], _item(record[1])
            except InvalidInputError as error:
                yield Skipped(record[0], str(error))


def _item(typed: object) -> dict[str, Any]:
    item: dict[str, Any] = _plain({"M": object_of(typed)}, MAX_NESTING)
    # In a table that holds everything, the owner is often only in a key such as USER#ana.
    keys = (value for name, value in item.items() if name.lower() in ("pk", "sk") and isinstance(value, str))
    if user := next(filter(None, map(_USER_KEY.match, keys)), None):
        item.setdefault("key.user", user[1])
    return item


def _plain(typed: Any, levels_left: int) -> Any:
    if not levels_left:
        raise InvalidInputError(f"It is nested more than {MAX_NESTING} levels deep.")
    match next(iter(typed.items())) if _is_typed(typed) else None:
        case "M", dict(values):
            return {name: _plain(value, levels_left - 1) for name, value in values.items()}
        case "L", list(values):
            return [_plain(value, levels_left - 1) for value in values]
        case "N", value:
            return json_or_text(value)
        case "NULL", _:
            return None
        case "S" | "B" | "BOOL" | "SS" | "NS" | "BS", value:
            return value
    return typed


PRODUCT = Product(order=120, recognise=recognise, recognise_table=recognise)
