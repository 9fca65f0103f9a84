"""The numbers of many memories and all that happened to them, from which any date can be worked out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ebbing.decay.base import ModelSettings
from ebbing.decay.history import RESTARTS_DECAY, bounded_importance
from ebbing.decay.models import ModelState
from ebbing.decay.status import MemoryStates
from ebbing.model.columns import Bools, Columns, Ints, Table
from ebbing.model.enums import BEGINNING, Action, Mark, Status
from ebbing.model.moments import NEVER, Moment


@dataclass(frozen=True)
class _Steps:
    """Changes to one value, in the order they were recorded."""

    row: Ints
    at: Ints
    value: Table

    def apply(self, values: Table, until: Moment) -> Table:
        known = self.at <= until
        values[self.row[known]] = self.value[known]  # numpy keeps the last of repeated rows
        return values


class Timeline:
    """All but `columns` comes from the policy. `threshold` is that of ebbinghaus, which needs no entry in `models`."""

    def __init__(
        self,
        columns: Columns,
        fading: Table,
        runs_needed: Table,
        threshold: float,
        models: Mapping[ModelSettings, Bools],
    ) -> None:
        memories = columns.memories
        self.numbers: Ints = np.ascontiguousarray(memories["number"])
        self.created: Ints = np.ascontiguousarray(memories["created"])
        self._expires: Ints = np.ascontiguousarray(memories["expires"])
        self._first_importance = memories["importance"]
        self._fading = fading
        self._runs_needed = runs_needed

        changes, rows = self._about_known_memories(columns.changes)

        def steps(actions: tuple[int, ...], values: Table | None = None) -> _Steps:
            """By default each step's value is its time."""
            chosen = np.isin(changes["action"], actions)
            at = changes["at"][chosen]
            return _Steps(rows[chosen], at, at if values is None else values[chosen])

        self._touches = steps(RESTARTS_DECAY)
        self._recalls = steps((Action.RECALLED,))
        self._lowerings = steps((Action.RELEASED, Action.REWEIGHED))
        self._weights = steps((Action.REWEIGHED,), bounded_importance(changes["value"]))
        # A write's marks count from the memory's own date, which for an import is before its event.
        since = np.where(np.isin(changes["action"], BEGINNING), self.created[rows], changes["at"])
        self._marks = _Steps(rows, since, changes["marks"].copy())  # a view would keep all of `changes`
        self._pins, self._pin_rows = self._about_known_memories(columns.pins)
        self._versions = columns.versions
        self._threshold = threshold
        self.followed = tuple(
            ModelState.of(model, chosen, self.created, self._first_importance, changes, rows)
            for model, chosen in models.items()
            if model.name != "ebbinghaus"
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def rows_of(self, numbers: Ints) -> tuple[Ints, Bools]:
        """Where each memory number is in the arrays, and whether it is there at all."""
        if not len(self):
            return np.zeros(len(numbers), np.int64), np.zeros(len(numbers), np.bool_)
        rows = np.minimum(np.searchsorted(self.numbers, numbers), len(self) - 1)
        return rows, self.numbers[rows] == numbers

    def standing(self, at: Moment, *, present: bool = False) -> MemoryStates:
        """In the present every recorded event counts, even one stamped by a clock that ran ahead."""
        until = NEVER if present else at
        stale = np.zeros(len(self), np.bool_)
        stale[self._broken_pins(until)[0]] = True
        return MemoryStates(
            at=at,
            importance=self._weights.apply(bounded_importance(self._first_importance), until),
            touched=self._touches.apply(self.created.copy(), until),
            expires=self._expires,
            fading=self._fading,
            marks=self._marks.apply(np.zeros(len(self), np.int32), until),
            runs_needed=self._runs_needed,
            stale=stale,
            threshold=self._threshold,
            followed=self.followed if present else tuple(part.until(at) for part in self.followed),
        )

    def recall_counts(self, until: Moment) -> Ints:
        return np.bincount(self._recalls.row[self._recalls.at <= until], minlength=len(self))

    def since(self, status: Status, standing: MemoryStates, until: Moment) -> Ints:
        """From when each memory that has this status has had it. It says nothing of the others."""
        if status is Status.FADED:
            # A keep that ends, or a lower importance, may uncover a fading that lies long back.
            return np.maximum(standing.weak_from, self._lowerings.apply(self.created.copy(), until))
        if status is Status.EXPIRED:
            return np.maximum(self._expires, self.created)
        since = np.full(len(self), NEVER)
        if status is Status.STALE:
            np.minimum.at(since, *self._broken_pins(until))
            return since
        steps, known = self._marks, self._marks.at <= until
        marked, places = steps.value & Mark[status.name] != 0, np.arange(len(known))
        last_without = np.full(len(self), -1)
        last_without[steps.row[known & ~marked]] = places[known & ~marked]
        lasting = known & marked & (places > last_without[steps.row])
        np.minimum.at(since, steps.row[lasting], steps.at[lasting])
        return since

    def _broken_pins(self, until: Moment) -> tuple[Ints, Ints]:
        """The row of each pin whose source has moved on, and since when."""
        known, pins = self._versions[self._versions["at"] <= until], self._pins
        if not len(known):
            return self._pin_rows[:0], self._pin_rows[:0]
        known = known[np.argsort(known["source"], kind="stable")]
        by_version = np.argsort(known["version"], kind="stable")
        last = by_version[np.searchsorted(known["version"], pins["version"], "right", by_version) - 1]
        # The entry after the last with the pinned version, or else the source's first.
        was_current = known["version"][last] == pins["version"]
        after = np.where(was_current, last + 1, np.searchsorted(known["source"], pins["source"]))
        change = known[np.minimum(after, len(known) - 1)]
        moved = (after < len(known)) & (change["source"] == pins["source"])
        moved &= (pins["since"] <= until) & (min(until, NEVER - 1) < pins["until"])
        return self._pin_rows[moved], np.maximum(change["at"], pins["since"])[moved]

    def _about_known_memories(self, table: Table) -> tuple[Table, Ints]:
        rows, found = self.rows_of(table["memory"])
        return table[found], rows[found]
