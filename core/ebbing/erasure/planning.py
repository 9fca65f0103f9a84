"""All that an erasure would do, worked out before anything is changed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache

from ebbing.engine.papers import EXPORT, bodies, stored_requests
from ebbing.engine.transaction import Reading
from ebbing.erasure.matching import Reach, Why
from ebbing.erasure.possible import Mention
from ebbing.erasure.selector import By, Selector
from ebbing.model.display import counted, listed, memories_counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.records import Source, stored_object
from ebbing.model.requests import Request, RequestKind
from ebbing.model.words import strings_in
from ebbing.storage import decisions, labels, memories, side_tables, sources, stubs
from ebbing.storage.bounded import each_source
from ebbing.storage.queries import batches, next_number

__all__ = ["Fate", "Plan", "Why", "check_choices", "plan_erasure"]


class Fate(StrEnum):
    ERASED = "erased"
    REDACTED = "redacted"
    HELD = "held"
    SPARED = "spared"
    OFFERED = "offered"
    POSSIBLE = "possible"  # and undecided


@dataclass(frozen=True)
class Plan:
    """Memories are given by number. It holds no text but the terms of `possible`."""

    selector: Selector
    ids: dict[int, int] = field(default_factory=dict)  # of all below, in the order of the preview
    reasons: dict[int, Why] = field(default_factory=dict)  # those that are erased
    redacted: dict[int, Why] = field(default_factory=dict)
    spared: dict[int, Why] = field(default_factory=dict)
    held: dict[int, Why] = field(default_factory=dict)  # would go, but for a legal hold
    offered: dict[int, Why] = field(default_factory=dict)
    undecided: dict[int, Why] = field(default_factory=dict)
    possible: dict[int, Mention] = field(default_factory=dict)  # the likeliest first, whatever their fate
    stubs: dict[int, int] = field(default_factory=dict)  # numbers and ids
    sources_erased: list[int] = field(default_factory=list)
    sources_redacted: list[int] = field(default_factory=list)
    notes_erased: list[int] = field(default_factory=list)  # on memories that stay
    side_rows: list[tuple[str, int]] = field(default_factory=list)
    requests: list[int] = field(default_factory=list)  # register entries that lose the name
    requests_kept: list[int] = field(default_factory=list)  # still to be answered, so they keep it
    exports: list[int] = field(default_factory=list)  # noted under a file name that has it
    named_labels: list[int] = field(default_factory=list)  # scopes and agents called after the subject
    newest: int = 0

    @property
    def derived(self) -> int:
        return sum(why is Why.DERIVED for why in self.reasons.values())

    @property
    def touched(self) -> dict[int, int]:
        """The ids, by number, of the memories that are erased or redacted."""
        return {number: self.ids[number] for number in (*self.reasons, *self.redacted)}

    @property
    def found(self) -> int:
        return len(self.reasons) + len(self.redacted) + len(self.held)

    @property
    def is_empty(self) -> bool:
        return not (self.reasons or self.redacted or self.held or self._others())

    @property
    def by_fate(self) -> dict[Fate, dict[int, Why]]:
        parts = (self.reasons, self.redacted, self.held, self.spared, self.offered, self.undecided)
        return dict(zip(Fate, parts, strict=True))

    @property
    def groups(self) -> dict[Mention, list[int]]:
        """The ids of the possible mentions, for `Choices.deciding`. The likeliest group comes first."""
        groups: dict[Mention, list[int]] = {}
        for number, mention in self.possible.items():
            groups.setdefault(mention, []).append(self.ids[number])
        return groups

    @property
    def decided(self) -> dict[str, int]:
        """How many possible mentions are taken, judged to be someone else's, and undecided."""
        spared, undecided = len(self.possible.keys() & self.spared.keys()), len(self.undecided)
        return {"taken": len(self.possible) - spared - undecided, "spared": spared, "undecided": undecided}

    def reason(self, number: int) -> str:
        """Why it is listed, in plain words."""
        return self.possible[number].why if number in self.possible else self.why(number)

    def fate(self, number: int) -> Fate:
        return next(fate for fate, part in self.by_fate.items() if number in part)

    def why(self, number: int) -> Why:
        return self.by_fate[self.fate(number)][number]

    @property
    def summary(self) -> str:
        where = f"the scope {self.selector.within}" if self.selector.within else "any scope"
        undecided = f"{counted(len(self.undecided), 'possible mention')} must be decided before it is complete."
        if self.is_empty and self.undecided:
            return f"Nothing in {where} is certainly theirs. {undecided}"
        if self.is_empty:
            return "All that matches is unticked." if self.spared else f"Nothing in {where} matches."
        taken = memories_counted(len(self.reasons)) + (f" ({self.derived:,} of them derived)" if self.derived else "")
        sentences = [f"This would erase {listed([taken, *self._others()])}, with all revisions."]
        for part, sentence in (
            (self.redacted, "It redacts {}."),
            (self.spared, "It spares {}."),
            (self.held, "A legal hold keeps {} until it is released."),
            (self.offered, "It leaves {} from runs that had recalled them."),
        ):
            sentences += [sentence.format(memories_counted(len(part)))] if part else []
        return " ".join([*sentences, undecided] if self.undecided else sentences)

    def _others(self) -> list[str]:
        counts = (
            ("text in ", len(self.sources_erased) + len(self.sources_redacted), "source", ""),
            ("", len(self.notes_erased), "review note", ""),
            ("", len(self.side_rows), "log entry", "log entries"),
            ("the tags of ", len(self.stubs), "swept memory", "swept memories"),
            ("the name in ", len(self.requests) + len(self.exports), "register entry", "register entries"),
        )
        return [lead + counted(count, one, many) for lead, count, one, many in counts if count]


