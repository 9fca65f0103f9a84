"""Which rows of another product's store are certainly about the subject, and which possibly are."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from ebbing.erasure.matching import Why
from ebbing.erasure.possible import classify
from ebbing.in_place.matching import Subject, names_in
from ebbing.in_place.product import RECORD, THREAD, Row
from ebbing.model.words import words
from ebbing.policy.screening import Category, find_sensitive

NAMED = "uses part of the subject's name"
UNOWNED = "deleted, and may be the subject's"
OFFERED = "its owner is not recorded"
SHARED = "names the subject, but also concerns others"
REPEATS = "repeats one of the subject's memories"
_SHORTEST_REPEAT = 16


class Search:
    """Its findings are reasons, by group. The likeliest of the possible ones come first."""

    def __init__(self, subject: Subject, rows: Sequence[Row], people: Iterable[str]) -> None:
        """`people` are those who own a memory."""
        self._subject, self._rows = subject, rows
        self.certain: dict[Hashable, str] = {}
        self.possible: dict[Hashable, str] = {}
        self.offered: list[Row] = []
        owners = {owner for row in rows for owner in (*row.owners, *row.labels)}
        selector = subject.selector
        self._own = {owner for owner in owners if subject.is_label(owner) or selector.is_mentioned_in(owner)}
        self._others = names_in(owners - self._own)
        people = {*people, *(owner for row in rows if row.what == THREAD for owner in row.owners)}
        self._bystanders = names_in(person for person in people if not subject.may_be(person)) - subject.words

        found = classify(selector, {place: subject.passage(row) for place, row in enumerate(rows)})
        for row in (rows[place] for place in found.certain):
            if self._is_shared(row):
                self.possible[row.group] = SHARED
            else:
                self.certain.setdefault(row.group, Why.TAGGED if subject.owns(row) else Why.MENTIONS)
        mentions = [(rows[place], mention.why) for place, mention in found.possible.items()]
        self._ownerless({row.group: why for row, why in mentions if row.ownerless})
        for row, why in mentions:
            self.possible.setdefault(row.group, why)
        self._repeats()
        self.possible = {group: why for group, why in self.possible.items() if group not in self.certain}

    def _is_shared(self, row: Row) -> bool:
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
        groups: dict[Hashable, list[Row]] = defaultdict(list)
        for row in self._rows:
            if row.ownerless and row.group not in self.certain:
                groups[row.group].append(row)
        names, others = self._subject.words | names_in(self._own), self._others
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
