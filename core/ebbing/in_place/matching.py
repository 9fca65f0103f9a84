"""Putting a row of another product's store in the form that the search for a person takes."""

import re
from collections.abc import Iterable

from ebbing.erasure.possible import Passage
from ebbing.erasure.selector import Selector
from ebbing.in_place.product import Row
from ebbing.in_place.unpacking import UNREAD
from ebbing.model.names import masked
from ebbing.model.words import fold, words

# Times, decimals, UUIDs and hashes, in which the user "42" or "dead" would turn up by chance.
_MACHINE_MADE = re.compile(r"\d{4}-\d\d-\d\d[T \d:.+Z-]*|-?\d+\.\d+(e-?\d+)?|[0-9a-f-]{32,}")
_SHORT_NUMBER = re.compile(r"\d{1,5}")
_NOT_NAMES = {"user", "users", "customer", "client", "agent", "session", "info", "admin", "mail", "the"}
# LangGraph forbids dots in a label, and Chroma forbids "@" in a collection's name.
_FOR_DOTS = (".", "_", "-", ",", "_dot_", "-dot-", "%2e", "")
_FOR_AT = ("@", "_", "-", "_at_", "-at-", "%40")
_BEFORE_LABEL = r"(?:(?:user|usr|customer|actor|thread|session|chat|memories|memory)[_.-]|[^@]*[:/|#])?"
_AFTER_LABEL = r"(?:[:/|#].*|[_-](?:\d.*|[0-9a-f-]{8,}|(?:thread|session|chat|memories|memory).*))?"


class Subject:
    def __init__(self, selector: Selector) -> None:
        self.selector = selector
        self.words = names_in(name.given for name in selector.names)
        self._short = [name for name in selector.names if _SHORT_NUMBER.fullmatch(name.given.strip())]
        addresses = (fold(name.given.strip()) for name in selector.names if "@" in name.given)
        labels = {
            given.replace(".", dot).replace("@", at) for given in addresses for dot in _FOR_DOTS for at in _FOR_AT
        }
        spelled = "|".join(map(re.escape, labels)) or "(?!)"
        self._label = re.compile(f"{_BEFORE_LABEL}(?:{spelled}){_AFTER_LABEL}", re.IGNORECASE)

    def is_label(self, label: str) -> bool:
        """Whether it is one of their names, or their address as it is spelled where some characters are forbidden."""
        return self.selector.is_tag(label) or bool(self._label.fullmatch(label))

    def owns(self, row: Row) -> bool:
        return any(map(self.is_label, (*row.owners, *row.labels, row.thread)))

    def may_be(self, owner: str) -> bool:
        """Whether this id is theirs, or is made of nothing but parts of their name."""
        if self.is_label(owner) or self.selector.is_mentioned_in(owner):
            return True
        return bool(parts := names_in([owner])) and parts <= self.words

    def passage(self, row: Row) -> Passage:
        # Counters and keys are full of short numbers.
        beside = (masked(text, self._short, "") for text in row.strings if text != row.text)
        texts = dict.fromkeys((*beside, *row.owners, *row.labels))
        said = [text for text in texts if text != UNREAD and (not is_machine_made(text) or self.selector.is_tag(text))]
        tags = [owner for owner in row.owners if not self.is_label(owner)]
        return Passage(row.text, [self.selector.value, *tags] if self.owns(row) else tags, row.thread, beside=said)

    def is_named_in(self, text: str) -> bool:
        if is_machine_made(text) or _SHORT_NUMBER.fullmatch(text):
            return self.selector.is_tag(text)
        return self.selector.is_mentioned_in(text) or bool(self._label.fullmatch(text))


def is_machine_made(text: str) -> bool:
    return bool(_MACHINE_MADE.fullmatch(text))


def names_in(ids: Iterable[str]) -> set[str]:
    """What prose would call these people: "ana" and "ruiz" for ana.ruiz@example.com."""
    found = (word for given in ids if not is_machine_made(given) for word in words(given.partition("@")[0], query=True))
    return {word for word in found if word.isalpha() and len(word.encode()) > 2} - _NOT_NAMES
