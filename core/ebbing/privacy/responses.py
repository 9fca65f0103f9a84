"""Answering a request in every store that it covers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import restricted_ids
from ebbing.engine.signed_records import save_request, stored_requests
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure import pipeline
from ebbing.erasure.plan import ErasurePlan, check_choices, plan_erasure
from ebbing.erasure.receipt import Receipt, sign_receipt
from ebbing.erasure.receipt_builder import orders, receipts_of
from ebbing.erasure.recipients import recipients
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import HoldOrder
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.requests import Request, RequestKind, RequestStatus, Resolution
from ebbing.privacy import holds, register
from ebbing.privacy.reappearances import find_reappearances
from ebbing.review import curation, verdicts

NOTHING_HELD = "Nothing about the person was found."
_NOTHING = Resolution.NOTHING_FOUND
_SEVERITY = ("complete", "unsearched", "partial", "incomplete")


def selector_of(request: Request, *, with_offered: bool = False, choices: Choices | None = None) -> Selector:
    subject, *aliases = request.names
    return Selector(
        SelectorKind.SUBJECT, subject, request.scope or None, with_offered, tuple(aliases), choices or Choices()
    )


@contextmanager
def other_stores(engine: Engine, request: Request) -> Iterator[list[Engine]]:
    with ExitStack() as stack:
        opened = (Engine.open(path, clock=lambda: to_datetime(engine.now())) for path in request.stores)
        yield [stack.enter_context(closing(other)) for other in opened]


def plans_for(engines: Sequence[Engine], selector: Selector) -> dict[str, ErasurePlan]:
    """By store id."""
    plans = {}
    for engine in engines:
        with engine.browse() as tx:
            plans[engine.store_id] = plan_erasure(tx, selector)
    return plans


def erase_for(
    engine: Engine,
    reviewer: str,
    reference: str,
    *,
    with_offered: bool = False,
    choices: Choices | None = None,
    previewed: Mapping[str, ErasurePlan] | None = None,
    nothing_found: bool = False,
    progress: Progress = no_progress,
) -> Receipt:
    """The store with the register goes last and keeps the names until then, so a cut-off erasure can be repeated."""
    request = answerable(engine, reference, RequestKind.ERASURE, RequestKind.OBJECTION)
    if request.products_waiting:
        raise InvalidInputError(
            f"{request.reference} also covers {request.products_waiting[0]}, where not all of its names have been "
            "erased yet. Answer it again from the register, which starts there."
        )
    selector = replace(selector_of(request, with_offered=with_offered, choices=choices), home=engine.store_id)
    with other_stores(engine, request) as others:
        for each in (*others, engine):
            with each.write() as write_tx:  # so that a read-only or locked store stops it before anything is erased
                write_tx.require_role(Action.ERASURE)
        plans = plans_for([*others, engine], selector)
        check_choices(selector, plans.values())
        seen = {**plans, **(previewed or {})}
        for store_id, plan in plans.items():
            pipeline.require_seen(plan, seen[store_id])
        has_begun = request.resolution is Resolution.ERASED
        if not has_begun:
            require_match(request, plans.values(), nothing_found=nothing_found)
        found = has_begun or any(plan.is_theirs for plan in plans.values())
        # The last erasure closes the request, in its own transaction, by what is noted here.
        in_products = (Receipt(steps[-1]) for steps in request.receipts.values() if "product" in steps[-1])
        left = undecided(plans.values()) + sum(receipt.undecided for receipt in in_products)
        resolution = Resolution.ERASED if found else Resolution.NONE if left else _NOTHING
        if (resolution, left) != (request.resolution, request.undecided):
            request = register.record(engine, reviewer, reference, resolution, "", left)
        for other in others:
            with other.browse() as read_tx:
                told = [
                    selector.masked(f"In {other.path.name}: {r}")
                    for r in recipients(read_tx, plans[other.store_id].touched)
                ]
            pipeline.erase(
                other,
                reviewer,
                selector,
                previewed=seen[other.store_id],
                reference=request.reference,
                progress=progress,
            )
            request = _with_receipts_of(engine, reviewer, replace(request, notify=(*request.notify, *told)), other)
    pipeline.erase(
        engine, reviewer, selector, previewed=seen[engine.store_id], reference=request.reference, progress=progress
    )
    return receipt_for(engine, reference)


def restrict_for(
    engine: Engine, reviewer: str, reference: str, choices: Choices | None = None, *, nothing_found: bool = False
) -> Request:
    request = answerable(engine, reference, RequestKind.RESTRICTION, RequestKind.OBJECTION)
    selector = selector_of(request, choices=choices)
    with other_stores(engine, request) as others:
        plans = plans_for([*others, engine], selector)
        check_choices(selector, plans.values())
        require_match(request, plans.values(), nothing_found=nothing_found or bool(request.products))
        count = left = 0
        for each in (*others, engine):
            order = _restrict(each, reviewer, request, selector, plans[each.store_id])
            with each.browse() as tx:
                count, left = count + len(order.memory_ids), left + len(holds.undecided(tx, order.number))
    resolution = Resolution.RESTRICTED if count else _NOTHING
    return _conclude(engine, reviewer, request, resolution, f"Restricted {memories_counted(count)}.", left)


def _restrict(engine: Engine, reviewer: str, request: Request, selector: Selector, plan: ErasurePlan) -> HoldOrder:
    """Answering again adds its decisions to the restriction that the first answer placed."""
    with engine.browse() as tx:
        placed = [o for o in holds.orders_in_force(tx) if o.request == request.reference and not o.is_hold]
    order = next((order for order in placed if set(request.names) <= set(order.names)), None)
    if order is None:
        return holds.place_order(
            engine, Action.RESTRICTED, reviewer, selector, {}, request.reference, request.reference
        )
    choices, here = selector.choices, set(plan.ids.values())
    return holds.amend(
        engine,
        reviewer,
        order.number,
        take=list(map(format_id, choices.added & here)),
        spare=list(map(format_id, choices.spared & here)),
        take_possible=choices.take_rest is True,
        spare_possible=choices.take_rest is False,
    )


def correct_for(
    engine: Engine,
    reviewer: str,
    reference: str,
    corrections: Mapping[str, str],
    choices: Choices | None = None,
    *,
    nothing_found: bool = False,
) -> Request:
    """`corrections` gives the right wording by memory id. An empty one withdraws a memory that is simply untrue."""
    request = answerable(engine, reference, RequestKind.RECTIFICATION)
    wordings = {parse_id(id_): wording.strip() for id_, wording in corrections.items()}
    selector = selector_of(request, choices=(choices or Choices()).deciding(wordings, True))
    with other_stores(engine, request) as others, ExitStack() as transactions:
        plans = plans_for([*others, engine], selector)
        check_choices(selector, plans.values())
        left = sum(len(plan.undecided) for plan in plans.values())
        if not wordings and request.resolution is Resolution.CORRECTED:  # only decisions were missing
            return _conclude(engine, reviewer, request, request.resolution, request.outcome, left)
        if not wordings and any(plan.found for plan in plans.values()):
            raise InvalidInputError("Correct at least one memory. If all are right, decline the request and say why.")
        require_match(request, plans.values(), nothing_found=nothing_found or bool(request.products))
        told: list[str] = []
        # Every store's transaction stays open, so that one wording that is refused leaves all as they were.
        for each in (engine, *others):
            ids = {number: id_ for number, id_ in plans[each.store_id].ids.items() if id_ in wordings}
            tx = transactions.enter_context(each.write())
            tx.require_role(Action.REQUEST_UPDATED)
            told += [f"In {each.path.name}: {r}" if others else str(r) for r in recipients(tx, ids)]
            for id_ in ids.values():
                _correct(tx, reviewer, format_id(id_), wordings[id_], request.reference)
    withdrawn = sum(not wording for wording in wordings.values())
    outcome = f"Corrected {memories_counted(len(wordings) - withdrawn)}"
    outcome += f", and withdrew {withdrawn:,}." if withdrawn else "."
    with engine.write() as tx:
        request = register.open_request(tx, reference)
        request = save_request(tx, replace(request, notify=tuple(dict.fromkeys([*request.notify, *told]))), reviewer)
    return _conclude(engine, reviewer, request, Resolution.CORRECTED if wordings else _NOTHING, outcome, left)


def note_disclosure(engine: Engine, reviewer: str, reference: str, count: int, left: int = 0) -> Request:
    """A report or an export was saved, with `left` possible mentions undecided. Sending it is the officer's step."""
    request = answerable(engine, reference, RequestKind.ACCESS, RequestKind.PORTABILITY)
    outcome = f"{'Reported' if request.kind is RequestKind.ACCESS else 'Exported'} {memories_counted(count)}."
    return register.record(
        engine, reviewer, reference, Resolution.DISCLOSED if count else Resolution.NONE, outcome, left
    )


