"""Keeping the register of privacy requests: entering, finding, changing, closing and exporting them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from ebbing.engine.hold_coverage import restricted_ids
from ebbing.engine.signed_records import save_request
from ebbing.erasure.selector import checked_names
from ebbing.external.location import Location
from ebbing.model.checks import checked_text, optional_name
from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import day_of, to_datetime
from ebbing.model.names import name_of
from ebbing.model.requests import IdentityMethod, Request, RequestStatus, Resolution, months_after
from ebbing.model.words import fold
from ebbing.output_files import open_replacement, save_csv
from ebbing.privacy import holds, register
from ebbing.privacy.reappearances import find_reappearances
from ebbing.privacy.register import MAX_NOTE_BYTES, find_open_request, find_request, new_request, save_as_open
from ebbing.privacy.request_lists import read_requests
from ebbing.privacy.request_stores import selector_of, split_locations
from ebbing.service.stores import OpenStore, engine_of
from ebbing.write.gate import masked_text

ALREADY_ENTERED = "The register has that request already."
_EDITABLE = ("kind", "names", "received", "note", "stores", "products", "assignee")
_DECLINED = (Resolution.REFUSED, Resolution.WITHDRAWN)
_CSV_COLUMNS = (
    *("reference", "kind", "name", "aliases", "received", "deadline", "extension", "status", "overdue", "assignee"),
    *("identity_checked", "identity_checked_by", "identity_method", "identity_note", "identity_waived"),
    *("resolution", "outcome", "closed", "late", "reopened", "erasure", "scope"),
    *("stores", "products", "notify", "note"),
)


@dataclass(frozen=True)
class RequestImport:
    entered: list[Request]
    summary: str
    unused_notice: str  # names the file's columns that were not read, if any


def list_requests(store: OpenStore, find: str = "", *, overdue_only: bool = False) -> list[Request]:
    """The most pressing first. `find` is part of a reference, name or assignee, or the whole of an erased name."""
    engine = engine_of(store)
    with engine.browse() as tx:
        requests = [r for r in register.sorted_requests(tx) if r.is_overdue(day_of(tx.now)) or not overdue_only]
    if not find:
        return requests
    name, part = name_of(find), fold(find).strip()
    hashed = engine.ledger.name_hash(find) if engine.ledger.has_key and any(r.name_hashes for r in requests) else None
    return [
        r
        for r in requests
        if hashed in r.name_hashes
        or any(part in fold(text) or name.is_in(text) for text in (r.reference, r.assignee, *r.names))
    ]


def get_request(store: OpenStore, reference: str, *, to_answer: bool = False) -> Request:
    """The request with this reference. With `to_answer`, it must be open or have an erasure, which can be finished."""
    with engine_of(store).browse() as tx:
        request = find_request(tx, reference)
        return find_open_request(tx, reference) if to_answer and not request.erasure else request


def add_request(
    store: OpenStore, reviewer: str, received: date | None, locations: Iterable[Location], **details: Any
) -> Request | None:
    """Enter a request with the `details` that `new_request` takes. Returns None if it is there already."""
    engine = engine_of(store)
    request = new_request(received=received or day_of(engine.now()), **details, **split_locations(locations))
    return next(iter(register.enter_requests(engine, reviewer, [request])), None)


def import_requests(
    store: OpenStore, reviewer: str, file: Path, day_first: bool | None = None, encoding: str | None = None
) -> RequestImport:
    """Enter the requests of a CSV file, all or none."""
    engine = engine_of(store)
    read = read_requests(file, day_of(engine.now()), day_first, encoding)
    entered = register.enter_requests(engine, reviewer, read.requests)
    summary = f"Entered {counted(len(entered), 'request')}; {len(read.requests) - len(entered):,} already there."
    return RequestImport(entered, summary, read.unused_notice)


def add_names(store: OpenStore, reviewer: str, reference: str, names: Iterable[str]) -> Request:
    """Add other names that the person goes by to an open request."""
    with engine_of(store).write() as tx:
        request = find_open_request(tx, reference)
        widened = new_request(request.kind, [*request.names, *names], request.reference, request.received).names
        return request if widened == request.names else save_request(tx, _with_names(request, widened), reviewer)


def edit_request(
    store: OpenStore,
    reviewer: str,
    reference: str,
    *,
    aliases: Iterable[str] = (),
    locations: Iterable[Location] = (),
    drop_locations: bool = False,
    **changes: Any,
) -> Request:
    """Change the `kind`, `names`, `received`, `note` or `assignee`. `aliases` and `locations` add to what it has."""
    engine, added = engine_of(store), split_locations(locations)
    with engine.write() as tx:
        old = find_open_request(tx, reference)
        given = {name: changes.pop(name, getattr(old, name)) for name in _EDITABLE}
        given["names"] = [*given["names"], *aliases]
        given |= {name: [*(() if drop_locations else given[name]), *places] for name, places in added.items()}
        new = new_request(reference=old.reference, **given, **changes)
        register.check_received(new.received, day_of(tx.now))
        for path in set(new.stores) - set(old.stores):
            register.check_other_store(engine, Path(path))
        drops = new.kind is not old.kind or {*old.stores, *old.products_erased} - {*new.stores, *new.products}
        if old.receipts and drops:
            raise InvalidInputError(f"{old.reference} has been erased in part, so it keeps its type and its stores.")
        request = replace(_with_names(old, new.names), **{name: getattr(new, name) for name in _EDITABLE})
        if (new.kind, new.stores, new.products) != (old.kind, old.stores, old.products):
            request = _without_answer(request)
        return old if request == old else save_as_open(tx, reviewer, request)


def extend_request(store: OpenStore, reviewer: str, reference: str, reason: str) -> Request:
    """Extend the deadline by two months: once, and only within the first month, when the person must be told."""
    why = checked_text(reason, "The reason", MAX_NOTE_BYTES)
    with engine_of(store).write() as tx:
        request = find_open_request(tx, reference)
        if request.extension:
            raise InvalidInputError(f"{request.reference} has been extended already, to {request.deadline}.")
        if day_of(tx.now) > months_after(request.received, 1):
            raise InvalidInputError(
                f"{request.reference} was due on {request.deadline}, so it is too late to extend it."
            )
        return save_request(tx, replace(request, extension=masked_text(tx.policy, why)), reviewer)


def record_identity(
    store: OpenStore,
    reviewer: str,
    reference: str,
    method: str | None,
    *,
    waived: bool = False,
    by: str | None = None,
    on: date | None = None,
    note: str | None = None,
) -> Request:
    """Record how the requester's identity was checked, by default by the signer, today.

    Without a method it counts as not checked. With `waived` as well, the officer chooses to disclose all the same.
    """
    if not method:
        with engine_of(store).write() as tx:
            return save_as_open(tx, reviewer, _without_identity_check(find_open_request(tx, reference), waived=waived))
    if method not in tuple(IdentityMethod):
        raise InvalidInputError(f"The method must be one of: {', '.join(IdentityMethod)}.")
    note = register.checked_note(note)
    if method == IdentityMethod.OTHER and not note:
        raise InvalidInputError("Say in the note how the identity was checked.")
    with engine_of(store).write() as tx:
        if on and not register.EARLIEST_DAY <= on <= day_of(tx.now):
            raise InvalidInputError(f"The identity cannot have been checked on {on}.")
        checked = replace(
            find_open_request(tx, reference),
            identity_checked=on or day_of(tx.now),
            identity_checked_by=optional_name(by, "The checker's name").strip() or reviewer,
            identity_method=str(method),
            identity_note=note,
            identity_waived=False,
        )
        return save_as_open(tx, reviewer, checked)


def reopen_request(store: OpenStore, reviewer: str, reference: str, reason: str, names: Iterable[str] = ()) -> Request:
    """Reopen it with its old deadline. Nothing that was done is undone. Erased names must be given again."""
    engine = engine_of(store)
    why = checked_text(reason, "The reason", MAX_NOTE_BYTES)
    with engine.write() as tx:
        old, today = find_request(tx, reference), day_of(tx.now)
        if old.is_open:
            raise InvalidInputError(f"{old.reference} is open already.")
        if not (given := [*old.names, *checked_names(names)]):
            raise InvalidInputError(f"{old.reference} no longer holds the person's name. Give their names again.")
        given = list(new_request(old.kind, given, old.reference, old.received).names)
        if not old.names and set(old.name_hashes).isdisjoint(map(engine.ledger.name_hash, given)):
            raise InvalidInputError(f"None of those names is one that {old.reference} was entered with.")
        before = f"It had been {old.status}{f' on {old.closed}' if old.closed else ''}. {old.outcome}".strip()
        earlier = {"closed": old.closed or "", "reopened": today, "status": old.status, "resolution": old.resolution}
        request = replace(
            _without_answer(old),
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
        return save_as_open(tx, reviewer, request)


def close_request(
    store: OpenStore, reviewer: str, reference: str, outcome: str | None = None, *, resolution: Resolution | None = None
) -> Request:
    """Close it with the outcome given, or else with the one recorded: a report that has now been sent, say."""
    engine = engine_of(store)
    outcome = "Withdrawn by the requester." if outcome is None and resolution is Resolution.WITHDRAWN else outcome
    if outcome is None and resolution is Resolution.REFUSED:
        raise InvalidInputError("Give your reasons for refusing as the outcome. The requester must be told them.")
    text = checked_text(outcome, "The outcome", MAX_NOTE_BYTES) if outcome is not None or resolution else ""
    with engine.write() as tx:
        request = find_open_request(tx, reference)
        if not text and not request.is_ready_to_close:
            raise InvalidInputError(f"{request.reference} has not been answered in full. Give the outcome to close it.")
        if not text and request.resolution is Resolution.DISCLOSED:
            register.require_identity(request)
        is_answered = request.is_ready_to_close and not request.needs_identity_check
        request = replace(
            request,
            status=RequestStatus.DECLINED if resolution in _DECLINED else RequestStatus.CLOSED,
            outcome=masked_text(tx.policy, text) or request.outcome,
            resolution=resolution or (request.resolution if is_answered else Resolution.NONE),
            closed=day_of(tx.now),
        )
        engine.ledger.start()
        saved = save_request(tx, register.without_erased_names(tx, request, engine.ledger), reviewer)
    if request.names and not saved.names:
        engine.database.scrubber.clear_unused_space()
        engine.database.scrubber.truncate_log()
    return saved


def count_written_since(store: OpenStore, request: Request) -> int:
    """How many memories agents have written about the person since the request was answered, and can still use."""
    engine = engine_of(store)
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


def export_register(requests: Iterable[Request], today: date, path: Path) -> None:
    """Save as CSV or JSON, by the file's ending. Only its owner can read the file."""
    if path.suffix.lower() not in (".csv", ".json"):
        raise InvalidInputError(f"{path} must end in .csv or .json.")
    entries = [request_json(request, today) for request in requests]
    if path.suffix.lower() == ".json":
        with open_replacement(path) as file:
            file.write(json.dumps(entries, indent=2, ensure_ascii=False) + "\n")
        return
    for entry in entries:
        entry.update(name=entry["names"][:1], aliases=entry["names"][1:], erasure=entry["erasure"] or None)
    save_csv(path, _CSV_COLUMNS, entries)


def request_json(request: Request, today: date) -> dict[str, Any]:
    shown = {name: value for name, value in request.to_body().items() if name not in ("name_hashes", "receipts")}
    return {**shown, "deadline": str(request.deadline), "overdue": request.is_overdue(today), "late": request.is_late}


def _with_names(request: Request, names: tuple[str, ...]) -> Request:
    """What was done for the old names does not answer for new ones, and a check of one person is none of another."""
    if set(names) == set(request.names):
        return replace(request, names=names)
    is_same_person = request.matchers[0].key in {name_of(name).key for name in names}
    request = request if is_same_person else _without_identity_check(request)
    return replace(_without_answer(request), names=names, products_erased=())


def _without_answer(request: Request) -> Request:
    if request.is_open and request.resolution is Resolution.ERASED:  # in part, which cannot be taken back
        return request
    return replace(request, resolution=Resolution.NONE, outcome="", undecided=0)


def _without_identity_check(request: Request, *, waived: bool = False) -> Request:
    return replace(
        request,
        identity_checked=None,
        identity_checked_by="",
        identity_method="",
        identity_note="",
        identity_waived=waived,
    )
