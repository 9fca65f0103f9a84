"""A snapshot's rows in the order of their texts, and carrying that order over to a later snapshot."""

from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from ebbing.decay.standing import Ints
from ebbing.inspection.snapshot import Snapshot
from ebbing.storage import scans


class TextOrder(NamedTuple):
    seq: int
    numbers: Ints  # by row
    rows: Ints

    @classmethod
    def of(cls, snapshot: Snapshot, rows: Ints) -> "TextOrder":
        return cls(snapshot.columns.seq, snapshot.timeline.numbers, rows)

    def carried_to(self, snapshot: Snapshot, connection: Connection, changed: list[int]) -> "TextOrder":
        """`changed` must name every memory whose text has changed since, as far as the connection sees."""
        now_at, stays = snapshot.timeline.rows_of(self.numbers)
        stays &= ~np.isin(self.numbers, changed)
        settled = now_at.take(self.rows[stays.take(self.rows)])
        to_place = np.ones(len(snapshot), np.bool_)
        to_place[now_at[stays]] = False
        return self.of(snapshot, _merged(connection, snapshot.timeline.numbers, settled, np.flatnonzero(to_place)))


def _merged(connection: Connection, numbers: Ints, settled: Ints, rows: Ints) -> Ints:
    """A binary search for all `rows` at once, which reads only the texts that it lands on."""
    texts = scans.text_starts(connection, numbers[rows])
    order = np.argsort(texts, kind="stable")
    rows, texts = rows[order], texts[order]
    low, high = np.zeros(len(rows), np.int64), np.full(len(rows), len(settled))
    while len(seeking := np.flatnonzero(low < high)):
        middle = (low[seeking] + high[seeking]) // 2
        theirs, own = scans.text_starts(connection, numbers[settled[middle]]), texts[seeking]
        is_before = (theirs < own) | ((theirs == own) & (settled[middle] < rows[seeking]))
        low[seeking[is_before]], high[seeking[~is_before]] = middle[is_before] + 1, middle[~is_before]
    return np.insert(settled, low, rows)
