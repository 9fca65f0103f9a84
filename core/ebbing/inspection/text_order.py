"""A snapshot's rows in the order of their texts, and carrying that order over to a later snapshot."""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def tied_places(starts: NDArray[np.bytes_], rows: Ints, step: int) -> Iterator[Ints]:
    """The places in `rows` that the texts' starts leave undecided, about `step` at a time and never part of a tie."""
    with_next = np.zeros(len(rows), np.bool_)
    for first in range(0, len(rows), step):
        some = starts.take(rows[first : first + step + 1]).view(np.uint64).reshape(-1, starts.itemsize // 8)
        is_cut = some.view(np.uint8)[1:, -1] != 0
        with_next[first : first + len(some) - 1] = is_cut & (some[1:] == some[:-1]).all(axis=1)
    tied = np.flatnonzero(with_next | np.roll(with_next, 1))
    ends = np.flatnonzero(~with_next[tied]) + 1
    cuts = np.unique(ends[ends.searchsorted(np.arange(step, len(tied), step))])
    return (part for part in np.split(tied, cuts) if len(part))


def _merged(connection: Connection, numbers: Ints, settled: Ints, rows: Ints) -> Ints:
    """A binary search for all `rows` at once, which reads only the texts that it lands on."""
    rows = rows[scans.places_by_whole_text(connection, numbers[rows])]
    texts = scans.text_starts(connection, numbers[rows])
    low, high = np.zeros(len(rows), np.int64), np.full(len(rows), len(settled))
    while len(seeking := np.flatnonzero(low < high)):
        middle = (low[seeking] + high[seeking]) // 2
        theirs, own = scans.text_starts(connection, numbers[settled[middle]]), texts[seeking]
        is_before, tied = theirs < own, theirs == own
        is_before[tied] = scans.precede(connection, numbers[settled[middle[tied]]], numbers[rows[seeking[tied]]])
        low[seeking[is_before]], high[seeking[~is_before]] = middle[is_before] + 1, middle[~is_before]
    return np.insert(settled, low, rows)
