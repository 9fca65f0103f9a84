"""Dates, spans and states in the words and tones that every view uses. Times are local."""

import datetime as dt
from contextlib import suppress
from datetime import datetime

from ebbing.model.enums import Integrity, Layer, Origin, Status
from ebbing.model.moments import DAY, Moment, to_datetime

TONES: dict[str, str] = {
    Status.ACTIVE: "green",
    Status.PENDING: "amber",
    Status.STALE: "red",
    Status.REJECTED: "red",
    Status.QUARANTINED: "red",
    Status.EXPIRED: "violet",
    Status.RESTRICTED: "violet",
    Layer.LONG: "accent",
    Layer.SHORT: "teal",
    Origin.UNTRUSTED: "amber",
    Integrity.VERIFIED: "green",
    Integrity.TAMPERED: "red",
    Integrity.UNVERIFIABLE: "amber",
}
SIGNATURES = {
    Integrity.VERIFIED: "✓ signed",
    Integrity.TAMPERED: "✕ tampered",
    Integrity.UNVERIFIABLE: "unverifiable",
    Integrity.UNSIGNED: "unsigned",
}


def tone_of(state: str) -> str:
    return TONES.get(state, "muted")


def local(time: Moment | datetime) -> datetime:
    aware = time if isinstance(time, datetime) else to_datetime(time)
    with suppress(OverflowError, OSError, ValueError):  # the system knows no zone for the ends of time
        return aware.astimezone()
    return aware


def day(time: Moment | datetime) -> str:
    there = local(time)
    return f"{there.day} {there:%b}"


def date(time: Moment | datetime) -> str:
    return f"{day(time)} {local(time).year}"


def calendar_day(day: dt.date) -> str:
    return f"{day.day} {day:%b %Y}"


def date_and_time(time: Moment | datetime) -> str:
    return f"{date(time)}, {local(time):%H:%M}"


def relative(time: Moment, now: Moment) -> str:
    days = abs(time - now) / DAY
    span = f"{days:,.0f} d" if days >= 1 else f"{max(days * 24, 1):.0f} h"
    return f"in {span}" if time >= now else f"{span} ago"


def short_count(count: int, exact_below: int) -> str:
    if count < exact_below:
        return f"{count:,}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


def percent(strength: float) -> str:
    return "<1%" if 0 < strength < 0.005 else f"{strength:.0%}"
