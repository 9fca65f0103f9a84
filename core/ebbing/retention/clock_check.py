"""Refusing to sweep by a clock that may have jumped ahead.

A jump cannot be told from a store that was left alone, so after a year without events a person confirms the date.
"""

from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.columns import Ints
from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.model.errors import ClockError, InvalidInputError
from ebbing.model.moments import DAY, Moment, to_datetime
from ebbing.storage.side_tables import SUSPECT_GAP

_IDLE_SWEEP_LOGGED_AFTER = 30 * DAY


class UnconfirmedDateError(ClockError):
    """The clock may be wrong, and a person must confirm `today`."""

    def __init__(self, warning: str, today: date) -> None:
        super().__init__(warning, today)
        self.warning, self.today = warning, today

    def __str__(self) -> str:
        return (
            f"{self.warning} Nothing was deleted. Put the clock right or, if it is right, confirm today's date with "
            "`ebbing sweep --confirm-date YYYY-MM-DD`, or with `confirm_date=` in Python."
        )


class Gap(NamedTuple):
    """Two days with no event between them."""

    start: Moment
    end: Moment


class ClockCheck:
    def __init__(self, tx: ReadTransaction) -> None:
        self._now = tx.now
        self.today = _date(tx.now)
        days = tx.tables.events.active_days(tx.now)
        self._idle = bool(days) and tx.now - days[-1] > _IDLE_SWEEP_LOGGED_AFTER
        # Not only the last: an agent may have written since the clock jumped.
        steps = map(Gap._make, pairwise([*days, tx.now // DAY * DAY]))
        gap = max((step for step in steps if step.end - step.start >= SUSPECT_GAP), default=None)
        self._gap = None if gap and tx.tables.events.day_was_confirmed(gap.end) else gap
        self._has_overdue = tx.tables.side_tables.has_overdue(tx.now)

    def warning(self, created: Ints) -> str | None:
        """The warning for a sweep of memories written at these times, if any is from before an unconfirmed gap."""
        gap = self._gap
        if gap is None or not (count := int(np.count_nonzero(created < gap.end))):
            return None
        return (
            f"The clock may be wrong. It says that today is {self.today} (UTC), and this store was not used between "
            f"{_date(gap.start)} and {_date(gap.end)}. By that clock, a sweep deletes {memories_counted(count)} "
            "from before then."
        )

    def require_sound(self, created: Ints, confirmed: date | None) -> None:
        """Raise unless the clock is plausible or confirmed. Naming the date stops a script confirming later jumps."""
        if confirmed is None:
            if warning := self.warning(created):
                raise UnconfirmedDateError(warning, self.today)
        elif abs((confirmed - self.today).days) > 1:  # a day either way, for time zones
            raise ClockError(f"The clock says that today is {self.today} (UTC), not {confirmed}. Nothing was deleted.")

    def record(self, engine: Engine, *, confirmed: bool, idle: bool) -> None:
        """Log a confirmation, or that sweeps still run, so that the next sweep need not ask. Then age the logs."""
        if self._gap and not confirmed:
            return
        action = Action.DATE_CONFIRMED if self._gap else Action.IDLE_SWEEP if idle and self._idle else None
        if (action or self._has_overdue) and not engine.database.read_only:
            with engine.write() as tx:
                tx.now = self._now  # the date that was checked, whatever the clock has done since
                if action:
                    tx.log(action)
                tx.tables.side_tables.delete_overdue(self._now)


def checked_date(value: object) -> date | None:
    if not (value is None or isinstance(value, date)):
        raise InvalidInputError("confirm_date must be a datetime.date: today's, by your own calendar.")
    return value.date() if isinstance(value, datetime) else value


def _date(moment: Moment) -> date:
    return to_datetime(moment).date()
