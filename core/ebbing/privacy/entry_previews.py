"""The text of what an erasure lists besides memories: sources, notes, log entries and register entries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ebbing.engine.hold_coverage import hold_targets
from ebbing.engine.ledger_sync import number_of
from ebbing.engine.signed_records import EXPORT, ORGANISATION, signed_bodies, stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.bystanders import Bystanders
from ebbing.erasure.deletion import masked_request
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.side_records import LOG_KINDS, Fate, SideRecord
from ebbing.erasure.side_records import SideRecordKind as Kind
from ebbing.model.phrases import action_text
from ebbing.model.requests import Request

_Redact = Callable[[str], str]
_MOST_CHARACTERS = 2_000


@dataclass(frozen=True)
class EntryPreview:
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


def preview_entries(tx: ReadTransaction, plan: ErasurePlan) -> list[EntryPreview]:
    """Describe the plan's entries, in its order. Long texts are cut."""
    previews = {}
    for entry, title, text, redact in _texts(tx, plan):
        redacted = redact(text) if redact and entry.fate is Fate.REDACTED else ""
        after = redacted if entry.fate in (Fate.ERASED, Fate.REDACTED) else text
        title, text, after = (part[:_MOST_CHARACTERS] for part in (title, text, after))
        id_, undecided = plan.prefix + entry.id, entry.fate is Fate.POSSIBLE
        fate = Fate.OFFERED if undecided else entry.fate
        previews[entry.id] = EntryPreview(
            id_, entry.kind, fate, entry.why, entry.can_redact, title, text, after, undecided, entry.if_taken
        )
    return [previews[id_] for id_ in plan.entries if id_ in previews]


def _texts(tx: ReadTransaction, plan: ErasurePlan) -> Iterator[tuple[SideRecord, str, str, _Redact | None]]:
    """Each entry with its title, its text, and the way to redact that text."""
    tables, people = tx.tables, Bystanders(tx, plan.selector)
    listed = {kind: {e.number: e for e in plan.entries.values() if e.kind is kind} for kind in Kind}

    def numbers(kind: Kind) -> list[int]:
        return sorted({*listed[kind], *listed[kind.rest]})

    def with_rest(kind: Kind, number: int, title: str) -> Iterator[tuple[SideRecord, str, Bystanders]]:
        """A record's own entry, and the one for what is left of it once the name is redacted."""
        if entry := listed[kind].get(number):
            yield entry, title, people.for_entry(entry)
        if rest := listed[kind.rest].get(number):
            yield rest, f"The rest of {title[0].lower()}{title[1:]}", people.for_entry(entry or rest)

    for source in tables.sources.each(numbers(Kind.SOURCE)):
        texts = [version.text for version in source.versions]
        parts = [*reversed(texts), *(part for version in source.versions for part in version[1:])]
        for entry, title, here in with_rest(Kind.SOURCE, source.number, f"The source {source.name}"):
            text = next(filter(people.for_entry(entry).mentions, parts), texts[-1] if texts else "")
            yield entry, title, text, here.redacted
    for source in tables.sources.each(list(listed[Kind.SOURCE_NAME])):
        yield listed[Kind.SOURCE_NAME][source.number], "The name of a source", source.name, None
    for kind, title in ((Kind.SCOPE, "The name of a scope"), (Kind.AGENT, "The name of an agent")):
        for number, name in tables.labels.texts(listed[kind]).items():
            yield listed[kind][number], title, name, None
    for request in stored_requests(tx) if numbers(Kind.REQUEST) else ():
        called = f"The {request.kind} request {request.reference}"
        for entry, title, here in with_rest(Kind.REQUEST, request.number, called):
            yield entry, title, _request_text(request), partial(_redact_request, request, here)
    for seq, note in tables.decisions.notes(numbers(Kind.NOTE)).items():
        decision, called = tx.chain.decision(seq), f"{note.reviewer}'s note"
        whole = f"{called}: {action_text(decision.action)}" if decision else called
        for entry, _, here in with_rest(Kind.NOTE, seq, called):
            yield entry, whole if entry.kind is Kind.NOTE else f"The rest of {called}", note.reason, here.redacted
    for row in tables.side_tables.every() if numbers(Kind.LOG) or listed[Kind.APPROVAL] else ():
        agent, text = row.texts[0], " ".join(filter(None, row.texts[1:]))
        if LOG_KINDS[row.table] is Kind.LOG:
            for entry, title, here in with_rest(Kind.LOG, row.number, f"A recall by {agent}"):
                yield entry, title, text, here.masked
        elif found := listed[Kind.APPROVAL].get(row.number):
            yield found, f"A call by {agent} that needed approval", text, None
    for number, export in signed_bodies(tx, EXPORT).items() if numbers(Kind.EXPORT) else ():
        for entry, title, here in with_rest(Kind.EXPORT, number, "The file name of an export"):
            yield entry, title, export["path"], here.masked if entry.terms else plan.selector.masked
    for number, entry in listed[Kind.ORGANISATION].items():
        text = "; ".join(filter(plan.selector.is_mentioned_in, signed_bodies(tx, ORGANISATION)[number].values()))
        yield entry, "The organisation's details", text, plan.selector.masked
    for seq, target in hold_targets(tx).items():
        kind, number = Kind.HOLD if seq in tx.chain.holds else Kind.RESTRICTION, number_of(tx.chain.genuine[seq])
        if found := listed[kind].get(number):
            yield found, f"Whom {kind} {number} is about", ", ".join(target.names), None


def _redact_request(request: Request, people: Bystanders, text: str) -> str:
    """Field by field, as the erasure does."""
    return _request_text(masked_request(request, people.masked))


def _request_text(request: Request) -> str:
    return "; ".join(filter(None, (", ".join(request.names), *request.texts)))
