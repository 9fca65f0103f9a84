"""All that an erasure would do, worked out before anything is changed."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePath

from ebbing.engine.hold_coverage import aims, held_ids
from ebbing.engine.ledger_sync import first_made, number_of
from ebbing.engine.signed_records import EXPORT, ORGANISATION, bodies, stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.identities import changes_naming, known_as
from ebbing.erasure.mentions import Mention
from ebbing.erasure.reach import MatchReason, Reach
from ebbing.erasure.selector import Selector, SelectorKind
from ebbing.erasure.side_records import Bystanders, Fate, SideRecord, SideRecordKind
from ebbing.erasure.undecided import Earlier
from ebbing.model.display import counted, listed, memories_counted
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.moments import NEVER
from ebbing.model.names import Name
from ebbing.model.records import Source, stored_object
from ebbing.model.requests import Request
from ebbing.model.words import strings_in, words
from ebbing.storage.sql import batches

LOG_KINDS = {"recalls": SideRecordKind.LOG, "approvals": SideRecordKind.APPROVAL}
_RESTS = {
    SideRecordKind.SOURCE: SideRecordKind.SOURCE_REST,
    SideRecordKind.NOTE: SideRecordKind.NOTE_REST,
    SideRecordKind.LOG: SideRecordKind.LOG_REST,
    SideRecordKind.REQUEST: SideRecordKind.REQUEST_REST,
    SideRecordKind.EXPORT: SideRecordKind.EXPORT_REST,
}
_NAMED_THEM = "loses what else stands for the subject"
_NAMES_THEM, _OTHERS_TOO = "names the subject", "names the subject and someone else"


@dataclass(frozen=True)
class ErasurePlan:
    """Memories are given by number. It holds no text but the terms of `possible`."""

    selector: Selector
    ids: dict[int, int] = field(default_factory=dict)  # of all below, in the order of the preview
    erased: dict[int, MatchReason] = field(default_factory=dict)
    redacted: dict[int, MatchReason] = field(default_factory=dict)
    spared: dict[int, MatchReason] = field(default_factory=dict)
    held: dict[int, MatchReason] = field(default_factory=dict)  # would go, but for a legal hold
    offered: dict[int, MatchReason] = field(default_factory=dict)
    undecided: dict[int, MatchReason] = field(default_factory=dict)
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
    restrictions: list[int] = field(default_factory=list)  # those that lose their names, by decision
    identities: list[int] = field(default_factory=list)  # merges and splits that lose the name
    entries: dict[str, SideRecord] = field(default_factory=dict)  # all that is listed besides memories, by id
    moot: set[str] = field(default_factory=set)  # entries that another choice has taken off the list
    newest: int = 0
    earlier: Earlier = field(default_factory=Earlier)  # the steps of this erasure so far
    prefix: str = ""  # of the entries' ids, as the officer sees them

    @property
    def chosen(self) -> dict[str, str]:
        """The fates that the officer chose for this store's entries."""
        split = ((id_.rpartition("/"), fate) for id_, fate in self.selector.choices.entries.items())
        return {id_: fate for (store, slash, id_), fate in split if store + slash == self.prefix}

    def entries_of(self, kind: SideRecordKind, fate: Fate) -> list[int]:
        return [entry.number for entry in self.entries.values() if (entry.kind, entry.fate) == (kind, fate)]

    @property
    def organisation(self) -> list[int]:
        """Its details lose the name, as of a data protection officer who has left."""
        return [
            *self.entries_of(SideRecordKind.ORGANISATION, Fate.REDACTED),
            *self.entries_of(SideRecordKind.ORGANISATION, Fate.ERASED),
        ]

    @property
    def entries_kept(self) -> int:
        """Those that go on naming the subject. A hold that keeps memories is told of anyway."""
        kept = (Fate.SPARED,) if self.held else (Fate.SPARED, Fate.HELD)
        return sum(entry.fate in kept and not entry.is_possible for entry in self.entries.values())

    @property
    def undecided_entries(self) -> list[str]:
        return [id_ for id_, entry in self.entries.items() if entry.fate is Fate.POSSIBLE]

    @property
    def has_matches(self) -> bool:
        """Whether anything is or may be theirs."""
        return bool(self.is_theirs or self.spared or any(self.mention_counts.values()))

    @property
    def is_theirs(self) -> bool:
        """Whether it takes or holds anything that agents wrote or were given about the subject."""
        return bool(self.found or self.stubs or self.sources_erased or self.sources_redacted or self.side_rows)

    @property
    def derived(self) -> int:
        return sum(why is MatchReason.DERIVED for why in self.erased.values())

    @property
    def touched(self) -> dict[int, int]:
        """The ids, by number, of the memories that are erased or redacted."""
        return {number: self.ids[number] for number in (*self.erased, *self.redacted)}

    @property
    def found(self) -> int:
        return len(self.erased) + len(self.redacted) + len(self.held)

    @property
    def is_empty(self) -> bool:
        return not (self.erased or self.redacted or self.held or self._others())

    @property
    def by_fate(self) -> dict[Fate, dict[int, MatchReason]]:
        parts = (self.erased, self.redacted, self.held, self.spared, self.offered, self.undecided)
        return dict(zip(Fate, parts, strict=True))

    @property
    def groups(self) -> dict[Mention, list[int]]:
        """The ids of the possible mentions, for `Choices.deciding`. The likeliest group comes first."""
        groups: dict[Mention, list[int]] = {}
        for number, mention in self.possible.items():
            groups.setdefault(mention, []).append(self.ids[number])
        return groups

    @property
    def mention_counts(self) -> dict[str, int]:
        """How many possible mentions are taken, judged to be someone else's, and undecided."""
        fates = [entry.fate for entry in self.entries.values() if entry.is_possible]
        spared = len(self.possible.keys() & self.spared.keys()) + fates.count(Fate.SPARED)
        undecided = len(self.undecided) + fates.count(Fate.POSSIBLE)
        return {"taken": len(self.possible) + len(fates) - spared - undecided, "spared": spared, "undecided": undecided}

    def reason(self, number: int) -> str:
        """Why it is listed, in plain words."""
        return self.possible[number].why if number in self.possible else self.why(number)

    def fate(self, number: int) -> Fate:
        return next(fate for fate, part in self.by_fate.items() if number in part)

    def why(self, number: int) -> MatchReason:
        return self.by_fate[self.fate(number)][number]

    @property
    def summary(self) -> str:
        where = f"the scope {self.selector.within}" if self.selector.within else "any scope"
        left = self.mention_counts["undecided"]
        undecided = f"{counted(left, 'possible mention')} must be decided before it is complete."
        if self.is_empty and left:
            return f"Nothing in {where} is certainly theirs. {undecided}"
        if self.is_empty:
            return "All that matches is unticked." if self.spared else f"Nothing in {where} matches."
        taken = memories_counted(len(self.erased)) + (f" ({self.derived:,} of them derived)" if self.derived else "")
        sentences = [f"This would erase {listed([taken, *self._others()])}, with all revisions."]
        for part, sentence in (
            (self.redacted, "It redacts {}."),
            (self.spared, "It spares {}."),
            (self.held, "A legal hold keeps {} until it is released."),
            (self.offered, "It leaves {} from runs that had recalled them."),
        ):
            sentences += [sentence.format(memories_counted(len(part)))] if part else []
        return " ".join([*sentences, undecided] if left else sentences)

    def _others(self) -> list[str]:
        counts = (
            ("text in ", len(self.sources_erased) + len(self.sources_redacted), "source", ""),
            ("", len(self.notes_erased), "review note", ""),
            ("", len(self.side_rows), "log entry", "log entries"),
            ("the tags of ", len(self.stubs), "swept memory", "swept memories"),
            ("the name in ", len(self.requests) + len(self.exports), "register entry", "register entries"),
            ("the name in ", len(self.entries_of(SideRecordKind.NOTE, Fate.REDACTED)), "review note", ""),
            ("the name in ", len(self.entries_of(SideRecordKind.LOG, Fate.REDACTED)), "log entry", "log entries"),
            ("the name in ", len(self.organisation), "record of the organisation's details", ""),
            ("the name in ", len(self.restrictions), "restriction", ""),
            ("the name of ", len(self.entries_of(SideRecordKind.SCOPE, Fate.ERASED)), "scope", ""),
            ("the name of ", len(self.entries_of(SideRecordKind.AGENT, Fate.ERASED)), "agent", ""),
            ("the name in ", len(self.identities), "merge or split", "merges or splits"),
        )
        return [lead + counted(count, one, many) for lead, count, one, many in counts if count]


