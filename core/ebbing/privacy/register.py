"""The register of privacy requests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ebbing.engine.engine import Engine, store_path
from ebbing.engine.ledger_sync import binding_erasures, first_made
from ebbing.engine.signed_records import save_request, stored_requests
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.deletion import nameless
from ebbing.erasure.receipt_builder import receipts_of
from ebbing.erasure.selector import checked_names
from ebbing.model.checks import checked_list, checked_name, checked_text, optional_name, optional_text
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.moments import Moment, to_datetime
from ebbing.model.names import name_of
from ebbing.model.requests import IdentityMethod, Request, RequestKind, RequestStatus, Resolution, months_after
from ebbing.model.words import fold
from ebbing.signing.ledger import Ledger
from ebbing.storage.sqlite import scrub
from ebbing.write.gate import masked_text

MOST_PROPOSALS = 1_000
_NOTE_BYTES = 10_000
_EARLIEST = date(2000, 1, 1)
_EDITABLE = ("kind", "names", "received", "note", "stores", "products", "assignee")
_DECLINED = (Resolution.REFUSED, Resolution.WITHDRAWN)


def day_of(moment: Moment) -> date:
    """Deadlines run by the officer's own calendar."""
    return to_datetime(moment).astimezone().date()


def register(tx: ReadTransaction) -> list[Request]:
    """What is open comes first, by deadline; then the rest, newest first."""
    requests = with_outcomes(tx, stored_requests(tx))
    return sorted(requests, key=lambda r: (not r.is_open, r.deadline.toordinal() if r.is_open else -r.number))


class Workload(NamedTuple):
    open: int
    overdue: int


def workload(tx: ReadTransaction) -> Workload:
    waiting = [request for request in register(tx) if request.is_open]
    return Workload(len(waiting), sum(request.is_overdue(day_of(tx.now)) for request in waiting))


def with_outcomes(tx: ReadTransaction, requests: Iterable[Request]) -> list[Request]:
    """An erasure's receipts say how far its request has got, so no crash can leave the two at odds."""
    return [_with_outcome(tx, request) for request in requests]


def request_with(tx: ReadTransaction, reference: str) -> Request:
    for request in stored_requests(tx):
        if _same(request.reference, reference):
            return _with_outcome(tx, request)
    raise InvalidInputError(f"The register has no request with the reference {reference[:60]!r}.")


def matching(requests: Iterable[Request], typed: str, ledger: Ledger) -> list[Request]:
    """By part of a reference, a name or an assignee. An erased name must be typed whole: only its hash is kept."""
    listed, wanted = list(requests), fold(typed).strip()
    hashed = ledger.name_hash(typed) if ledger.has_key and any(request.name_hashes for request in listed) else None
    name = name_of(typed)
    return [
        request
        for request in listed
        if hashed in request.name_hashes
        or any(
            wanted in fold(text) or name.is_in(text) for text in (request.reference, request.assignee, *request.names)
        )
    ]


def drafted(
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
        note=checked_text(note, "The note", _NOTE_BYTES) if optional_text(note, "The note") else "",
        products=tuple(dict.fromkeys(products)),
        assignee=optional_name(assignee, "The assignee").strip(),
        stores=tuple(dict.fromkeys(str(store_path(path)) for path in checked_list(stores, "stores"))),  # type: ignore[arg-type]
    )
    if any(name.is_in(request.reference) for name in request.matchers):
        raise InvalidInputError("The reference outlives the name and goes on the receipt, so it must not hold it.")
    return request


def enter(engine: Engine, reviewer: str, drafts: Sequence[Request]) -> list[Request]:
    """All or none. One that is there already is left out; a missing reference is made up."""
    for path in {path for draft in drafts for path in draft.stores}:
        _check_other_store(engine, Path(path))
    with engine.write() as tx:
        tx.require_role(Action.REQUEST_ENTERED)
        engine.ledger.start()
        known, entered = {fold(request.reference): request for request in stored_requests(tx)}, []
        seen = {_identity(request, engine.ledger) for request in known.values()}
        for draft in drafts:
            check_received(draft.received, day_of(tx.now))
            identity, namesake = _identity(draft, engine.ledger), known.get(fold(draft.reference))
            if namesake and not _is_repeat(namesake, draft, engine.ledger):
                raise InvalidInputError(f"Another request has the reference {draft.reference[:60]!r} already.")
            if namesake or (not draft.reference and identity in seen):
                continue
            draft = replace(draft, reference=draft.reference or _new_reference("REQ", draft.received, known))
            draft = draft.with_texts(partial(masked_text, tx.policy))
            entered.append(save_request(tx, _as_kept(tx, draft, engine.ledger), reviewer))
            known[fold(draft.reference)] = entered[-1]
            seen.add(identity)
        return entered


