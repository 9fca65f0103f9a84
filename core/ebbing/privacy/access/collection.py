"""The items of an access report that one store holds."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from ebbing.engine.memory_builder import describe
from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.identities import with_identities
from ebbing.erasure.known_copies import recipients
from ebbing.erasure.matcher import MatchReason
from ebbing.erasure.name_variants import Clue
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.selector import Choices, Selector
from ebbing.erasure.store_search import passage_of
from ebbing.model.display import counted, listed, long_date, one_line
from ebbing.model.enums import Status
from ebbing.model.ids import id_from
from ebbing.model.memory import Memory
from ebbing.model.moments import moment_iso, to_iso
from ebbing.model.name_words import LETTERS, starts_sentence
from ebbing.model.records import Record, stored_object
from ebbing.model.words import field_strings, fold, mapped_strings, strings_in
from ebbing.privacy.access.draft import SOMEONE_ELSE, Delivery, ItemPart, ReportItem
from ebbing.privacy.access.third_parties import ThirdParties
from ebbing.signing.digests import digest
from ebbing.storage.batches import batches
from ebbing.write.entry import ENVELOPE_FIELD, envelope_of
from ebbing.write.tombstones import IMPORTED_FROM

STAFF = "our staff"
_MOST_NAMED = 3
_ENCODED_FILE = re.compile(r"(?<![A-Za-z0-9+/=_-])[A-Za-z0-9+/=_-]{2000,}")
_BOOKKEEPING = re.compile(
    r"(?:id|hash|(?:agent|run|call)_id|(?:created|updated)_at|entityType)=.*"
    r"|role=(?:user|assistant|system|tool)|type=message|status=completed|kind=Memory|importance=[\d.]+"
)
_WHY_LISTED = {
    MatchReason.TAGGED: "It is filed under your name.",
    MatchReason.MENTIONS: "It mentions you.",
    MatchReason.DERIVED: "It was drawn from another note about you.",
}
_NAMESAKE = "Someone else seems to share the name, so check each item that has only the name."
_SHARED_NAME = "has the name, which someone else here may share"
CONFIRMED = "Our staff found that it is about you."


class ItemMaker:
    """Works out whom else each text concerns."""

    def __init__(self, store: str, others: ThirdParties) -> None:
        self._store, self._others = store, others
        self._names_another = cache(others.is_in_label)

    def item(self, part: ItemPart, text: str, title: str = "", *, tags: Iterable[str] = (), **more: Any) -> ReportItem:
        """Without an `id`, it gets one from its content, so that no tick outlasts a change."""
        text = without_files(text)
        masks = self._others.spans_in(text)
        named = [*(text[start:end] for start, end in masks), *self._others.relations_in(text)]
        filed = [tag for tag in tags if not self._others.is_own(tag)]
        reasons = (
            f"is filed under {_quoted_list(filed)}" if filed else "",
            f"also speaks of {_quoted_list(named)}" if named else "",
            more.pop("shared", ""),
        )
        said = (part, title, text, str(more.get("parent")), str(more.get("facts", {}).get("document")))
        id_ = more.pop("id", 0) or content_id(*said)
        return ReportItem(id_, part, title, text, self._store, tuple(masks), "; ".join(filter(None, reasons)), **more)

    def label(self, label: str) -> str:
        """A label is shown whole or not at all."""
        return SOMEONE_ELSE if self._names_another(label) else label

    def details(self, parent: ReportItem, fields: Mapping[str, Any]) -> Iterator[ReportItem]:
        for name, value in fields.items():
            kept = mapped_strings(value, without_files)
            if text := plain_value(kept):
                title = self.label(name)
                shared = f"is called {_quoted_list([name])}" if title != name else ""
                yield self.item(ItemPart.DETAIL, text, title, parent=parent.id, shared=shared, facts={"value": kept})


def content_id(*parts: str) -> int:
    return id_from(int.from_bytes(digest("access/1", *(part.encode(errors="replace") for part in parts))[:8]))


def without_files(text: str) -> str:
    return _ENCODED_FILE.sub("[a picture or other file, which we can send on request]", text)


def without_bookkeeping(metadata: object) -> dict[str, Any]:
    """What another product keeps beside a memory, less what says nothing of a person."""
    pairs = metadata.items() if isinstance(metadata, dict) else ()
    return {name: value for name, value in pairs if value is not None and not _BOOKKEEPING.fullmatch(f"{name}={value}")}


def plain_value(value: Any) -> str:
    """A JSON value in words."""
    if isinstance(value, dict):
        return "; ".join(f"{name}: {said}" for name, part in value.items() if (said := plain_value(part)))
    if isinstance(value, list):
        return ", ".join(map(plain_value, value))
    return "" if value is None else ("no", "yes")[value] if isinstance(value, bool) else str(value)


def known_people(tx: ReadTransaction) -> list[str]:
    return [*tx.tables.mentions.subjects(), *(n for request in stored_requests(tx) for n in request.names)]


class ItemCollector:
    """It lists all that may be theirs, whatever the officer has chosen so far."""

    def __init__(
        self, tx: ReadTransaction, selector: Selector, store: str, known: Iterable[str], masked: Iterable[str]
    ) -> None:
        self._tx = tx
        self._selector = with_identities(tx, replace(selector, choices=Choices(take_rest=True)))
        self._plan = plan_erasure(tx, self._selector)
        self._maker = ItemMaker(store, ThirdParties(self._selector.person, known, masked))
        self._ids = {number: self._plan.ids[number] for number in sorted({*self._plan.erased, *self._plan.held})}
        self._retention_days = {str(status): days for status, days in tx.policy.retention.items()}
        self._listed = {*self._ids.values()}
        self._notes = tx.tables.decisions.notes()
        self._staff = {note.reviewer for note in self._notes.values()}
        namesakes = (number for number, mention in self._plan.possible.items() if mention.clue is Clue.NAMESAKE)
        self._namesakes = {*self._plan.spared, *namesakes}
        self._is_unsorted = bool(self._namesakes - self._plan.spared.keys())  # no officer has split them yet

    @property
    def cautions(self) -> list[str]:
        return [_NAMESAKE] if self._namesakes else []

    def items(self) -> Iterator[ReportItem]:
        deliveries = {number: list[Delivery]() for number in self._ids}
        for each in recipients(self._tx, self._ids):
            # An export's path is the organisation's own business.
            name = self._maker.label(each.name) if each.kind == "agent" else f"export of {moment_iso(each.last)[:10]}"
            for number in each.numbers:
                if not any(delivery[:2] == (each.kind, name) for delivery in deliveries[number]):
                    deliveries[number].append(Delivery(each.kind, name, each.last))
        for batch in batches(list(self._ids)):
            records = self._tx.tables.memories.load(batch)
            for record, memory in zip(records, describe(self._tx, records), strict=True):
                yield from self._memory_items(record, memory, deliveries[record.number])
        if swept := len(self._plan.stubs):
            text = f"We have deleted {counted(swept, 'older note')}. Only labels remain, such as whom it was about."
            yield ReportItem(content_id(text), ItemPart.RECORD, "deleted notes", text, "")
        yield from self._review_notes()
        yield from self._documents()
        yield from self._logs()

    def _memory_items(self, record: Record, memory: Memory, deliveries: list[Delivery]) -> Iterator[ReportItem]:
        maker, selector, why = self._maker, self._selector, self._plan.why(record.number)
        envelope, fields = envelope_of(memory), _own_fields(memory.kind, memory.fields)
        imported = envelope if IMPORTED_FROM in envelope or "keyPath" not in envelope else {}  # or an adapter wrote it
        repeated = {name: value for name, value in fields.items() if is_in_text(value, memory.text)}
        present = "\n|\n".join([memory.text, *field_strings(record.latest.fields), record.request, record.run])
        is_named = selector.is_certain(present, record.subjects)
        if record.id in selector.choices.added:  # an officer has said whose it is
            doubt = ""
        elif record.number in self._plan.possible or why is MatchReason.RECALLED:
            doubt = self._plan.reason(record.number)
        elif (common := self._namesake_details and self._namesake_details & self._identifying_details(record)) and not (
            selector.person.is_identified(present, record.subjects)
        ):
            doubt = f"has {_quoted_list(sorted(common))}, as a namesake's memory does"
        elif (
            self._is_unsorted
            and why in (MatchReason.TAGGED, MatchReason.MENTIONS)
            and is_named
            and not self._is_tied_to_requester(record)
        ):
            doubt = _SHARED_NAME
        elif is_named or why is MatchReason.DERIVED:
            doubt = ""
        else:
            doubt = "has the name only in an earlier wording or a source's name"
        facts = {
            "fields": repeated,
            "why_listed": CONFIRMED if doubt else _WHY_LISTED.get(why, CONFIRMED),
            "kind": memory.kind,
            "status": str(memory.status),
            "scope": maker.label(memory.scope),
            "created": to_iso(memory.created),
            "source": {
                "written_by": STAFF if memory.writer in self._staff or imported else maker.label(memory.writer),
                "imported_from": maker.label(str(imported.get("format"))) if imported else None,
                "request": memory.request and maker.label(memory.request),
                "documents": [maker.label(f"{name} version {version}") for name, version in memory.pins.items()],
                "derived_from": record.parents,
            },
            "expires": memory.expires and to_iso(memory.expires),
            "retention": self._retention(memory),
        }
        basis = record.parents if why is MatchReason.DERIVED and not is_named else ()
        more: dict[str, Any] = {"doubt": doubt, "basis": basis, "facts": facts, "deliveries": tuple(deliveries)}
        item = maker.item(ItemPart.MEMORY, memory.text, id=record.id, tags=record.subjects, **more)
        details = list(maker.details(item, {name: value for name, value in fields.items() if name not in repeated}))
        if not (item.shared or selector.is_certain(memory.text, record.subjects)):
            # Only its fields say whom the text is about.
            item = replace(item, shared=next((f"has a field that {d.shared}" for d in details if d.shared), ""))
        yield from (item, *details)
        yield from self._wordings(record, item)

    @cached_property
    def _namesake_details(self) -> set[str]:
        records = self._tx.tables.memories.each(sorted(self._namesakes))
        return {detail for record in records for detail in self._identifying_details(record)}

    @cached_property
    def _requester_details(self) -> set[str]:
        records = self._tx.tables.memories.each(sorted(self._ids.keys() - self._plan.possible.keys()))
        return {
            detail for record in filter(self._is_identified, records) for detail in self._identifying_details(record)
        }

    def _is_identified(self, record: Record) -> bool:
        return self._selector.person.is_identified(passage_of(record).whole, record.subjects)

    def _is_tied_to_requester(self, record: Record) -> bool:
        """Whether more than the name ties it to the requester."""
        return self._is_identified(record) or not self._requester_details.isdisjoint(self._identifying_details(record))

    def _identifying_details(self, record: Record) -> set[str]:
        """What may tell one bearer of a name from another: a run, a request, and proper nouns such as a town."""
        text, own = record.latest.text, self._selector.person.name_words
        found = (word for word in re.finditer(LETTERS, text) if word[0][0].isupper() and len(word[0]) > 2)
        nouns = (word[0] for word in found if fold(word[0]) not in own and not starts_sentence(text, word.start()))
        return {record.run, record.request, *nouns} - {""}

    def _wordings(self, record: Record, parent: ReportItem) -> Iterator[ReportItem]:
        selector, present = self._selector, _own_fields(record.kind, stored_object(record.latest.fields))
        earlier = [(record.created, text) for text in record.tally.wordings]
        for revision in record.revisions[:-1]:
            fields = _own_fields(record.kind, stored_object(revision.fields)).items()
            unsaid = {name: v for name, v in fields if present.get(name) != v and not is_in_text(v, revision.text)}
            earlier.append((revision.at, "\n".join(filter(None, (revision.text, plain_value(unsaid))))))
        is_named = selector.is_mentioned_in(record.latest.text) and not any(map(selector.is_tag, record.subjects))
        for at, text in earlier:
            if text != record.latest.text:
                doubt = "does not name them" if is_named and not selector.is_certain(text) else ""
                yield self._maker.item(
                    ItemPart.WORDING, text, parent=parent.id, doubt=doubt, facts={"at": moment_iso(at)}
                )

    def _review_notes(self) -> Iterator[ReportItem]:
        chain, references = self._tx.chain, {request.reference for request in stored_requests(self._tx)}
        wide = {decision.seq for id_ in self._listed for decision in chain.ever_about(id_)}
        for seq, note in sorted(self._notes.items()):
            decision = chain.decision(seq)
            if not (decision and note.reason) or note.reason in references:
                continue
            if decision.memory_id in self._listed:
                yield self._maker.item(ItemPart.RECORD, note.reason, "review note", parent=decision.memory_id)
            elif seq in wide:
                shared = "is the note of a hold, a restriction or another decision on several memories"
                yield self._maker.item(ItemPart.RECORD, note.reason, "review note", shared=shared)
            elif decision.memory_id and self._selector.is_mentioned_in(note.reason):
                about = self._tx.records([decision.memory_id])
                if any(self._selector.covers(record.scope) for record in about):
                    yield from self._lines(note.reason, "review note", shared="is on a memory that is not theirs")

    def _documents(self) -> Iterator[ReportItem]:
        """Only the lines that mention the person, unless the document is named after them."""
        tables, selector = self._tx.tables, self._selector
        for source in tables.sources.each(tables.sources.numbers()):
            texts = [version.text for version in source.versions if version.text.strip()]
            is_named = selector.is_mentioned_in(source.name)
            if not selector.covers(source.scope) or not (is_named or any(map(selector.is_mentioned_in, texts))):
                continue
            name = self._maker.label(source.name)
            more: dict[str, Any] = {
                "facts": {"document": name},
                "shared": f"is in {_quoted_list([source.name])}" if name != source.name else "",
                "basis": tuple(self._ids[n] for n in tables.sources.pinned_by(source.number) if n in self._ids),
            }
            for text in texts:
                if is_named:
                    yield self._maker.item(ItemPart.RECORD, text, "document", doubt="is named after them", **more)
                else:
                    yield from self._lines(text, "document", **more)

    def _logs(self) -> Iterator[ReportItem]:
        for row in self._tx.tables.side_tables.every():
            # After the agent's name come a recall's query, or a call's action and arguments.
            title, text = (
                ("search by an AI assistant", row.texts[1])
                if row.table == "recalls"
                else ("action that an AI assistant asked to take", " ".join(row.texts[1:3]))
            )
            if self._selector.covers(row.scope):
                yield from self._lines(text, title, basis=tuple(self._listed.intersection(row.memories)))

    def _lines(self, text: str, title: str, **more: Any) -> Iterator[ReportItem]:
        selector = self._selector
        for line in filter(selector.is_mentioned_in, text.splitlines()) if selector.is_mentioned_in(text) else ():
            is_theirs = selector.person.is_identified(line) or (selector.is_certain(line) and not self._namesakes)
            doubt = "" if is_theirs else _SHARED_NAME
            yield self._maker.item(ItemPart.RECORD, line.strip(), title, doubt=doubt, **more)

    def _retention(self, memory: Memory) -> str:
        def then(status: Status) -> str:
            days = self._retention_days.get(status)
            return "stays stored until we erase it" if days is None else f"is due for deletion {days:g} days later"

        if memory.hold:
            return "We are keeping it for legal reasons, until those end."
        if memory.status is Status.RESTRICTED:
            return "We store it but do not use it, until we lift that restriction or erase it."
        if memory.status in self._retention_days:
            days = self._retention_days[memory.status]
            return f"Our assistants do not use it. It is due for deletion after {days:g} days in that state."
        if memory.status is not Status.ACTIVE:
            return "Our assistants do not use it at present. It stays stored until we erase it."
        if memory.fades and (memory.expires is None or memory.fades < memory.expires):
            day = long_date(memory.fades)
            return f"Unless it is needed before {day}, it goes out of use then, and {then(Status.FADED)}."
        if memory.expires:
            return f"It goes out of use on {long_date(memory.expires)}, and {then(Status.EXPIRED)}."
        return "It has no end date. We keep it until we replace, withdraw or erase it."


def _own_fields(kind: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """With the rest of an adapter's value. A row's place and file are not their data, and may name someone else."""
    fields = dict(stored)
    name = ENVELOPE_FIELD.get(kind, "imported")
    envelope = fields.pop(name) if isinstance(fields.get(name), dict) else {}
    kept = {**without_bookkeeping(envelope.get("extra")), **without_bookkeeping(envelope.get("fields"))}
    value = without_bookkeeping(envelope.get("jsonValue"))
    value |= {"more": [piece for _, piece in envelope["deepValues"]]} if envelope.get("deepValues") else {}
    return value | without_bookkeeping(fields) | ({"imported": kept} if kept else {})


def is_in_text(value: Any, text: str) -> bool:
    return not isinstance(value, bool) and all(said in text for said in strings_in(value))


def _quoted_list(names: list[str]) -> str:
    quoted = [f"“{one_line(name, 60)}”" for name in dict.fromkeys(names)]
    return listed(quoted if len(quoted) <= _MOST_NAMED else [*quoted[:_MOST_NAMED], "others"])