def plan_erasure(tx: ReadTransaction, selector: Selector) -> ErasurePlan:
    selector = known_as(tx, selector)
    reach = Reach(tx, selector)
    prefix = selector.entry_prefix(tx.chain.store_id)
    if chosen := {prefix + id_: fate for id_, fate in reach.earlier.entries.items()}:
        selector = replace(selector, choices=replace(selector.choices, entries={**chosen, **selector.choices.entries}))
    plan = ErasurePlan(selector, newest=tx.tables.next_number("memories") - 1, earlier=reach.earlier, prefix=prefix)
    _sort_memories(tx, plan, reach)
    people = Bystanders(tx, selector)
    with_sources: dict[str, bool] = {}  # by scope, whether any stays
    for source in tx.tables.sources.each(tx.tables.sources.numbers()):
        if selector.covers(source.scope):
            _consider_source(tx, plan, people, reach, source)
            _consider_source_name(tx, plan, reach, source)
            with_sources[source.scope] = with_sources.get(source.scope) or plan.sources_erased[-1:] != [source.number]
    scopes = _consider_scopes(tx, plan, reach, with_sources) if selector.names or selector.terms else {}
    _consider_agents(tx, plan, reach, scopes)
    _consider_logs(tx, plan, people, reach, scopes)
    if selector.names or selector.terms:
        _consider_notes(tx, plan, people, reach)
        _consider_labels(tx, plan, scopes)
    _consider_papers(tx, plan, people, reach)
    _consider_orders(tx, plan, people)
    plan.identities.extend(change.number for change in changes_naming(tx, selector))
    return plan


