"""Reading entries. Nothing is cached, so an erasure or a rejection holds from the next call."""

import copy
import heapq
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, Self

import numpy as np

from ebbing.agent import Agent, author_of
from ebbing.embedding import minilm
from ebbing.embedding.embedder import EmbeddingError
from ebbing.engine.integrity import intact
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import Action, Integrity, Status
from ebbing.model.errors import InvalidInputError, UnknownMemoryError
from ebbing.model.memory import Hit, Memory, ScoreParts
from ebbing.model.moments import NEVER, SECOND, Moment, to_datetime
from ebbing.model.records import Record, stored_object
from ebbing.model.words import words
from ebbing.recall.ranking import MAX_HITS, rank
from ebbing.recall.relevance import Query, QueryVector, by_similarity, query_vector
from ebbing.runs.run import current_run
from ebbing.storage.recalls import RecallKind
from ebbing.storage.text_index import SearchColumn
from ebbing.write.entry import ENVELOPE_FIELD, Entry, Path, entry_key, entry_of, folder_key, siblings_of
from ebbing.write.entry_values import unpacked

Where = Callable[[dict[str, Any]], bool]  # tests a value
Wanted = Callable[[Entry], bool]

_SEARCH_WAITS_SECONDS = 5.0
_MISSES = {
    Status.QUARANTINED: RecallKind.AWAITS_REVIEW,
    Status.PENDING: RecallKind.AWAITS_REVIEW,
    Status.EXPIRED: RecallKind.EXPIRED,
    Status.REJECTED: RecallKind.REJECTED,
    Status.RESTRICTED: RecallKind.RESTRICTED,
    Status.SUPERSEDED: RecallKind.DELETED,
}


