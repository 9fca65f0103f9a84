"""The register of privacy requests: reading it, and validating and saving its entries."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from ebbing.engine.engine import Engine, store_path
from ebbing.engine.ledger_sync import binding_erasures, first_made
from ebbing.engine.signed_records import save_request, stored_requests
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.deletion import without_names
from ebbing.erasure.history import orders, receipts_of
from ebbing.erasure.receipt_builder import Steps
from ebbing.erasure.selector import checked_names
from ebbing.model.checks import checked_list, checked_text, optional_name, optional_text
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import day_of
from ebbing.model.requests import Request, RequestKind, RequestStatus, Resolution, Workload
from ebbing.model.words import fold
from ebbing.signing.ledger import Ledger
from ebbing.write.gate import masked_text

MAX_NOTE_BYTES = 10_000
EARLIEST_DAY = date(2000, 1, 1)


def sorted_requests(tx: ReadTransaction) -> list[Request]:
    """All requests: the open ones by deadline, then the rest, newest first."""
    requests = (with_outcome(tx, request) for request in stored_requests(tx))
    return sorted(requests, key=lambda r: (not r.is_open, r.deadline.toordinal() if r.is_open else -r.number))


def workload(tx: ReadTransaction) -> Workload:
    pending = [request for request in sorted_requests(tx) if request.is_open]
    return Workload(len(pending), sum(request.is_overdue(day_of(tx.now)) for request in pending))


def with_outcome(tx: ReadTransaction, request: Request) -> Request:
    """Take its status from the erasure's receipts, so that no crash can leave the two at odds."""
    own = receipts_of(tx, request.erasure) if request.erasure else []
    if not own:
        return request
    statuses = {steps[-1]["status"] for steps in ([own[-1].document], *request.receipts.values())}
    if "incomplete" in statuses:
        return request
    status = RequestStatus.PARTIAL if "partial" in statuses else RequestStatus.CLOSED
    steps = [*(receipt.document for receipt in own), *(step for each in request.receipts.values() for step in each)]
    is_unmatched = request.resolution is Resolution.NOTHING_FOUND or all(map(_closed_unmatched, steps))
    resolution = Resolution.NOTHING_FOUND if is_unmatched else Resolution.ERASED
    closed = request.closed or day_of(first_made(tx.chain.genuine[request.erasure]))
    return replace(request, status=status, closed=closed, resolution=resolution, undecided=0)


def find_request(tx: ReadTransaction, reference: str) -> Request:
    for request in stored_requests(tx):
        if fold(request.reference).strip() == fold(reference).strip():
            return with_outcome(tx, request)
    raise InvalidInputError(f"The register has no request with the reference {reference[:60]!r}.")


def new_request(
    kind: object,
    names: object,
    reference: object,
    received: date,
    note: object = None,
    stores: object = None,
    *,
    products: Iterable[str] = (),
    assignee: object = None,
) -> Request:
    """A validated request that is not in the register yet."""
    if kind not in tuple(RequestKind):
        raise InvalidInputError(f"The kind must be one of: {', '.join(RequestKind)}.")
    if not (given := checked_names(names)):
        raise InvalidInputError("A request needs the person's name, or another way of finding them.")
    if any(character < " " and not character.isspace() for name in given for character in name):
        raise InvalidInputError("A name holds a control character, so it would match nothing. Type it again.")
    request = Request(
        reference=optional_name(reference, "The reference").strip(),
        kind=RequestKind(str(kind)),
        received=received,
        names=given,
        note=checked_note(note),
        products=tuple(dict.fromkeys(products)),
        assignee=optional_name(assignee, "The assignee").strip(),
        stores=tuple(dict.fromkeys(str(store_path(path)) for path in checked_list(stores, "stores"))),  # type: ignore[arg-type]
    )
    if any(name.is_in(request.reference) for name in request.matchers):
        raise InvalidInputError("The reference outlives the name and goes on the receipt, so it must not hold it.")
    return request


def enter_requests(engine: Engine, reviewer: str, drafts: Sequence[Request]) -> list[Request]:
    """Save all or none, and return the new ones. A missing reference is made up."""
    for path in {path for draft in drafts for path in draft.stores}:
        check_other_store(engine, Path(path))
    with engine.write() as tx:
        tx.require_role(Action.REQUEST_ENTERED)
        engine.ledger.start()
        known, entered = {fold(request.reference): request for request in stored_requests(tx)}, []
        seen = {_fingerprint(request, engine.ledger) for request in known.values()}
        for draft in drafts:
            check_received(draft.received, day_of(tx.now))
            fingerprint, existing = _fingerprint(draft, engine.ledger), known.get(fold(draft.reference))
            if existing and not _is_repeat(existing, draft, engine.ledger):
                raise InvalidInputError(f"Another request has the reference {draft.reference[:60]!r} already.")
            if existing or (not draft.reference and fingerprint in seen):
                continue
            draft = replace(draft, reference=draft.reference or new_reference("REQ", draft.received, known))
            draft = draft.with_texts(partial(masked_text, tx.policy))
            entered.append(save_request(tx, without_erased_names(tx, draft, engine.ledger), reviewer))
            known[fold(draft.reference)] = entered[-1]
            seen.add(fingerprint)
        return entered


