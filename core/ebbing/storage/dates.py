"""What a store's own history says of the calendar, and ageing that does not trust the clock too far."""

from typing import Literal

from ebbing.model.enums import Action
from ebbing.model.moments import DAY, Moment
from ebbing.storage.sql import Queries

# Shorter silences are ordinary, and so are programs that move their own clock by months.
SUSPECT_GAP = 365 * DAY


class DateQueries(Queries):
    def active_days(self, until: Moment) -> list[Moment]:
        """The start of each day with an event, in order. What was imported from before the store began is left out."""
        query = f"""SELECT DISTINCT at / {DAY} * {DAY} FROM events
                    WHERE at BETWEEN (SELECT at FROM events WHERE at <= ?1 ORDER BY seq LIMIT 1) AND ?1"""
        return sorted(self._db.integers(query, until))

    def was_confirmed(self, day: Moment) -> bool:
        """Whether a person confirmed that this day had come, and no event since has been dated before it."""
        query = "SELECT at >= ?1 FROM events WHERE at < ?1 OR action = ?2 ORDER BY seq DESC LIMIT 1"
        return any(self._db.integers(query, day, Action.DATE_CONFIRMED))

    def delete_aged(
        self, log: Literal["recalls", "approvals"], now: Moment, kept_for: int, before: int = 2**63 - 1
    ) -> None:
        """Of entries numbered under `before`. Those that seem a year old wait for a sweep, which checks the clock."""
        query = f"DELETE FROM {log} WHERE number < ? AND at <= ? AND at > ?"
        self._db.execute(query, (before, now - kept_for, now - SUSPECT_GAP))

    def has_overdue(self, now: Moment) -> bool:
        query = "SELECT 1 FROM recalls WHERE at <= ?1 UNION ALL SELECT 1 FROM approvals WHERE at <= ?1 LIMIT 1"
        return bool(self._db.integers(query, now - SUSPECT_GAP))

    def delete_overdue(self, now: Moment) -> None:
        """What `delete_aged` leaves."""
        for log in ("recalls", "approvals"):
            self._db.execute(f"DELETE FROM {log} WHERE at <= ?", [now - SUSPECT_GAP])
