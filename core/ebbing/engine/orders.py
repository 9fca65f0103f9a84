"""What holds and restrictions cover besides the memories that a person named: whatever is written later.

An order's aim is a signed paper, so that any writer can read it and an erasure can take the names out. The writer notes
the orders that cover a memory in its tally, which the write key signs.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from urllib.parse import unquote

from ebbing.engine.transaction import Reading, Writing
from ebbing.model.holds import Aim
from ebbing.model.names import Name, key_size, name_of
from ebbing.model.records import Record, canonical_json, stored_object
from ebbing.model.words import field_strings, is_unspaced, surrounding_strings, words
from ebbing.storage import memories, papers
from ebbing.storage.papers import Paper
from ebbing.storage.queries import next_number
from ebbing.trust.digests import new_salt, paper_digest

_AIM = "aim"
_LAST_DIGITS = 3  # the fewest that an id has
_DIGIT = re.compile(r"\d")


class _Index:
    """The aims by what a memory must have to match them, so that a write tests few of them however many there are."""

    def __init__(self, aims: dict[int, Aim]) -> None:
        self.aims = aims
        self._names: dict[str, list[tuple[int, Name]]] = defaultdict(list)
        self._tags: dict[tuple[str, str], list[int]] = defaultdict(list)
        for seq, aim in aims.items():
            for given in aim.names:
                if aim.by == "subject":
                    name = name_of(given)
                    for anchor in _anchors(name):
                        self._names[anchor].append((seq, name))
                else:
                    self._tags[aim.by, given.strip()].append(seq)

    def matching(self, record: Record) -> set[int]:
        found = set[int]()
        if self._tags:
            pinned = (("source", pin.name) for pin in record.latest.pins)
            for tag in (("scope", record.scope), ("run", record.run), ("request", record.request), *pinned):
                found.update(self._tags.get((tag[0], tag[1].strip()), ()))
        if self._names:
            strings = [record.latest.text, *field_strings(record.latest.fields), *surrounding_strings(record)]
            anchors = self._names.keys() & _anchors_in("\n".join(strings))
            for seq, name in {candidate for anchor in anchors for candidate in self._names[anchor]}:
                if seq not in found and (any(map(name.is_tag, record.subjects)) or any(map(name.is_in, strings))):
                    found.add(seq)
        return {seq for seq in found if self.aims[seq].scope in (None, record.scope)}


def _anchors(name: Name) -> list[str]:
    """Any text that mentions it has one of these."""
    if "@" in name.key:
        return sorted(words(name.key.partition("@")[0]), key=len)[-1:] or [""]
    if key_size(name.key) < 0 or name.unspaced_forms:
        return [f"#{_digits(name.key)[-_LAST_DIGITS:]}"]
    return [word[0] if is_unspaced(word) else word for word in words(name.given)] or [""]


def _anchors_in(text: str) -> Iterator[str]:
    for form in (text, unquote(text)) if "%" in text else (text,):
        found, digits = words(form), _digits(form)
        yield from found
        yield from () if form.isascii() else (word[0] for word in found)
        yield from (f"#{digits[start : start + _LAST_DIGITS]}" for start in range(len(digits) - _LAST_DIGITS + 1))
    yield ""


def _digits(text: str) -> str:
    if text.isascii():
        return "".join(_DIGIT.findall(text))
    return "".join(str(unicodedata.digit(digit)) for digit in _DIGIT.findall(unicodedata.normalize("NFKD", text)))


def _index(reading: Reading) -> _Index:
    signed = reading.chain.aims
    if not isinstance(signed.index, _Index):
        stored = {paper.number: paper for paper in papers.every(reading.connection) if paper.kind == _AIM}
        signed.index = _Index(
            {
                seq: Aim.from_body(stored_object(stored[number].body))
                for seq, (number, digest) in signed.items()
                if number in stored and paper_digest(*stored[number]).hex() == digest  # verification names the rest
            }
        )
    return signed.index


def aims(reading: Reading) -> Mapping[int, Aim]:
    """Of the orders in force, by the decision that placed each. Those of version 0.1.0 have none."""
    return _index(reading).aims


def save_aim(writing: Writing, aim: Aim, seq: int = 0) -> dict[str, object]:
    """In place of that of the order `seq`. Returns what the decision must say to sign it."""
    number = writing.chain.aims[seq][0] if seq in writing.chain.aims else next_number(writing.connection, "papers")
    paper = Paper(number, _AIM, new_salt(), canonical_json(asdict(aim)))
    papers.save(writing.connection, paper)
    return {"paper": number, "digest": paper_digest(*paper).hex()}


def with_orders(writing: Writing, record: Record, parents: Sequence[Record] = (), was: Record | None = None) -> Record:
    """For a new memory, or a new revision of `was`, before it is signed."""
    chain = writing.chain
    if not chain.aims:
        return record
    index = _index(writing)
    found = index.matching(record)
    for parent in parents:
        if chain.covers(parent):
            found.update(seq for seq in chain.aims if seq in parent.tally.orders or parent.id in chain.ids_under(seq))
    # What the officer left out stays out, unless only the new wording is theirs.
    if spared := {seq for seq in found if record.id in chain.spared.get(seq, ())}:
        found -= spared & index.matching(was) if was else spared
    found = {seq for seq in found if record.id not in chain.ids_under(seq)}
    return record.with_tally(orders=tuple(sorted({*record.tally.orders, *found}))) if found else record


def covered_ids(reading: Reading) -> dict[int, set[int]]:
    """The ids under each order in force, by the decision that placed it."""
    chain = reading.chain
    covered = {seq: set(ids) for seq, ids in (*chain.holds.items(), *chain.restrictions.items())}
    for id_, orders in memories.under_orders(reading.connection) if chain.aims else ():
        for seq in covered.keys() & orders:
            covered[seq].add(id_)
    return covered


def held_ids(reading: Reading) -> set[int]:
    return _under(reading, reading.chain.holds)


def restricted_ids(reading: Reading) -> set[int]:
    return _under(reading, reading.chain.restrictions)


def _under(reading: Reading, orders: Iterable[int]) -> set[int]:
    covered = covered_ids(reading) if orders else {}
    return set[int]().union(*(covered[seq] for seq in orders))
