"""Writing and deleting entries, through the same gate, signing and scope as any memory."""

import json
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from ebbing.agent import Agent
from ebbing.engine.integrity import intact
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import WriteTransaction
from ebbing.entries.reader import EntryReader, Wanted, Where, after, is_signed_for
from ebbing.model import checks
from ebbing.model.enums import MASKED, Action, Origin, Status
from ebbing.model.errors import AlteredWriteError, PolicyError
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory
from ebbing.model.moments import to_iso
from ebbing.model.records import Record, canonical_json, stored_object
from ebbing.recall.reinforcement import reinforce
from ebbing.runs.run import current_run
from ebbing.write import conflicts, pipeline
from ebbing.write.draft import Draft, is_trusted
from ebbing.write.duplicates import likeness
from ebbing.write.entry import ENVELOPE_FIELD, Entry, Path, entry_draft, envelope_of
from ebbing.write.entry_values import unpacked
from ebbing.write.gate import screened_ahead

_WAITING = (Status.QUARANTINED, Status.PENDING)
_REWEIGHED = "personsImportance"
_unreported: ContextVar[list[Memory] | None] = ContextVar("unreported", default=None)


@dataclass(frozen=True)
class Put:
    """A value that has been checked and screened, so that saving it holds the write lock briefly."""

    path: Path
    draft: Draft
    vector: bytes


