"""A report's items as a CSV file, which a requester can take to another service (GDPR Article 20)."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ebbing.formats.outputs import replacing, write_table
from ebbing.model.errors import InvalidInputError

_COLUMNS = ("id", "kind", "text", "created", "expires", "status", "fields")


def save_table(report: Mapping[str, Any], path: Path) -> None:
    if report["identity_checked"] is False:
        raise InvalidInputError("A CSV file cannot be marked as a draft, so check the requester's identity first.")
    with replacing(path) as file:
        write_table(file, _COLUMNS, ([str(row.get(name) or "") for name in _COLUMNS] for row in _rows(report)))


def _rows(report: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for memory in report["memories"]:
        yield {**memory, "fields": memory["fields"] and json.dumps(memory["fields"], ensure_ascii=False)}
        for earlier in memory["earlier_wordings"]:
            yield {"id": memory["id"], "kind": "earlier wording", "text": earlier["text"], "created": earlier["at"]}
    yield from report["other_records"]
