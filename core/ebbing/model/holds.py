"""Legal holds and restrictions."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum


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
class Order:
    """A hold or a restriction in force. Only a hold has a ground, an owner and a review date."""

    number: int
    placed: datetime
    placed_by: str
    memory_ids: tuple[str, ...]  # those still stored
    note: str
    ground: str = ""
    owner: str = ""
    review_on: date | None = None

    @property
    def is_hold(self) -> bool:
        return bool(self.ground)
