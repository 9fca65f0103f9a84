"""Answering a request in every store that it covers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from ebbing.compliance import holds, register
from ebbing.compliance.access import access_report
from ebbing.engine.engine import Engine
from ebbing.engine.papers import save_request, stored_requests
from ebbing.engine.transaction import Reading
from ebbing.erasure import erasing
from ebbing.erasure.issuing import orders, receipts_of
from ebbing.erasure.matching import strings_of
from ebbing.erasure.planning import Plan, check_choices, plan_erasure
from ebbing.erasure.receipt import Receipt, sign_receipt
from ebbing.erasure.recipients import recipients
from ebbing.erasure.selector import By, Choices, Selector, checked_names
from ebbing.model.display import memories_counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.requests import Request, RequestKind, RequestStatus
from ebbing.model.terms import Action
from ebbing.storage import decisions, memories, mentions
from ebbing.storage.queries import batches
from ebbing.trust.ledger import Erased, Ledger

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
    progress: Progress = no_progress,
) -> Receipt:
    """The store with the register goes last and keeps the names until then, so a cut-off erasure can be repeated."""
    request = _open(engine, reference, RequestKind.ERASURE)
    selector = selector_of(request, with_offered=with_offered, choices=choices)
    with other_stores(engine, request) as others:
        for each in (*others, engine):
            with each.write() as writing:  # so that a read-only or locked store stops it before anything is erased
                writing.require_role(Action.ERASURE)
        plans = plans_for([*others, engine], selector)
        check_choices(selector, plans.values())
        seen = {**plans, **(previewed or {})}
        for store_id, plan in plans.items():
            erasing.require_seen(plan, seen[store_id])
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


def restrict_for(engine: Engine, reviewer: str, reference: str, choices: Choices | None = None) -> Request:
    request, count = _open(engine, reference, RequestKind.RESTRICTION), 0
    selector = selector_of(request, choices=choices)
    with other_stores(engine, request) as others:
        for each in (*others, engine):
            with each.write() as writing:
                if ids := holds.reached(writing, selector):
                    holds.place(writing, Action.RESTRICTED, reviewer, ids, {}, request.reference)
                count += len(ids)
    return register.close(engine, reviewer, reference, f"Restricted {memories_counted(count)}.")


def report_for(
    engine: Engine,
    reviewer: str,
    reference: str,
    save: Callable[[dict[str, Any]], object],
    choices: Choices | None = None,
    mask: Iterable[str] = (),
) -> Request:
    """The request is closed only once the report is saved."""
    request = _open(engine, reference, RequestKind.ACCESS)
    with other_stores(engine, request) as others:
        selector = selector_of(request, choices=choices)
        report = access_report([engine, *others], selector, mask=checked_names(mask), reference=request.reference)
    save(report)
    return register.close(engine, reviewer, reference, f"Reported {memories_counted(len(report['memories']))}.")


def written_since(reading: Reading, ledger: Ledger, request: Request) -> list[int]:
    """The numbers of the memories that agents have written about the person since the request was answered."""
    if request.erasure and ledger.has_key:
        erased = Erased(ledger, names=set(request.name_hashes), name_sizes=ledger.erased().name_sizes)
        newer = mentions.numbers_created_since(reading.connection, reading.chain.genuine[request.erasure].at)
        records = (record for batch in batches(newer) for record in memories.load(reading.connection, batch))
        return [record.number for record in records if any(map(erased.names_in, strings_of(record)))]
    if request.kind is RequestKind.RESTRICTION and request.status is RequestStatus.CLOSED and request.names:
        placed = [
            seq
            for seq, note in decisions.notes(reading.connection, reading.chain.restrictions).items()
            if note.reason == request.reference
        ]
        free = (
            id_
            for id_ in (holds.reached(reading, selector_of(request)) if placed else ())
            if not reading.chain.is_restricted(id_)
        )
        return [r.number for r in reading.records(free) if r.created > reading.chain.genuine[placed[0]].at]
    return []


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
        own = [receipt.document for receipt in receipts_of(reading, request.erasure)] if request.erasure else []
        stores = [own, *request.receipts.values()]
        if not own:
            raise InvalidInputError(f"{request.reference} has no receipt in this store.")
        if len(stores) == len(own) == 1 and own[0]["reference"] == request.reference:
            return Receipt(own[0])
        reading.require_role(Action.RECEIPTED)
        return sign_receipt(_combined(request.reference, stores), engine.keys().review_key())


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
        "checks": [
            {**check, "name": label[part["store"]] + check["name"]} for part in latest for check in part["checks"]
        ],
        "withheld": [entry for steps in stores for entry in _still_withheld(steps)],
        "copies": list({str(copy): copy for part in parts for copy in part["copies"]}.values()),
        "recalled_by_agents": sum(max(step["recalled_by_agents"] for step in steps) for steps in stores),
        "limits": list(
            dict.fromkeys(limit.replace("this store's", "each store's") for p in parts for limit in p["limits"])
        ),
        "parts": parts,
    }


def _still_withheld(steps: list[Mapping[str, Any]]) -> list[Any]:
    """A later step says what is held now; only the first knows what the officer spared."""
    earlier = [entry for entry in steps[0]["withheld"] if not _can_end(entry)] if len(steps) > 1 else []
    return [*earlier, *(entry for entry in steps[-1]["withheld"] if len(steps) == 1 or _can_end(entry))]


def _can_end(withheld: Mapping[str, Any]) -> bool:
    return bool(withheld.get("hold") or withheld.get("named"))


def _with_receipts_of(engine: Engine, reviewer: str, request: Request, other: Engine) -> Request:
    with other.read() as reading:
        notes = decisions.notes(reading.connection, [order.seq for order in orders(reading)])
        own = [seq for seq, note in sorted(notes.items()) if note.reason == request.reference]
        steps = [
            receipt.document
            for seq in own
            for receipt in receipts_of(reading, seq)
            if receipt.document["erasure"] == seq
        ]
    if not steps or steps == request.receipts.get(other.store_id):
        return request
    with engine.write() as writing:
        return save_request(writing, replace(request, receipts={**request.receipts, other.store_id: steps}), reviewer)


def _open(engine: Engine, reference: str, kind: RequestKind) -> Request:
    with engine.read() as reading:
        request = register.open_request(reading, reference)
    if request.kind is not kind:
        raise InvalidInputError(f"{request.reference} asks for {request.kind}, not {kind}.")
    return request
