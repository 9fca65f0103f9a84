"""Runs the detectors that a text could possibly need."""

import re
from collections.abc import Callable, Collection, Iterator

from ebbing.policy.screening.cards import find_cards
from ebbing.policy.screening.credentials import find_secrets, is_secret_field, may_hold_secret
from ebbing.policy.screening.emails import find_emails, may_hold_email
from ebbing.policy.screening.findings import Category, Finding, Span, merged
from ebbing.policy.screening.ibans import find_ibans
from ebbing.policy.screening.json_text import documents, findings_in_json
from ebbing.policy.screening.names import find_names
from ebbing.policy.screening.national_ids import find_national_ids
from ebbing.policy.screening.normalisation import fold, readable_parts, unfold
from ebbing.policy.screening.phones import find_phones

_Detectors = tuple[tuple[Category, Callable[[str], Iterator[Span]]], ...]
_OF_WORDS: _Detectors = ((Category.SECRET, find_secrets), (Category.EMAIL, find_emails))
_OF_NUMBERS: _Detectors = (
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
_SHORT = 10_000
_SHORTEST_TOKEN = 16
_MOST_JSON_LEVELS = 4  # of JSON in a string of JSON
_NAME = Category.NAME  # looking it up on the class would take a tenth of a clean text's scan


def find_sensitive(text: str, categories: Collection[Category]) -> list[Finding]:
    """Findings in order, none overlapping, with offsets in `text`. Masking them leaves any JSON in it valid."""
    return _in_value(text, "", categories, _MOST_JSON_LEVELS)


def _in_value(text: str, field: str, categories: Collection[Category], levels: int) -> list[Finding]:
    """`field` is the name, in snake case, under which the text is kept."""
    if not field and len(text) < _SHORTEST_TOKEN and text.isalpha() and _NAME not in categories:
        return []  # as for most keys
    quoting = '"' in text
    if quoting and not field and _is_plain(text, categories):
        return []
    spans = list(documents(text)) if levels and quoting else []
    if not spans:
        return _in_field(text, field, categories) if field else _in_prose(text, categories)
    if field and Category.SECRET in categories and is_secret_field(field, text):
        return [Finding(Category.SECRET, 0, len(text))]

    def scan(value: str, name: str) -> list[Finding]:
        return _in_value(value, name, categories, levels - 1)

    inside = [found for span in spans for found in findings_in_json(text, span, field, scan)]
    return inside if spans == [(0, len(text))] else merged(inside + _in_prose(_blanked(text, spans), categories))


def _is_plain(text: str, categories: Collection[Category]) -> bool:
    """Spares most JSON being read value by value."""
    if _NAME in categories or len(text) > _SHORT or "\\" in text or fold(text) is not text:
        return False
    return not (may_hold_secret(text) or may_hold_email(text) or _numbers_in(text))


def _in_field(text: str, field: str, categories: Collection[Category]) -> list[Finding]:
    if may_hold_secret(field) or field.endswith("cursor"):
        if Category.SECRET in categories and is_secret_field(field, text):
            return [Finding(Category.SECRET, 0, len(text))]
    elif not _has_digits_enough(text):
        return _in_prose(text, categories)
    shift = len(field) + 2
    return [
        found._replace(start=max(found.start - shift, 0), end=found.end - shift)
        for found in _in_prose(f"{field}: {text}", categories)
        if found.end > shift
    ]


def _in_prose(text: str, categories: Collection[Category]) -> list[Finding]:
    if (parts := readable_parts(text)) != [(0, len(text))]:
        return [
            found._replace(start=start + found.start, end=start + found.end)
            for start, end in parts
            for found in _in_prose(text[start:end], categories)
        ]
    plain = fold(text)
    found: list[Finding] = []
    # Numbers that touch hide one another, so the scan is repeated on what masking would leave.
    for _ in range(_MOST_PASSES):
        more = _scan(_blanked(plain, [(f.start, f.end) for f in found]) if found else plain, categories)
        if not more or (more := merged(found + more)) == found:
            break
        found = more
    return found if plain is text or not found else merged(unfold(text, found))


def _blanked(text: str, spans: list[Span]) -> str:
    """Like `masked`, but every offset stays as it is."""
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        pieces += (text[position:start], f"[{'_' * (end - start - 2)}]"[: end - start])
        position = end
    return "".join(pieces) + text[position:]


def _scan(text: str, categories: Collection[Category]) -> list[Finding]:
    found = _run(_OF_WORDS, text, categories) if may_hold_secret(text) or may_hold_email(text) else []
    if numbers := _numbers_in(text):
        found += _run(_OF_NUMBERS, numbers, categories)
        found += find_cards(numbers) if Category.CARD in categories else ()
    if _NAME in categories:
        found += [Finding(Category.NAME, *span) for span in find_names(text)]
    return found


def _numbers_in(text: str) -> str:
    """The text without its dates and UUIDs, or nothing if that leaves no long number."""
    if not (_has_digits_enough(text) and _LONG_NUMBER.search(text)):
        return ""
    numbers = _HARMLESS.sub(lambda match: "~" * len(match[0]), text)
    return numbers if _LONG_NUMBER.search(numbers) else ""


def _has_digits_enough(text: str) -> bool:
    raw = text.encode(errors="replace")
    return len(raw) - len(raw.translate(None, b"0123456789")) >= 6


def _run(detectors: _Detectors, text: str, categories: Collection[Category]) -> list[Finding]:
    return [Finding(category, *span) for category, find in detectors if category in categories for span in find(text)]