class EntryReader:
    """One framework's entries in one agent's scope. Looking tells the agent nothing until `hand_over`."""

    _imported: tuple[int, ...] = ()  # notes without a key, which every lookup then takes in

    def __init__(self, agent: Agent, format_: str, kind: str = "note") -> None:
        self._author = author_of(agent)
        self.engine, self.scope, self.format, self.kind = self._author.engine, self._author.scope, format_, kind
        # Asking by key is not recalling by likeness, so fading does not hide an entry from it.
        self._served: tuple[Status, ...] = (Status.ACTIVE, Status.FADED)
        if kind == "working":  # as in a run, what the gate quarantined stays in its own conversation
            self._served += (Status.QUARANTINED,)

    def get(self, path: Path, *, expired: bool = False) -> Entry | None:
        with self.engine.read() as tx:
            found = self.verified(tx, self._current(tx, self.key(path), expired), expired)
            return next((entry for entry in found if entry.path == path), None)

    def listed(
        self,
        folder: Path = (),
        wanted: Wanted | None = None,
        *,
        where: Where | None = None,
        limit: int | None = None,
        expired: bool = False,
    ) -> list[Entry]:
        """All under the folder, the last written first. `where` tests a value, at far less cost than `wanted`."""
        end = None if limit is None else checked_count(limit, "limit")
        with self.engine.read() as tx:
            found = self.verified(tx, self._newest(tx, self.prefix(folder), expired), expired, where)
            inside = (entry for entry in found if entry.path[: len(folder)] == folder)
            return list(islice(filter(wanted, inside), end))

    def recall(
        self,
        folder: Path,
        query: str,
        where: Where | None,
        limit: int,
        least: float = 0,
        *,
        selective: bool = True,
        wanted: Wanted | None = None,
        expired: bool = False,
        nearest: bool = False,
        shown: str = "",
        run: str = "",
    ) -> list[Entry]:
        """The agent's own recall, among the entries under the folder. It reinforces and hands over what it finds.

        A filter that is not `selective`, since nearly all of the folder passes it, is tested only on the best matches.
        With `nearest`, the next nearest in meaning make up the `limit`: with a score of 0, and not reinforced.
        """
        if not checked_count(limit, "limit"):
            return []
        with self.engine.read() as tx:
            numbers = self._current(tx, self.prefix(folder), expired)
            numbers = list(_prefiltered(tx, numbers, self.kind, where)) if selective else numbers
        if not numbers:
            self.log_miss(folder, is_folder=True, shown=shown, run=run)
            return []
        self._await_vectors()
        seen: dict[str, Entry] = {}

        def passes(entry: Entry) -> bool:
            inside = entry.path[: len(folder)] == folder
            return inside and (where is None or where(entry.value)) and (wanted is None or wanted(entry))

        def is_wanted(memory: Memory) -> bool:
            entry = self._entry(tx.record(memory.id), memory)
            if entry and passes(entry):
                seen[memory.id] = entry
            return memory.id in seen

        meanings: dict[str, QueryVector | None] = {}
        with self.engine.read() as tx:
            most = min(limit, MAX_HITS)
            ranking = rank(
                tx,
                self.scope,
                query,
                most,
                include_expired=expired,
                wanted=is_wanted,
                among=numbers,
                meanings=meanings,
            )
            hits, rest = [hit for hit in ranking.hits if hit.relevance >= least], []
            if nearest and len(hits) < limit and (meaning := meanings.get(query)):
                with self.engine.recall_cache.scope_arrays(tx.tables, self.scope) as arrays:
                    near = by_similarity(tx.tables, arrays, meaning, numbers)
                taken = {hit.id for hit in hits}
                others = (e for e in self.verified(tx, near) if e.memory.id not in taken and passes(e))
                rest = [replace(entry, score=0.0) for entry in islice(others, limit - len(hits))]
        if ranking.notice:
            self.engine.recall_cache.embeddings.warn(ranking.notice)
        given = self._log_recall(hits, query, RecallKind.QUERY, run, reinforce=not expired)
        found = [replace(seen[hit.id], score=hit.relevance, parts=hit.parts) for hit in hits if hit.id in given]
        return found + self.hand_over(rest, reinforce=False)

    def similar(
        self, folder: Path, query: str, where: Where | None, wanted: Wanted, limit: int, least: float, *, expired: bool
    ) -> list[Entry]:
        """Scored by cosine, down to `least`, and handed over without reinforcing. What has no vector counts as 0."""
        cache = self.engine.recall_cache
        with self.engine.read() as tx:
            cosines, meaning = dict.fromkeys(self._current(tx, self.prefix(folder), expired), 0.0), None
            with suppress(EmbeddingError):  # `recall` tells the program
                meaning = cosines and query_vector(tx.tables, cache.embeddings, Query.parse(query, ""))
            if meaning:
                with cache.scope_arrays(tx.tables, self.scope) as arrays:
                    similar = arrays.similarities(tx.tables, meaning.model, meaning.vector).clip(0, 1)
                    own = np.isin(arrays["number"], list(cosines))
                    cosines.update(zip(arrays["number"][own].tolist(), similar[own].tolist(), strict=True))
            near = sorted((number for number in cosines if cosines[number] >= least), key=lambda n: -cosines[n])
            found = islice(filter(wanted, self.verified(tx, near, expired, where)), limit)
            return self.hand_over((replace(e, score=cosines[e.record.number]) for e in found), reinforce=False)

    def was_written(self, path: Path) -> bool:
        with self.engine.read() as tx:
            return bool(self._versions(tx, self.key(path)))

    def path_ending_in(self, name: str) -> Path | None:
        """The key of an entry whose folder is unknown, found by the index of words."""
        if not (word := max(words(name), key=len, default="")):
            return None
        with self.engine.read() as tx:
            numbers = tx.tables.text_index.holding(word, SearchColumn.ANYWHERE, 0, 2**63 - 1).tolist()
            own = (r for r in tx.tables.memories.load(numbers) if r.fingerprint.startswith(self.prefix(())))
            paths = (tuple(self._envelope(record).get("keyPath", ())) for record in own)
            return next((path for path in paths if path[1:] == (name,)), None)

    def deleted_at(self, last: Entry) -> datetime | None:
        if not last.record.tally.superseded_by:
            return None
        with self.engine.read() as tx:
            past = tx.tables.events.history(last.record.number, NEVER, -1)
        return next((to_datetime(event.at) for event in past if event.action == Action.SUPERSEDED), last.updated)

    def with_imports_about(self, subject: str | None) -> Self:
        """A reader that also sees the subject's notes which were imported from this framework without a key."""
        with self.engine.read() as tx:
            if not (subject and tx.tables.entries.has_imports(self.scope)):
                return self
            return self._with_imports(tx, tx.tables.memories.with_property("subject", subject))

    def with_import(self, memory_id: str, accepts: Callable[[Record], bool]) -> Self | None:
        """The same for one note."""
        with self.engine.read() as tx, suppress(UnknownMemoryError):
            if accepts(record := tx.record(memory_id, self.scope)):
                return self._with_imports(tx, [record.number])
        return None

    def written(self, path: Path, wanted: Wanted, *, is_folder: bool = True) -> list[Path]:
        """For deleting: the keys of what is withheld too, which a person could otherwise bring back into use."""
        with self.engine.read() as tx:
            start = self.prefix(path) if is_folder else self.key(path)
            records = tx.tables.memories.load(self._current(tx, start, True))
            found = map(self._entry, records, describe(tx, records))
            return list(dict.fromkeys(entry.path for entry in found if entry and wanted(entry)))

    def history(self, path: Path) -> list[Entry]:
        """The values that a key had in use, oldest first. A delete takes them too, unless it keeps the history."""
        with self.engine.read() as tx:
            now = self.get(path, expired=True)
            records = intact(tx, tx.tables.memories.load(self._versions(tx, self.key(path))))
            described = zip(records, describe(tx, records), strict=True)
            found = (self._entry(record, memory) for record, memory in described if memory.status is Status.SUPERSEDED)
            earlier = [entry for entry in found if entry and entry.path == path]
        return [*sorted(earlier, key=lambda entry: entry.record.number), *([now] if now else [])]

    def folders(self) -> list[Path]:
        """Each that directly holds an entry."""
        with self.engine.read() as tx:
            root = start = self.prefix(())
            found: list[Path] = []
            while key := tx.tables.entries.first_key(root, tx.now, start):
                numbers = self._newest(tx, siblings_of(key), False)
                found += (entry.path[:-1] for entry in islice(self.verified(tx, numbers), 1))
                start = max(siblings_of(key) + b"\xff" * len(key), key + b"\0")
            return found

    def hand_over(
        self, found: Iterable[Entry], *, reinforce: bool, renew: bool = False, shown: str = "", run: str = ""
    ) -> list[Entry]:
        """Note that the agent now knows these, so that what it writes next is no more trusted than they are.

        What is reinforced is logged, under the key that is `shown` or else under its own.
        """
        found = list(found)
        renewed = [entry for entry in found if renew and entry.ttl_minutes]
        if renewed or (found and reinforce):
            with self.engine.write() as tx:
                self._renew(tx, renewed)
                if reinforce:
                    key = shown or ", ".join("/".join(entry.path) for entry in found)
                    given = self._log_recall([Hit(entry.memory, 1.0, 1.0) for entry in found], key, RecallKind.KEY, run)
                    return [entry for entry in found if entry.memory.id in given]
        self._author.note_given([entry.memory for entry in found], current_run(self._author))
        return found

    def hand_over_matches(self, found: list[Entry], query: str, run: str = "") -> list[Entry]:
        """What a search by the framework's own vectors found: it is reinforced and logged as a recall's hits are."""
        hits = [Hit(e.memory, e.score or 0, e.score or 0, ScoreParts(meaning=e.score or 0)) for e in found]
        given = self._log_recall(hits, query, RecallKind.QUERY, run)
        return [entry for entry in found if entry.memory.id in given]

    def read(self, path: Path, *, renew: bool = False, shown: str = "", run: str = "") -> Entry | None:
        """A read by key for the agent: it reinforces the entry, and is logged as a hit or as a miss."""
        found = self.get(path)
        if found and self.hand_over([found], reinforce=True, renew=renew, shown=shown, run=run):
            return found
        self.log_miss(path, shown=shown, run=run)
        return None

    def log_miss(self, path: Path, *, is_folder: bool = False, shown: str = "", run: str = "") -> None:
        """`shown` is the key as the program spells it, and `run` the framework's thread."""
        with self.engine.read() as tx:
            kind = self._why_missing(tx, path, is_folder)
        self._log_recall([], shown or "/".join(path) + "/" * is_folder, kind, run)

    def key(self, path: Path) -> bytes:
        return entry_key(self.scope, self.format, path)

    def prefix(self, folder: Path) -> bytes:
        return folder_key(self.scope, self.format, folder)

    def numbers_at(self, paths: Iterable[Path]) -> list[int]:
        with self.engine.read() as tx:
            return [number for path in paths for number in self._current(tx, self.key(path), False)]

    def _with_imports(self, tx: ReadTransaction, numbers: list[int]) -> Self:
        widened = copy.copy(self)
        widened._imported = tuple(sorted(tx.tables.entries.imported_from(numbers, self.scope, self.format))[::-1])
        return widened

    def _envelope(self, record: Record) -> dict[str, Any]:
        envelope: dict[str, Any] = stored_object(record.latest.fields).get(ENVELOPE_FIELD[self.kind], {})
        return envelope

    def _why_missing(self, tx: ReadTransaction, path: Path, is_folder: bool) -> RecallKind:
        if not is_folder and (numbers := self._versions(tx, self.key(path))):
            [memory] = describe(tx, tx.tables.memories.load([max(numbers)]))
            is_sound = memory.integrity is Integrity.VERIFIED
            return _MISSES.get(memory.status, RecallKind.NO_KEY) if is_sound else RecallKind.TAMPERED
        if not tx.tables.entries.current(self.prefix(path if is_folder else path[:-1]), -NEVER, 1):
            return RecallKind.NO_FOLDER
        return RecallKind.NO_MATCH if is_folder else RecallKind.NO_KEY

    def _log_recall(
        self, hits: list[Hit], text: str, kind: RecallKind, thread: str, *, reinforce: bool = True
    ) -> set[str]:
        """Hands the hits to the agent. Returns the ids of those that were still there."""
        run = current_run(self._author)
        with self.engine.read() as tx:
            asked = self._author.log_entry(tx, text, kind, run, thread)
        return {hit.id for hit in self._author.hand_over(hits, run, reinforcing=reinforce, asked=asked)}

    def _await_vectors(self) -> None:
        """The store that this one replaces searched by meaning, and found an item as soon as it was put."""
        embeddings = self.engine.recall_cache.embeddings
        with self.engine.read() as tx:
            has_model = embeddings.given or tx.tables.vectors.model()
        if not has_model:
            if self.engine.database.read_only or not minilm.is_installed():
                embeddings.warn(f"To search by meaning too, run: ebbing embed {self.engine.database.path}")
                return
            try:
                embeddings.embed(lambda *_: None, wait=False)
            except EmbeddingError as error:
                embeddings.warn(str(error))
                return
            embeddings.background.note_work()
        embeddings.keep_up()
        embeddings.background.hurry(_SEARCH_WAITS_SECONDS)

    def _versions(self, tx: ReadTransaction, prefix: bytes) -> list[int]:
        return [*tx.tables.entries.versions(prefix), *self._imported]

    def _current(self, tx: ReadTransaction, prefix: bytes, expired: bool) -> list[int]:
        numbers = tx.tables.entries.current(prefix, -NEVER if expired else tx.now)
        return sorted([*numbers, *self._imported], reverse=True) if self._imported else numbers

    def _newest(self, tx: ReadTransaction, prefix: bytes, expired: bool) -> Iterable[int]:
        numbers = tx.tables.entries.newest(self.scope, prefix, -NEVER if expired else tx.now)
        return heapq.merge(numbers, self._imported, reverse=True)

    def verified(
        self, tx: ReadTransaction, numbers: Iterable[int], expired: bool = False, where: Where | None = None
    ) -> Iterator[Entry]:
        """Verified as they are asked for. Of two values for one key, the newer that may be served."""
        served, seen = (*self._served, Status.EXPIRED) if expired else self._served, set()
        for page in _pages(_prefiltered(tx, numbers, self.kind, where)):
            records = tx.tables.memories.load(page)
            for record, memory in zip(records, describe(tx, records), strict=True):
                sound = record.scope == self.scope and memory.integrity is Integrity.VERIFIED
                if sound and memory.status in served and record.fingerprint not in seen:
                    seen.add(record.fingerprint)
                    if (entry := self._entry(record, memory)) and (where is None or where(entry.value)):
                        yield entry

    def _entry(self, record: Record, memory: Memory) -> Entry | None:
        return entry_of(record, memory)

    def _renew(self, tx: WriteTransaction, due: list[Entry]) -> None:
        terms = {entry.record.id: entry.ttl_minutes or 0 for entry in due}
        for record in intact(tx, tx.records(terms)):
            wished = after(tx.now, terms[record.id])
            expires = tx.policy.rule(record.kind).expiry(record.created, wished, keyed=True)
            # A person's signature covers the expiry that they saw.
            if tx.now < record.expires < expires and not is_signed_for(tx, record):
                tx.renew(record, expires, actor=self._author.writer.name)


