"""The `memory.jsonl` of the MCP reference memory server: entities with observations, and relations.

A row's `ref` is its entity and observation, or its from, relationType and to.
"""

from functools import partial
from pathlib import Path
from typing import Any

from ebbing.external.candidate import Candidate
from ebbing.external.source import ExternalSource, ForeignMemory, Rows, attempt
from ebbing.model.phrases import relation_text
from ebbing.model.progress import Skipped
from ebbing.text_files.json_lines import json_lines

_RELATION_KEYS = {"source": "from", "relation": "relationType", "target": "to"}
_CAVEAT = "The file has no times and no users; each entity stands for an owner."


def recognise(candidate: Candidate) -> ExternalSource | None:
    # A table can have a column named type too.
    if not any(_type(line) and line.keys() & {"name", "from"} for line in candidate.first_lines):
        return None
    path = candidate.path
    return ExternalSource(
        "mcp-memory",
        "MCP memory file",
        str(path),
        partial(_read, path, candidate.encoding),
        paths={"file": path},
        caveats=(_CAVEAT,),
    )


def _read(path: Path, encoding: str) -> Rows:
    for line in json_lines(path, encoding):
        if isinstance(line, Skipped):
            yield line
        elif _type(line[1]) == "entity":
            yield from _observations(*line)
        elif _type(line[1]) == "relation":
            yield _relation(*line)
        else:
            yield Skipped(line[0], "It is neither an entity nor a relation.")


def _type(value: Any) -> str | None:
    return str(value["type"]) if isinstance(value, dict) and value.get("type") in ("entity", "relation") else None


def _observations(where: str, entity: dict[str, Any]) -> Rows:
    name, observations = entity.get("name"), entity.get("observations") or []
    if not isinstance(name, str) or not isinstance(observations, list):
        yield Skipped(where, "An entity needs a name and a list of observations.")
        return
    if not observations:
        yield Skipped(where, f"The entity {name[:80]!r} has no observations, so there is nothing to remember.")
    extra = _other_than(entity, "name", "observations")
    for place, observation in enumerate(observations, 1):
        yield attempt(f"{where}, observation {place}", _observation, name, observation, extra)


def _observation(where: str, name: str, text: str, extra: dict[str, Any]) -> ForeignMemory:
    return ForeignMemory(where, name, text, (name,), extra=extra, ref={"entity": name, "observation": text})


def _relation(where: str, line: dict[str, Any]) -> ForeignMemory | Skipped:
    parts = {ours: line.get(theirs, "") for ours, theirs in _RELATION_KEYS.items()}
    if not all(isinstance(part, str) and part.strip() for part in parts.values()):
        return Skipped(where, "A relation needs from, to and relationType.")
    return ForeignMemory(
        where=where,
        locator="/".join(parts.values()),
        text=relation_text(**parts),
        owners=(parts["source"], parts["target"]),
        relation=parts,
        extra=_other_than(line, *_RELATION_KEYS.values()),
        kind="relation",
        ref={key: line[key] for key in _RELATION_KEYS.values()},
    )


def _other_than(line: dict[str, Any], *used: str) -> dict[str, Any]:
    return {key: value for key, value in line.items() if key not in ("type", *used)}