def _correct(tx: WriteTransaction, reviewer: str, memory_id: str, wording: str, reference: str) -> None:
    if wording:
        curation.revise(tx, reviewer, memory_id, wording, None)
    else:
        verdicts.reject(tx, reviewer, memory_id, f"Untrue, according to request {reference}")


def _conclude(
    engine: Engine, reviewer: str, request: Request, resolution: Resolution, outcome: str, left: int
) -> Request:
    """It stays open while a possible mention is undecided, or the same must be done by hand in another product."""
    if left or request.products:
        done = Resolution.NONE if resolution is _NOTHING else resolution
        return register.record(engine, reviewer, request.reference, done, outcome, left)
    said = NOTHING_HELD if resolution is _NOTHING else outcome
    return register.close(engine, reviewer, request.reference, said, resolution=resolution)


def undecided(plans: Iterable[ErasurePlan]) -> int:
    return sum(plan.mention_counts["undecided"] for plan in plans)


def matches_nothing(plans: Iterable[ErasurePlan]) -> bool:
    return not any(plan.has_matches for plan in plans)


def require_match(request: Request, plans: Iterable[ErasurePlan], *, nothing_found: bool) -> None:
    """A misspelt name matches nothing too, so only an officer can say that nothing is held."""
    if matches_nothing(plans) and not nothing_found:
        raise InvalidInputError(
            f"Nothing matches the names of {request.reference}, so it stays open. Check their spelling, and add others "
            "that the person goes by. If nothing is held about them, close it as such, with --nothing-found."
        )


