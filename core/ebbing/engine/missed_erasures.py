"""Hides from agents what an old copy of a store holds although it was erased, until a person replays the ledger."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import entries_of, files_of, missed_erasures
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.errors import EbbingError
from ebbing.model.records import Head, Record
from ebbing.model.words import field_strings, surrounding_strings
from ebbing.signing.ledger import Entry, Ledger
from ebbing.signing.vault import ThrowawayVault


class MissedErasureFilter:
    """Called with some records, it gives the ids of those to withhold. Usually that costs one look at a file's size."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._seen: _LastCheck | None = None

    def __call__(self, tx: ReadTransaction, records: Sequence[Record]) -> set[int]:
        if not (missed := self._missed(tx)):
            return set()
        return {record.id for record in records if _is_reached(tx, record, missed)}

    def _missed(self, tx: ReadTransaction) -> "list[_MissedErasure]":
        try:
            size = self._ledger.path.stat().st_size
            if (seen := self._seen) and self._is_unchanged(seen, size, tx):
                missed = seen.missed
            else:
                missed = [_MissedErasure(self._ledger, entry) for entry in _lacking(self._ledger, tx)]
        except (OSError, EbbingError):  # this account has no ledger that it can read
            return []
        self._seen = _LastCheck(size, tx.chain.head, missed)
        return missed

    def _is_unchanged(self, seen: "_LastCheck", size: int, tx: ReadTransaction) -> bool:
        # Later decisions can replay or disown what was missed, but cannot add to it.
        if not (tx.chain.head == seen.head if seen.missed else tx.chain.contains(seen.head)):
            return False
        if size <= seen.size:
            return size == seen.size
        with self._ledger.path.open("rb") as file:  # or each rejection would have the whole ledger read again
            file.seek(seen.size)
            return all(b'"kind":"verdict"' in line for line in file)


class _MissedErasure:
    """It goes by ids and, as a replay does, by the names and tags of what had left the store before the erasure."""

    def __init__(self, ledger: Ledger, entry: Entry) -> None:
        self._ledger, self._entry = ledger, entry
        self.ids, self.left = set(entry["ids"]), {*entry["held"], *entry["spared"]}

    def matches(self, record: Record) -> bool:
        entry, keyed = self._entry, self._ledger.keyed
        if record.id in self.left or record.created > entry["at"] or not self._has_key:
            return False
        if entry["within"] not in ("", keyed("tag", record.scope.strip())):
            return False
        if entry["tag"]:
            pinned = [pin.name for revision in record.revisions for pin in revision.pins]
            tags = {"scope": [record.scope], "run": [record.run], "request": [record.request]}.get(entry["by"], pinned)
            return any(keyed("tag", tag.strip()) == entry["tag"] for tag in tags)
        names = self._ledger.erased([{**entry, "ids": (), "texts": ()}])
        strings = (record.latest.text, *field_strings(record.latest.fields), *surrounding_strings(record))
        return any(map(names.names_in, strings))

    @cached_property
    def _has_key(self) -> bool:
        return self._ledger.has_key


class _LastCheck(NamedTuple):
    size: int
    head: Head
    missed: list[_MissedErasure]


class _LegibleLines(Ledger):
    """An agent's credential lacks the ledger's key, and one damaged line must not hide the others."""

    def parse(self, text: str) -> list[Entry]:
        entries = []
        for line in text.splitlines():
            with suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line.partition(" ")[2])
                if entry["kind"] and isinstance(entry["token"], str) and isinstance(entry["at"], int):
                    entries.append(entry)
        return entries


def _lacking(ledger: Ledger, tx: ReadTransaction) -> list[Entry]:
    """The store itself is spared what may only have been tried in a copy. A person is asked about that."""
    files, doubtful = list[str | None](), set[str | None]()
    with suppress(EbbingError):
        files, known = files_of(ledger, tx.tables, ledger.store_path), known_locations(ledger)
        if (here := known.get(ledger.store_path.resolve())) and not (here.is_copy or here.presumed):
            doubtful = {None, *(location.id for location in known.values() if location.presumed)}
    legible = _LegibleLines(ledger.path.parent, ledger.store_id, ThrowawayVault(), ledger.store_path)
    decided = list(tx.chain.about_store())
    missed = missed_erasures(entries_of(legible, decided, files).binding, decided)
    return [entry for entry in missed if entry.get("file") not in doubtful]


def _is_reached(tx: ReadTransaction, record: Record, missed: list[_MissedErasure]) -> bool:
    above = tx.tables.links.ancestor_ids(record.number) if record.parents else []
    lineage = [record, *tx.records(above)] if above else [record]
    return any(
        not erasure.ids.isdisjoint((record.id, *above)) or any(map(erasure.matches, lineage))
        for erasure in missed
        if record.id not in erasure.left
    )