def propose_erasure(engine: Engine, scope: str, agent_name: str, subject: str, reason: str | None = None) -> Request:
    """An agent passes a request on, for its own scope. Nothing is erased until a person acts."""
    with engine.write() as tx:
        said = masked_text(tx.policy, optional_text(reason, "The reason"))
        note = f"Passed on by the agent {agent_name}. {said}".strip()
        draft = drafted(RequestKind.ERASURE, [checked_name(subject, "The subject")], None, day_of(tx.now), note)
        known = {fold(request.reference): request for request in stored_requests(tx)}
        waiting = [r for r in known.values() if r.status is RequestStatus.PROPOSED and r.scope == scope and r.names]
        if repeated := [r for r in waiting if r.matchers[0].key == draft.matchers[0].key]:
            return repeated[0]
        if len(waiting) >= MOST_PROPOSALS:
            raise PolicyError(f"{MOST_PROPOSALS:,} requests from this scope are waiting for a person already.")
        reference = _new_reference("AGENT", draft.received, known)
        return save_request(tx, replace(draft, reference=reference, status=RequestStatus.PROPOSED, scope=scope), None)


def extend(engine: Engine, reviewer: str, reference: str, reason: object) -> Request:
    """By two months, once, and only within the first month, when the person must be told."""
    why = checked_text(reason, "The reason", _NOTE_BYTES)
    with engine.write() as tx:
        request = open_request(tx, reference)
        if request.extension:
            raise InvalidInputError(f"{request.reference} has been extended already, to {request.deadline}.")
        if day_of(tx.now) > months_after(request.received, 1):
            raise InvalidInputError(
                f"{request.reference} was due on {request.deadline}, so it is too late to extend it."
            )
        return save_request(tx, replace(request, extension=masked_text(tx.policy, why)), reviewer)


def add_names(engine: Engine, reviewer: str, reference: str, names: Iterable[str]) -> Request:
    with engine.write() as tx:
        request = open_request(tx, reference)
        wider = drafted(request.kind, [*request.names, *names], request.reference, request.received).names
        return request if wider == request.names else save_request(tx, _renamed(request, wider), reviewer)


def edit(engine: Engine, reviewer: str, reference: str, **changes: Any) -> Request:
    """Changes what `drafted` takes, but for the reference. The deadline follows the date received."""
    with engine.write() as tx:
        old = open_request(tx, reference)
        given = {name: changes.pop(name, getattr(old, name)) for name in _EDITABLE}
        new = drafted(reference=old.reference, **given, **changes)
        check_received(new.received, day_of(tx.now))
        for path in set(new.stores) - set(old.stores):
            _check_other_store(engine, Path(path))
        drops = new.kind is not old.kind or {*old.stores, *old.products_erased} - {*new.stores, *new.products}
        if old.receipts and drops:
            raise InvalidInputError(f"{old.reference} has been erased in part, so it keeps its type and its stores.")
        request = replace(_renamed(old, new.names), **{name: getattr(new, name) for name in _EDITABLE})
        if (new.kind, new.stores, new.products) != (old.kind, old.stores, old.products):
            request = _unanswered(request)
        return old if request == old else _taken_up(tx, reviewer, request)


