"""What an officer sees before acting: the plan for each store, its warnings, and the records it would change."""

from collections.abc import Iterator
from dataclasses import dataclass

from ebbing.engine.hold_coverage import aims
from ebbing.engine.ledger_sync import number_of
from ebbing.engine.signed_records import EXPORT, ORGANISATION, bodies, stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.bystanders import Bystanders
from ebbing.erasure.deletion import request_without
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.side_records import LOG_KINDS, Fate, SideRecord, SideRecordKind
from ebbing.model.phrases import action_text
from ebbing.model.requests import Request

MOST_CHARACTERS = 2_000


@dataclass(frozen=True)
class EntryPreview:
    id: str  # for `spare`, `redact` and `take`
    kind: SideRecordKind
    fate: Fate
    why: str
    can_redact: bool
    title: str
    text: str
    after: str  # what would stay
    is_undecided: bool = False  # a possible mention, which is offered until it is taken or spared
    if_taken: Fate | None = None  # of a possible mention, decided or not


def preview_entries(tx: ReadTransaction, plan: ErasurePlan) -> list[EntryPreview]:
    """In the plan's order. Long texts are cut."""
    shown = {}
    for entry, title, text, redacted in _texts(tx, plan):
        after = {Fate.ERASED: "", Fate.REDACTED: redacted}.get(entry.fate, text)
        cut = (part[:MOST_CHARACTERS] for part in (title, text, after))
        is_undecided = entry.fate is Fate.POSSIBLE
        fate = Fate.OFFERED if is_undecided else entry.fate
        title, text, after = cut
        shown[entry.id] = EntryPreview(
            plan.prefix + entry.id,
            entry.kind,
            fate,
            entry.why,
            entry.can_redact,
            title,
            text,
            after,
            is_undecided,
            entry.if_taken,
        )
    return [shown[id_] for id_ in plan.entries if id_ in shown]


def _texts(tx: ReadTransaction, plan: ErasurePlan) -> Iterator[tuple[SideRecord, str, str, str]]:
    tables, people = tx.tables, Bystanders(tx, plan.selector)
    of = {kind: {e.number: e for e in plan.entries.values() if e.kind is kind} for kind in SideRecordKind}
    titles = {SideRecordKind.SOURCE: "The source", SideRecordKind.SOURCE_REST: "The rest of the source"}
    for kind, title in titles.items():
        for source in tables.sources.each(list(of[kind])):
            entry = of[kind][source.number]
            texts = [version.text for version in source.versions]
            parts = [*reversed(texts), *(part for version in source.versions for part in version[1:])]
            text = next(filter(people.within(entry).mentions, parts), texts[-1] if texts else "")
            here = people.within(of[SideRecordKind.SOURCE].get(source.number, entry))
            yield entry, f"{title} {source.name}", text, here.redacted(text) if entry.fate is Fate.REDACTED else ""
    for source in tables.sources.each(list(of[SideRecordKind.SOURCE_NAME])):
        yield of[SideRecordKind.SOURCE_NAME][source.number], "The name of a source", source.name, ""
    for kind, title in {
        SideRecordKind.SCOPE: "The name of a scope",
        SideRecordKind.AGENT: "The name of an agent",
    }.items():
        for number, name in tables.labels.texts(of[kind]).items():
            yield of[kind][number], title, name, ""

    def with_rest(
        kind: SideRecordKind, rest: SideRecordKind, number: int, title: str
    ) -> Iterator[tuple[SideRecord, str, Bystanders]]:
        if entry := of[kind].get(number):
            yield entry, title, people.within(entry)
        if left := of[rest].get(number):
            yield left, f"The rest of {title[0].lower()}{title[1:]}", people.within(entry or left)

    for request in stored_requests(tx) if of[SideRecordKind.REQUEST] or of[SideRecordKind.REQUEST_REST] else ():
        called = f"The {request.kind} request {request.reference}"
        for entry, title, here in with_rest(
            SideRecordKind.REQUEST, SideRecordKind.REQUEST_REST, request.number, called
        ):
            yield entry, title, _said(request), _said(request_without(request, here.masked))
    for seq, note in tables.decisions.notes(of[SideRecordKind.NOTE]).items():
        decision = tx.chain.decision(seq)
        title = f"{note.reviewer}'s note" + (f": {action_text(decision.action)}" if decision else "")
        yield (
            of[SideRecordKind.NOTE][seq],
            title,
            note.reason,
            people.within(of[SideRecordKind.NOTE][seq]).redacted(note.reason),
        )
    for seq, note in tables.decisions.notes(of[SideRecordKind.NOTE_REST]).items():
        here = people.within(of[SideRecordKind.NOTE].get(seq, of[SideRecordKind.NOTE_REST][seq]))
        yield (
            of[SideRecordKind.NOTE_REST][seq],
            f"The rest of {note.reviewer}'s note",
            note.reason,
            here.redacted(note.reason),
        )
    for row in (
        tables.side_tables.every()
        if of[SideRecordKind.LOG] or of[SideRecordKind.LOG_REST] or of[SideRecordKind.APPROVAL]
        else ()
    ):
        agent, text = row.texts[0], " ".join(filter(None, row.texts[1:]))
        if LOG_KINDS[row.table] is SideRecordKind.LOG:
            for entry, title, here in with_rest(
                SideRecordKind.LOG, SideRecordKind.LOG_REST, row.number, f"A recall by {agent}"
            ):
                yield entry, title, text, here.masked(text) if entry.fate is Fate.REDACTED else ""
        elif found := of[SideRecordKind.APPROVAL].get(row.number):
            yield found, f"A call by {agent} that needed approval", text, ""
    for number, export in (
        bodies(tx, EXPORT).items() if of[SideRecordKind.EXPORT] or of[SideRecordKind.EXPORT_REST] else ()
    ):
        for entry, title, here in with_rest(
            SideRecordKind.EXPORT, SideRecordKind.EXPORT_REST, number, "The file name of an export"
        ):
            mask = here.masked if entry.terms else plan.selector.masked
            yield entry, title, export["path"], mask(export["path"])
    for number, entry in of[SideRecordKind.ORGANISATION].items():
        text = "; ".join(filter(plan.selector.is_mentioned_in, bodies(tx, ORGANISATION)[number].values()))
        yield entry, "The organisation's details", text, plan.selector.masked(text)
    for seq, aim in aims(tx).items():
        kind, number = (
            SideRecordKind.HOLD if seq in tx.chain.holds else SideRecordKind.RESTRICTION,
            number_of(tx.chain.genuine[seq]),
        )
        if found := of[kind].get(number):
            yield found, f"Whom {kind} {number} is about", ", ".join(aim.names), ""


def _said(request: Request) -> str:
    return "; ".join(filter(None, (", ".join(request.names), *request.texts)))
