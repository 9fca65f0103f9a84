"""Working out all that an erasure would do, before anything is changed."""

from dataclasses import replace

from ebbing.engine.hold_coverage import held_ids
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.identities import changes_naming, with_identities
from ebbing.erasure.matcher import MatchReason, MemoryMatcher
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.selector import Selector
from ebbing.erasure.side_record_planner import SideRecordPlanner
from ebbing.storage.batches import batches


def plan_erasure(tx: ReadTransaction, selector: Selector) -> ErasurePlan:
    selector = with_identities(tx, selector)
    matcher = MemoryMatcher(tx, selector)
    prefix = selector.entry_prefix(tx.chain.store_id)
    if chosen := {prefix + id_: fate for id_, fate in matcher.earlier.entries.items()}:
        selector = replace(selector, choices=replace(selector.choices, entries={**chosen, **selector.choices.entries}))
    plan = ErasurePlan(selector, newest=tx.tables.memories.next_number() - 1, earlier=matcher.earlier, prefix=prefix)
    _plan_memories(tx, plan, matcher)
    SideRecordPlanner(tx, plan, matcher).fill()
    plan.identities.extend(change.number for change in changes_naming(tx, selector))
    return plan


def numbers_to_erase(tx: ReadTransaction, selector: Selector) -> list[int]:
    """The memories that the plan would erase. While no possible mention is taken, none need be looked for."""
    plan = ErasurePlan(selector := with_identities(tx, selector))
    takes_some = bool(selector.choices.added or selector.choices.redacted or selector.choices.take_rest)
    _plan_memories(tx, plan, MemoryMatcher(tx, selector, with_possible=takes_some))
    return list(plan.erased)


def _plan_memories(tx: ReadTransaction, plan: ErasurePlan, matcher: MemoryMatcher) -> None:
    tables, choices = tx.tables, plan.selector.choices
    found, offered = matcher.taken_and_offered()
    held = held_ids(tx)
    possible = dict.fromkeys(matcher.possible, MatchReason.POSSIBLE)
    # A possible mention keeps its place in the list when it is decided.
    reasons = {id_: why for id_, why in found.items() if id_ not in possible} | possible | offered | found
    for batch in batches(list(reasons)):
        numbers = tables.memories.numbers_of(batch)
        swept = tables.stubs.with_ids(id_ for id_ in batch if id_ in found and id_ not in numbers)
        plan.stubs.update((stub.number, stub.id) for stub in swept)
        for id_ in filter(numbers.__contains__, batch):
            if id_ in possible:
                plan.possible[numbers[id_]] = matcher.possible[id_]
            if id_ in possible and id_ not in found:
                fate = plan.undecided if matcher.takes(id_) is None else plan.spared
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
            fate[numbers[id_]], plan.ids[numbers[id_]] = reasons[id_], id_
