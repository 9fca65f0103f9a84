"""Memories as CSV."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TextIO

from ebbing.external.source import ExternalMemory
from ebbing.model.enums import Status, Tier
from ebbing.model.moments import DAY, to_moment
from ebbing.output_files import write_table
from ebbing.policy.upgrade import old_terms

HEADINGS = (
    *("id", "text", "scope", "kind", "tier", "layer", "status", "strength", "importance", "origin", "authority"),
    *("subjects", "created", "expires", "recalls", "writer", "run", "request", "derived_from", "pins", "fields"),
    *("hold", "integrity"),
)
_VERSION_HEADING, _VERSION = "export_version", "2"  # the last column, which 0.1.0 lacks


def write_csv(file: TextIO, memories: Iterable[Mapping[str, Any]]) -> None:
    rows = ([*(_cell(memory[name]) for name in HEADINGS), _VERSION] for memory in memories)
    write_table(file, (*HEADINGS, _VERSION_HEADING), rows)


def is_exported(row: ExternalMemory) -> bool:
    """Whether a table's row was written by `write_csv`."""
    return {"tier", "status", "authority", "integrity"} <= row.extra.keys()


def as_exported(row: ExternalMemory, quarantined: set[str]) -> ExternalMemory:
    """The table does not say which importances were guessed, so none may make a memory fade.

    `quarantined` gathers ids from one row to the next.
    """
    row = row if _VERSION_HEADING in row.extra else _upgraded(row, quarantined)
    return replace(row, stated=False, superseded=row.extra["status"] == Status.SUPERSEDED)


def _upgraded(row: ExternalMemory, quarantined: set[str]) -> ExternalMemory:
    """Today's defaults for a row from 0.1.0. It names no policy, so the old default's terms are known by length."""
    status = row.extra["status"]
    inherits = not quarantined.isdisjoint(re.findall(r"\w+", str(row.extra.get("derived_from", ""))))
    if inherits or status == Status.QUARANTINED:
        quarantined.add(row.ref.get("id", ""))
    if inherits and status not in (Status.REJECTED, Status.RESTRICTED, Status.SUPERSEDED):
        row = replace(row, extra={**row.extra, "status": str(Status.QUARANTINED)})
    in_session = row.extra["tier"] == Tier.WORKING and '"keyPath"' in str(row.extra.get("fields"))
    terms = [days * DAY for days in old_terms(str(row.extra.get("kind")), in_session=in_session)]
    if row.created and row.expires and to_moment(row.expires) - to_moment(row.created) in terms:
        row = replace(row, expires=None)
    return row


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return "" if value in (None, (), {}) else json.dumps(value, ensure_ascii=False)