def plan_erasure(reading: Reading, selector: Selector) -> Plan:
    plan = Plan(selector, newest=next_number(reading.connection, "memories") - 1)
    _sort_memories(reading, plan)
    for source in each_source(reading.connection, sources.numbers(reading.connection)):
        if selector.covers(source.scope):
            _consider_source(reading, plan, source)
    _consider_logs(reading, plan)
    if selector.names:
        _consider_notes(reading, plan)
        _consider_labels(reading, plan)
    _consider_papers(reading, plan)
    return plan


def check_choices(selector: Selector, plans: Iterable[Plan]) -> None:
    """A mistyped id must not let through the erasure of what was meant to stay."""
    listed = {id_ for plan in plans for id_ in plan.ids.values()}
    for id_ in sorted({*selector.choices.spared, *selector.choices.redacted, *selector.choices.added} - listed):
        raise InvalidInputError(f"Memory {format_id(id_)} is not in this erasure's preview. Nothing was erased.")


def _sort_memories(reading: Reading, plan: Plan) -> None:
    connection, choices = reading.connection, plan.selector.choices
    reach = Reach(reading, plan.selector)
    found, offered = reach.ticked()
    possible = dict.fromkeys(reach.possible, Why.POSSIBLE)
    # A possible mention keeps its place in the list when it is decided.
    whys = {id_: why for id_, why in found.items() if id_ not in possible} | possible | offered | found
    for batch in batches(list(whys)):
        numbers = memories.numbers_of(connection, batch)
        swept = stubs.with_ids(connection, (id_ for id_ in batch if id_ in found and id_ not in numbers))
        plan.stubs.update((stub.number, stub.id) for stub in swept)
        for id_ in filter(numbers.__contains__, batch):
            if id_ in possible:
                plan.possible[numbers[id_]] = reach.possible[id_]
            if id_ in possible and id_ not in found:
                fate = plan.undecided if choices.takes(id_) is None else plan.spared
            elif id_ not in found:
                fate = plan.offered
            elif id_ in choices.spared:
                fate = plan.spared
            elif id_ in choices.redone:  # any hold came later, and is on the redacted wording
                fate = plan.redacted
            elif reading.chain.is_held(id_):
                fate = plan.held
            else:
                fate = plan.redacted if id_ in choices.redacted else plan.reasons
            fate[numbers[id_]], plan.ids[numbers[id_]] = whys[id_], id_


