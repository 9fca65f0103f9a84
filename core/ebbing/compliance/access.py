"""What is held about a person (GDPR Articles 15 and 20), with other people's details masked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ebbing.engine.describing import describe
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading
from ebbing.erasure.people import Others
from ebbing.erasure.planning import Plan, plan_erasure
from ebbing.erasure.recipients import Recipient, recipients
from ebbing.erasure.selector import Selector
from ebbing.model.display import memories_counted
from ebbing.model.memory import Memory
from ebbing.model.moments import moment_iso, to_iso
from ebbing.model.names import masked, name_of
from ebbing.model.records import Record
from ebbing.model.terms import Status
from ebbing.model.words import mapped_strings
from ebbing.storage import decisions, memories, side_tables, sources
from ebbing.storage.queries import batches

FORMAT, VERSION = "ebbing-access-report", 1
SOMEONE_ELSE = "[someone else]"
MASKING = (
    "Other people's e-mail addresses and phone numbers are masked, as are the names that the store has tags for and "
    "those that the officer listed."
)


def access_report(
    engines: Sequence[Engine], selector: Selector, *, mask: Iterable[str] = (), reference: str = ""
) -> dict[str, Any]:
    """It looks where an erasure would. Memories that the officer spared are someone else's, and are left out."""
    report: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "reference": reference or None,
        "made_at": moment_iso(engines[0].now()),
        "names": [name.given for name in selector.names],
        "masking": MASKING,
        **{part: [] for part in ("memories", "other_records", "recipients")},
    }
    also = list(mask)
    for engine in engines:
        with engine.browse() as reading:
            plan = plan_erasure(reading, selector)
            _Gatherer(reading, plan, also).add_to(report)
    return report


class _Gatherer:
    def __init__(self, reading: Reading, plan: Plan, also: list[str]) -> None:
        self._reading = reading
        self._plan = plan
        self._others = Others(reading, plan.selector, also)
        self._numbers = sorted({*plan.reasons, *plan.redacted, *plan.held})
        self._told = recipients(reading, {number: plan.ids[number] for number in self._numbers})

    def add_to(self, report: dict[str, Any]) -> None:
        for batch in batches(self._numbers):
            records = memories.load(self._reading.connection, batch)
            report["memories"] += map(self._entry, records, describe(self._reading, records))
        report["other_records"] += [{"kind": kind, "text": self._shown(text)} for kind, text in self._other_records()]
        report["recipients"] += [
            {"kind": r.kind, "name": self._name_of(r), "memories": len(r.numbers), "last": moment_iso(r.last)}
            for r in self._told
        ]

    def _entry(self, record: Record, memory: Memory) -> dict[str, Any]:
        imported = memory.fields.get("imported")
        told = (recipient for recipient in self._told if record.number in recipient.numbers)
        return {
            "id": memory.id,
            "text": self._shown(memory.text),
            "fields": mapped_strings(dict(memory.fields), self._shown),
            "earlier_wordings": [{"at": moment_iso(r.at), "text": self._shown(r.text)} for r in record.revisions[:-1]],
            "why_listed": self._plan.why(record.number),
            "kind": memory.kind,
            "status": memory.status,
            "scope": self._shown(memory.scope),
            "created": to_iso(memory.created),
            "source": {
                "written_by": self._shown(memory.writer),
                "imported_from": str(imported.get("format")) if isinstance(imported, dict) else None,
                "request": memory.request and self._shown(memory.request),
                "documents": [self._shown(f"{name} version {version}") for name, version in memory.pins.items()],
                "derived_from": list(memory.derived_from),
            },
            "expires": memory.expires and to_iso(memory.expires),
            "retention": self._retention(memory),
            "recipients": [self._name_of(recipient) for recipient in told],
        }

    def _other_records(self) -> Iterator[tuple[str, str]]:
        """Of a document, only the lines that mention the person, since the rest is not about them."""
        connection, plan, chain = self._reading.connection, self._plan, self._reading.chain
        decided = (decision.seq for number in self._numbers for decision in chain.ever_about(plan.ids[number]))
        own = [("review note", note.reason) for note in decisions.notes(connection, decided).values() if note.reason]
        if plan.stubs:
            own.append(("deleted memories", f"Only the tags remain of {memories_counted(len(plan.stubs))}."))
        notes = (
            n for n in decisions.notes(connection).values() if n.reason and plan.selector.is_mentioned_in(n.reason)
        )
        texts = [("review note", note.reason) for note in notes if self._is_review(note.decision)]
        for source in sources.load(connection, sources.numbers(connection)).values():
            if plan.selector.covers(source.scope):
                texts += [(f"document {self._shown(source.name)}", version.text) for version in source.versions]
        logged = (row for row in side_tables.every(connection) if plan.selector.covers(row.scope))
        texts += [(f"log of {row.table}", text) for row in logged for text in row.texts]
        mentions = ((kind, text) for kind, text in dict.fromkeys(texts) if plan.selector.is_mentioned_in(text))
        lines = ((kind, line) for kind, text in mentions for line in text.splitlines())
        return iter(dict.fromkeys([*own, *(entry for entry in lines if plan.selector.is_mentioned_in(entry[1]))]))

    def _is_review(self, seq: int) -> bool:
        decision = self._reading.chain.decision(seq)
        about = self._reading.records([decision.memory_id]) if decision and decision.memory_id else []
        return any(self._plan.selector.covers(record.scope) for record in about)

    def _retention(self, memory: Memory) -> str:
        days = {str(status): term for status, term in self._reading.policy.retention.items()}

        def then(status: Status) -> str:
            return (
                f"is due for deletion {days[status]} days after that" if status in days else "stays stored until erased"
            )

        if memory.hold:
            return "Kept under a legal hold until that is released."
        if memory.status is Status.RESTRICTED:
            return "Stored but not used, until the restriction is lifted or it is erased."
        if memory.status in days:
            return f"Not in use, and due for deletion once {memory.status} for {days[memory.status]} days."
        if memory.fades and (memory.expires is None or memory.fades < memory.expires):
            return f"Unless an agent uses it, it fades on {memory.fades:%Y-%m-%d} and {then(Status.FADED)}."
        if memory.expires:
            return f"It expires on {memory.expires:%Y-%m-%d} and {then(Status.EXPIRED)}."
        return "It has no end date, and is kept until it is replaced, withdrawn or erased."

    def _name_of(self, recipient: Recipient) -> str:
        # An export's path is the company's own business.
        return (
            self._shown(recipient.name) if recipient.kind == "agent" else f"export of {moment_iso(recipient.last)[:10]}"
        )

    def _shown(self, text: str) -> str:
        return masked(text, map(name_of, self._others.named_in(text)), SOMEONE_ELSE, self._plan.selector.names)
