"""Privacy requests, and their deadlines under GDPR Article 12(3)."""

import calendar
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

from ebbing.model.display import counted
from ebbing.model.names import Name, name_of


class RequestKind(StrEnum):
    ERASURE = "erasure"
    ACCESS = "access"
    RESTRICTION = "restriction"
    RECTIFICATION = "rectification"
    OBJECTION = "objection"
    PORTABILITY = "portability"

    @property
    def can_erase(self) -> bool:
        return self in (RequestKind.ERASURE, RequestKind.OBJECTION)

    @property
    def can_restrict(self) -> bool:
        return self in (RequestKind.RESTRICTION, RequestKind.OBJECTION)

    @property
    def discloses(self) -> bool:
        return self in (RequestKind.ACCESS, RequestKind.PORTABILITY)


ARTICLES = {
    RequestKind.ERASURE: 17,
    RequestKind.ACCESS: 15,
    RequestKind.RESTRICTION: 18,
    RequestKind.RECTIFICATION: 16,
    RequestKind.OBJECTION: 21,
    RequestKind.PORTABILITY: 20,
}


class RequestStatus(StrEnum):
    PROPOSED = "proposed"  # passed on by an agent
    OPEN = "open"
    PARTIAL = "partial"  # answered, but a legal hold, a scope or an agent keeps something
    CLOSED = "closed"
    DECLINED = "declined"


class Resolution(StrEnum):
    """What was done about a request. It decides the reply letter."""

    NONE = ""  # nothing yet, or the officer's own words say it
    ERASED = "erased"
    RESTRICTED = "restricted"
    CORRECTED = "corrected"
    DISCLOSED = "disclosed"  # a report or an export was saved
    NOTHING_FOUND = "nothing-found"
    REFUSED = "refused"
    WITHDRAWN = "withdrawn"


class IdentityMethod(StrEnum):
    ACCOUNT = "account"
    EMAIL = "email"
    PHONE = "phone"
    DOCUMENT = "document"
    IN_PERSON = "in-person"
    OTHER = "other"


IDENTITY_METHOD_TEXT = {
    IdentityMethod.ACCOUNT: "Signed in to their account",
    IdentityMethod.EMAIL: "Replied from the address on record",
    IdentityMethod.PHONE: "Called back on the number on record",
    IdentityMethod.DOCUMENT: "Showed an identity document",
    IdentityMethod.IN_PERSON: "Known in person",
    IdentityMethod.OTHER: "Another way",
}
_TEXTS = ("note", "extension", "outcome", "assignee", "identity_checked_by", "identity_note")
_DATES = ("received", "closed", "identity_checked", "reopened")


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
    products: tuple[str, ...] = ()  # locations of the other products' stores that it covers
    products_erased: tuple[str, ...] = ()  # those of them in which all of its present names have been erased
    assignee: str = ""
    identity_checked: date | None = None
    identity_checked_by: str = ""
    identity_method: str = ""  # an IdentityMethod
    identity_note: str = ""
    identity_waived: bool = False  # an officer chose to disclose without a check
    resolution: Resolution = Resolution.NONE
    undecided: int = 0  # the possible mentions that its last answer left
    reopened: date | None = None
    earlier_answers: tuple[Mapping[str, str], ...] = ()  # each one's `closed`, `reopened`, `status` and `resolution`

    @property
    def deadline(self) -> date:
        return months_after(self.received, 3 if self.extension else 1)

    @property
    def is_open(self) -> bool:
        return self.status in (RequestStatus.PROPOSED, RequestStatus.OPEN)

    @property
    def matchers(self) -> list[Name]:
        return [name_of(name) for name in self.names]

    @property
    def is_late(self) -> bool:
        return bool(self.closed and self.closed > self.deadline)

    @property
    def may_disclose(self) -> bool:
        return bool(self.identity_checked) or self.identity_waived

    @property
    def needs_identity_check(self) -> bool:
        return self.kind.discloses and not self.may_disclose

    @property
    def is_ready_to_close(self) -> bool:
        """Ebbing has done its part, and only the officer's word is missing."""
        done = (Resolution.DISCLOSED, Resolution.CORRECTED, Resolution.RESTRICTED)
        return self.resolution in done and not self.undecided

    @property
    def next_step(self) -> str:
        """Why it is still open, after an answer that did not close it."""
        if not self.is_open:
            return ""
        if self.undecided:
            return f"{counted(self.undecided, 'possible mention')} must be decided. Answer it again."
        if self.kind.discloses and self.outcome:
            check = "" if self.may_disclose else "Check the requester's identity first. "
            return f"{check}Read the file and send it, then close the request."
        if self.products and self.outcome:
            return "Do the same in the other products' stores, with their own tools. Then close the request."
        return ""

    @property
    def summary(self) -> str:
        return f"{self.outcome} {self.next_step}".strip()

    @property
    def products_waiting(self) -> list[str]:
        return [location for location in self.products if location not in self.products_erased]

    @property
    def identity_text(self) -> str:
        if not self.identity_checked:
            return "Not checked; disclosure was allowed without" if self.identity_waived else "Not checked"
        how = IDENTITY_METHOD_TEXT[IdentityMethod(self.identity_method)]
        return f"{how}. Checked by {self.identity_checked_by} on {self.identity_checked}."

    @property
    def texts(self) -> tuple[str, ...]:
        """All that people typed, besides the names. Any of it may name someone."""
        return tuple(getattr(self, name) for name in _TEXTS)

    def with_texts(self, change: Callable[[str], str]) -> "Request":
        changed: dict[str, Any] = {name: change(getattr(self, name)) for name in _TEXTS}
        return replace(self, **changed, notify=tuple(map(change, self.notify)))

    def without_notes(self) -> "Request":
        return replace(self, note="", identity_note="")

    def is_closed_by_erasure(self, *, found: bool, undecided: bool) -> bool:
        """Whether an erasure of all its names here leaves nothing to do. Finding nothing takes an officer's word."""
        return (
            self.kind.can_erase
            and len(self.receipts) >= len(self.stores) + len(self.products)
            and not self.products_waiting
            and not undecided
            and not any(map(_needs_the_names, (steps[-1] for steps in self.receipts.values())))
            and (found or self.resolution in (Resolution.NOTHING_FOUND, Resolution.ERASED))
        )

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
            resolution=Resolution(body.get("resolution", "")),
            **{name: body.get(name) and date.fromisoformat(body[name]) for name in _DATES},
        )
        return cls(**{**values, "number": number})  # type: ignore[arg-type]


class Workload(NamedTuple):
    """How many requests wait for an answer."""

    open: int
    overdue: int


def _needs_the_names(receipt: Mapping[str, Any]) -> bool:
    """Whether another store's erasure must be made again. Only Ebbing's own can be finished without the names."""
    undecided = receipt.get("possible", {}).get("undecided")
    return bool(undecided or ("product" in receipt and receipt["status"] == "incomplete"))


def months_after(day: date, months: int) -> date:
    """The same day of that month, or its last day if it has no such day."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
