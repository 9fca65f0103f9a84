"""Finding all that an erasure reaches: every status and revision, and whatever derives from them."""

from dataclasses import dataclass, field
from enum import StrEnum

from ebbing.engine.transaction import Reading
from ebbing.erasure.selector import By, Selector
from ebbing.model.display import counted, memories_counted
from ebbing.model.records import Record, Source
from ebbing.model.terms import Link
from ebbing.model.words import field_strings, surrounding_strings
from ebbing.storage import decisions, links, memories, search, sources
from ebbing.storage.queries import batches


class Why(StrEnum):
    TAGGED = "tagged with the subject"
    MENTIONS = "mentions the subject"
    REQUEST = "written for the request"
    SCOPE = "in the scope"
    CHOSEN = "chosen by id"
    DERIVED = "derived from one of these"
    RECALLED = "its run recalled one of these"


@dataclass(frozen=True)
class Plan:
    selector: Selector
    reasons: dict[int, Why]  # by memory number
    # Written by runs that had recalled one of them, or derived from that. They may or may not repeat it.
    offered: dict[int, Why] = field(default_factory=dict)
    sources_erased: list[int] = field(default_factory=list)
    sources_redacted: list[int] = field(default_factory=list)
    notes_erased: list[int] = field(default_factory=list)  # on memories that stay

    @property
    def derived(self) -> int:
        return sum(why is Why.DERIVED for why in self.reasons.values())

    @property
    def is_empty(self) -> bool:
        return not (self.reasons or self.sources_erased or self.sources_redacted or self.notes_erased)

    @property
    def summary(self) -> str:
        where = f"the scope {self.selector.within}" if self.selector.within else "any scope"
        if self.is_empty:
            return f"Nothing in {where} matches."
        parts = [memories_counted(len(self.reasons)) + (f" ({self.derived:,} of them derived)" if self.derived else "")]
        if source_count := len(self.sources_erased) + len(self.sources_redacted):
            parts.append(f"text in {counted(source_count, 'source')}")
        if self.notes_erased:
            parts.append(counted(len(self.notes_erased), "review note"))
        summary = f"This would erase {' and '.join(parts)}, with all revisions."
        if self.offered:
            summary += f" It leaves {memories_counted(len(self.offered))} from runs that had recalled them."
        return summary


def plan_erasure(reading: Reading, selector: Selector) -> Plan:
    reasons = _direct_matches(reading, selector)
    reasons.update(dict.fromkeys(links.descendants(reading.connection, reasons), Why.DERIVED))
    informed = [n for n in links.children(reading.connection, reasons, link=Link.RECALLED) if n not in reasons]
    offered = dict.fromkeys(informed, Why.RECALLED)
    offered.update({n: Why.DERIVED for n in links.descendants(reading.connection, informed) if n not in reasons})

    plan = Plan(selector, reasons | offered) if selector.with_offered else Plan(selector, reasons, offered)
    for source in sources.load(reading.connection, sources.numbers(reading.connection)).values():
        if selector.within in (None, source.scope):
            _consider_source(reading, plan, source)
    if selector.by is By.SUBJECT:
        _consider_notes(reading, plan)
    return plan


def strings_of(record: Record) -> list[str]:
    return [record.latest.text, *field_strings(record.latest.fields), *surrounding_strings(record)]


def _direct_matches(reading: Reading, selector: Selector) -> dict[int, Why]:
    connection = reading.connection
    if selector.by is By.ID:
        return {reading.record(selector.value, selector.within).number: Why.CHOSEN}
    if selector.by is By.SCOPE:
        return dict.fromkeys(memories.numbers_in(connection, selector.value), Why.SCOPE)
    # Stray spaces around a pasted reference must not make it match nothing.
    spellings = {selector.value, selector.value.strip()}
    candidates = {n for value in spellings for n in search.with_property(connection, selector.by, value)}
    if selector.by is By.SUBJECT and selector.words:
        candidates.update(search.with_words_starting(connection, selector.words[:20]))
    reasons = {}
    for batch in batches(sorted(candidates)):
        for record in memories.load(connection, batch):
            if selector.within not in (None, record.scope):
                continue
            if selector.by is By.REQUEST:
                reasons[record.number] = Why.REQUEST
            elif any(map(selector.is_tag, record.subjects)):
                reasons[record.number] = Why.TAGGED
            elif any(map(selector.is_mentioned_in, strings_of(record))):
                reasons[record.number] = Why.MENTIONS
    return reasons


def _consider_source(reading: Reading, plan: Plan, source: Source) -> None:
    selector = plan.selector
    pinning = sources.pinned_by(reading.connection, source.number)
    still_needed = any(number not in plan.reasons for number in pinning)
    named = selector.is_mentioned_in(source.name) or (selector.by, selector.value) == (
        By.REQUEST,
        source.name,
    )
    # A source that never got a version exists only because memories pinned it.
    if not still_needed and (named or selector.by is By.SCOPE or (pinning and not source.versions)):
        plan.sources_erased.append(source.number)
    elif any(selector.is_mentioned_in(part) for version in source.versions for part in version[1:]):
        plan.sources_redacted.append(source.number)


def _consider_notes(reading: Reading, plan: Plan) -> None:
    for seq, note in decisions.notes(reading.connection).items():
        decision = reading.chain.genuine.get(seq)
        if not plan.selector.is_mentioned_in(note.reason):
            continue
        numbers = memories.numbers_of(reading.connection, [decision.memory_id] if decision else [])
        about = memories.load(reading.connection, numbers.values())
        if all(r.number not in plan.reasons and plan.selector.within in (None, r.scope) for r in about):
            plan.notes_erased.append(seq)