def _consider_source(reading: Reading, plan: Plan, source: Source) -> None:
    selector = plan.selector
    mentioned = any(selector.is_mentioned_in(part) for version in source.versions for part in version[1:])
    named_in_text = selector.is_mentioned_in(source.name)
    named = named_in_text or (selector.by in (By.REQUEST, By.SOURCE) and selector.is_value(source.name))
    pinning = sources.pinned_by(reading.connection, source.number)
    # A redaction drops the pins that name the person.
    staying = [n for n in pinning if n not in plan.reasons and not (named_in_text and n in plan.redacted)]
    whole_scope = selector.by is By.SCOPE and bool(selector.value)
    # A source that never got a version exists only because memories pinned it.
    if not staying and (named or whole_scope or (pinning and not source.versions)):
        plan.sources_erased.append(source.number)
    elif mentioned and not any(number in plan.held for number in staying):
        plan.sources_redacted.append(source.number)


def _consider_labels(reading: Reading, plan: Plan) -> None:
    selector, connection = plan.selector, reading.connection
    is_named = cache(selector.is_mentioned_in)
    not_theirs = {*reading.policy.kinds, *(scope for scope in labels.scopes(connection) if not selector.covers(scope))}
    rows = labels.rows(connection)
    plan.named_labels.extend(number for number, text, _, _ in rows if is_named(text) and text not in not_theirs)

    @cache
    def is_emptied(scope: str) -> bool:
        return all(number in plan.reasons for number in memories.numbers_in(connection, scope))

    # While a scope has memories, its stubs lead other erasures to them.
    swept = (stub for stub in stubs.every(connection) if is_named(stub.scope) and selector.covers(stub.scope))
    plan.stubs.update((stub.number, stub.id) for stub in swept if is_emptied(stub.scope))


def _consider_logs(reading: Reading, plan: Plan) -> None:
    selector = plan.selector
    gone = {*plan.touched.values(), *plan.stubs.values()}
    for row in side_tables.every(reading.connection):
        tag = {By.SCOPE: row.scope, By.RUN: row.run, By.REQUEST: row.request}.get(selector.by, "")
        named = selector.is_value(tag) or any(map(selector.is_mentioned_in, (row.scope, *row.strings)))
        if not gone.isdisjoint(row.memories) or (named and selector.covers(row.scope)):
            plan.side_rows.append((row.table, row.number))


def _consider_notes(reading: Reading, plan: Plan) -> None:
    selector, chain = plan.selector, reading.chain
    # A receipt repeats its erasure's note, and lists the paths of backups. The two are erased together.
    receipts = map(stored_object, decisions.receipts(reading.connection).values())
    paths = {receipt.get("erasure"): "\n".join(strings_in(_paths_in(receipt))) for receipt in receipts}
    for seq, note in decisions.notes(reading.connection).items():
        if seq in chain.holds or not any(map(selector.is_mentioned_in, (note.reason, paths.get(seq, "")))):
            continue
        decision = chain.genuine.get(seq)
        about = reading.records([decision.memory_id] if decision else [])
        if all(selector.covers(r.scope) and r.number not in plan.reasons and r.number not in plan.held for r in about):
            plan.notes_erased.append(seq)


def _paths_in(receipt: dict[str, object]) -> list[object]:
    copies = receipt.get("copies")
    return [copy.get("path") for copy in copies if isinstance(copy, dict)] if isinstance(copies, list) else []


def _consider_papers(reading: Reading, plan: Plan) -> None:
    selector = plan.selector
    for request in stored_requests(reading):
        if selector.by is By.SCOPE and selector.is_value(request.scope):
            plan.requests.append(request.number)
        elif any(
            map(
                selector.is_mentioned_in,
                (*request.names, request.scope, request.note, request.extension, request.outcome),
            )
        ):
            needed = request.is_open and is_about(request, selector) and not answers(selector, request)
            needed |= request.is_open and is_about(request, selector) and bool(plan.undecided)
            (plan.requests_kept if needed else plan.requests).append(request.number)
    exports = bodies(reading, EXPORT).items() if selector.names else ()
    plan.exports.extend(number for number, export in exports if selector.is_mentioned_in(export["path"]))


def is_about(request: Request, selector: Selector) -> bool:
    return any(map(selector.is_mentioned_in, request.names))


def answers(selector: Selector, request: Request) -> bool:
    """Whether this erasure leaves nothing of the request to do."""
    others_done = len(request.receipts) >= len(request.stores)
    wide_enough = selector.within in (None, request.scope)
    every_name = all(map(selector.is_mentioned_in, request.names))
    return request.kind is RequestKind.ERASURE and others_done and wide_enough and every_name
