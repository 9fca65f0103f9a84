"""Reading a store's numbers into arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from ebbing.model.columns import CHANGE, MEMORY, PIN, STATE, VERSION, Columns, Table
from ebbing.model.enums import Action, Mark
from ebbing.model.moments import NEVER
from ebbing.model.progress import Progress, no_progress
from ebbing.storage.events import EventQueries
from ebbing.storage.labels import LabelQueries
from ebbing.storage.sql import AMONG, Cursor, Queries, listed

_ROWS_A_STEP = 25_000
_FIELDS = MEMORY.names or ()
_SMALL_LABELS = 2**12  # they fit two bytes, with room to spare for arithmetic
_MEMORIES = "SELECT number, scope, kind, trusted, created, expires, importance FROM memories"
_CHANGES = f"""SELECT memory, at, action, marks, value FROM events
              WHERE (action != {Action.WRITTEN:d} OR marks != 0) AND memory != 0"""
_VERSION_CODE = "(SELECT min(number) FROM source_versions v WHERE v.source = t.source AND v.version = t.version)"
_REVISED_AT = "(SELECT at FROM revisions r WHERE r.memory = t.memory AND r.number = t.revision + {})"
_PINS = f"""SELECT memory, source, coalesce({_VERSION_CODE}, 0),
                   coalesce({_REVISED_AT.format(1)}, {NEVER}), coalesce({_REVISED_AT.format(0)}, 0) FROM pins t"""
_VERSIONS = f"SELECT source, at, {_VERSION_CODE} FROM source_versions t"


class ArrayQueries(Queries):
    def everything(self, earlier: Columns | None = None, progress: Progress = no_progress) -> Columns:
        """The whole store. With `earlier`, only what was added since is read, unless something was erased."""
        if earlier and (not len(earlier.memories["number"]) or EventQueries(self._db).erased_since(earlier.seq)):
            earlier = None
        last_number = int(earlier.memories["number"][-1]) if earlier else -(2**63)
        (newest,) = self._db.execute("SELECT coalesce(max(number), 0) FROM memories").fetchone()
        rows = self._db.execute(f"{_MEMORIES} WHERE number > ? ORDER BY number", [last_number])
        parts = _in_steps(rows, MEMORY, lambda last: progress("Reading the memories", int(last["number"]), newest))
        memories = _by_field(list(parts))
        rows = self._db.execute(f"{_CHANGES} AND seq > ? ORDER BY seq", [earlier.seq if earlier else 0])
        changes = np.concatenate(list(_in_steps(rows, CHANGE, lambda _: progress("Reading their history", 0, 0))))
        self._restore_first_importance(memories, changes)
        if earlier:
            dropped = changes["memory"][np.isin(changes["action"], (Action.DROPPED, Action.SWEPT))]
            if len(memories["number"]) or len(dropped) or Action.RENEWED in changes["action"]:
                kept = ~np.isin(earlier.memories["number"], dropped) if len(dropped) else slice(None)
                memories = _by_field([{name: earlier.memories[name][kept] for name in _FIELDS}, memories])
            else:
                memories = earlier.memories
            self._renew(memories, changes)
            changes = np.concatenate([earlier.changes, changes])
        return self._columns(memories, changes, self._table(PIN, _PINS))

    def some(self, numbers: Iterable[int]) -> Columns:
        among = listed(numbers)
        memories = _by_field([self._table(MEMORY, f"{_MEMORIES} WHERE number {AMONG} ORDER BY number", among)])
        changes = self._table(CHANGE, f"{_CHANGES} AND memory {AMONG} ORDER BY seq", among)
        self._restore_first_importance(memories, changes)
        return self._columns(memories, changes, self._table(PIN, f"{_PINS} WHERE memory {AMONG}", among))

    def present(self, numbers: Iterable[int]) -> Table:
        """Of the marks, only those that bear on fading."""
        marks = f"""(keep != 0) * {Mark.KEPT:d} + (STRPOS(tally, '"guessed"') > 0) * {Mark.GUESSED:d}"""
        query = f"""SELECT number, kind, importance, {marks}, touched, expires FROM memories
                    WHERE number {AMONG} ORDER BY 1"""
        return self._table(STATE, query, listed(numbers))

    def texts(self, numbers: Iterable[int]) -> Iterator[str]:
        """The start of each one's present text, in the order asked for, and empty if it is gone."""
        query = """SELECT (SELECT substr(text, 1, 2000) FROM revisions WHERE memory = value
                           ORDER BY number DESC LIMIT 1) FROM LIST(?)"""
        return (text or "" for (text,) in self._db.execute(query, [listed(numbers)]))

    def _columns(self, memories: Table, changes: Table, pins: Table) -> Columns:
        used = np.union1d(np.unique(memories["scope"]), np.unique(memories["kind"])).tolist()
        pinned = listed(np.unique(pins["source"]).tolist())
        versions = self._table(VERSION, f"{_VERSIONS} WHERE source {AMONG} ORDER BY number", pinned)
        return Columns(
            EventQueries(self._db).head().seq, LabelQueries(self._db).texts(used), memories, changes, pins, versions
        )

    def _renew(self, memories: Table, changes: Table) -> None:
        """Reading an adapter's entry can put off its expiry."""
        renewed = np.unique(changes["memory"][changes["action"] == Action.RENEWED]).tolist()
        query = f"SELECT number, expires FROM memories WHERE number {AMONG}"
        if rows := self._db.execute(query, [listed(renewed)]).fetchall():
            numbers, expires = zip(*rows, strict=True)
            memories["expires"][np.searchsorted(memories["number"], numbers)] = expires

    def _restore_first_importance(self, memories: Table, changes: Table) -> None:
        reweighed = changes["memory"][changes["action"] == Action.REWEIGHED]
        query = f"SELECT memory, value FROM events WHERE memory {AMONG} AND action IN (?, ?)"
        numbers = np.ascontiguousarray(memories["number"])
        wanted = listed(reweighed[np.isin(reweighed, numbers)].tolist())
        for number, importance in self._db.execute(query, (wanted, Action.WRITTEN, Action.IMPORTED)):
            memories["importance"][np.searchsorted(numbers, number)] = importance

    def _table(self, layout: np.dtype[np.void], query: str, *parameters: object) -> Table:
        return np.fromiter(self._db.execute(query, parameters), layout)


def _in_steps(rows: Cursor, layout: np.dtype[np.void], reached: Callable[[np.void], None]) -> Iterator[Table]:
    with closing(rows):
        while len(part := np.fromiter(islice(rows, _ROWS_A_STEP), layout)) == _ROWS_A_STEP:
            reached(part[-1])
            yield part
        yield part


def _by_field(parts: Sequence[Table | Mapping[str, Table]]) -> Table:
    """One record whose fields are whole columns, which a timeline can then use without copying them."""
    count, types = sum(len(part["number"]) for part in parts), {name: MEMORY[name] for name in _FIELDS}
    for name in ("scope", "kind") if count > _ROWS_A_STEP else ():
        if all(0 <= part[name].min(initial=0) <= part[name].max(initial=0) < _SMALL_LABELS for part in parts):
            types[name] = np.dtype(np.int16)
    joined = np.zeros((), np.dtype([(name, types[name], (count,)) for name in _FIELDS], align=True))
    for name in _FIELDS:
        np.concatenate([part[name] for part in parts], out=joined[name])
    return joined
