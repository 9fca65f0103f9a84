"""Time as it is stored: whole microseconds since 1970, in UTC. Days are those of this machine's time zone."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from ebbing.model.errors import InvalidInputError

Moment = int
Clock = Callable[[], datetime]

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 86_400 * SECOND
NEVER = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EARLIEST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_LATEST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
# Not every system knows the local time outside these. No store has events there.
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2999, 12, 31)


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_moment(time: object, name: str = "The time") -> Moment:
    if not isinstance(time, datetime) or time.utcoffset() is None:
        raise InvalidInputError(f"{name} must be a datetime with a time zone, such as datetime.now(UTC).")
    return (time - _EPOCH) // _MICROSECOND


def to_datetime(moment: Moment) -> datetime:
    # Clamped, so that a row with a tampered time can still be shown.
    return _EPOCH + timedelta(microseconds=min(max(moment, _EARLIEST), _LATEST))


def day_of(moment: Moment) -> date:
    """The date in this machine's time zone, by which deadlines run."""
    return to_datetime(moment).astimezone().date()


def to_iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def moment_iso(moment: Moment) -> str:
    return to_iso(to_datetime(moment))


def parse_time(text: str) -> datetime:
    """Read an ISO 8601 date or time. One without a zone is in UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InvalidInputError(
            f"{text[:40]!r} is not an ISO 8601 time, such as 2027-03-01 or 2027-03-01T09:30:00+01:00."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


class MovingClock:
    """A clock that stands still until it is moved."""

    def __init__(self, moment: Moment) -> None:
        self.moment = moment

    def __call__(self) -> datetime:
        return to_datetime(self.moment)

    def advance(self, microseconds: int) -> None:
        self.moment += microseconds


@dataclass(frozen=True)
class Period:
    """A span of whole days. Both are part of it. Without one, that end is open."""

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
    return to_moment(datetime.combine(min(max(day, _FIRST_DAY), _LAST_DAY), at).astimezone())
