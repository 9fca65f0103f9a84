"""The hand-rolled `memories.json` with a long-term and a short-term list."""

from dataclasses import replace
from functools import partial
from typing import Any

from ebbing.external.candidate import Candidate
from ebbing.external.fields.headings import described
from ebbing.external.product import Product
from ebbing.external.source import ExternalMemory, ExternalSource, Rows

_LAYERS = ("lml", "sml")
_CAVEAT = "Its times have no zone and are read as UTC. Strength is worked out afresh, since the stored one is stale."


def recognise(candidate: Candidate) -> ExternalSource | None:
    if not any(candidate.has_key(layer) and isinstance(candidate.document[layer], list) for layer in _LAYERS):
        return None
    path, rows = candidate.path, partial(_rows, candidate)
    return ExternalSource("decay-json", "decay memory file", str(path), rows, paths={"file": path}, caveats=(_CAVEAT,))


def _rows(candidate: Candidate) -> Rows:
    for layer in _LAYERS:
        for row in candidate.memories(_memory, layer):
            yield replace(row, where=f"{layer}, {row.where}")


def _memory(where: str, item: dict[str, Any]) -> ExternalMemory:
    fields = dict(item)
    # The layer is no part of the locator, because a memory moves between them.
    identifier, text = str(fields.pop("memory_id", "")), fields.pop("content", None)
    return ExternalMemory(where, identifier, text, **described(fields))


PRODUCT = Product(order=130, recognise=recognise)
