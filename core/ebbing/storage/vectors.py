"""Each memory's vector, a byte a dimension, and the model that made them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ebbing.model.columns import Ints
from ebbing.model.enums import Action, Mark
from ebbing.storage.sql import Queries, listed

_REVISION = "(SELECT max(number) FROM revisions WHERE memory = m.number)"
# A restricted memory may be stored and nothing else, so its text goes to no model.
_WAITING = f"""NOT EXISTS (SELECT 1 FROM vectors WHERE memory = m.number AND revision = {_REVISION} AND model = ?1)
               AND (SELECT marks & {Mark.RESTRICTED:d} FROM events
                    WHERE memory = m.number ORDER BY seq DESC) IS NOT {Mark.RESTRICTED:d}"""


class VectorModel(NamedTuple):
    number: int
    name: str
    probe: bytes  # its vectors for two fixed sentences


class VectorQueries(Queries):
    def model(self) -> VectorModel | None:
        row = self._db.execute("SELECT number, name, probe FROM embedding_model ORDER BY number DESC").fetchone()
        return VectorModel(*row) if row else None

    def start_model(self, name: str, probe: bytes) -> VectorModel:
        """Vectors of two models cannot be compared, so the earlier one's go."""
        self._db.execute("DELETE FROM vectors")
        self._db.execute("DELETE FROM embedding_model")
        query = "INSERT INTO embedding_model (name, probe) VALUES (?, ?) RETURNING number"
        return VectorModel(self._db.integers(query, name, probe)[0], name, probe)

    def waiting(self, model: int, changed_after: int = 0) -> Ints:
        """Memories without a vector of their present text, newest first. `changed_after` is an event's number."""
        changed = f"AND number IN (SELECT memory FROM events WHERE seq > ?2 AND action != {Action.RECALLED:d})"
        query = f"SELECT JOINED(number) FROM memories m WHERE {_WAITING} {changed if changed_after else ''}"
        return np.sort(self._db.array(query, *((model, changed_after) if changed_after else (model,))))[::-1]

    def texts(self, model: int, numbers: Iterable[int], *, all_wait: bool = False) -> dict[int, str]:
        """Of those that are still waiting. With `all_wait` the caller knows that they are, which halves the work."""
        query = f"""SELECT m.number, (SELECT text FROM revisions WHERE memory = m.number ORDER BY number DESC)
                    FROM (SELECT value AS number FROM LIST(?2)) m WHERE {"true" if all_wait else _WAITING}"""
        return {number: text for number, text in self._db.execute(query, (model, listed(numbers))) if text is not None}

    def save(self, model: int, numbers: Sequence[int], joined: bytes) -> None:
        """The vectors of these memories' present texts, end to end. One statement is twice as quick as one for each."""
        self._db.execute(
            f"""REPLACE INTO vectors (memory, revision, model, vector)
                SELECT m.number, {_REVISION}, ?1, substr(?3, place * ?4 + 1, ?4)
                FROM (SELECT key AS place, value AS number FROM LIST(?2)) m
                WHERE EXISTS (SELECT 1 FROM embedding_model WHERE number = ?1)""",
            (model, listed(numbers), joined, len(joined) // max(len(numbers), 1)),
        )

    def newest(self) -> int:
        return self._db.integers("SELECT coalesce(max(number), 0) FROM vectors")[0]

    def of_scope(self, scope: int, model: int, size: int, after: int) -> Iterator[list[Any]]:
        """Batches of memory, revision and vector, of those saved after the vector numbered `after`."""
        tables = "vectors v ORDERED JOIN memories m" if after else "memories m ORDERED JOIN vectors v"
        return self._db.row_batches(
            f"""SELECT memory, revision, vector FROM {tables} ON m.number = v.memory
                WHERE scope = ? AND model = ? AND length(vector) = ? AND v.number > ?""",
            (scope, model, size, after),
        )

    def count(self, model: int) -> int:
        query = f"""SELECT count(*) FROM vectors ORDERED JOIN memories m ON m.number = memory
                    WHERE revision = {_REVISION} AND model = ?"""
        return self._db.integers(query, model)[0]