class EntryStore(EntryReader):
    def __init__(
        self,
        agent: Agent,
        format_: str,
        *,
        kind: str = "note",
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
        subjects: Iterable[str] | None = None,
        raises: bool = True,
    ) -> None:
        """Without `raises`, an altered write is only logged, and the adapter must tell its model the `notice`."""
        super().__init__(agent, format_, kind)
        self._raises = raises
        self._trusted = is_trusted(origin)
        self._importance = None if importance is None else checks.checked_importance(importance)
        self._subjects = [checks.checked_name(name, "A subject") for name in checks.checked_list(subjects, "subjects")]

    def put(self, path: Path, value: Mapping[str, Any], **options: Any) -> Memory:
        return self.save(self.prepare(path, value, **options))

    def prepare(self, path: Path, value: Mapping[str, Any], **options: Any) -> Put:
        """Takes the keywords of `entry_draft`. What the adapter was made with goes before them."""
        options["subjects"] = [*self._subjects, *options.get("subjects", ())]
        if self._importance is not None:
            options.update(importance=self._importance, guessed=False)
        draft = entry_draft(self.scope, self.format, path, value, kind=self.kind, **options)
        if (minutes := options.get("ttl_minutes")) is not None:
            draft = replace(draft, expires=min(draft.expires, after(self.engine.now(), minutes)))
        return Put(path, screened_ahead(self.engine, draft), options.get("vector", b""))

    @contextmanager
    def together(self) -> Iterator[WriteTransaction]:
        """One transaction. What was withheld or masked is reported after the commit, so a person can review it."""
        if _unreported.get() is not None:
            with self.engine.write() as tx:
                yield tx
            return
        altered: list[Memory] = []
        token = _unreported.set(altered)
        try:
            with self.engine.write() as tx:
                yield tx
        finally:
            _unreported.reset(token)
        notices = [f"Memory {memory.id}: {self.notice(memory)}" for memory in altered]
        if notices and self._raises:
            more = f" The same call withheld or masked {len(notices) - 1:,} more." if notices[1:] else ""
            raise AlteredWriteError(notices[0] + more, altered)
        for notice in notices:
            logging.getLogger("ebbing").warning("%s", notice)

    def save(self, put: Put) -> Memory:
        """The earlier value is superseded. If the new one has to wait for a person, the earlier one stays in use."""
        with self.together() as tx:
            draft = replace(put.draft, trusted=self._trusted and not self._author.saw_untrusted)
            old, outdated = self.get(put.path, expired=True), self._waiting(tx, draft.key)
            is_fixed = old and (is_signed_for(tx, old.record) or tx.chain.is_read_only(old.record.id))
            if old and is_fixed:
                if old.memory.status is Status.EXPIRED:
                    old = None
                elif _content(Draft.of(old.record), self.kind) == _content(draft, self.kind):
                    self._remove(tx, outdated)
                    return old.memory
            if old:
                draft = _following(tx, old, draft)
            # A session outlasts the run that it happens to be used in.
            record = self._author.write(tx, draft, None if self.kind == "working" else current_run(self._author))
            if old and old.record.keep and not tx.chain.is_rejected(record.id):
                record = self._kept(tx, record, old.record)
            memory = describe(tx, [record])[0]
            if memory.status is not Status.REJECTED:
                if tuple(envelope_of(memory).get("keyPath", ())) != put.path:
                    raise PolicyError("The key holds something that the policy masks, such as a secret. Use another.")
                self._remove(tx, outdated)
                if put.vector:
                    tx.tables.entries.save_vector(record.number, put.vector)
            if self.notice(memory) and (altered := _unreported.get()) is not None:
                altered.append(memory)
        return memory

    def save_all(self, puts: list[Put]) -> None:
        with self.together():
            for put in puts:
                self.save(put)

    def reinforce_repeat(self, put: Put, is_same: Wanted) -> bool:
        """Whether its folder holds the same value already. Saying it again counts as a use."""
        with self.together() as tx:
            alike = likeness(self.scope, put.draft, tx.policy.rule(self.kind))
            keys = tx.tables.entries.keys_alike(self.prefix(put.path[:-1]), alike)
            found = self.verified(tx, [number for key in keys for number in self._current(tx, key, False)])
            same = next(filter(is_same, found), None)
            return bool(same and reinforce(tx, [same.record.id], self._author.writer.name))

    def notice(self, memory: Memory) -> str:
        """How what was just saved differs from what was given, in words for a person or a model. Empty if in no way."""
        found = [flag.removesuffix(MASKED) for flag in memory.flags if flag.endswith(MASKED)]
        masking = f"It was stored with sensitive values masked ({', '.join(found)})." if found else ""
        return f"{self.withheld(memory)} {masking}".strip()

    def withheld(self, memory: Memory) -> str:
        """Why what was just saved will not be read back, if it will not."""
        if memory.status is Status.REJECTED:
            return "It was not stored, because a person has rejected those words."
        if memory.status is Status.RESTRICTED:
            return "It is stored, but cannot be read while a restriction of processing covers it."
        if memory.status in _WAITING and memory.status not in self._served:
            return f"It cannot be read until a person has reviewed it. {memory.quarantine or ''}".strip()
        return ""

    def delete(self, paths: Iterable[Path], *, keep_history: bool = False) -> None:
        """With the values they had before. This is no erasure: it gives no proof, and reaches nothing derived.

        With `keep_history`, the values that were in use stay as superseded, until a sweep.
        """
        with self.together() as tx:
            self._delete(tx, [n for path in paths for n in self._versions(tx, self.key(path))], keep_history)

    def clear(self, folder: Path = (), where: Where | None = None) -> None:
        """`where` tests each value as its envelope has it, withheld or not."""
        with self.together() as tx:
            numbers = self._versions(tx, self.prefix(folder))
            if where:
                records = tx.tables.memories.load(numbers)
                numbers = [record.number for record in records if where(self._envelope(record).get("jsonValue", {}))]
            self._delete(tx, numbers, False)

    def _delete(self, tx: WriteTransaction, numbers: list[int], keep_history: bool) -> None:
        # A tampered row stays as evidence, and is never served.
        records = [r for r in intact(tx, tx.tables.memories.load(numbers)) if r.scope == self.scope]
        for record in records:
            in_use = not (record.tally.superseded_by or tx.chain.is_rejected(record.id))
            if in_use and record.expires > tx.now:
                conflicts.require_writable(tx, record)
                # To confirm a message is to clear it of suspicion, which must not stop its session from ending.
                if self.kind != "working" and (record.keep or conflicts.needs_a_person(tx, True, record)):
                    raise PolicyError(f"A person vouched for memory {format_id(record.id)}, so only one can remove it.")
        described = zip(records, describe(tx, records), strict=True) if keep_history else ()
        self._remove(tx, records, {record.id for record, memory in described if memory.status not in _WAITING})

    def _remove(self, tx: WriteTransaction, records: list[Record], history: Collection[int] = ()) -> None:
        """What must stay is taken out of use. A parent stays so that an erasure can find what derives from it."""
        going = {record.number for record in records}

        def stays(record: Record) -> bool:
            has_children = self.kind != "working" and set(tx.tables.links.children([record.number])) - going
            return bool(has_children) or tx.chain.was_decided_on(record.id) or tx.chain.covers(record)

        staying = {record.id: record for record in records if record.id in history or stays(record)}
        pipeline.drop(tx, [record for record in records if record.id not in staying])
        for record in staying.values():
            if not record.tally.superseded_by:
                withdrawn = record.with_tally(superseded_by=record.id)
                tx.update(Action.SUPERSEDED, withdrawn, actor=self._author.writer.name)

    def _kept(self, tx: WriteTransaction, record: Record, old: Record) -> Record:
        """A keep follows the key. It leaves the values before last, or a busy key's history could never be swept."""
        name, kept = self._author.writer.name, replace(record, keep=1)
        for earlier in intact(tx, tx.records(old.replaces)):
            if earlier.keep and earlier.tally.superseded_by and not tx.chain.last(earlier.id, Action.KEPT):
                tx.update(Action.RELEASED, replace(earlier, keep=0), actor=name)
        tx.update(Action.KEPT, kept, actor=name)
        return kept

    def _waiting(self, tx: WriteTransaction, key: bytes) -> list[Record]:
        """Values for this key that no person has looked at, and that a newer one makes pointless."""
        current = tx.tables.memories.load(self._current(tx, key, False))
        records = [record for record in intact(tx, current) if not tx.chain.ever_about(record.id)]
        return [r for r, memory in zip(records, describe(tx, records), strict=True) if memory.status in _WAITING]


def _content(draft: Draft, kind: str) -> tuple[str, str]:
    envelope = stored_object(draft.fields).get(ENVELOPE_FIELD[kind], {})
    value = json.dumps(unpacked(envelope, draft.text), sort_keys=True, default=repr)
    return value, canonical_json([envelope.get("ttlMinutes"), envelope.get("vectorDigest")])


def _following(tx: WriteTransaction, old: Entry, draft: Draft) -> Draft:
    """The key's new value takes over its first date, its subjects and the importance that a person gave it."""
    fields = stored_object(draft.fields)
    envelope = fields[ENVELOPE_FIELD[draft.kind]]
    if old.memory.status is not Status.EXPIRED:
        envelope["firstWritten"] = to_iso(old.created)
    if envelope_of(old.memory).get(_REWEIGHED) or tx.chain.last(old.record.id, Action.REWEIGHED):
        draft, envelope[_REWEIGHED] = replace(draft, importance=old.memory.importance, guessed=False), True
    subjects = tuple(sorted({*draft.subjects, *old.memory.subjects}))
    return replace(draft, fields=canonical_json(fields), subjects=subjects, supersedes=old.memory.id)
