"""A span of whole days, by the calendar of this machine's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time

from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import NEVER, Moment, to_moment

# Not every system knows the local time outside these. No store has events there.
_EARLIEST, _LATEST = date(1971, 1, 1), date(2999, 12, 31)


@dataclass(frozen=True)
class Period:
    """Both days are part of it. Without one, that end is open."""

    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise InvalidInputError(f"The period ends on {self.last}, before it begins on {self.first}.")

    @property
    def start(self) -> Moment:
        return _local(self.first, time.min) if self.first else -NEVER

    @property
    def end(self) -> Moment:
        """Its last microsecond."""
        return _local(self.last, time.max) if self.last else NEVER


def _local(day: date, at: time) -> Moment:
    return to_moment(datetime.combine(min(max(day, _EARLIEST), _LATEST), at).astimezone())
