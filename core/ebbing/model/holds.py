"""Legal holds and restrictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any


class Ground(StrEnum):
    """The exceptions to erasure in GDPR Article 17(3)."""

    EXPRESSION = "expression"
    LEGAL_OBLIGATION = "legal-obligation"
    PUBLIC_HEALTH = "public-health"
    ARCHIVING = "archiving"
    LEGAL_CLAIMS = "legal-claims"


GROUND_TEXT: dict[str, str] = {
    Ground.EXPRESSION: "Freedom of expression and information, Article 17(3)(a)",
    Ground.LEGAL_OBLIGATION: "A legal obligation or public task, Article 17(3)(b)",
    Ground.PUBLIC_HEALTH: "Public health, Article 17(3)(c)",
    Ground.ARCHIVING: "Archiving, research or statistics, Article 17(3)(d)",
    Ground.LEGAL_CLAIMS: "Legal claims, Article 17(3)(e)",
}


@dataclass(frozen=True)
class HoldTarget:
    """Whom or what a hold or a restriction is about."""

    by: str = ""  # "subject", "scope", "run", "request", "source" or "id"
    names: tuple[str, ...] = ()  # the subject and then the aliases, or the one value; empty once erased
    scope: str | None = None  # None for every scope
    request: str = ""  # the reference of the privacy request that led to it

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> "HoldTarget":
        return cls(str(body["by"]), tuple(map(str, body["names"])), body["scope"], str(body["request"]))


@dataclass(frozen=True)
class HoldOrder:
    """A hold or a restriction in force. Only a hold has a ground, an owner and a review date."""

    number: int
    placed: datetime
    placed_by: str
    memory_ids: tuple[str, ...]  # those still stored
    note: str
    ground: str = ""
    owner: str = ""
    review_on: date | None = None
    by: str = ""  # this and the rest are its `HoldTarget`, which the orders of version 0.1.0 lack
    names: tuple[str, ...] = ()
    scope: str | None = None
    request: str = ""

    @property
    def about(self) -> str:
        """Whom or what, and for which request, in words. Empty if it says neither."""
        whom = ", ".join(self.names) if self.by != "id" else ""
        whom = f"the {self.by} {whom}" if whom and self.by != "subject" else whom
        return ", for ".join(filter(None, (whom, self.request and f"request {self.request}")))

    @property
    def is_hold(self) -> bool:
        return bool(self.ground)
