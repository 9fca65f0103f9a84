"""mem0's own files: the memories in a local Qdrant folder, and their history in a file that may be elsewhere.

A row's `ref` is its id and, unless only the history was found, its collection and its rowids in `points`.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from ebbing.external.candidate import Candidate
from ebbing.external.products.mem0.history import is_history, knows_any, leftovers, raw_messages, replayed, with_earlier
from ebbing.external.products.mem0.payload import memory_of
from ebbing.external.products.mem0.qdrant_points import point_of, stored_points
from ebbing.external.source import ExternalSource, ForeignMemory, Leftovers, Rows, attempt
from ebbing.external.sqlite.reader import bounded, check_intact, glanced_at, opened_copy
from ebbing.external.sqlite.unused_space import unused_text
from ebbing.model.display import counted
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.progress import Skipped

_POINTS_FILE = "storage.sqlite"
_DEFAULT_QDRANT = (Path("/tmp/qdrant"),)  # mem0 spells it so on every system
_NEIGHBOURS_TRIED = 200
_IDS_COMPARED = 50
_NOT_MEMORIES = {"_entities": "the names that mem0 extracted", "mem0migrations": "mem0's own bookkeeping"}
_HISTORY_ONLY = (
    "Only the history was found, which has no owners and no expiry. "
    "For those, open the Qdrant folder or a folder that holds both."
)
NO_HISTORY = "No history file was found for it. That file keeps deleted text; by default it is ~/.mem0/history.db."


def recognise(candidate: Candidate) -> ExternalSource | None:
    path = candidate.path
    if is_history(candidate):
        # A copy has the same ids as its original, and must not be paired with the original's memories.
        defaults = _DEFAULT_QDRANT if path.resolve() == default_history().resolve() else ()
        near = (folder for folder in _near(path, "qdrant", *defaults) if _is_qdrant(folder))
        return _source(path, next((folder for folder in near if _belong_together(folder, path)), None), path)
    if candidate.has_table("points", "id", "point"):
        above = path.absolute().parents
        qdrant = above[2] if len(above) > 2 and path.name == _POINTS_FILE and _is_qdrant(above[2]) else path
    elif _is_qdrant(path):
        qdrant = path
    elif path.name == "meta.json" and _is_qdrant(path.parent):
        qdrant = path.parent
    else:
        return None
    histories = (file for file in _near(qdrant, "history.db", default_history()) if _is_history(file))
    return _source(path, qdrant, next((file for file in histories if _belong_together(qdrant, file)), None))


def _source(picked: Path, qdrant: Path | None, history: Path | None) -> ExternalSource:
    for file in collections_in(qdrant).values():
        check_intact(file, "points")
    if history:
        check_intact(history, "history")
    both = f"The memories are read from {qdrant}, and their history from {history}."
    return ExternalSource(
        "mem0",
        "mem0 store" if qdrant else "mem0 history file",
        str(picked),
        partial(_rows, qdrant, history),
        partial(_leftovers, qdrant, history),
        paths={role: path for role, path in (("qdrant", qdrant), ("history", history)) if path},
        caveats=(both if qdrant and history else NO_HISTORY if qdrant else _HISTORY_ONLY,),
        has_mem0=True,
        items=lambda: with_earlier(_rows(qdrant, history), history),
    )


def history_of(store: Path, identifiers: list[str]) -> Path | None:
    """For memories in another kind of vector store."""
    near = (file for file in _near(store, "history.db", default_history()) if _is_history(file))
    return next((file for file in near if knows_any(file, identifiers)), None)


def usual_history() -> Path | None:
    """For memories on a server, which has no folder to look in."""
    return default_history() if _is_history(default_history()) else None


def default_history() -> Path:
    return Path(os.environ.get("MEM0_DIR") or "~/.mem0").expanduser() / "history.db"


def _near(path: Path, usual_name: str, *defaults: Path) -> Iterator[Path]:
    """What is in or beside it, then in the folders beside it, then where mem0 puts it unless told otherwise."""
    beside = _listed(path.absolute().parent)
    yield from _listed(path)
    yield from beside
    yield from (neighbour / usual_name for neighbour in beside)
    yield from defaults


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(islice(folder.iterdir(), _NEIGHBOURS_TRIED))
    return []


def _is_qdrant(path: Path) -> bool:
    with suppress(OSError):
        return (path / "meta.json").is_file() and (path / "collection").is_dir()
    return False


def _is_history(path: Path) -> bool:
    with suppress(EbbingError, OSError):
        return path.is_file() and is_history(Candidate(path))
    return False


def collections_in(qdrant: Path | None) -> dict[str, Path]:
    if qdrant is None:
        return {}
    files = [qdrant] if qdrant.is_file() else sorted((qdrant / "collection").glob(f"*/{_POINTS_FILE}"))
    return {file.absolute().parent.name: file for file in files if file.stat().st_size}


def _belong_together(qdrant: Path, history: Path) -> bool:
    identifiers = []
    for name, file in collections_in(qdrant).items():
        if not name.endswith(tuple(_NOT_MEMORIES)):
            with glanced_at(file) as connection:
                newest = f"SELECT {bounded('point')} FROM points ORDER BY rowid DESC LIMIT {_IDS_COMPARED}"
                for (data,) in connection.execute(newest):
                    with suppress(InvalidInputError):
                        identifiers.append(point_of(data)[0])
    if identifiers:
        return knows_any(history, identifiers)
    # With every memory deleted there is nothing to compare, and the history must say the same.
    return not any(replayed(history))


def _rows(qdrant: Path | None, history: Path | None) -> Rows:
    for name, file in collections_in(qdrant).items():
        with opened_copy(file) as connection:
            if holds := next((what for ending, what in _NOT_MEMORIES.items() if name.endswith(ending)), ""):
                if count := connection.execute("SELECT count(*) FROM points").fetchone()[0]:
                    yield Skipped(f"collection {name}", f"Not memories: {counted(count, 'point')} with {holds}.")
                continue
            for rowids, data in stored_points(connection):
                yield attempt(f"collection {name}, row {rowids[-1]}", _memory, name, rowids, data)
    if history:
        if not qdrant:
            yield from replayed(history)
        yield from raw_messages(history)


def _memory(where: str, collection: str, rowids: list[int], data: object) -> ForeignMemory:
    identifier, payload = point_of(data)
    return memory_of(identifier, payload, {"collection": collection, "id": identifier, "rowids": rowids})


def _leftovers(qdrant: Path | None, history: Path | None) -> Leftovers:
    if history:
        yield from leftovers(history)
    for name, file in collections_in(qdrant).items():
        yield from unused_text(file, f"{name}/{file.name}")