def check_identity(
    engine: Engine,
    reviewer: str,
    reference: str,
    method: object,
    *,
    by: object = None,
    on: date | None = None,
    note: object = None,
) -> Request:
    """Records that the requester is who they say. By default the signer checked it, today."""
    if method not in tuple(IdentityMethod):
        raise InvalidInputError(f"The method must be one of: {', '.join(IdentityMethod)}.")
    said = checked_text(note, "The note", _NOTE_BYTES) if optional_text(note, "The note") else ""
    if method == IdentityMethod.OTHER and not said:
        raise InvalidInputError("Say in the note how the identity was checked.")
    with engine.write() as tx:
        if on and not _EARLIEST <= on <= day_of(tx.now):
            raise InvalidInputError(f"The identity cannot have been checked on {on}.")
        checked = replace(
            open_request(tx, reference),
            identity_checked=on or day_of(tx.now),
            identity_checked_by=optional_name(by, "The checker's name").strip() or reviewer,
            identity_method=str(method),
            identity_note=said,
            identity_waived=False,
        )
        return _taken_up(tx, reviewer, checked)


def clear_identity(engine: Engine, reviewer: str, reference: str, *, waived: bool = False) -> Request:
    """The identity counts as not checked. With `waived`, the officer chooses to disclose all the same."""
    with engine.write() as tx:
        return _taken_up(tx, reviewer, _unidentified(open_request(tx, reference), waived=waived))


def require_identity(request: Request) -> None:
    if not request.may_disclose:
        raise InvalidInputError(
            f"The identity of whoever sent {request.reference} has not been checked, so nothing may go to them. "
            "Record the check, or the choice to do without one, under Identity or with `ebbing request identity`."
        )


def record(
    engine: Engine, reviewer: str, reference: str, resolution: Resolution, outcome: str, undecided: int = 0
) -> Request:
    """Notes what has been done so far. The request stays open."""
    with engine.write() as tx:
        request = replace(open_request(tx, reference), resolution=resolution, outcome=outcome, undecided=undecided)
        return _taken_up(tx, reviewer, request)


def reopen(engine: Engine, reviewer: str, reference: str, reason: object, names: Iterable[str] = ()) -> Request:
    """It keeps its deadline, and nothing that was done is undone. Erased names must be given again."""
    why = checked_text(reason, "The reason", _NOTE_BYTES)
    with engine.write() as tx:
        old, today = request_with(tx, reference), day_of(tx.now)
        if old.is_open:
            raise InvalidInputError(f"{old.reference} is open already.")
        if not (given := [*old.names, *checked_names(names)]):
            raise InvalidInputError(f"{old.reference} no longer holds the person's name. Give their names again.")
        given = list(drafted(old.kind, given, old.reference, old.received).names)
        if not old.names and set(old.name_hashes).isdisjoint(map(engine.ledger.name_hash, given)):
            raise InvalidInputError(f"None of those names is one that {old.reference} was entered with.")
        before = f"It had been {old.status}{f' on {old.closed}' if old.closed else ''}. {old.outcome}".strip()
        earlier = {"closed": old.closed or "", "reopened": today, "status": old.status, "resolution": old.resolution}
        request = replace(
            _unanswered(old),
            names=tuple(given),
            note=f"{old.note}\nReopened on {today}: {why}\n{before}".strip(),
            status=RequestStatus.OPEN,
            closed=None,
            reopened=today,
            earlier_answers=(*old.earlier_answers, {name: str(value) for name, value in earlier.items()}),
            erasure=0,
            receipts={},
            products_erased=(),
        )
        return _taken_up(tx, reviewer, request)


def close(
    engine: Engine,
    reviewer: str,
    reference: str,
    outcome: object = None,
    *,
    declined: bool = False,
    resolution: Resolution | None = None,
) -> Request:
    """Without an outcome, it closes on what has been recorded: a report that has now been sent, say."""
    resolution = resolution or (Resolution.REFUSED if declined else None)
    outcome = "Withdrawn by the requester." if outcome is None and resolution is Resolution.WITHDRAWN else outcome
    if outcome is None and resolution is Resolution.REFUSED:
        raise InvalidInputError("Give your reasons for refusing as the outcome. The requester must be told them.")
    said = checked_text(outcome, "The outcome", _NOTE_BYTES) if outcome is not None or resolution else ""
    with engine.write() as tx:
        request = open_request(tx, reference)
        if not said and not request.is_ready_to_close:
            raise InvalidInputError(f"{request.reference} has not been answered in full. Give the outcome to close it.")
        if not said and request.resolution is Resolution.DISCLOSED:
            require_identity(request)
        stands = request.is_ready_to_close and (request.may_disclose or not request.kind.discloses)
        request = replace(
            request,
            status=RequestStatus.DECLINED if resolution in _DECLINED else RequestStatus.CLOSED,
            outcome=masked_text(tx.policy, said) or request.outcome,
            resolution=resolution or (request.resolution if stands else Resolution.NONE),
            closed=day_of(tx.now),
        )
        engine.ledger.start()
        kept = save_request(tx, _as_kept(tx, request, engine.ledger), reviewer)
    if request.names and not kept.names:
        scrub.clear_unused_space(engine.database)
        scrub.truncate_log(engine.database)
    return kept


