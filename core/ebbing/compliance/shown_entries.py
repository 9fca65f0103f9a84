"""The text of what an erasure changes besides memories, as it is and as it would stay."""

from collections.abc import Iterator
from dataclasses import dataclass

from ebbing.engine.following import number_of
from ebbing.engine.orders import aims
from ebbing.engine.papers import EXPORT, ORGANISATION, bodies, stored_requests
from ebbing.engine.transaction import Reading
from ebbing.erasure.deleting import request_without
from ebbing.erasure.entries import Bystanders, Entry, Fate, Kind
from ebbing.erasure.planning import LOG_KINDS, Plan
from ebbing.model.requests import Request
from ebbing.model.wording import action_text
from ebbing.storage import decisions, labels, side_tables
from ebbing.storage.bounded import each_source

MOST_CHARACTERS = 2_000


@dataclass(frozen=True)
class ShownEntry:
    id: str  # for `spare`, `redact` and `take`
    kind: Kind
    fate: Fate
    why: str
    can_redact: bool
    title: str
    text: str
    after: str  # what would stay
    is_undecided: bool = False  # a possible mention, which is offered until it is taken or spared
    if_taken: Fate | None = None  # of a possible mention, decided or not


def shown_entries(reading: Reading, plan: Plan) -> list[ShownEntry]:
    """In the plan's order. Long texts are cut."""
    shown = {}
    for entry, title, text, redacted in _texts(reading, plan):
        after = {Fate.ERASED: "", Fate.REDACTED: redacted}.get(entry.fate, text)
        cut = (part[:MOST_CHARACTERS] for part in (title, text, after))
        is_undecided = entry.fate is Fate.POSSIBLE
        fate = Fate.OFFERED if is_undecided else entry.fate
        title, text, after = cut
        shown[entry.id] = ShownEntry(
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


def _texts(reading: Reading, plan: Plan) -> Iterator[tuple[Entry, str, str, str]]:
    connection, people = reading.connection, Bystanders(reading, plan.selector)
    of = {kind: {e.number: e for e in plan.entries.values() if e.kind is kind} for kind in Kind}
    titles = {Kind.SOURCE: "The source", Kind.SOURCE_REST: "The rest of the source"}
    for kind, title in titles.items():
        for source in each_source(connection, list(of[kind])):
            entry = of[kind][source.number]
            texts = [version.text for version in source.versions]
            parts = [*reversed(texts), *(part for version in source.versions for part in version[1:])]
            text = next(filter(people.within(entry).mentions, parts), texts[-1] if texts else "")
            here = people.within(of[Kind.SOURCE].get(source.number, entry))
            yield entry, f"{title} {source.name}", text, here.redacted(text) if entry.fate is Fate.REDACTED else ""
    for source in each_source(connection, list(of[Kind.SOURCE_NAME])):
        yield of[Kind.SOURCE_NAME][source.number], "The name of a source", source.name, ""
    for kind, title in {Kind.SCOPE: "The name of a scope", Kind.AGENT: "The name of an agent"}.items():
        for number, name in labels.texts(connection, of[kind]).items():
            yield of[kind][number], title, name, ""

    def with_rest(kind: Kind, rest: Kind, number: int, title: str) -> Iterator[tuple[Entry, str, Bystanders]]:
        if entry := of[kind].get(number):
            yield entry, title, people.within(entry)
        if left := of[rest].get(number):
            yield left, f"The rest of {title[0].lower()}{title[1:]}", people.within(entry or left)

    for request in stored_requests(reading) if of[Kind.REQUEST] or of[Kind.REQUEST_REST] else ():
        called = f"The {request.kind} request {request.reference}"
        for entry, title, here in with_rest(Kind.REQUEST, Kind.REQUEST_REST, request.number, called):
            yield entry, title, _said(request), _said(request_without(request, here.masked))
    for seq, note in decisions.notes(connection, of[Kind.NOTE]).items():
        decision = reading.chain.decision(seq)
        title = f"{note.reviewer}'s note" + (f": {action_text(decision.action)}" if decision else "")
        yield of[Kind.NOTE][seq], title, note.reason, people.within(of[Kind.NOTE][seq]).redacted(note.reason)
    for seq, note in decisions.notes(connection, of[Kind.NOTE_REST]).items():
        here = people.within(of[Kind.NOTE].get(seq, of[Kind.NOTE_REST][seq]))
        yield of[Kind.NOTE_REST][seq], f"The rest of {note.reviewer}'s note", note.reason, here.redacted(note.reason)
    for row in side_tables.every(connection) if of[Kind.LOG] or of[Kind.LOG_REST] or of[Kind.APPROVAL] else ():
        agent, text = row.texts[0], " ".join(filter(None, row.texts[1:]))
        if LOG_KINDS[row.table] is Kind.LOG:
            for entry, title, here in with_rest(Kind.LOG, Kind.LOG_REST, row.number, f"A recall by {agent}"):
                yield entry, title, text, here.masked(text) if entry.fate is Fate.REDACTED else ""
        elif found := of[Kind.APPROVAL].get(row.number):
            yield found, f"A call by {agent} that needed approval", text, ""
    for number, export in bodies(reading, EXPORT).items() if of[Kind.EXPORT] or of[Kind.EXPORT_REST] else ():
        for entry, title, here in with_rest(Kind.EXPORT, Kind.EXPORT_REST, number, "The file name of an export"):
            mask = here.masked if entry.terms else plan.selector.masked
            yield entry, title, export["path"], mask(export["path"])
    for number, entry in of[Kind.ORGANISATION].items():
        text = "; ".join(filter(plan.selector.is_mentioned_in, bodies(reading, ORGANISATION)[number].values()))
        yield entry, "The organisation's details", text, plan.selector.masked(text)
    for seq, aim in aims(reading).items():
        kind, number = (
            Kind.HOLD if seq in reading.chain.holds else Kind.RESTRICTION,
            number_of(reading.chain.genuine[seq]),
        )
        if found := of[kind].get(number):
            yield found, f"Whom {kind} {number} is about", ", ".join(aim.names), ""


def _said(request: Request) -> str:
    return "; ".join(filter(None, (", ".join(request.names), *request.texts)))
