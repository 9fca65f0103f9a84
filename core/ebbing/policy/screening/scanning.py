"""Runs the detectors that a text could possibly need."""

import re
from collections.abc import Callable, Collection, Iterator

from ebbing.policy.screening.cards import find_cards
from ebbing.policy.screening.credentials import find_secrets, may_hold_secret
from ebbing.policy.screening.emails import find_emails, may_hold_email
from ebbing.policy.screening.findings import Category, Finding, Span, merged
from ebbing.policy.screening.folding import fold, unfold
from ebbing.policy.screening.ibans import find_ibans
from ebbing.policy.screening.names import find_names
from ebbing.policy.screening.national_ids import find_national_ids
from ebbing.policy.screening.phones import find_phones

_Detectors = tuple[tuple[Category, Callable[[str], Iterator[Span]]], ...]
_OF_WORDS: _Detectors = ((Category.SECRET, find_secrets), (Category.EMAIL, find_emails))
_OF_NUMBERS: _Detectors = (
    (Category.CARD, find_cards),
    (Category.IBAN, find_ibans),
    (Category.PHONE, find_phones),
    (Category.NATIONAL_ID, find_national_ids),
)
# Stretches of a UUID or a date would pass for other numbers.
_HARMLESS = re.compile(
    r"\b(?<!\d[.-])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?:19|20)\d\d-[01]\d-[0-3]\d(?![.-]?\d))",
    re.IGNORECASE | re.ASCII,
)
# Every number worth finding has six digits close together, except the Italian tax code.
_LONG_NUMBER = re.compile(r"[0-9](?:(?:[\s()./_-]{0,8}+[0-9]){5}|[0-9][A-Za-z][0-9]{2} ?[A-Za-z][0-9]{3})")
_MOST_PASSES = 4
_NAME = Category.NAME  # looking it up on the class would take a tenth of a clean text's scan


def find_sensitive(text: str, categories: Collection[Category]) -> list[Finding]:
    """Findings in order, none overlapping, with offsets in `text`."""
    plain = fold(text)
    found: list[Finding] = []
    # Numbers that touch hide one another, so the scan is repeated on what masking would leave.
    for _ in range(_MOST_PASSES):
        more = _scan(_blanked(plain, found) if found else plain, categories)
        if not more or (more := merged(found + more)) == found:
            break
        found = more
    return found if plain is text or not found else merged(unfold(text, found))


def _blanked(text: str, findings: list[Finding]) -> str:
    """Like `masked`, but every offset stays as it is."""
    pieces: list[str] = []
    position = 0
    for _, start, end in findings:
        pieces += (text[position:start], f"[{'_' * (end - start - 2)}]"[: end - start])
        position = end
    return "".join(pieces) + text[position:]


def _scan(text: str, categories: Collection[Category]) -> list[Finding]:
    found = _run(_OF_WORDS, text, categories) if may_hold_secret(text) or may_hold_email(text) else []
    if _has_digits_enough(text) and _LONG_NUMBER.search(text):
        numbers = _HARMLESS.sub(lambda match: "~" * len(match[0]), text)
        if _LONG_NUMBER.search(numbers):
            found += _run(_OF_NUMBERS, numbers, categories)
    if _NAME in categories:
        found += [Finding(Category.NAME, *span) for span in find_names(text)]
    return found


def _has_digits_enough(text: str) -> bool:
    raw = text.encode(errors="replace")
    return len(raw) - len(raw.translate(None, b"0123456789")) >= 6


def _run(detectors: _Detectors, text: str, categories: Collection[Category]) -> list[Finding]:
    return [Finding(category, *span) for category, find in detectors if category in categories for span in find(text)]
