"""An erasure from start to receipt: delete, scrub, search the bytes, sign."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import held_ids
from ebbing.engine.known_paths import locate
from ebbing.engine.ledger_sync import made_in, noted_reference, token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure import mention_decisions, proof, undecided
from ebbing.erasure.deletion import Deletion
from ebbing.erasure.fragments import Fragments
from ebbing.erasure.history import unproved, waiting_on_holds, waiting_on_names
from ebbing.erasure.known_copies import known_backups
from ebbing.erasure.ledger_selector import names_still_stored, selector_for
from ebbing.erasure.pending_search import discard_searches, pending_search, saved_fragments, saved_searches
from ebbing.erasure.plan import ErasurePlan, check_choices, preview_outdated
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.proof import STEPS
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.erasure.side_records import Fate
from ebbing.erasure.store_receipt import issue_receipt
from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, StoreFileError
from ebbing.model.ids import format_id
from ebbing.model.moments import NEVER
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Decision, stored_object
from ebbing.signing.ledger import Ledger

Deletions = dict[int, Deletion]  # by the decision that ordered each
_FINDING, _DELETING = "Finding what to erase", "Deleting rows"
CANCELLABLE = (_FINDING, _DELETING)  # the steps at which raising from `progress` leaves the store as it was
_log = logging.getLogger("ebbing")


def erase(
    engine: Engine,
    reviewer: str,
    selector: Selector,
    *,
    previewed: ErasurePlan | None = None,
    reference: str | None = None,
    progress: Progress = no_progress,
) -> Receipt:
    """With `previewed`, it refuses to take any memory that the person did not see."""
    reference = selector.checked_reference(reference)
    deletions = delete(engine, reviewer, selector, reference, previewed=previewed, progress=progress)
    return prove(engine, reviewer, deletions, progress)[next(iter(deletions))]


def finish_erasures(
    engine: Engine, reviewer: str, progress: Progress = no_progress, *, at_most: Collection[int] | None = None
) -> list[Receipt]:
    """Take what a released hold or a name in use had kept, and scrub again after a crash or an open reader."""
    deletions: Deletions = {}
    with engine.read() as tx:
        tx.require_role(Action.ERASURE)
        unfinished = unfinished_erasures(tx)
        due = [(order, *next_step_of(engine.ledger, tx, order, ids)) for order, ids in _released(tx)]
    if not unfinished:
        clear_searches(engine)
        return []
    for order, selector, reference in due:
        deletions |= delete(engine, reviewer, selector, reference, at_most=at_most, extra=_continuing(order))
    return list(prove(engine, reviewer, deletions, progress).values())


def decide_mentions(engine: Engine, reviewer: str, choices: Choices, progress: Progress = no_progress) -> list[Receipt]:
    """Go on with the erasures that wait for decisions, without naming the person again."""
    steps = []
    with engine.read() as tx:
        tx.require_role(Action.ERASURE)
        waiting = undecided.undecided_memories(tx)
        for id_ in sorted((choices.added | choices.spared).difference(*waiting.values())):
            raise InvalidInputError(f"Memory {format_id(id_)} is not an undecided mention. Nothing was erased.")
        for entry in sorted(set(choices.entries).difference(*map(undecided.open_entries, waiting))):
            raise InvalidInputError(f"The entry {entry} is not an undecided mention. Nothing was erased.")
        if choices.take_rest is not None and len(waiting) > 1:
            raise InvalidInputError(
                f"{len(waiting)} erasures wait for decisions. Decide by id, or name the subject of the one you mean."
            )
        for order, ids in waiting.items():
            verdicts = {id_: choices.takes(id_) for id_ in ids}
            rest = {None: Fate.POSSIBLE, True: Fate.ERASED, False: Fate.SPARED}[choices.take_rest]
            fates = {id_: choices.entries.get(id_, rest) for id_ in undecided.open_entries(order)}
            if choices.take_rest is not None or {*verdicts.values(), *fates.values()} - {None, Fate.POSSIBLE}:
                steps.append(_deciding_step(engine.ledger, tx, order, verdicts, fates))
    deletions: Deletions = {}
    for selector, reference, extra in steps:
        deletions |= delete(engine, reviewer, selector, reference, extra=extra)
    return list(prove(engine, reviewer, deletions, progress).values()) if deletions else []


def _deciding_step(
    ledger: Ledger, tx: ReadTransaction, order: Decision, verdicts: dict[int, bool | None], fates: dict[str, str]
) -> tuple[Selector, str, dict[str, object]]:
    taken, spared, left = ([id_ for id_ in verdicts if verdicts[id_] is each] for each in (True, False, None))
    before = stored_object(order.detail)
    selector, reference = next_step_of(ledger, tx, order, [*taken, *before.get("held", ())])
    if len(selector.names) < len(before["person"]):  # the name alone, which may now be only a namesake's
        selector = replace(selector, value="", aliases=())
    choices = selector.choices.deciding([*before["judged"], *spared], False).deciding(taken, True)
    counts = before["possible"]
    still_open, kept = ([id_ for id_ in fates if fates[id_] == each] for each in (Fate.POSSIBLE, Fate.SPARED))
    possible = {
        "taken": counts["taken"] + len(taken) + len(fates) - len(still_open) - len(kept),
        "spared": counts["spared"] + len(spared) + len(kept),
        "undecided": counts["undecided"] - len(before["undecided"]) + len(left) - len(fates) + len(still_open),
    }
    # What derives from a taken one goes with it, unless it is spared.
    choices = choices.deciding(left, None)
    extra: dict[str, object] = {"possible": possible, "undecided": left, "judged": sorted([*before["judged"], *spared])}
    if fates:
        decided = {id_: fate for id_, fate in fates.items() if id_ not in still_open}
        extra |= {"open": still_open, "entries": {**before["entries"], **decided}}
        choices = replace(choices, entries={**choices.entries, **fates})
    return replace(selector, choices=choices, terms=before.get("terms", {})), reference, _continuing(order) | extra


def _continuing(order: Decision) -> dict[str, object]:
    detail = stored_object(order.detail)
    mentions = undecided.mentions_in(detail)
    decides = {"decides": [token_of(order)]} if mentions else {}
    return {"continues": order.seq, "named": detail.get("named", []), **mentions, **decides}


def unfinished_erasures(tx: ReadTransaction) -> list[Decision]:
    return list(dict.fromkeys([*unproved(tx), *(order for order, _ in _released(tx))]))


def delete(
    engine: Engine,
    reviewer: str,
    selector: Selector,
    reference: str,
    *,
    previewed: ErasurePlan | None = None,
    at_most: Collection[int] | None = None,
    extra: Mapping[str, object] | None = None,
    progress: Progress = no_progress,
) -> Deletions:
    """All or nothing. The ledger has it before the store does, so a crash cannot leave an erasure out of it.

    With `at_most`, it refuses to take a memory whose id is not among those.
    """
    ledger, token, extra = engine.ledger, "", extra or {}
    known_backups(engine)  # a damaged list would stop the receipt, so it stops this first
    progress(_FINDING, 0, STEPS)
    try:
        with engine.write() as tx:
            tx.require_role(Action.ERASURE)
            ledger.start()
            plan = plan_erasure(tx, selector)
            if previewed:
                require_seen(plan, previewed)
            elif not extra:
                check_choices(selector, [plan])
            elif "replays" not in extra:
                _require_taken(plan)
                extra = mention_decisions.with_reopened_entries(tx, plan, extra)
            if at_most is not None:
                require_among(plan.touched.values(), at_most)
            plan.selector.checked_reference("" if extra else reference)  # it may have gained merged names
            plan = mention_decisions.with_wordings(tx, plan)
            # A replay or a later step brings its own account of the possible mentions.
            detail = mention_decisions.order_detail(tx, plan) if selector.written_by == NEVER else {}
            detail |= extra
            namesakes = mention_decisions.hashed_namesakes(tx, ledger, plan)
            progress(_DELETING, 1, STEPS)
            with pending_search(ledger) as search:
                fragments = Fragments(folder=engine.path.parent, on_add=search.add)
                deletion = Deletion(tx, ledger, plan, reviewer, fragments)
                order = deletion.carry_out(reference, detail)
                progress(_DELETING, 1, STEPS)  # the last chance to cancel
                search.save(order)
            if "replays" not in extra:
                place, token = made_in(locate(ledger, in_use=True)), token_of(order)
                noted = {"number": order.seq, **noted_reference(ledger, reference)}
                mentions = {**namesakes, "mentions": undecided.mentions_in(detail)}
                ledger.add({**deletion.ledger_entry(token), **place, **noted, **mentions})
    except EbbingError:
        with suppress(EbbingError):
            ledger.add(*([{"kind": "void", "token": token, "at": engine.now()}] if token else []))
        raise
    return {order.seq: deletion}


def prove(engine: Engine, reviewer: str, deletions: Deletions, progress: Progress) -> dict[int, Receipt]:
    """Scrub, and issue a receipt for these and for every other erasure that lacks its proof."""
    try:
        # Listed before the scrub, which proves nothing about rows that are deleted while it runs.
        with engine.read() as tx:
            orders = {order.seq: order for order in unproved(tx)}
            orders.update({seq: tx.chain.genuine[seq] for seq in deletions})
        sought = {seq: done.fragments for seq, done in deletions.items()}
        for seq in orders.keys() - deletions.keys():
            if kept := saved_fragments(engine.ledger, orders[seq]):
                sought[seq] = kept
        # One search for them all, or replaying many erasures would read the file once for each.
        fragments = Fragments(*sought.values()) if sought else None
        text_is_lost = orders.keys() != sought.keys()
        scrubbed, searched = proof.scrub_and_search(engine, progress, fragments, rewrite=text_is_lost)
        receipts = {}
        with engine.write() as write_tx:
            due = {*deletions, *(order.seq for order in unproved(write_tx))}  # another process may have proved some
            for seq in filter(due.__contains__, orders):
                checks = [proof.rows_gone(write_tx, orders[seq]), *scrubbed]
                checks += searched if seq in sought else proof.foreign_tables(write_tx)
                plan = deletions[seq].plan if seq in deletions else None
                receipts[seq] = issue_receipt(
                    engine, write_tx, reviewer, orders[seq], checks, plan, searched=seq in sought
                )
        # After the commit, or a crash between the two would leave an erasure that cannot be searched for.
        clear_searches(engine)
        return receipts
    except KeyboardInterrupt:
        _log.warning("The memories are deleted, but not yet scrubbed. To finish, run `ebbing erase` with --finish.")
        raise
    except StoreFileError as error:
        raise StoreFileError(
            f"The memories are deleted, but the erasure is unfinished and has no receipt yet: {error}"
        ) from error


def clear_searches(engine: Engine) -> None:
    if saved_searches(engine.ledger):
        with engine.write() as tx:
            discard_searches(engine.ledger, unproved(tx))


def _require_taken(plan: ErasurePlan) -> None:
    """A later step has already counted what the officer took."""
    for id_ in plan.undecided_entries:
        if plan.chosen.get(id_) == Fate.ERASED:
            raise InvalidInputError(f"The entry {id_} {plan.entries[id_].why}. Nothing was erased.")


def require_seen(plan: ErasurePlan, previewed: ErasurePlan) -> None:
    require_among({*plan.erased, *plan.redacted, *plan.held}, {*previewed.erased, *previewed.redacted, *previewed.held})


def require_among(taken: Iterable[int], shown: Collection[int]) -> None:
    if unseen := [memory for memory in taken if memory not in shown]:
        raise preview_outdated(memories_counted(len(unseen)))


def _released(tx: ReadTransaction) -> list[tuple[Decision, list[int]]]:
    waiting = waiting_on_holds(tx)
    held = held_ids(tx) if waiting else set()
    released = [(order, ids) for order, ids in waiting if not held.issuperset(ids)]
    unnamed = (order for order, named in waiting_on_names(tx) if not tx.tables.labels.needed(named))
    return [*released, *((order, []) for order in unnamed)]


def next_step_of(ledger: Ledger, tx: ReadTransaction, order: Decision, ids: list[int]) -> tuple[Selector, str]:
    """The selector for what a hold had kept, and the reference."""
    note = tx.tables.decisions.notes([order.seq]).get(order.seq)
    entry = next((entry for entry in ledger.entries("erasure") if entry["token"] == token_of(order)), None)
    if entry is None:  # another account ordered it
        selector = Selector(SelectorKind(stored_object(order.detail)["by"]), "", choices=Choices(added=frozenset(ids)))
    else:
        numbers = list(tx.tables.memories.numbers_of(ids).values())
        selector = selector_for(tx, ledger, entry, names_still_stored(tx, ledger, [entry], numbers), ids)
    # Only the sources and notes that the hold had shielded are sought by name. The memories are known by id.
    return replace(selector, written_by=-NEVER), note.reason if note else ""
