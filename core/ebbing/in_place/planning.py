"""Finding all that an erasure reaches in another product's store: the memories, and what else it kept of them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ebbing.erasure.matching import Why
from ebbing.erasure.selector import By, Choices, Selector
from ebbing.formats.foreign import ForeignMemory, Source
from ebbing.formats.naming import DEFAULT_SCOPE, shown_id
from ebbing.in_place.matching import names_in, why_taken
from ebbing.in_place.product import RECORD, Product, Row
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import InvalidInputError, UnknownMemoryError
from ebbing.model.ids import parse_id
from ebbing.model.progress import Progress
from ebbing.model.words import words

BELONGS = "belongs to one of these"
NAMED = "uses part of the subject's name"
UNOWNED = "deleted, and may be the subject's"
OFFERED = "its owner is not recorded"
_REPORT_EVERY = 5_000
_MOST_TWINS = 1 << 20


class Taken(NamedTuple):
    id: int  # as `list` shows it
    memory: ForeignMemory
    why: str


class Trace(NamedTuple):
    """A row that the product does not list as a memory."""

    row: Row
    why: str


@dataclass(frozen=True)
class Plan:
    selector: Selector
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    rewrites: bool  # erasing does some good even if no row matches
    memories: list[Taken] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    offered: list[Trace] = field(default_factory=list)  # they stay, unless the selector takes what is offered
    rows: list[Row] = field(default_factory=list)  # all that is to be deleted

    @property
    def is_empty(self) -> bool:
        return not self.rows

    @property
    def summary(self) -> str:
        summary = f"This would erase {memories_counted(len(self.memories))}"
        if self.traces:
            kinds = ", ".join(dict.fromkeys(trace.row.what for trace in self.traces))
            summary += f" and {counted(len(self.traces), 'other row')} ({kinds})"
        summary = "No row matches." if self.is_empty else f"{summary}."
        if self.is_empty and self.rewrites:
            summary += " Erasing would still clear the deleted text that lies in unused space."
        if self.offered:
            summary += f" It leaves {counted(len(self.offered), 'row')} of history whose owner is not recorded."
        return summary


def make_plan(source: Source, product: Product, selector: Selector, progress: Progress) -> Plan:
    if selector.by not in (By.SUBJECT, By.ID, By.SCOPE):
        raise InvalidInputError(f"The {source.title} records no {selector.by}s. Erase by subject or by id.")
    if selector.choices != Choices():
        raise InvalidInputError(f"Memories cannot be spared or redacted in the {source.title}. Erase them by id.")
    plan = Plan(
        selector, tuple(product.notes), tuple(filter(None, (*product.warnings, product.unchecked))), product.rewrites
    )
    groups: dict[Hashable, str] = {}
    offered: list[Row] = []
    if selector.covers(DEFAULT_SCOPE):
        if selector.by is By.ID:
            groups[product.group_of(_with_id(source, selector.value))] = Why.CHOSEN
        elif selector.by is By.SCOPE:
            groups = dict.fromkeys((row.group for row in _reported(product, progress)), Why.SCOPE)
        else:
            groups, offered = _about_subject(product, selector, progress)
    plan.offered.extend(Trace(row, OFFERED) for row in offered)
    if groups:
        _gather(plan, source, product, groups, progress)
    return plan


def _with_id(source: Source, shown: str) -> ForeignMemory:
    wanted = parse_id(shown)
    twins: Counter[int] = Counter()
    for memory in _memories(source):
        if 0 <= wanted - (first := shown_id(source, memory)) < _MOST_TWINS:
            if first + twins[first] == wanted:
                return memory
            twins[first] += 1
    raise UnknownMemoryError(shown)


def _about_subject(product: Product, selector: Selector, progress: Progress) -> tuple[dict[Hashable, str], list[Row]]:
    groups: dict[Hashable, str] = {}
    owners: set[str] = set()
    ownerless: dict[Hashable, list[Row]] = defaultdict(list)
    for row in _reported(product, progress):
        owners.update(row.owners)
        if why := why_taken(selector, row):
            groups.setdefault(row.group, why)
        elif row.ownerless:
            ownerless[row.group].append(row)
    if not ownerless:
        return groups, []

    # The product has already dropped these memories, so doubt is settled for the subject.
    own = {owner for owner in owners if selector.is_tag(owner) or selector.is_mentioned_in(owner)}
    names, others = names_in([*(name.given for name in selector.names), *own]), names_in(owners - own)
    offered = []
    for group, rows in ownerless.items():
        if group in groups:
            continue
        said = {word for row in rows for text in (row.text, *row.strings) for word in words(text)}
        if said & (names - others):
            groups[group] = NAMED
        elif own and any(row.deleted for row in rows) and not said & (others - names):
            groups[group] = UNOWNED
        elif selector.with_offered:
            groups[group] = OFFERED
        else:
            offered += rows
    return groups, offered


def _gather(plan: Plan, source: Source, product: Product, groups: dict[Hashable, str], progress: Progress) -> None:
    listed: set[Hashable] = set()
    twins: Counter[int] = Counter()
    for memory in _memories(source):
        if (group := product.group_of(memory)) in groups:
            first = shown_id(source, memory)
            why = Why.TAGGED if any(map(plan.selector.is_tag, memory.owners)) else groups[group]
            plan.memories.append(Taken(first + twins[first], memory, why))
            twins[first] += 1
            listed.add(group)
    for row in _reported(product, progress):
        follows = bool(row.follows) and all(group in groups for group in row.follows)
        if row.group in groups or follows:
            plan.rows.append(row)
            if row.what != RECORD or row.group not in listed:
                plan.traces.append(Trace(row, BELONGS if follows or row.group in listed else groups[row.group]))


def _memories(source: Source) -> Iterator[ForeignMemory]:
    return (row for row in source.rows() if isinstance(row, ForeignMemory))


def _reported(product: Product, progress: Progress) -> Iterator[Row]:
    for done, row in enumerate(product.rows()):
        if not done % _REPORT_EVERY:
            progress("Searching the rows", done, 0)
        yield row
