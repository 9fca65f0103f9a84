"""The register as a table, for a spreadsheet or a program."""

import json
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from ebbing.model.errors import InvalidInputError
from ebbing.model.requests import Request
from ebbing.output_files import replacing, write_table

COLUMNS = (
    *("reference", "kind", "name", "aliases", "received", "deadline", "extension", "status", "overdue", "assignee"),
    *("identity_checked", "identity_checked_by", "identity_method", "identity_note", "identity_waived"),
    *(
        "resolution",
        "outcome",
        "closed",
        "late",
        "reopened",
        "erasure",
        "scope",
        "stores",
        "products",
        "notify",
        "note",
    ),
)


def request_json(request: Request, today: date) -> dict[str, Any]:
    shown = {name: value for name, value in request.to_body().items() if name not in ("name_hashes", "receipts")}
    return {**shown, "deadline": str(request.deadline), "overdue": request.is_overdue(today), "late": request.is_late}


def rows(requests: Iterable[Request], today: date) -> list[dict[str, str]]:
    """Plain text under `COLUMNS`."""
    entries = (
        {**request_json(request, today), "name": request.names[:1], "aliases": request.names[1:]}
        for request in requests
    )
    return [{column: _cell(entry[column]) for column in COLUMNS} for entry in entries]


def export_register(requests: Iterable[Request], today: date, path: Path) -> None:
    """As CSV or JSON, by the file's ending. Only its owner can read the file."""
    if path.suffix.lower() not in (".csv", ".json"):
        raise InvalidInputError(f"{path} must end in .csv or .json.")
    with replacing(path) as file:
        if path.suffix.lower() == ".json":
            json.dump([request_json(request, today) for request in requests], file, indent=2, ensure_ascii=False)
            file.write("\n")
            return
        write_table(file, COLUMNS, (row.values() for row in rows(requests, today)))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "; ".join(value) if isinstance(value, tuple) else str(value or "")