def numbers_taken(tx: ReadTransaction, selector: Selector) -> list[int]:
    """The memories that the plan would erase. While no possible mention is taken, none need be looked for."""
    plan = ErasurePlan(selector := known_as(tx, selector))
    takes_some = bool(selector.choices.added or selector.choices.redacted or selector.choices.take_rest)
    _sort_memories(tx, plan, Reach(tx, selector, with_possible=takes_some))
    return list(plan.erased)


def check_choices(selector: Selector, plans: Iterable[ErasurePlan]) -> None:
    """A mistyped id must not let through the erasure of what was meant to stay."""
    plans = list(plans)
    for entry in sorted(
        selector.choices.entries.keys() - {plan.prefix + id_ for plan in plans for id_ in (*plan.entries, *plan.moot)}
    ):
        raise InvalidInputError(f"The entry {entry} is not in this erasure's preview. Nothing was erased.")
    listed = {id_ for plan in plans for id_ in plan.ids.values()}
    for id_ in sorted({*selector.choices.spared, *selector.choices.redacted, *selector.choices.added} - listed):
        raise InvalidInputError(f"Memory {format_id(id_)} is not in this erasure's preview. Nothing was erased.")


def _sort_memories(tx: ReadTransaction, plan: ErasurePlan, reach: Reach) -> None:
    tables, choices = tx.tables, plan.selector.choices
    found, offered = reach.ticked()
    held = held_ids(tx)
    possible = dict.fromkeys(reach.possible, MatchReason.POSSIBLE)
    # A possible mention keeps its place in the list when it is decided.
    whys = {id_: why for id_, why in found.items() if id_ not in possible} | possible | offered | found
    for batch in batches(list(whys)):
        numbers = tables.memories.numbers_of(batch)
        swept = tables.stubs.with_ids(id_ for id_ in batch if id_ in found and id_ not in numbers)
        plan.stubs.update((stub.number, stub.id) for stub in swept)
        for id_ in filter(numbers.__contains__, batch):
            if id_ in possible:
                plan.possible[numbers[id_]] = reach.possible[id_]
            if id_ in possible and id_ not in found:
                fate = plan.undecided if reach.takes(id_) is None else plan.spared
            elif id_ not in found:
                fate = plan.offered
            elif id_ in choices.spared:
                fate = plan.spared
            elif id_ in choices.redone:  # any hold came later, and is on the redacted wording
                fate = plan.redacted
            elif id_ in held:
                fate = plan.held
            else:
                fate = plan.redacted if id_ in choices.redacted else plan.erased
            fate[numbers[id_]], plan.ids[numbers[id_]] = whys[id_], id_


