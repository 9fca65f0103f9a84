"""Answering a request in every store that it covers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from ebbing.compliance import holds, register
from ebbing.compliance.returns import returns
from ebbing.engine.engine import Engine
from ebbing.engine.orders import restricted_ids
from ebbing.engine.papers import save_request, stored_requests
from ebbing.engine.transaction import Reading, Writing
from ebbing.erasure import erasing
from ebbing.erasure.issuing import orders, receipts_of
from ebbing.erasure.planning import Plan, check_choices, plan_erasure
from ebbing.erasure.receipt import Receipt, sign_receipt
from ebbing.erasure.recipients import recipients
from ebbing.erasure.selector import By, Choices, Selector
from ebbing.model.display import memories_counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import Order
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.requests import Request, RequestKind, RequestStatus, Resolution
from ebbing.model.terms import Action
from ebbing.review import curating, deciding
from ebbing.storage import decisions

NOTHING_HELD = "Nothing about the person was found."
_NOTHING = Resolution.NOTHING_FOUND
_SEVERITY = ("complete", "unsearched", "partial", "incomplete")


def selector_of(request: Request, *, with_offered: bool = False, choices: Choices | None = None) -> Selector:
    subject, *aliases = request.names
    return Selector(By.SUBJECT, subject, request.scope or None, with_offered, tuple(aliases), choices or Choices())


@contextmanager
def other_stores(engine: Engine, request: Request) -> Iterator[list[Engine]]:
    with ExitStack() as stack:
        opened = (Engine.open(path, clock=lambda: to_datetime(engine.now())) for path in request.stores)
        yield [stack.enter_context(closing(other)) for other in opened]


def plans_for(engines: Sequence[Engine], selector: Selector) -> dict[str, Plan]:
    """By store id."""
    plans = {}
    for engine in engines:
        with engine.browse() as reading:
            plans[engine.store_id] = plan_erasure(reading, selector)
    return plans


def erase_for(
    engine: Engine,
    reviewer: str,
    reference: str,
    *,
    with_offered: bool = False,
    choices: Choices | None = None,
    previewed: Mapping[str, Plan] | None = None,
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
            with each.write() as writing:  # so that a read-only or locked store stops it before anything is erased
                writing.require_role(Action.ERASURE)
        plans = plans_for([*others, engine], selector)
        check_choices(selector, plans.values())
        seen = {**plans, **(previewed or {})}
        for store_id, plan in plans.items():
            erasing.require_seen(plan, seen[store_id])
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
            with other.browse() as reading:
                told = [
                    selector.masked(f"In {other.path.name}: {r}")
                    for r in recipients(reading, plans[other.store_id].touched)
                ]
            erasing.erase(
                other,
                reviewer,
                selector,
                previewed=seen[other.store_id],
                reference=request.reference,
                progress=progress,
            )
            request = _with_receipts_of(engine, reviewer, replace(request, notify=(*request.notify, *told)), other)
    erasing.erase(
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
            with each.browse() as reading:
                count, left = count + len(order.memory_ids), left + len(holds.undecided(reading, order.number))
    resolution = Resolution.RESTRICTED if count else _NOTHING
    return _conclude(engine, reviewer, request, resolution, f"Restricted {memories_counted(count)}.", left)


def _restrict(engine: Engine, reviewer: str, request: Request, selector: Selector, plan: Plan) -> Order:
    """Answering again adds its decisions to the restriction that the first answer placed."""
    with engine.browse() as reading:
        placed = [o for o in holds.orders_in_force(reading) if o.request == request.reference and not o.is_hold]
    order = next((order for order in placed if set(request.names) <= set(order.names)), None)
    if order is None:
        return holds.place_for(engine, Action.RESTRICTED, reviewer, selector, {}, request.reference, request.reference)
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
            writing = transactions.enter_context(each.write())
            writing.require_role(Action.REQUEST_UPDATED)
            told += [f"In {each.path.name}: {r}" if others else str(r) for r in recipients(writing, ids)]
            for id_ in ids.values():
                _correct(writing, reviewer, format_id(id_), wordings[id_], request.reference)
    withdrawn = sum(not wording for wording in wordings.values())
    outcome = f"Corrected {memories_counted(len(wordings) - withdrawn)}"
    outcome += f", and withdrew {withdrawn:,}." if withdrawn else "."
    with engine.write() as writing:
        request = register.open_request(writing, reference)
        request = save_request(
            writing, replace(request, notify=tuple(dict.fromkeys([*request.notify, *told]))), reviewer
        )
    return _conclude(engine, reviewer, request, Resolution.CORRECTED if wordings else _NOTHING, outcome, left)


def note_disclosure(engine: Engine, reviewer: str, reference: str, count: int, left: int = 0) -> Request:
    """A report or an export was saved, with `left` possible mentions undecided. Sending it is the officer's step."""
    request = answerable(engine, reference, RequestKind.ACCESS, RequestKind.PORTABILITY)
    outcome = f"{'Reported' if request.kind is RequestKind.ACCESS else 'Exported'} {memories_counted(count)}."
    return register.record(
        engine, reviewer, reference, Resolution.DISCLOSED if count else Resolution.NONE, outcome, left
    )