def open_request(tx: ReadTransaction, reference: str) -> Request:
    request = request_with(tx, reference)
    if not request.is_open or request.erasure:
        state = f"is {request.status}" if not request.is_open else "has an unfinished erasure; finish that"
        raise InvalidInputError(f"{request.reference} {state}.")
    return request


def check_received(received: date, today: date) -> None:
    if not _EARLIEST <= received <= today:
        raise InvalidInputError(
            f"The date received, {received}, is {'in the future' if received > today else 'too early'}."
        )


def _taken_up(tx: WriteTransaction, reviewer: str, request: Request) -> Request:
    """Once a person has worked on what an agent passed on, it is an open request like any other."""
    request = replace(request.with_texts(partial(masked_text, tx.policy)), status=RequestStatus.OPEN)
    return save_request(tx, request, reviewer)


def _renamed(request: Request, names: tuple[str, ...]) -> Request:
    """What was done for the old names does not answer for new ones, and a check of one person is none of another."""
    if set(names) == set(request.names):
        return replace(request, names=names)
    is_same_person = request.matchers[0].key in {name_of(name).key for name in names}
    request = request if is_same_person else _unidentified(request)
    return replace(_unanswered(request), names=names, products_erased=())


def _unanswered(request: Request) -> Request:
    if request.is_open and request.resolution is Resolution.ERASED:  # in part, which cannot be taken back
        return request
    return replace(request, resolution=Resolution.NONE, outcome="", undecided=0)


def _unidentified(request: Request, *, waived: bool = False) -> Request:
    return replace(
        request,
        identity_checked=None,
        identity_checked_by="",
        identity_method="",
        identity_note="",
        identity_waived=waived,
    )


def _as_kept(tx: ReadTransaction, request: Request, ledger: Ledger) -> Request:
    """A closed request keeps no name if it was for an erasure, or if the person has been erased."""
    if request.is_open:
        return request
    if request.kind is RequestKind.ERASURE:
        return nameless(request, ledger)
    erased = ledger.erased(binding_erasures(ledger, tx))
    return nameless(request, ledger) if any(map(erased.names_in, request.names)) else request


def _with_outcome(tx: ReadTransaction, request: Request) -> Request:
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


def _closed_unmatched(receipt: Mapping[str, Any]) -> bool:
    """Version 0.1.0, whose receipts have no `possible`, closed a request that matched nothing without asking."""
    took = any(count for name, count in receipt["counts"].items() if name != "register_entries")
    return not (took or receipt["withheld"] or "possible" in receipt)


def _identity(request: Request, ledger: Ledger) -> tuple[str, date, frozenset[str]]:
    return request.kind, request.received, frozenset({*request.name_hashes, *map(ledger.name_hash, request.names)})


def _is_repeat(known: Request, draft: Request, ledger: Ledger) -> bool:
    """The known one may have gained aliases since."""
    first, second = _identity(known, ledger), _identity(draft, ledger)
    return first[:2] == second[:2] and not first[2].isdisjoint(second[2])


def _new_reference(prefix: str, received: date, known: dict[str, Request]) -> str:
    candidates = (f"{prefix}-{received.year}-{number:03}" for number in range(1, len(known) + 2))
    return next(reference for reference in candidates if fold(reference) not in known)


def _same(first: str, second: str) -> bool:
    return fold(first).strip() == fold(second).strip()


def _check_other_store(engine: Engine, path: Path) -> None:
    other = Engine.open(path)
    other.close()
    if other.store_id == engine.store_id:
        raise InvalidInputError(f"{path} is this store, or a copy of it. The ledger takes care of copies.")
