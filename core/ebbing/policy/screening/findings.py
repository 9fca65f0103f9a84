"""What a scan reports, and how it is hidden."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

Span = tuple[int, int]


class Category(StrEnum):
    SECRET = "secret"
    CARD = "card"
    IBAN = "iban"
    EMAIL = "email"
    PHONE = "phone"
    NATIONAL_ID = "national_id"
    NAME = "name"


class Finding(NamedTuple):
    category: Category
    start: int
    end: int
    doubtful: bool = False  # it may as well be an id, so the write gate leaves it as it is
    marker: str = ""  # what to put in its place, where the usual marker would break JSON


# Best evidence first. A phone number has no checksum, and a name is a model's guess.
_PRECEDENCE = (
    Category.SECRET,
    Category.CARD,
    Category.IBAN,
    Category.EMAIL,
    Category.NATIONAL_ID,
    Category.PHONE,
    Category.NAME,
)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Sorted, with overlapping findings joined so that no part of either is left showing."""
    result: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        if result and finding.start < result[-1].end:
            last = result[-1]
            category, _, _, doubtful, _ = min(last, finding, key=lambda one: (one.doubtful, _PRECEDENCE.index(one[0])))
            result[-1] = Finding(category, last.start, max(last.end, finding.end), doubtful, last.marker)
        else:
            result.append(finding)
    return result


def masked(text: str, findings: Iterable[Finding]) -> str:
    """The text with a marker such as `[card]` for each finding. A marker does not even give away the length."""
    pieces: list[str] = []
    position = 0
    for category, start, end, _, marker in merged(findings):
        pieces += (text[position:start], marker or f"[{category}]")
        position = end
    return "".join(pieces) + text[position:]


_REACH = 48


def words_before(text: str, position: int) -> str:
    # Stopping at a bracket keeps a marker such as [phone] from being taken for context on a second scan.
    return text[max(0, position - _REACH) : position].rpartition("]")[2].lower()


def words_after(text: str, position: int) -> str:
    return text[position : position + _REACH].partition("[")[0].lower()