def _consider_source(tx: ReadTransaction, plan: ErasurePlan, people: Bystanders, reach: Reach, source: Source) -> None:
    selector = plan.selector
    mentioned = any(selector.is_mentioned_in(part) for version in source.versions for part in version[1:])
    named_in_text = selector.is_mentioned_in(source.name)
    named = named_in_text or (
        selector.by in (SelectorKind.REQUEST, SelectorKind.SOURCE) and selector.is_value(source.name)
    )
    pinning = tx.tables.sources.pinned_by(source.number)
    # A redaction drops the pins that name the person.
    staying = [n for n in pinning if n not in plan.erased and not (named_in_text and n in plan.redacted)]
    whole_scope = selector.by is SelectorKind.SCOPE and bool(selector.value)
    terms = reach.terms_in(f"{SideRecordKind.SOURCE}:{source.number}", _parts(source))
    is_held = any(number in plan.held for number in staying)

    def left(entry: SideRecord) -> list[str]:
        return _parts(people.within(entry).source_without(source, entry.fate))

    # A source that never got a version exists only because memories pinned it.
    if not staying and (named or whole_scope or (pinning and not source.versions)):
        why = "is named after the subject" if named_in_text else "goes with its memories"
        entry = SideRecord(
            SideRecordKind.SOURCE, source.number, Fate.ERASED, why, bool(mentioned and not named), people.sure(terms)
        )
        if (fate := _listed(plan, entry)) is not Fate.SPARED:
            (plan.sources_erased if fate is Fate.ERASED else plan.sources_redacted).append(source.number)
        if fate is Fate.REDACTED:
            _consider_rest(plan, people, reach, plan.entries[entry.id], left)
    elif mentioned and not is_held:
        texts = (version.text for version in source.versions if selector.is_mentioned_in(version.text))
        shared = not named_in_text and any(map(people.named_in, texts))
        fate, why = (Fate.REDACTED, _OTHERS_TOO) if shared else (Fate.ERASED, _NAMES_THEM)
        entry = SideRecord(SideRecordKind.SOURCE, source.number, fate, why, terms=people.sure(terms))
        if _listed(plan, entry) is not Fate.SPARED:
            plan.sources_redacted.append(source.number)
            _consider_rest(plan, people, reach, plan.entries[entry.id], left)
    elif mentioned or reach.hashes_of(f"{SideRecordKind.SOURCE_REST}:{source.number}"):
        # The name waits for a release, or went in an earlier step.
        entry = SideRecord(SideRecordKind.SOURCE, source.number, Fate.REDACTED, _NAMED_THEM)
        if _consider_rest(plan, people, reach, entry, left, Fate.HELD if is_held else Fate.REDACTED):
            plan.sources_redacted.append(source.number)
    elif terms:
        fate = _possibly(plan, SideRecordKind.SOURCE, source.number, terms, Fate.HELD if is_held else Fate.REDACTED)
        plan.sources_redacted.extend([source.number] if fate is Fate.REDACTED else [])
    if terms:
        plan.moot.add(f"{SideRecordKind.SOURCE_REST}:{source.number}")


def _parts(source: Source) -> list[str]:
    return [part for version in source.versions for part in version[1:] if part]


def _consider_rest(
    plan: ErasurePlan,
    people: Bystanders,
    reach: Reach,
    entry: SideRecord,
    left: Callable[[SideRecord], list[str]],
    taken: Fate = Fate.REDACTED,
    others: Collection[str] = (),
) -> bool:
    """Lists a nickname, a shared first name or a learned id that outlasts the name. Returns whether it is struck."""
    kind, texts = _RESTS[entry.kind], left(entry)
    found = _without(reach.terms_in(f"{kind}:{entry.number}", texts), others)
    terms = tuple(term for term in found if any(map(people.within(replace(entry, terms=(term,))).mentions, texts)))
    plan.moot.add(entry.id)
    if not terms or _possibly(plan, kind, entry.number, terms, taken) is not Fate.REDACTED:
        return False
    plan.entries[entry.id] = replace(entry, terms=(*entry.terms, *terms))
    return True


def _without(terms: tuple[str, ...], others: Collection[str]) -> tuple[str, ...]:
    """Those that share no word with these names of someone else."""
    theirs = {word for name in others for word in words(name)}
    return tuple(term for term in terms if theirs.isdisjoint(words(term)))


def _masking(people: Bystanders, *texts: str) -> Callable[[SideRecord], list[str]]:
    return lambda entry: list(map(people.within(entry).masked, texts))