def written_since(engine: Engine, request: Request) -> int:
    """How many memories agents have written about the person since the request was answered, and can still use."""
    if request.erasure:
        return sum(
            len(found.memory_ids) for found in find_reappearances(engine) if found.reference == request.reference
        )
    if not (request.kind.can_restrict and request.status is RequestStatus.CLOSED and request.names):
        return 0
    # Only a restriction placed by version 0.1.0 leaves later memories free.
    with engine.browse() as tx:
        placed = [o.placed for o in holds.orders_in_force(tx) if o.note == request.reference and not o.names]
        free = set(holds.matching_ids(tx, selector_of(request))) - restricted_ids(tx) if placed else ()
        return sum(to_datetime(record.created) > placed[0] for record in tx.records(free))


def finish_for(engine: Engine, reviewer: str, reference: str, progress: Progress = no_progress) -> Receipt:
    """After a hold is released or a scrub was blocked, in any of its stores."""
    with engine.read() as tx:
        number = register.request_with(tx, reference).number
        request = next(request for request in stored_requests(tx) if request.number == number)
    with other_stores(engine, request) as others:
        for other in others:
            pipeline.finish_erasures(other, reviewer, progress)
            request = _with_receipts_of(engine, reviewer, request, other)
    pipeline.finish_erasures(engine, reviewer, progress)
    return receipt_for(engine, reference)


def receipt_for(engine: Engine, reference: str) -> Receipt:
    """One receipt for the whole request. Where that took several, it holds them, each with its own signature."""
    with engine.read() as tx:
        request = register.request_with(tx, reference)
        own, *_ = stores = erasure_steps(tx, request)
        if not own:
            raise InvalidInputError(f"{request.reference} has no receipt in this store.")
        if len(stores) == len(own) == 1 and own[0]["reference"] == request.reference:
            return Receipt(own[0])
        tx.require_role(Action.RECEIPTED)
        return sign_receipt(_combined(request.reference, stores), engine.keys().review_key())


def erasure_steps(tx: ReadTransaction, request: Request) -> list[list[Mapping[str, Any]]]:
    """The receipts of each store, oldest first. This store's come first."""
    return [_steps(tx, request.reference, request.erasure), *request.receipts.values()]


