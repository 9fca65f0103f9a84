"""What mem0's `get_all` returns, saved as JSON. A row's `ref` is its id."""

from dataclasses import replace
from functools import partial
from typing import Any

from ebbing.external.candidate import Candidate
from ebbing.external.products.mem0 import history, reader
from ebbing.external.products.mem0.payload import memory_of
from ebbing.external.source import ExternalSource, ForeignMemory, Rows

_CAVEAT = (
    "An export is often incomplete: get_all returns 20 memories of one owner, and no expired ones, "
    "unless it is told otherwise."
)


def recognise(candidate: Candidate) -> ExternalSource | None:
    at = ("results",) if candidate.has_key("results") else ()
    keys = candidate.first_record(*at).keys()
    # Without its wrapper, only the keys that few tables have tell it from one.
    fits = {"id", "memory"} <= keys and (at or keys & {"hash", "structured_attributes"})
    if not (fits or (at and candidate.document["results"] == [])):
        return None
    path, rows = candidate.path, partial(candidate.memories, _memory, *at)

    def items() -> Rows:
        first = str(candidate.first_record(*at).get("id")).encode(errors="replace").decode()
        return history.with_earlier(rows(), reader.history_of(path, [first]))

    return ExternalSource("mem0", "mem0 export", str(path), rows, paths={"file": path}, caveats=(_CAVEAT,), items=items)


def _memory(where: str, item: dict[str, Any]) -> ForeignMemory:
    fields = dict(item)
    identifier, text = str(fields.pop("id", "")), fields.pop("memory", None)
    # The store keeps a caller's metadata beside mem0's own keys.
    metadata = fields.pop("metadata") if isinstance(fields.get("metadata"), dict) else {}
    payload = {**metadata, **{key: value for key, value in fields.items() if value is not None}, "data": text}
    return replace(memory_of(identifier, payload, {"id": identifier}), where=where)