def require_identity(request: Request) -> None:
    if not request.may_disclose:
        raise InvalidInputError(
            f"The identity of whoever sent {request.reference} has not been checked, so nothing may go to them. "
            "Record the check, or the choice to do without one, under Identity or with `ebbing request identity`."
        )


def record_progress(
    engine: Engine, reviewer: str, reference: str, resolution: Resolution, outcome: str, undecided: int = 0
) -> Request:
    """Note what has been done so far. The request stays open."""
    with engine.write() as tx:
        request = replace(find_open_request(tx, reference), resolution=resolution, outcome=outcome, undecided=undecided)
        return save_as_open(tx, reviewer, request)


def find_open_request(tx: ReadTransaction, reference: str) -> Request:
    request = find_request(tx, reference)
    if not request.is_open or request.erasure:
        state = f"is {request.status}" if not request.is_open else "has an unfinished erasure; finish that"
        raise InvalidInputError(f"{request.reference} {state}.")
    return request


def require_answerable(engine: Engine, reference: str, *kinds: RequestKind) -> Request:
    """The open request with this reference, which must be of one of these kinds."""
    with engine.read() as tx:
        request = find_open_request(tx, reference)
    if request.kind not in kinds:
        raise InvalidInputError(f"{request.reference} asks for {request.kind}, not {kinds[0]}.")
    return request


def receipts_by_store(tx: ReadTransaction, request: Request) -> list[Steps]:
    """The receipts of each store, oldest first. This store's come first."""
    return [receipts_under(tx, request.reference, request.erasure), *request.receipts.values()]


def receipts_under(tx: ReadTransaction, reference: str, erasure: int = 0) -> Steps:
    """The newest receipt of each erasure made under that reference, and of `erasure`, oldest first."""
    notes = tx.tables.decisions.notes([order.seq for order in orders(tx)])
    own = {erasure, *(seq for seq, note in notes.items() if note.reason == reference)} - {0}
    steps = {r.document["erasure"]: r.document for seq in own for r in receipts_of(tx, seq)}
    return [steps[seq] for seq in sorted(steps)]


def checked_note(note: object) -> str:
    return optional_text(note, "The note") and checked_text(note, "The note", MAX_NOTE_BYTES)


def check_received(received: date, today: date) -> None:
    if not EARLIEST_DAY <= received <= today:
        raise InvalidInputError(
            f"The date received, {received}, is {'in the future' if received > today else 'too early'}."
        )


def save_as_open(tx: WriteTransaction, reviewer: str, request: Request) -> Request:
    """Save a person's change. It makes a request that an agent passed on an open one like any other."""
    request = replace(request.with_texts(partial(masked_text, tx.policy)), status=RequestStatus.OPEN)
    return save_request(tx, request, reviewer)


def without_erased_names(tx: ReadTransaction, request: Request, ledger: Ledger) -> Request:
    """Drop a closed request's names if it was for an erasure, or if the person has been erased."""
    if request.is_open:
        return request
    if request.kind is RequestKind.ERASURE:
        return without_names(request, ledger)
    erased = ledger.erased(binding_erasures(ledger, tx))
    return without_names(request, ledger) if any(map(erased.names_in, request.names)) else request


def new_reference(prefix: str, received: date, known: dict[str, Request]) -> str:
    candidates = (f"{prefix}-{received.year}-{number:03}" for number in range(1, len(known) + 2))
    return next(reference for reference in candidates if fold(reference) not in known)


def check_other_store(engine: Engine, path: Path) -> None:
    other = Engine.open(path)
    other.close()
    if other.store_id == engine.store_id:
        raise InvalidInputError(f"{path} is this store, or a copy of it. The ledger takes care of copies.")


def _closed_unmatched(receipt: Mapping[str, Any]) -> bool:
    """Version 0.1.0, whose receipts have no `possible`, closed a request that matched nothing without asking."""
    erased_any = any(count for name, count in receipt["counts"].items() if name != "register_entries")
    return not (erased_any or receipt["withheld"] or "possible" in receipt)


def _fingerprint(request: Request, ledger: Ledger) -> tuple[str, date, frozenset[str]]:
    return request.kind, request.received, frozenset({*request.name_hashes, *map(ledger.name_hash, request.names)})


def _is_repeat(known: Request, draft: Request, ledger: Ledger) -> bool:
    """The known one may have gained aliases since."""
    first, second = _fingerprint(known, ledger), _fingerprint(draft, ledger)
    return first[:2] == second[:2] and not first[2].isdisjoint(second[2])
