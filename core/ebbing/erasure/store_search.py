"""Searching a store for a person: the index picks candidates, and each is then read."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from string import digits, hexdigits

from ebbing.erasure.mention_certainty import CONVERSATION, Mention, MentionSearch, Passage, UserContext, user_word
from ebbing.erasure.selector import Selector
from ebbing.model.moments import NEVER
from ebbing.model.name_words import word_list
from ebbing.model.names import Name
from ebbing.model.person import ADDRESS, PHONE
from ebbing.model.records import Record, Source
from ebbing.model.words import field_strings, surrounding_strings, words
from ebbing.storage.tables import Tables

# What the index makes of a letter such as ü in a URL or in JSON.
_ESCAPED = re.compile(r"(?:[a-e]\d|[89][a-f])$|u[0-9a-f]{4}(?<![a-f]{4})")
_ESCAPE_STARTS = {"u" + digit for digit in hexdigits} | {f"{byte:x} " for byte in range(0x80, 0xF0)}
_TAIL = 4  # digits at the end of a phone number, which no way of grouping it splits often


def strings_of(record: Record) -> list[str]:
    """Its present text, then all else that it says."""
    latest = record.latest
    return [latest.text, *field_strings(latest.fields), *surrounding_strings(record), *record.tally.wordings]


def source_strings(source: Source) -> list[str]:
    """The labels, texts and links of all its versions."""
    return [part for version in source.versions for part in version[1:] if part]


def passage_of(record: Record) -> Passage:
    text, *beside = strings_of(record)
    return Passage(text, record.subjects, record.run, record.scope, beside)


class StoreSearch:
    """Memories are given by id."""

    def __init__(self, tables: Tables, selector: Selector) -> None:
        self._tables, self._selector = tables, selector
        self._search = MentionSearch[int](selector.person)
        self._seen: set[int] = set()
        self._numbers: dict[int, int] = {}
        self.tagged: set[int] = set()
        self._scan = tables.word_scan()
        self._read({number for name in selector.names for number in self._candidates(name)})
        # A name in escapes shows only to this scan, and may come with an identifier to look for in the next.
        sought, self._worded = None, set[int]()
        while sought != (learned := {*self._search.identifiers, *self._search.variants.aliases}):
            sought = learned
            self._worded, escaped = self._by_words()
            self._read(escaped)

    @property
    def certain(self) -> list[int]:
        return sorted(self._search.certain, key=self._numbers.__getitem__)

    def possible(self) -> dict[int, Mention]:
        """Oldest first."""
        if self._selector.written_by != NEVER:  # a replay repeats decisions, and asks for none
            return {}
        certain = {self._numbers[id_] for id_ in self._search.certain}
        for record in self._records(self._worded - certain):
            self._numbers[record.id] = record.number
            self._search.check_words(record.id, passage_of(record))
        for record in self._records(set(self._by_place(certain))):
            self._numbers[record.id] = record.number
            self._search.check_context(record.id, passage_of(record))
        found = self._search.mentions()
        return {id_: found[id_] for id_ in sorted(found, key=self._numbers.__getitem__)}

    def terms_in(self, text: str) -> list[str]:
        return self._search.terms_in(text)

    def _candidates(self, name: Name) -> set[int]:
        if name.pieces and not name.unspaced_forms:
            return self._scan.containing(name.pieces)
        return self._tables.text_index.name_candidates(name)

    def _read(self, numbers: set[int]) -> None:
        for record in self._records(numbers - self._seen):
            if self._search.check_name(record.id, passage_of(record)):
                self._numbers[record.id] = record.number
                self.tagged.update([record.id] if any(map(self._selector.is_tag, record.subjects)) else ())
        self._seen |= numbers
        self._search.resolve_namesakes()

    def _records(self, numbers: Iterable[int]) -> Iterator[Record]:
        selector, records = self._selector, self._tables.memories.each(sorted(numbers))
        return (r for r in records if selector.covers(r.scope) and r.created <= selector.written_by)

    def _by_words(self) -> tuple[set[int], set[int]]:
        """The memories that may be theirs, and those of them that may have a name in escapes."""
        variants, anchors, tails = self._search.variants, set[str](), set[str]()
        for identifier in self._search.identifiers.values():
            spelled = words(identifier.written.partition("@")[0] if identifier.kind == ADDRESS else identifier.written)
            if identifier.kind == PHONE:
                anchors.add(spelled[-1])
                tails.add(identifier.key[-_TAIL:])
            elif identifier.kind == ADDRESS:
                anchors.add(max(spelled, key=len, default=""))
            else:
                anchors |= {identifier.key, max(re.findall(r"\d+", identifier.written) or spelled, key=len)}
                anchors.update(word for word in spelled if not word.isalpha())
        beginnings = {anchor[:2] for anchor in anchors if anchor} | set(digits if tails else ())
        for own in self._selector.person.identifiers:  # as in CUS%2D00417, or with %20 between its groups
            if own.kind != ADDRESS:
                beginnings |= {"20", "2b", "2d", "2e"}
                tails.add(own.key[-_TAIL:])
                anchors.update(escape + own.key[-length:] for escape in ("20", "2d") for length in (2, 3))
        is_escaped = _ESCAPED.match

        def accept(word: str) -> bool:
            return bool(word in anchors or word[-_TAIL:] in tails or is_escaped(word) or variants.is_candidate(word))

        beginnings |= _ESCAPE_STARTS | variants.beginnings
        found, escaped = set[int](), set[int]()
        for word, numbers in self._scan.with_words(accept, beginnings).items():
            # Or a search for William would read every memory that says "will".
            is_everyday = word in word_list("everyday") and word not in anchors
            found.update(self._tables.mentions.with_capital(word, numbers) if is_everyday else numbers)
            escaped.update(numbers if is_escaped(word) or word.startswith("2") else ())
        return found, escaped

    def _by_place(self, certain: set[int]) -> Iterator[int]:
        """All of a conversation. Of anything longer, what speaks of "the user" or follows a mention."""
        tables, places, wide = self._tables, self._search.places, set[int]()
        for (scope, run), members in tables.mentions.in_runs({place.thread for place in places} - {""}).items():
            if UserContext(scope, run) in places:
                yield from members[: CONVERSATION + 1]
                yield from (number for pair in pairwise(members) if pair[0] in certain for number in pair)
                wide.update(members[CONVERSATION:])
        wide.update(tables.mentions.tagged({place.tag for place in places} - {""}))
        scopes = {place.scope for place in places if not (place.thread or place.tag)}
        for scope in scopes.union(filter(self._selector.is_mentioned_in, tables.labels.scopes())):
            wide.update(tables.memories.numbers_in(scope))
        if wide:
            found = tables.word_scan(wide).with_words(lambda word: bool(user_word(word)))
            yield from (number for numbers in found.values() for number in numbers)
