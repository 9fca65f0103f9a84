"""Which rows of another product's store are certainly about the subject, and which possibly are."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from ebbing.erasure.matcher import MatchReason
from ebbing.erasure.mention_certainty import Passage, classify
from ebbing.erasure.selector import Selector
from ebbing.external.eraser import RECORD, THREAD, StoredRow
from ebbing.external.erasure.packed_values import UNREAD
from ebbing.model.names import masked
from ebbing.model.words import fold, words
from ebbing.policy.screening import Category, find_sensitive

# Times, decimals, UUIDs and hashes, in which the user "42" or "dead" would turn up by chance.
_MACHINE_MADE = re.compile(r"\d{4}-\d\d-\d\d[T \d:.+Z-]*|-?\d+\.\d+(e-?\d+)?|[0-9a-f-]{32,}")
_SHORT_NUMBER = re.compile(r"\d{1,5}")
_NOT_NAMES = {"user", "users", "customer", "client", "agent", "session", "info", "admin", "mail", "the"}
# LangGraph forbids dots in a label, and Chroma forbids "@" in a collection's name.
_FOR_DOTS = (".", "_", "-", ",", "_dot_", "-dot-", "%2e", "")
_FOR_AT = ("@", "_", "-", "_at_", "-at-", "%40")
_BEFORE_LABEL = r"(?:(?:user|usr|customer|actor|thread|session|chat|memories|memory)[_.-]|[^@]*[:/|#])?"
_AFTER_LABEL = r"(?:[:/|#].*|[_-](?:\d.*|[0-9a-f-]{8,}|(?:thread|session|chat|memories|memory).*))?"


class SubjectMatcher:
    def __init__(self, selector: Selector) -> None:
        self.selector = selector
        self.words = name_words_in(name.given for name in selector.names)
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

    def owns(self, row: StoredRow) -> bool:
        return any(map(self.is_label, (*row.owners, *row.labels, row.thread)))

    def may_be(self, owner: str) -> bool:
        """Whether this id is theirs, or is made of nothing but parts of their name."""
        if self.is_label(owner) or self.selector.is_mentioned_in(owner):
            return True
        return bool(parts := name_words_in([owner])) and parts <= self.words

    def passage(self, row: StoredRow) -> Passage:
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


def name_words_in(ids: Iterable[str]) -> set[str]:
    """What prose would call these people: "ana" and "ruiz" for ana.ruiz@example.com."""
    found = (word for given in ids if not is_machine_made(given) for word in words(given.partition("@")[0], query=True))
    return {word for word in found if word.isalpha() and len(word.encode()) > 2} - _NOT_NAMES


NAMED = "uses part of the subject's name"
UNOWNED = "deleted, and may be the subject's"
OFFERED = "its owner is not recorded"
SHARED = "names the subject, but also concerns others"
REPEATS = "repeats one of the subject's memories"
_SHORTEST_REPEAT = 16


class RowSearch:
    """Its findings are reasons, by group. The likeliest of the possible ones come first."""

    def __init__(self, subject: SubjectMatcher, rows: Sequence[StoredRow], people: Iterable[str]) -> None:
        """`people` are those who own a memory."""
        self._subject, self._rows = subject, rows
        self.certain: dict[Hashable, str] = {}
        self.possible: dict[Hashable, str] = {}
        self.offered: list[StoredRow] = []
        owners = {owner for row in rows for owner in (*row.owners, *row.labels)}
        selector = subject.selector
        self._own = {owner for owner in owners if subject.is_label(owner) or selector.is_mentioned_in(owner)}
        self._others = name_words_in(owners - self._own)
        people = {*people, *(owner for row in rows if row.what == THREAD for owner in row.owners)}
        self._bystanders = name_words_in(person for person in people if not subject.may_be(person)) - subject.words

        found = classify(selector, {place: subject.passage(row) for place, row in enumerate(rows)})
        for row in (rows[place] for place in found.certain):
            if self._is_shared(row):
                self.possible[row.group] = SHARED
            else:
                self.certain.setdefault(row.group, MatchReason.TAGGED if subject.owns(row) else MatchReason.MENTIONS)
        mentions = [(rows[place], mention.why) for place, mention in found.possible.items()]
        self._ownerless({row.group: why for row, why in mentions if row.ownerless})
        for row, why in mentions:
            self.possible.setdefault(row.group, why)
        self._repeats()
        self.possible = {group: why for group, why in self.possible.items() if group not in self.certain}

    def _is_shared(self, row: StoredRow) -> bool:
        """A thread goes whole, so one that another person has a part in is for the officer."""
        subject = self._subject
        if row.what != THREAD:
            return row.shared and not subject.owns(row) and not (row.what == RECORD and subject.is_named_in(row.where))
        if row.shared and not all(map(subject.may_be, row.owners)):
            return True
        if subject.owns(row):
            return False
        if row.owners:
            return not any(map(subject.may_be, row.owners))
        said = f"{row.thread} {row.text}"
        addresses = (said[found.start : found.end] for found in find_sensitive(said, (Category.EMAIL,)))
        return not self._bystanders.isdisjoint(words(said)) or not all(map(subject.may_be, addresses))

    def _ownerless(self, mentions: dict[Hashable, str]) -> None:
        """Doubt about a memory that the product deleted is settled for the subject. Any other may live elsewhere."""
        groups: dict[Hashable, list[StoredRow]] = defaultdict(list)
        for row in self._rows:
            if row.ownerless and row.group not in self.certain:
                groups[row.group].append(row)
        names, others = self._subject.words | name_words_in(self._own), self._others
        for group, rows in groups.items():
            said = {word for row in rows for text in (row.text, *row.strings) for word in words(text)}
            is_deleted, names_another = any(row.deleted for row in rows), bool(said & (others - names))
            if said & (names - others):
                (self.certain if is_deleted and not names_another else self.possible)[group] = NAMED
            elif self._own and is_deleted and not names_another:
                self.certain[group] = UNOWNED
            elif self._subject.selector.with_offered:
                self.certain[group] = OFFERED
            elif self._own and not names_another:
                self.possible[group] = OFFERED
            elif group not in mentions:
                self.offered += rows

    def _repeats(self) -> None:
        """An agent copies what it recalls into its thread."""
        threads = [row for row in self._rows if row.what == THREAD and row.group not in self.certain]
        texts = {row.text for row in self._rows if row.group in self.certain and row.what != THREAD} if threads else ()
        for thread in threads:
            if any(len(text) >= _SHORTEST_REPEAT and text in thread.text for text in texts):
                self.possible.setdefault(thread.group, REPEATS)
