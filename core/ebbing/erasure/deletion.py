"""Carrying a plan out, in one transaction with the decision that orders it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebbing.engine.hold_coverage import hold_targets, save_hold_target
from ebbing.engine.integrity import record_faults, source_faults
from ebbing.engine.signed_records import (
    EXPORT,
    ORGANISATION,
    save_request,
    save_signed_record,
    signed_bodies,
    stored_requests,
)
from ebbing.engine.transaction import WriteTransaction
from ebbing.erasure.bystanders import Bystanders
from ebbing.erasure.fragments import Fragments
from ebbing.erasure.identities import erase_names
from ebbing.erasure.known_copies import recipients
from ebbing.erasure.ledger_selector import hashed_names
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.redaction import redacted, redaction_hash
from ebbing.erasure.selector import SelectorKind
from ebbing.erasure.side_records import Fate, SideRecordKind
from ebbing.erasure.store_search import source_strings, strings_of
from ebbing.model.enums import Action
from ebbing.model.errors import TamperedError
from ebbing.model.holds import HoldTarget
from ebbing.model.ids import format_id
from ebbing.model.names import REDACTED, masked, name_of
from ebbing.model.records import Decision, Source, stored_object
from ebbing.model.requests import Request
from ebbing.signing.digests import ids_digest, label_mac, new_salt, note_digest, source_digest
from ebbing.signing.ledger import Entry, Ledger
from ebbing.storage.batches import batches


@dataclass
class Deletion:
    """`fragments` gathers every removed string, for the proof."""

    tx: WriteTransaction
    ledger: Ledger
    plan: ErasurePlan
    reviewer: str
    fragments: Fragments = field(default_factory=Fragments)
    _text_hashes: list[NDArray[np.bytes_]] = field(default_factory=list)  # a fifth of the memory of a set
    _redactions: dict[int, str] = field(default_factory=dict)  # by id

    @cached_property
    def _people(self) -> Bystanders:
        return Bystanders(self.tx, self.plan.selector)

    def carry_out(self, reference: str, extra: Mapping[str, Any]) -> Decision:
        tx, plan, tables = self.tx, self.plan, self.tx.tables
        told = recipients(tx, plan.touched)
        used_labels = tables.labels.used_by([], plan.sources_erased)
        used_labels += {n for some in batches(list(plan.erased)) for n in tables.labels.used_by(some, [])}
        # A scope that only held working memory, or an agent whose memories are gone.
        used_labels += [tables.labels.find(plan.selector.value) or 0]
        # The next step finds an undecided scope or agent by its label.
        undecided = (plan.entries_of(kind, Fate.POSSIBLE) for kind in (SideRecordKind.SCOPE, SideRecordKind.AGENT))
        used_labels = list(set(used_labels).difference(*undecided))
        if any(entry.fate is Fate.REDACTED for entry in plan.entries.values()):
            self._people.load_known_people()
        notes_redacted = self._redact_notes()
        self._redact_queries()
        revisions = self._delete_memories()
        self._gather_other_text()
        gone = [*map(plan.ids.__getitem__, plan.erased), *plan.stubs.values()]
        notes = self._delete_notes(gone)
        named = sorted({*plan.named_labels, *self._named_authors(), *extra.get("named", ())})
        register = (plan.requests, plan.exports, plan.restrictions, plan.identities, plan.organisation)
        detail = {
            "by": plan.selector.by,
            "searched": plan.selector.extent,
            "counts": {
                "memories": len(plan.erased),
                "derived": plan.derived,
                "redacted": len(plan.redacted),
                "revisions": revisions,
                "review_notes": notes + len(notes_redacted),
                "sources": len(plan.sources_erased) + len(plan.sources_redacted),
                "log_entries": len(plan.side_rows) + len(plan.entries_of(SideRecordKind.LOG, Fate.REDACTED)),
                "swept_stubs": len(plan.stubs),
                "register_entries": sum(map(len, register)),
            },
            "ids": ids_digest(gone),
            "notes": plan.notes_erased,
            **({"notes_redacted": notes_redacted} if notes_redacted else {}),
            **({"entries_kept": plan.entries_kept} if plan.entries_kept else {}),
            "names": len(plan.selector.names),
            "held": sorted(plan.ids[number] for number in plan.held),
            "spared": len(plan.spared),
            "offered": len(plan.offered),
            "requests_kept": len(plan.requests_kept),
            "agents": sum(recipient.kind == "agent" for recipient in told),
            "exports": [recipient.last for recipient in told if recipient.kind == "export"],
            **extra,
            "named": named,
        }
        order = tx.decide(Action.ERASURE, self.reviewer, reason=reference, detail=detail)

        self._redact_memories(order)
        tables.stubs.delete(plan.stubs)
        for number in sorted([*plan.erased, *plan.stubs]):
            id_ = plan.stubs[number] if number in plan.stubs else plan.ids[number]
            tx.log(Action.ERASED, memory=number, memory_id=id_, decision=order.seq)
        for source in tables.sources.each(plan.sources_erased):
            self.fragments.add([source.name, *source_strings(source)])
            tables.sources.delete([source.number])
            tx.log(Action.SOURCE_ERASED, source=source.number, decision=order.seq)
        for source in tables.sources.each(plan.sources_redacted):
            self._redact_source(source, order)
        tables.side_tables.delete(plan.side_rows)
        self._clear_register(order, tuple(plan.selector.masked(str(recipient)) for recipient in told))
        self._clear_restrictions()
        self._clear_labels(used_labels, named)
        return order

    def ledger_entry(self, token: str) -> Entry:
        plan, selector, ledger = self.plan, self.plan.selector, self.ledger
        by_tag = selector.value and selector.by not in (SelectorKind.SUBJECT, SelectorKind.ID)
        return {
            "kind": "erasure",
            "token": token,
            "at": self.tx.now,
            "by": selector.by,
            "tag": ledger.keyed("tag", selector.value.strip()) if by_tag else "",
            "within": ledger.keyed("tag", selector.within.strip()) if selector.within else "",
            "ids": sorted([*map(plan.ids.__getitem__, (*plan.erased, *plan.redacted)), *plan.stubs.values()]),
            "redacted": sorted(self._redactions.items()),  # of those ids
            "held": sorted(plan.ids[number] for number in plan.held),
            "spared": sorted(plan.ids[number] for number in plan.spared),
            "entries": {
                id_: entry.fate
                for id_, entry in plan.entries.items()
                if entry.fate is not Fate.ERASED
                or entry.is_possible
                or plan.prefix + id_ in selector.choices.entries
                or entry.kind is SideRecordKind.REQUEST
            }
            | {SideRecordKind.REQUEST.id(number): Fate.HELD for number in plan.requests_kept},
            "texts": self._take_text_hashes(),
            **hashed_names(ledger, selector.names),
        }

    def _take_text_hashes(self) -> list[str]:
        """It lets go of them, since writing the ledger's line is what takes most memory."""
        hashes, self._text_hashes = np.concatenate([np.empty(0, np.bytes_), *self._text_hashes]), []
        hashes.sort()
        return [each.decode() for each, _ in groupby(hashes)]

    def _delete_memories(self) -> int:
        """Gathers the text of those to be redacted too. Returns how many revisions they all have."""
        tables, plan, revisions = self.tx.tables, self.plan, 0
        kept = plan.entries_of(SideRecordKind.LOG, Fate.SPARED, Fate.POSSIBLE)
        for records in tables.memories.record_batches(sorted([*plan.erased, *plan.redacted])):
            texts = [revision.text for record in records for revision in record.revisions]
            revisions += len(texts)
            self.fragments.add(tables.recalls.forget(records, plan.redacted, kept))
            self._text_hashes.append(np.array(list(map(self.ledger.text_hash, texts)), np.bytes_))
            self.fragments.add(text for record in records for text in strings_of(record))
            # SQLite keeps a copy in memory of each page that one statement changes.
            tables.memories.delete(record.number for record in records if record.number in plan.erased)
        return revisions

    def _redact_queries(self) -> None:
        """Before the memories go, or the name alone would make each a repetition of them, and empty it."""
        tables = self.tx.tables
        for recall in tables.recalls.numbered(self.plan.entries_of(SideRecordKind.LOG, Fate.REDACTED)):
            self.fragments.add([recall.query])
            people = self._people.for_entry(self.plan.entries[SideRecordKind.LOG.id(recall.number)])
            tables.recalls.set_query(recall.number, people.masked(recall.query))

    def _gather_other_text(self) -> None:
        tables = self.tx.tables
        if self.plan.side_rows:
            erased = set(self.plan.side_rows)
            logged = (row for row in tables.side_tables.every() if row[:2] in erased)
            self.fragments.add(text for row in logged for text in (row.scope, *row.strings))
        if self.plan.stubs:
            swept = (stub for stub in tables.stubs.every() if stub.number in self.plan.stubs)
            self.fragments.add(text for stub in swept for text in (*stub.subjects, stub.scope, stub.run, stub.request))
        self.fragments.add(name.given for name in self.plan.selector.names)

    def _delete_notes(self, gone: list[int]) -> int:
        tables, chain, named = self.tx.tables, self.tx.chain, self.plan.notes_erased
        notes = tables.decisions.notes([*(d.seq for id_ in gone for d in chain.ever_about(id_)), *named])
        self.fragments.add(note.reason for note in notes.values())
        tables.decisions.delete_notes(notes)
        # An earlier erasure's note is its reference, which its receipts repeat.
        issued = (decision for decision in chain.genuine.values() if decision.action == Action.RECEIPTED)
        tables.decisions.delete_receipts(d.seq for d in issued if stored_object(d.detail)["erasure"] in named)
        return len(notes)

    def _redact_notes(self) -> dict[str, str]:
        """Returns their new digests by decision, which the order signs."""
        tables, digests = self.tx.tables, {}
        for seq, note in tables.decisions.notes(self.plan.entries_of(SideRecordKind.NOTE, Fate.REDACTED)).items():
            self.fragments.add([note.reason])
            people = self._people.for_entry(self.plan.entries[SideRecordKind.NOTE.id(seq)])
            kept = note._replace(salt=new_salt(), reason=people.redacted(note.reason))
            # Signing a tampered note would make it look genuine.
            digests[str(seq)] = note_digest(kept).hex() if self.tx.chain.has_signed(note) else ""
            tables.decisions.save_note(kept)
        return digests

    def _clear_restrictions(self) -> None:
        tx, before = self.tx, hold_targets(self.tx)
        for seq in self.plan.restrictions:
            self.fragments.add(before[seq].names)
            signed = save_hold_target(tx, HoldTarget(before[seq].by, request=before[seq].request), seq)
            tx.decide(Action.ORDER_AMENDED, self.reviewer, detail={"amends": seq, **signed})

    def _redact_memories(self, order: Decision) -> None:
        tx = self.tx
        for records in tx.tables.memories.record_batches(list(self.plan.redacted)):
            faults = record_faults(tx, records)
            for record in records:
                if fault := faults.get(record.number):
                    raise TamperedError(f"Memory {format_id(record.id)} {fault}. It can only be erased.")
                kept = redacted(tx, self.plan.selector, record)
                self._redactions[record.id] = redaction_hash(self.ledger, kept)
                tx.tables.memories.delete([record.number])
                tx.tables.memories.insert(kept, tx.label(kept.scope), tx.label(kept.kind))
                tx.seal(Action.REDACTED, kept, decision=order.seq)

    def _redact_source(self, source: Source, order: Decision) -> None:
        tx = self.tx
        entry = self.plan.entries[SideRecordKind.SOURCE.id(source.number)]
        kept = self._people.for_entry(entry).source_without(source, entry.fate)
        self.fragments.add({*source_strings(source)}.difference(source_strings(kept)))
        # A new salt, or the old digests in the audit chain could be used to test guesses at the old text.
        kept = replace(kept, salt=new_salt())
        tampered = source_faults(tx, {source.number: source})
        tx.tables.sources.save(kept, tx.label(source.scope))
        digest = b"" if tampered else source_digest(kept)
        tx.log(Action.SOURCE_REDACTED, source=source.number, decision=order.seq, digest=digest)

    def _named_authors(self) -> list[int]:
        """Their labels, which the authors of adopted memories have lacked so far."""
        selector = self.plan.selector
        authors = self.tx.tables.labels.authors() if selector.names else ()
        return [self.tx.label(author) for author in authors if selector.is_mentioned_in(author)]

    def _clear_labels(self, used: list[int], named: list[int]) -> None:
        tx, needed = self.tx, set(self.tx.tables.labels.needed(named))
        self.fragments.add(tx.drop_unused_labels([n for n in (*used, *named) if n not in needed]))
        # An agent that only recalled what stays.
        for number, text in tx.tables.labels.texts(set(named) - needed).items():
            key_id, blank = tx.chain.write_keys[-1], f"{REDACTED} {number}"
            mac = label_mac(tx.keys.write_key(key_id), number, blank)
            tx.tables.labels.rename(number, blank, key_id, mac)
            self.fragments.add([text] if text != blank else [])

    def _clear_register(self, order: Decision, told: tuple[str, ...]) -> None:
        tx, plan, selector = self.tx, self.plan, self.plan.selector
        for request in stored_requests(tx) if plan.requests else ():
            if request.number not in plan.requests:
                continue
            self.fragments.add([*request.names, *request.texts])
            whole_scope = selector.by is SelectorKind.SCOPE
            if request.is_open and (whole_scope or (self._people.are_theirs(request.names) and plan.answers(request))):
                request = replace(request, erasure=order.seq, notify=(*request.notify, *told))
            entry = plan.entries[SideRecordKind.REQUEST.id(request.number)]
            if entry.fate is Fate.ERASED:
                request = without_names(request, self.ledger)
            if entry.fate is not Fate.SPARED:
                people = self._people.for_entry(entry) if entry.terms else self._people
                request = masked_request(request, people.masked)
            save_request(tx, request, self.reviewer)
        self.fragments.add(erase_names(tx, self.reviewer, selector) if plan.identities else ())
        for number in plan.organisation:
            redacts = number in plan.entries_of(SideRecordKind.ORGANISATION, Fate.REDACTED)
            details = {
                name: selector.masked(text) if redacts or not selector.is_mentioned_in(text) else ""
                for name, text in signed_bodies(tx, ORGANISATION)[number].items()
            }
            save_signed_record(tx, Action.ORGANISATION_SET, ORGANISATION, details, self.reviewer, number)
        for number, export in signed_bodies(tx, EXPORT).items() if plan.exports else ():
            if number in plan.exports:
                entry = plan.entries[SideRecordKind.EXPORT.id(number)]
                mask = self._people.for_entry(entry).masked if entry.terms else selector.masked
                body = {**export, "path": mask(export["path"])}
                save_signed_record(tx, Action.EXPORTED, EXPORT, body, self.reviewer, number)


def without_names(request: Request, ledger: Ledger) -> Request:
    """Typing one of its names still finds it, for whoever has the ledger's key."""
    hashes = tuple(sorted({*request.name_hashes, *map(ledger.name_hash, request.names)}))
    masking = request.matchers
    blank = masked_request(request.without_notes(), lambda text: masked(text, masking))
    # In its own entry, a first name or a surname alone is theirs too.
    parts = [name_of(part) for name in request.names for part in name.split() if part.isalpha() and len(part) > 2]
    blank = replace(blank, outcome=masked(blank.outcome, parts), extension=masked(blank.extension, parts))
    products = tuple(masked(location, masking) for location in request.products)
    return replace(blank, names=(), name_hashes=hashes, products=products, products_erased=())


def masked_request(request: Request, mask: Callable[[str], str]) -> Request:
    # One that is still to be answered is answered in its scope.
    scope = request.scope if request.is_open and not request.erasure else mask(request.scope)
    return replace(request.with_texts(mask), scope=scope)