def _consider_source_name(tx: ReadTransaction, plan: ErasurePlan, reach: Reach, source: Source) -> None:
    """A source cannot be renamed, so taking it erases it."""
    id_, number = f"{SideRecordKind.SOURCE_NAME}:{source.number}", source.number
    if plan.selector.is_mentioned_in(source.name) or not (terms := reach.terms_in(id_, [source.name])):
        return
    if plan.sources_erased[-1:] == [number]:
        plan.moot.add(id_)
        return
    staying = [n for n in tx.tables.sources.pinned_by(number) if n not in plan.erased]
    is_held = any(n in plan.held for n in staying)
    if (
        _possibly(plan, SideRecordKind.SOURCE_NAME, number, terms, Fate.HELD if is_held else Fate.ERASED)
        is not Fate.ERASED
    ):
        return
    if staying:
        why = f"has “{terms[0]}” in its name, which stays until the memories pinned to it are erased"
        plan.entries[id_] = replace(plan.entries[id_], fate=Fate.POSSIBLE, why=why)
        return
    plan.sources_erased.append(number)
    if plan.sources_redacted[-1:] == [number]:
        plan.sources_redacted.pop()


def _consider_scopes(
    tx: ReadTransaction, plan: ErasurePlan, reach: Reach, with_sources: dict[str, bool]
) -> dict[str, bool]:
    """Lists those whose names may be the subject's. Returns, for every label, whether it is taken."""
    selector, tables = plan.selector, tx.tables
    scopes, taken = {*tables.labels.scopes(), *with_sources}, {}

    @cache
    def noted() -> set[str]:
        gone = set(plan.touched.values())
        logged = {row.scope for row in tables.side_tables.every() if gone.isdisjoint(row.memories)}
        return logged | {stub.scope for stub in tables.stubs.every() if stub.number not in plan.stubs}

    for number, text, _, _ in tables.labels.rows():
        id_, taken[text] = f"{SideRecordKind.SCOPE}:{number}", False
        is_sought = (text in scopes or reach.hashes_of(id_)) and selector.covers(text)
        if not is_sought or selector.is_mentioned_in(text) or not (terms := reach.terms_in(id_, [text])):
            continue
        stays = with_sources.get(text) or any(n not in plan.erased for n in tables.memories.numbers_in(text))
        if stays or reach.hashes_of(id_) or text in noted():
            taken[text] = _possibly(plan, SideRecordKind.SCOPE, number, terms, Fate.ERASED) is Fate.ERASED
        else:  # the name goes with the last thing in it
            plan.moot.add(id_)
    return taken


def _consider_agents(tx: ReadTransaction, plan: ErasurePlan, reach: Reach, taken: dict[str, bool]) -> None:
    """As for scopes. `taken` has every label, and is brought up to date."""
    selector, tables = plan.selector, tx.tables

    @cache
    def logged() -> set[str]:
        gone = set(plan.touched.values())
        rows = (row for row in tables.side_tables.every() if selector.covers(row.scope))
        return {row.texts[0] for row in rows if gone.isdisjoint(row.memories)}

    for number, text, _, _ in tables.labels.rows() if taken else ():
        id_ = f"{SideRecordKind.AGENT}:{number}"
        is_settled = f"{SideRecordKind.SCOPE}:{number}" in plan.entries or text in tx.policy.kinds
        if is_settled or selector.is_mentioned_in(text) or not (terms := reach.terms_in(id_, [text])):
            continue
        used = set(tables.labels.acted_on(number))
        if selector.within:
            used.intersection_update(tables.memories.numbers_in(selector.within))
        # The name goes with the last memory that has it, if this erasure takes that.
        goes = not used.isdisjoint(plan.erased) and not tables.memories.ids_of(used - plan.erased.keys())
        if (used and not goes) or reach.hashes_of(id_) or text in logged():
            taken[text] = _possibly(plan, SideRecordKind.AGENT, number, terms, Fate.ERASED) is Fate.ERASED
        else:
            plan.moot.add(id_)


def _consider_labels(tx: ReadTransaction, plan: ErasurePlan, scopes: dict[str, bool]) -> None:
    selector, tables = plan.selector, tx.tables

    @cache
    def is_named(text: str) -> bool:
        return scopes.get(text) or selector.is_mentioned_in(text)

    not_theirs = {*tx.policy.kinds, *(scope for scope in tables.labels.scopes() if not selector.covers(scope))}
    rows = tables.labels.rows()
    plan.named_labels.extend(number for number, text, _, _ in rows if is_named(text) and text not in not_theirs)

    @cache
    def is_emptied(scope: str) -> bool:
        return all(number in plan.erased for number in tables.memories.numbers_in(scope))

    # While a scope has memories, its stubs lead other erasures to them.
    swept = (stub for stub in tables.stubs.every() if is_named(stub.scope) and selector.covers(stub.scope))
    plan.stubs.update((stub.number, stub.id) for stub in swept if is_emptied(stub.scope))