def _pages(numbers: Iterable[int]) -> Iterator[list[int]]:
    """Small at first, since most callers want only a few."""
    rest, size = iter(numbers), 4
    while page := list(islice(rest, size)):
        yield page
        size = min(4 * size, 1_000)


def _prefiltered(tx: ReadTransaction, numbers: Iterable[int], kind: str, where: Where | None) -> Iterator[int]:
    """Skips, without the cost of verifying them, entries that cannot match. The caller verifies and tests the rest."""
    if where is None:
        yield from numbers
        return
    passed_over: dict[bytes, list[int]] = {}
    for page in _pages(numbers):
        rows = tx.tables.entries.first_revisions(page)
        for number in page:
            if number not in rows:
                yield number
                continue
            key, text, fields = rows[number]
            if _may_match(text, fields, kind, where):
                yield from passed_over.pop(key, ())  # a newer value that does not match still hides this one
                yield number
            else:
                passed_over.setdefault(key, []).append(number)


def _may_match(text: str, fields: str, kind: str, where: Where) -> bool:
    try:
        envelope = json.loads(fields)[ENVELOPE_FIELD[kind]]
        return where(unpacked(envelope, text))
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):  # imported, redacted or altered
        return True


def is_signed_for(tx: ReadTransaction, record: Record) -> bool:
    """Whether a person has confirmed it or granted it authority, which holds for its exact value and expiry."""
    return any(decision.action in (Action.CONFIRMED, Action.GRANTED) for decision in tx.chain.about(record.id))


def after(now: Moment, minutes: float) -> Moment:
    return now + round(min(minutes * 60 * SECOND, NEVER))


def checked_count(count: object, name: str) -> int:
    if type(count) is not int or count < 0:
        raise InvalidInputError(f"{name} must be a whole number, 0 or more.")
    return count
