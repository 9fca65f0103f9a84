"""Privacy requests, and their deadlines under GDPR Article 12(3)."""

import calendar
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from enum import StrEnum
from typing import Any

from ebbing.model.names import Name, name_of


class RequestKind(StrEnum):
    ERASURE = "erasure"
    ACCESS = "access"
    RESTRICTION = "restriction"


class RequestStatus(StrEnum):
    PROPOSED = "proposed"  # passed on by an agent
    OPEN = "open"
    PARTIAL = "partial"  # answered, but a legal hold, a scope or an agent keeps something
    CLOSED = "closed"
    DECLINED = "declined"


@dataclass(frozen=True)
class Request:
    reference: str
    kind: RequestKind
    received: date
    names: tuple[str, ...]  # empty once they are erased
    status: RequestStatus = RequestStatus.OPEN
    note: str = ""
    extension: str = ""  # the reason for it
    outcome: str = ""
    closed: date | None = None
    scope: str = ""  # an agent speaks for its own scope only
    stores: tuple[str, ...] = ()  # paths of the other stores that it covers
    name_hashes: tuple[str, ...] = ()  # under the ledger's key
    erasure: int = 0  # the decision that ordered it here
    receipts: Mapping[str, Any] = field(default_factory=dict)  # each other store's, by its id
    notify: tuple[str, ...] = ()
    number: int = 0

    @property
    def deadline(self) -> date:
        return months_after(self.received, 3 if self.extension else 1)

    @property
    def is_open(self) -> bool:
        return self.status in (RequestStatus.PROPOSED, RequestStatus.OPEN)

    @property
    def matchers(self) -> list[Name]:
        return [name_of(name) for name in self.names]

    def is_overdue(self, today: date) -> bool:
        return self.is_open and today > self.deadline

    def to_body(self) -> dict[str, Any]:
        values = asdict(self).items()
        return {name: str(value) if isinstance(value, date) else value for name, value in values if name != "number"}

    @classmethod
    def from_body(cls, number: int, body: Mapping[str, Any]) -> "Request":
        known = {field.name for field in fields(cls)}
        values = {name: tuple(v) if isinstance(v, list) else v for name, v in body.items() if name in known}
        values.update(
            kind=RequestKind(body["kind"]),
            status=RequestStatus(body["status"]),
            received=date.fromisoformat(body["received"]),
            closed=body["closed"] and date.fromisoformat(body["closed"]),
        )
        return cls(**{**values, "number": number})  # type: ignore[arg-type]


def months_after(day: date, months: int) -> date:
    """The same day of that month, or its last day if it has no such day."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