def _consider_logs(
    tx: ReadTransaction, plan: ErasurePlan, people: Bystanders, reach: Reach, scopes: dict[str, bool]
) -> None:
    selector = plan.selector
    gone = {*plan.touched.values(), *plan.stubs.values()}
    # A surname that no memory will have can only be theirs, as when an agent has deleted the memory that had it.
    parts = {word for name in selector.names if type(name) is Name for word in words(name.given) if len(word) > 2}
    lone = {part for part in people.unshared(parts) if not tx.tables.search.is_held(part, plan.touched)}
    for row in tx.tables.side_tables.every():
        tag = {SelectorKind.SCOPE: row.scope, SelectorKind.RUN: row.run, SelectorKind.REQUEST: row.request}.get(
            selector.by, ""
        )
        is_tagged = selector.is_value(tag) or scopes.get(row.scope) or scopes.get(row.texts[0])
        named = is_tagged or any(map(selector.is_mentioned_in, (row.scope, *row.strings)))
        in_part = bool(lone) and not named and row.table == "recalls" and people.is_alone_in(row.texts[-1], lone)
        gave = not gone.isdisjoint(row.memories)
        kind, is_sought = LOG_KINDS[row.table], selector.covers(row.scope) and not (gave or in_part)
        # A label has an entry of its own.
        said = (*(name for name in (row.scope, row.texts[0]) if name not in scopes), *row.texts[1:])
        terms = reach.terms_in(f"{kind}:{row.number}", said) if is_sought else ()
        rest, left = f"{SideRecordKind.LOG_REST}:{row.number}", _masking(people, row.texts[-1])
        plan.moot.update([rest] if kind is SideRecordKind.LOG and (terms or reach.hashes_of(rest)) else [])
        if kind is SideRecordKind.LOG and is_sought and not named and reach.hashes_of(rest):
            _consider_rest(plan, people, reach, SideRecord(kind, row.number, Fate.REDACTED, _NAMED_THEM), left)
        elif terms and not named:
            if _possibly(plan, kind, row.number, terms, Fate.ERASED) is Fate.ERASED:
                plan.side_rows.append((row.table, row.number))
        elif gave or ((named or in_part) and selector.covers(row.scope)):
            why = "has a part of the name" if in_part else _NAMES_THEM
            why = "involves one of these memories" if gave else why
            # An approval is signed for one exact call. Only a recall's query is free text.
            tags = (row.scope, *row.strings[:-1])
            free = kind is SideRecordKind.LOG and not (
                gave or in_part or is_tagged or any(map(selector.is_mentioned_in, tags))
            )
            entry = SideRecord(kind, row.number, Fate.ERASED, why, free, people.sure(terms))
            if (fate := _listed(plan, entry)) is Fate.ERASED:
                plan.side_rows.append((row.table, row.number))
            elif fate is Fate.REDACTED:
                _consider_rest(plan, people, reach, plan.entries[entry.id], left)