def _combined(reference: str, stores: list[list[Mapping[str, Any]]]) -> dict[str, Any]:
    parts, latest = [step for steps in stores for step in steps], [steps[-1] for steps in stores]
    counts = Counter[str]()
    for part in parts:
        counts.update(part["counts"])
    label = {part["store"]: f"Store {part['store'][:8]}: " if len(stores) > 1 else "" for part in parts}
    return {
        **{
            name: stores[0][0][name]
            for name in ("store", "erasure", "erased_at", "erased_by", "selected_by", "searched")
        },
        "status": max((part["status"] for part in latest), key=_SEVERITY.index),
        "reference": reference,
        "issued_at": max(part["issued_at"] for part in parts),
        "counts": dict(counts),
        **_possible(stores),
        "checks": [
            {**check, "name": label[part["store"]] + check["name"]} for part in latest for check in part["checks"]
        ],
        "withheld": [entry for steps in stores for entry in _still_withheld(steps)],
        "copies": list({str(copy): copy for part in parts for copy in part["copies"]}.values()),
        "recalled_by_agents": sum(max(step.get("recalled_by_agents", 0) for step in steps) for steps in stores),
        "limits": list(
            dict.fromkeys(limit.replace("this store's", "each store's") for p in parts for limit in p["limits"])
        ),
        "parts": parts,
    }


def _possible(stores: list[list[Mapping[str, Any]]]) -> dict[str, Any]:
    """What one step left undecided, the next lists again."""
    tallies = [found for steps in stores if (found := [step["possible"] for step in steps if "possible" in step])]
    total = {
        "taken": sum(map(_taken, stores)),
        "spared": sum(max(tally["spared"] for tally in steps) for steps in tallies),
        "undecided": sum(steps[-1]["undecided"] for steps in tallies),
    }
    return {"possible": total} if tallies else {}


def _taken(steps: list[Mapping[str, Any]]) -> int:
    """A step's count includes that of the step which it continues."""
    first, counts = dict[object, object](), Counter[object]()
    for step in steps:
        origin = first[step["erasure"]] = first.get(step.get("continues"), step["erasure"])
        counts[origin] = max(counts[origin], step.get("possible", {}).get("taken", 0))
    return counts.total()


def _still_withheld(steps: list[Mapping[str, Any]]) -> list[Any]:
    """The last step says what is held now. Only one that the officer previewed knows what they spared."""
    previewed = next((step for step in reversed(steps) if _is_previewed(step, steps)), steps[0])
    earlier = [entry for entry in previewed["withheld"] if not _can_end(entry)]
    return [*earlier, *filter(_can_end, steps[-1]["withheld"])]


def _is_previewed(step: Mapping[str, Any], steps: list[Mapping[str, Any]]) -> bool:
    """As against one that only took what a hold had kept."""
    before = next((other for other in steps if other["erasure"] == step.get("continues")), None)
    return before is None or bool(before.get("possible", {}).get("undecided"))


def _can_end(withheld: Mapping[str, Any]) -> bool:
    return bool(withheld.get("hold") or withheld.get("named"))


def _steps(tx: ReadTransaction, reference: str, erasure: int = 0) -> list[Mapping[str, Any]]:
    """The newest receipt of each erasure made under that reference, and of `erasure`, oldest first."""
    notes = tx.tables.decisions.notes([order.seq for order in orders(tx)])
    own = {erasure, *(seq for seq, note in notes.items() if note.reason == reference)} - {0}
    steps = {r.document["erasure"]: r.document for seq in own for r in receipts_of(tx, seq)}
    return [steps[seq] for seq in sorted(steps)]


def _with_receipts_of(engine: Engine, reviewer: str, request: Request, other: Engine) -> Request:
    with other.read() as read_tx:
        steps = _steps(read_tx, request.reference)
    if not steps or steps == request.receipts.get(other.store_id):
        return request
    with engine.write() as write_tx:
        return save_request(write_tx, replace(request, receipts={**request.receipts, other.store_id: steps}), reviewer)


def answerable(engine: Engine, reference: str, *kinds: RequestKind) -> Request:
    with engine.read() as tx:
        request = register.open_request(tx, reference)
    if request.kind not in kinds:
        raise InvalidInputError(f"{request.reference} asks for {request.kind}, not {kinds[0]}.")
    return request
