"""What holds and restrictions cover besides the memories that a person named: whatever is written later.

An order's target is a signed record, so that any writer can read it and an erasure can take the names out. The writer
notes the orders that cover a memory in its tally, which the write key signs. `erasure.planner` and
`retention.planner` spare what is covered.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.escapes import decoded_forms
from ebbing.model.holds import HoldTarget
from ebbing.model.names import Name
from ebbing.model.person import Person
from ebbing.model.records import Record, canonical_json, stored_object
from ebbing.model.words import field_strings, fold, is_unspaced, surrounding_strings, words
from ebbing.signing.digests import new_salt, paper_digest
from ebbing.storage.decisions import SignedRecord

_TARGET_KIND = "aim"
_ANCHOR_SIZE = 5
_FEW_ANCHORS = 100  # up to here, looking for each is faster than cutting the text into pieces
_DIGIT = re.compile(r"\d")


class _TargetIndex:
    """The targets by what a memory must have to match them, so that a write tests few however many there are."""

    def __init__(self, targets: dict[int, HoldTarget]) -> None:
        self.targets = targets
        self._people = {seq: Person(target.names) for seq, target in targets.items() if target.by == "subject"}
        self._anchors: dict[str, set[int]] = defaultdict(set)
        self._tags: dict[tuple[str, str], list[int]] = defaultdict(list)
        for seq, person in self._people.items():
            for name in person.names:
                self._anchors[_anchor(name)].add(seq)
        for seq in targets.keys() - self._people.keys():
            for value in targets[seq].names:
                self._tags[targets[seq].by, value.strip()].append(seq)
        self._sizes = set(map(len, self._anchors))

    def matching(self, record: Record) -> set[int]:
        found = set[int]()
        if self._tags:
            pinned = (("source", pin.name) for pin in record.latest.pins)
            for by, value in (("scope", record.scope), ("run", record.run), ("request", record.request), *pinned):
                found.update(self._tags.get((by, value.strip()), ()))
        if self._anchors:
            text = "\n|\n".join(
                [record.latest.text, *field_strings(record.latest.fields), *surrounding_strings(record)]
            )
            candidates = {seq for anchor in self._anchors_in(text) for seq in self._anchors[anchor]}
            found.update(seq for seq in candidates if self._people[seq].is_certain(text, record.subjects))
        return {seq for seq in found if self.targets[seq].scope in (None, record.scope)}

    def _anchors_in(self, text: str) -> Iterable[str]:
        plain = " ".join(form for reading in decoded_forms(text) for form in (fold(reading), _digits(reading)))
        if len(self._anchors) <= _FEW_ANCHORS:
            return filter(plain.__contains__, self._anchors)
        pieces = (plain[start : start + size] for size in self._sizes for start in range(len(plain) - size + 1))
        return set(filter(self._anchors.__contains__, pieces))


def _anchor(name: Name) -> str:
    """Any text that mentions it has this among its folded letters, or among its digits."""
    if "@" in name.key:
        piece = max(words(name.key.partition("@")[0]), key=len, default="")
    elif name.unspaced_forms:
        return _digits(name.key)[-_ANCHOR_SIZE:]
    else:
        piece = max(reversed(name.pieces), key=len, default="")  # a surname is rarer than a first name
    return piece[: 1 if is_unspaced(piece) else _ANCHOR_SIZE]


def _digits(text: str) -> str:
    if text.isascii():
        return "".join(_DIGIT.findall(text))
    return "".join(str(unicodedata.digit(digit)) for digit in _DIGIT.findall(unicodedata.normalize("NFKD", text)))


def _index(tx: ReadTransaction) -> _TargetIndex:
    signed = tx.chain.aims
    if not isinstance(signed.index, _TargetIndex):
        stored = {row.number: row for row in tx.tables.signed_records.every() if row.kind == _TARGET_KIND}
        signed.index = _TargetIndex(
            {
                seq: HoldTarget.from_body(stored_object(stored[number].body))
                for seq, (number, digest) in signed.items()
                if number in stored and paper_digest(*stored[number]).hex() == digest  # verification names the rest
            }
        )
    return signed.index


def hold_targets(tx: ReadTransaction) -> Mapping[int, HoldTarget]:
    """Of the orders in force, by the decision that placed each. Those of version 0.1.0 have none."""
    return _index(tx).targets


def save_hold_target(tx: WriteTransaction, target: HoldTarget, seq: int = 0) -> dict[str, object]:
    """In place of that of the order `seq`. Returns what the decision must say to sign it."""
    number = tx.chain.aims[seq][0] if seq in tx.chain.aims else tx.tables.signed_records.next_number()
    row = SignedRecord(number, _TARGET_KIND, new_salt(), canonical_json(asdict(target)))
    tx.tables.signed_records.save(row)
    return {"paper": number, "digest": paper_digest(*row).hex()}


def with_holds(
    tx: WriteTransaction, record: Record, parents: Sequence[Record] = (), was: Record | None = None
) -> Record:
    """For a new memory, or a new revision of `was`, before it is signed."""
    chain = tx.chain
    if not chain.aims:
        return record
    index = _index(tx)
    found = index.matching(record)
    for parent in parents:
        if chain.covers(parent):
            found.update(seq for seq in chain.aims if seq in parent.tally.orders or parent.id in chain.ids_under(seq))
    # What the officer left out stays out, unless only the new wording is theirs.
    if spared := {seq for seq in found if record.id in chain.spared.get(seq, ())}:
        found -= spared & index.matching(was) if was else spared
    found = {seq for seq in found if record.id not in chain.ids_under(seq)}
    return record.with_tally(orders=tuple(sorted({*record.tally.orders, *found}))) if found else record


def covered_ids(tx: ReadTransaction) -> dict[int, set[int]]:
    """The ids under each order in force, by the decision that placed it."""
    chain = tx.chain
    covered = {seq: set(ids) for seq, ids in (*chain.holds.items(), *chain.restrictions.items())}
    for id_, orders in tx.tables.memories.under_orders() if chain.aims else ():
        for seq in covered.keys() & orders:
            covered[seq].add(id_)
    return covered


def held_ids(tx: ReadTransaction) -> set[int]:
    return _under(tx, tx.chain.holds)


def restricted_ids(tx: ReadTransaction) -> set[int]:
    return _under(tx, tx.chain.restrictions)


def _under(tx: ReadTransaction, orders: Iterable[int]) -> set[int]:
    covered = covered_ids(tx) if orders else {}
    return set[int]().union(*(covered[seq] for seq in orders))
