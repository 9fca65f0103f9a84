"""Signed, rewritable records: privacy requests, and notes of exports."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ebbing.engine.integrity import is_genuine
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import ORDERS, Action
from ebbing.model.records import canonical_json, stored_object
from ebbing.model.requests import Request, RequestStatus
from ebbing.signing.digests import new_salt, paper_digest
from ebbing.storage.decisions import SignedRecord

REQUEST, EXPORT = "request", "export"
IDENTITY, ORGANISATION = "identity", "organisation"
_IDENTITY_ACTIONS = (Action.PEOPLE_MERGED, Action.PEOPLE_SPLIT, Action.IDENTITY_WITHDRAWN)
_ACTIONS = (Action.REQUEST_ENTERED, Action.REQUEST_UPDATED, Action.EXPORTED, Action.ORGANISATION_SET)


def save_signed_record(
    tx: WriteTransaction, action: Action, kind: str, body: Mapping[str, Any], reviewer: str | None, number: int = 0
) -> int:
    """Without a reviewer, only the write key signs it."""
    # A new salt each time, or the old digests could be used to test guesses at a name that has been removed.
    row = SignedRecord(number or tx.tables.signed_records.next_number(), kind, new_salt(), canonical_json(body))
    tx.tables.signed_records.save(row)
    if reviewer is None:
        tx.log(action, value=float(row.number), digest=paper_digest(*row))
    else:
        tx.decide(action, reviewer, detail={"paper": row.number, "digest": paper_digest(*row).hex()})
    return row.number


def save_request(tx: WriteTransaction, request: Request, reviewer: str | None) -> Request:
    action = Action.REQUEST_UPDATED if request.number else Action.REQUEST_ENTERED
    return replace(request, number=save_signed_record(tx, action, REQUEST, request.to_body(), reviewer, request.number))


def stored_requests(tx: ReadTransaction) -> list[Request]:
    return [Request.from_body(number, body) for number, body in signed_bodies(tx, REQUEST).items()]


def signed_bodies(tx: ReadTransaction, kind: str) -> dict[int, dict[str, Any]]:
    """Those that match their signatures. Verification names the rest."""
    stored = [row for row in tx.tables.signed_records.every() if row.kind == kind]
    faults = signed_record_faults(tx) if stored else {}
    return {row.number: stored_object(row.body) for row in stored if row.number not in faults}


def signed_record_faults(tx: ReadTransaction) -> dict[int, str]:
    unsigned = tx.tables.events.of_signed_records()
    unchecked = tx.chain.reviewers is None
    logged = {int(e.value): e.digest.hex() for e in unsigned if unchecked or is_genuine(tx, e)}
    signing = (*_ACTIONS, *_IDENTITY_ACTIONS, *ORDERS)
    details = (stored_object(d.detail) for d in tx.chain.about_store() if d.action in signing)
    decided = {detail["paper"]: detail["digest"] for detail in details if "paper" in detail}
    expected, faults = {**logged, **decided}, {}
    for row in tx.tables.signed_records.every():
        if expected.pop(row.number, None) != paper_digest(*row).hex():
            faults[row.number] = "was altered or forged"
        elif row.number not in decided and (
            row.kind in (IDENTITY, ORGANISATION) or (row.kind == REQUEST and not _is_proposal(row))
        ):
            faults[row.number] = "was not signed by a reviewer"
    return faults | dict.fromkeys(expected, "is missing")


def _is_proposal(row: SignedRecord) -> bool:
    try:
        request = Request.from_body(row.number, stored_object(row.body))
    except (KeyError, TypeError, ValueError):
        return False
    officers_only = (request.stores, request.products, request.erasure, request.receipts, request.resolution)
    return request.status is RequestStatus.PROPOSED and not any(officers_only) and not request.may_disclose