def _correct(writing: Writing, reviewer: str, memory_id: str, wording: str, reference: str) -> None:
    if wording:
        curating.revise(writing, reviewer, memory_id, wording, None)
    else:
        deciding.reject(writing, reviewer, memory_id, f"Untrue, according to request {reference}")


def _conclude(
    engine: Engine, reviewer: str, request: Request, resolution: Resolution, outcome: str, left: int
) -> Request:
    """It stays open while a possible mention is undecided, or the same must be done by hand in another product."""
    if left or request.products:
        done = Resolution.NONE if resolution is _NOTHING else resolution
        return register.record(engine, reviewer, request.reference, done, outcome, left)
    said = NOTHING_HELD if resolution is _NOTHING else outcome
    return register.close(engine, reviewer, request.reference, said, resolution=resolution)


def undecided(plans: Iterable[Plan]) -> int:
    return sum(plan.decided["undecided"] for plan in plans)


def matches_nothing(plans: Iterable[Plan]) -> bool:
    return not any(plan.matches for plan in plans)


def require_match(request: Request, plans: Iterable[Plan], *, nothing_found: bool) -> None:
    """A misspelt name matches nothing too, so only an officer can say that nothing is held."""
    if matches_nothing(plans) and not nothing_found:
        raise InvalidInputError(
            f"Nothing matches the names of {request.reference}, so it stays open. Check their spelling, and add others "
            "that the person goes by. If nothing is held about them, close it as such, with --nothing-found."
        )


def written_since(engine: Engine, request: Request) -> int:
    """How many memories agents have written about the person since the request was answered, and can still use."""
    if request.erasure:
        return sum(len(found.memory_ids) for found in returns(engine) if found.reference == request.reference)
    if not (request.kind.can_restrict and request.status is RequestStatus.CLOSED and request.names):
        return 0
    # Only a restriction placed by version 0.1.0 leaves later memories free.
    with engine.browse() as reading:
        placed = [o.placed for o in holds.orders_in_force(reading) if o.note == request.reference and not o.names]
        free = set(holds.reached(reading, selector_of(request))) - restricted_ids(reading) if placed else ()
        return sum(to_datetime(record.created) > placed[0] for record in reading.records(free))


def finish_for(engine: Engine, reviewer: str, reference: str, progress: Progress = no_progress) -> Receipt:
    """After a hold is released or a scrub was blocked, in any of its stores."""
    with engine.read() as reading:
        number = register.request_with(reading, reference).number
        request = next(request for request in stored_requests(reading) if request.number == number)
    with other_stores(engine, request) as others:
        for other in others:
            erasing.finish_erasures(other, reviewer, progress)
            request = _with_receipts_of(engine, reviewer, request, other)
    erasing.finish_erasures(engine, reviewer, progress)
    return receipt_for(engine, reference)


def receipt_for(engine: Engine, reference: str) -> Receipt:
    """One receipt for the whole request. Where that took several, it holds them, each with its own signature."""
    with engine.read() as reading:
        request = register.request_with(reading, reference)
        own, *_ = stores = erasure_steps(reading, request)
        if not own:
            raise InvalidInputError(f"{request.reference} has no receipt in this store.")
        if len(stores) == len(own) == 1 and own[0]["reference"] == request.reference:
            return Receipt(own[0])
        reading.require_role(Action.RECEIPTED)
        return sign_receipt(_combined(request.reference, stores), engine.keys().review_key())


def erasure_steps(reading: Reading, request: Request) -> list[list[Mapping[str, Any]]]:
    """The receipts of each store, oldest first. This store's come first."""
    return [_steps(reading, request.reference, request.erasure), *request.receipts.values()]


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


def _steps(reading: Reading, reference: str, erasure: int = 0) -> list[Mapping[str, Any]]:
    """The newest receipt of each erasure made under that reference, and of `erasure`, oldest first."""
    notes = decisions.notes(reading.connection, [order.seq for order in orders(reading)])
    own = {erasure, *(seq for seq, note in notes.items() if note.reason == reference)} - {0}
    steps = {r.document["erasure"]: r.document for seq in own for r in receipts_of(reading, seq)}
    return [steps[seq] for seq in sorted(steps)]


def _with_receipts_of(engine: Engine, reviewer: str, request: Request, other: Engine) -> Request:
    with other.read() as reading:
        steps = _steps(reading, request.reference)
    if not steps or steps == request.receipts.get(other.store_id):
        return request
    with engine.write() as writing:
        return save_request(writing, replace(request, receipts={**request.receipts, other.store_id: steps}), reviewer)


def answerable(engine: Engine, reference: str, *kinds: RequestKind) -> Request:
    with engine.read() as reading:
        request = register.open_request(reading, reference)
    if request.kind not in kinds:
        raise InvalidInputError(f"{request.reference} asks for {request.kind}, not {kinds[0]}.")
    return request