def _consider_notes(tx: ReadTransaction, plan: ErasurePlan, people: Bystanders, reach: Reach) -> None:
    selector, chain = plan.selector, tx.chain
    # A receipt repeats its erasure's note, and lists the paths of backups. The two are erased together.
    receipts = map(stored_object, tx.tables.decisions.receipts().values())
    paths = {receipt.get("erasure"): "\n".join(strings_in(_paths_in(receipt))) for receipt in receipts}
    for seq, note in tx.tables.decisions.notes().items():
        decision = chain.genuine.get(seq)
        free = decision is not None and decision.action != Action.ERASURE
        terms = reach.terms_in(f"{SideRecordKind.NOTE}:{seq}", [note.reason]) if free and note.reason else ()
        named = any(map(selector.is_mentioned_in, (note.reason, paths.get(seq, ""))))
        if seq in chain.holds and terms and plan.held and not named:
            _possibly(plan, SideRecordKind.NOTE, seq, terms, Fate.HELD)
        was_named = not named and reach.hashes_of(f"{SideRecordKind.NOTE_REST}:{seq}")
        if seq in chain.holds or not (named or terms or was_named):
            continue
        plan.moot.update((f"{SideRecordKind.NOTE}:{seq}", f"{SideRecordKind.NOTE_REST}:{seq}") if terms else ())

        def left(entry: SideRecord, reason: str = note.reason) -> list[str]:
            return [people.within(entry).redacted(reason)]

        about = tx.records([decision.memory_id] if decision else [])
        if all(selector.covers(r.scope) and r.number not in plan.erased and r.number not in plan.held for r in about):
            if was_named:
                _consider_rest(
                    plan, people, reach, SideRecord(SideRecordKind.NOTE, seq, Fate.REDACTED, _NAMED_THEM), left
                )
                continue
            if not named:
                _possibly(plan, SideRecordKind.NOTE, seq, terms, Fate.REDACTED)
                continue
            shared = free and people.named_in(note.reason)
            fate, why = (Fate.REDACTED, _OTHERS_TOO) if shared else (Fate.ERASED, _NAMES_THEM)
            entry = SideRecord(SideRecordKind.NOTE, seq, fate, why, free, people.sure(terms))
            if (fate := _listed(plan, entry)) is Fate.ERASED:
                plan.notes_erased.append(seq)
            elif fate is Fate.REDACTED:
                _consider_rest(plan, people, reach, plan.entries[entry.id], left)


def _paths_in(receipt: dict[str, object]) -> list[object]:
    copies = receipt.get("copies")
    return [copy.get("path") for copy in copies if isinstance(copy, dict)] if isinstance(copies, list) else []


def _consider_papers(tx: ReadTransaction, plan: ErasurePlan, people: Bystanders, reach: Reach) -> None:
    selector = plan.selector
    for request in stored_requests(tx):
        said = any(map(selector.is_mentioned_in, (request.scope, *request.texts)))
        if selector.by is SelectorKind.SCOPE and selector.is_value(request.scope):
            entry = SideRecord(
                SideRecordKind.REQUEST, request.number, Fate.ERASED, "was made in the scope", can_redact=False
            )
        elif people.are_theirs(request.names):
            if request.is_open and not answers(plan, request):
                plan.requests_kept.append(request.number)
                continue
            entry = SideRecord(
                SideRecordKind.REQUEST, request.number, Fate.ERASED, "is the subject's, and loses their names"
            )
        elif not said and any(map(selector.is_mentioned_in, request.names)):
            entry = SideRecord(
                SideRecordKind.REQUEST, request.number, Fate.SPARED, "seems to be someone else's, who shares a name"
            )
        else:
            entry = SideRecord(
                SideRecordKind.REQUEST, request.number, Fate.REDACTED, "is someone else's, and names the subject"
            )
            if _consider_paper(plan, people, reach, entry, request.texts, named=said, others=request.names):
                plan.requests.append(request.number)
            continue
        # Even if it is spared, an open request is answered by this erasure.
        if _listed(plan, entry) is not Fate.SPARED or (request.is_open and entry.fate is Fate.ERASED):
            plan.requests.append(request.number)
    for number, export in bodies(tx, EXPORT).items() if selector.names or selector.terms else ():
        entry = SideRecord(SideRecordKind.EXPORT, number, Fate.REDACTED, _NAMES_THEM)
        named = selector.is_mentioned_in(export["path"])
        if _consider_paper(plan, people, reach, entry, (PurePath(export["path"]).stem,), named=named):
            plan.exports.append(number)
    for number, details in bodies(tx, ORGANISATION).items():
        if any(map(selector.is_mentioned_in, details.values())):
            _listed(plan, SideRecord(SideRecordKind.ORGANISATION, number, Fate.REDACTED, _NAMES_THEM))


def _consider_paper(
    plan: ErasurePlan,
    people: Bystanders,
    reach: Reach,
    entry: SideRecord,
    texts: tuple[str, ...],
    *,
    named: bool,
    others: Collection[str] = (),
) -> bool:
    """Someone else's request, or an export's file name. Returns whether it changes."""
    terms, rest = _without(reach.terms_in(entry.id, texts), others), f"{_RESTS[entry.kind]}:{entry.number}"
    left = _masking(people, *texts)
    plan.moot.update([rest] if terms else [])
    if named:
        if _listed(plan, replace(entry, terms=people.sure(terms))) is Fate.SPARED:
            return False
        _consider_rest(plan, people, reach, plan.entries[entry.id], left, others=others)
        return True
    if reach.hashes_of(rest):  # the name went in an earlier step
        return _consider_rest(plan, people, reach, replace(entry, why=_NAMED_THEM), left, others=others)
    return bool(terms) and _possibly(plan, entry.kind, entry.number, terms, Fate.REDACTED) is Fate.REDACTED


