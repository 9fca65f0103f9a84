"""Whether a row of another product's store is about the subject."""

import re
from collections.abc import Iterable

from ebbing.erasure.matching import Why
from ebbing.erasure.selector import Selector
from ebbing.in_place.product import Row
from ebbing.model.words import words

# Times, decimals, UUIDs and hashes, in which the user "42" or "dead" would turn up by chance.
_MACHINE_MADE = re.compile(r"\d{4}-\d\d-\d\d[T \d:.+Z-]*|-?\d+\.\d+(e-?\d+)?|[0-9a-f-]{32,}")
_SHORT_NUMBER = re.compile(r"\d{1,5}")
_NOT_NAMES = {"user", "users", "customer", "client", "agent", "session", "info", "admin", "mail", "the"}


def why_taken(selector: Selector, row: Row) -> Why | None:
    if any(map(selector.is_tag, row.owners)):
        return Why.TAGGED
    # Counters and keys are full of short numbers.
    for name in selector.names:
        beside = () if _SHORT_NUMBER.fullmatch(name.given.strip()) else row.strings
        for text in {row.text, *row.owners, *beside}:
            if name.is_tag(text) if is_machine_made(text) else name.is_in(text):
                return Why.MENTIONS
    return None


def is_machine_made(text: str) -> bool:
    return bool(_MACHINE_MADE.fullmatch(text))


def names_in(ids: Iterable[str]) -> set[str]:
    """What prose would call these people: "ana" and "ruiz" for ana.ruiz@example.com."""
    found = (word for given in ids if not is_machine_made(given) for word in words(given.partition("@")[0], query=True))
    return {word for word in found if word.isalpha() and len(word.encode()) > 2} - _NOT_NAMES