def _consider_orders(tx: ReadTransaction, plan: ErasurePlan, people: Bystanders) -> None:
    """A hold keeps its names until it is released. So does a restriction that reaches further than the erasure."""
    selector = plan.selector
    for seq, aim in aims(tx).items():
        order = tx.chain.genuine[seq]
        if first_made(order) > selector.written_by or not aim.names:
            continue
        if aim.by == SelectorKind.SUBJECT:
            named = people.are_theirs(aim.names)
        else:
            named = (aim.by == selector.by != SelectorKind.ID and selector.is_value(aim.names[0])) or any(
                map(selector.is_mentioned_in, aim.names)
            )
        if not (named or (selector.by is SelectorKind.SCOPE and selector.is_value(aim.scope or ""))):
            continue
        if seq in tx.chain.holds:
            _listed(
                plan,
                SideRecord(
                    SideRecordKind.HOLD, number_of(order), Fate.HELD, "keeps the name until it is released", False
                ),
            )
            continue
        wider = selector.within not in (None, aim.scope) and (aim.by, aim.names[0]) != (
            SelectorKind.SCOPE,
            selector.within,
        )
        fate, why = (Fate.SPARED, "also covers other scopes") if wider else (Fate.ERASED, _NAMES_THEM)
        if (
            _listed(plan, SideRecord(SideRecordKind.RESTRICTION, number_of(order), fate, why, can_redact=False))
            is Fate.ERASED
        ):
            plan.restrictions.append(seq)


def _listed(plan: ErasurePlan, entry: SideRecord) -> Fate:
    """Notes it with the fate that the officer chose, if any, and returns that."""
    fate = Fate(plan.selector.choices.entries.get(plan.prefix + entry.id, entry.fate))
    fate = entry.fate if fate is Fate.POSSIBLE else fate  # it has gained the name since an earlier step
    if plan.selector.written_by == NEVER and fate is not entry.fate:
        if entry.fate is Fate.HELD:
            raise InvalidInputError(f"A legal hold keeps {entry.id} until it is released.")
        if fate is Fate.REDACTED and not entry.can_redact:
            raise InvalidInputError(f"The entry {entry.id} cannot be redacted, only spared or erased.")
    elif entry.fate is Fate.HELD or (fate is Fate.REDACTED and not entry.can_redact):
        fate = entry.fate  # in a replay, the number may be another entry's
    plan.entries[entry.id] = replace(entry, fate=fate)
    return fate


def _possibly(plan: ErasurePlan, kind: SideRecordKind, number: int, terms: tuple[str, ...], taken: Fate) -> Fate:
    """Notes an entry that may be about the subject. `taken` is its fate if it is; a held one waits for the release."""
    choices = plan.selector.choices
    rest = {None: Fate.POSSIBLE, True: taken, False: Fate.SPARED}[choices.take_rest]
    fate = Fate(choices.entries.get(f"{plan.prefix}{kind}:{number}", rest))
    fate = fate if fate in (Fate.POSSIBLE, Fate.SPARED) else taken
    entry = SideRecord(kind, number, fate, f"has “{terms[0]}”, so it may be theirs", False, terms, taken)
    plan.entries[entry.id] = entry
    return fate


def answers(plan: ErasurePlan, request: Request) -> bool:
    """Whether this erasure leaves nothing of the request to do."""
    selector = plan.selector
    wide_enough = selector.within in (None, request.scope)
    every_name = all(selector.is_mentioned_in(name) or selector.is_tag(name) for name in request.names)
    found, undecided = plan.has_matches, bool(plan.mention_counts["undecided"])
    if selector.written_by != NEVER:
        # A replay does as the erasure did, since an older file lacks the officer's choices and other stores' receipts.
        if fate := selector.choices.entries.get(f"{SideRecordKind.REQUEST}:{request.number}"):
            return fate != Fate.HELD and request.kind.can_erase
        found = True
    return wide_enough and every_name and request.is_closed_by_erasure(found=found, undecided=undecided)
