"""Gathering what the receipt of an erasure from an Ebbing store says, and recording it there."""

from collections.abc import Iterator
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import covered_ids, held_ids
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import first_made, number_of
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.history import follows_unsearched
from ebbing.erasure.known_copies import known_backups
from ebbing.erasure.matcher import why_matched
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.receipt import ProofCheck, Receipt
from ebbing.erasure.receipt_builder import ONLY_A_COPY, ONLY_NAMES_GIVEN, OUTSIDE_THE_PROOF, SHORT_PIECES, build_receipt
from ebbing.erasure.undecided import latest_counts
from ebbing.model.enums import Action
from ebbing.model.holds import GROUND_TEXT
from ebbing.model.moments import moment_iso
from ebbing.model.records import Decision, canonical_json, stored_object
from ebbing.signing.digests import text_digest

_NOT_SEARCHED = (
    "This erasure was finished by an account that did not know the erased text, so the bytes were not "
    "searched. The file was rewritten from its surviving rows instead."
)
_NAMED = (
    "Names of scopes or agents that mention the subject, and that other memories still bear. Erase those memories, "
    "then finish this erasure."
)
_LEDGER = (
    "A ledger outside the store keeps the erased ids and keyed hashes of the erased texts and names, so that no "
    "restore or import brings them back."
)
_KEYS_LOST = (
    "The store's keys were lost, so nothing in it could be verified: its links, holds and history were taken as they "
    "stood. The key of the account that erased signs this receipt, not a reviewer's. A backup still holds the data."
)


def issue_receipt(
    engine: Engine,
    tx: WriteTransaction,
    reviewer: str,
    order: Decision,
    checks: list[ProofCheck],
    plan: ErasurePlan | None,
    *,
    searched: bool,
) -> Receipt:
    """`plan` is None for an erasure that is finished later."""
    detail = stored_object(order.detail)
    note = tx.tables.decisions.notes([order.seq]).get(order.seq)
    named = tx.tables.labels.needed(detail.get("named", ()))
    # A later step must not pass for the search that an earlier one lacks.
    is_unsearched = not searched or follows_unsearched(tx, detail)
    keys_are_lost = tx.chain.reviewers is None
    receipt = build_receipt(
        tx.keys.review_key(),
        store=tx.chain.store_id,
        erasure=order.seq,
        continues=detail.get("continues"),
        reference=note.reason if note else "",
        erased_at=order.at,
        erased_by=note.reviewer if note else None,
        issued_at=tx.now,
        selected_by=detail["by"],
        searched=detail["searched"],
        counts=detail["counts"],
        possible=latest_counts(tx, order),
        checks=checks,
        withheld=[*_withheld(tx, detail, plan), {"count": len(named), "why": _NAMED, "named": True}],
        copies=_copies(engine, order, plan),
        recalled_by_agents=detail.get("agents", 0),
        limits=[
            *([_KEYS_LOST] if keys_are_lost else []),
            "Covers this store's file and its write-ahead log.",
            OUTSIDE_THE_PROOF,
            _NOT_SEARCHED if is_unsearched else SHORT_PIECES,
            *([ONLY_NAMES_GIVEN] if detail.get("names") else []),
            *([_LEDGER] if "held" in detail and not keys_are_lost else []),
            *_origin(engine, order),
        ],
        is_partial=bool(detail.get("held") or named),
        is_unsearched=is_unsearched,
        keys_are_lost=keys_are_lost,
    )
    document = canonical_json(receipt.document)
    signed = {"erasure": order.seq, "complete": all(check.passed for check in checks), "receipt": text_digest(document)}
    signed |= {name: value for name, value in (("named", named), ("unsearched", is_unsearched)) if value}
    tx.tables.decisions.insert_receipt(tx.decide(Action.RECEIPTED, reviewer, detail=signed).seq, document)
    return receipt


def _withheld(tx: ReadTransaction, detail: dict[str, Any], plan: ErasurePlan | None) -> Iterator[dict[str, Any]]:
    held = set(detail.get("held", ()))
    covered = covered_ids(tx) if held else {}
    for seq in tx.chain.holds if held else ():
        terms = stored_object(tx.chain.genuine[seq].detail)
        number = number_of(tx.chain.genuine[seq])
        why = f"Under legal hold {number}, to be reviewed on {terms['review_on']}. {GROUND_TEXT[terms['ground']]}."
        yield {"count": len(held & covered[seq]), "why": why, "hold": number}
    judged = detail.get("possible", {}).get("spared", 0)  # counted on their own
    counts = {
        "Under a legal hold that has since been released.": len(held - held_ids(tx)) if held else 0,
        "Matched, but the officer chose to keep them.": max(detail.get("spared", 0) - judged, 0),
        "Written by runs that had recalled an erased memory, and not ticked by the officer.": detail.get("offered", 0),
        "Entries of the register that keep the name until they are answered.": detail.get("requests_kept", 0),
        "Sources, notes or entries of the log or the register that match, and stay.": detail.get("entries_kept", 0),
    }
    if plan:
        newer = tx.tables.memories.each(tx.tables.memories.numbers_after(plan.newest))
        counts["Written while the erasure ran. Erase again."] = sum(bool(why_matched(plan.selector, r)) for r in newer)
    yield from ({"count": count, "why": why} for why, count in counts.items())


def _origin(engine: Engine, order: Decision) -> Iterator[str]:
    if "replays" in (detail := stored_object(order.detail)):
        first = f"erasure {detail['number']}" if "number" in detail else "an erasure"
        yield f"It repeats {first} of {moment_iso(first_made(order))}, which this file lacked."
    elif (location := known_locations(engine.ledger).get(engine.path.resolve())) and location.is_copy:
        yield ONLY_A_COPY


def _copies(engine: Engine, order: Decision, plan: ErasurePlan | None) -> Iterator[dict[str, str]]:
    for path, made in known_backups(engine).items():
        # Clocks go back, so for an erasure just made the dates are not asked.
        if (plan or made <= order.at) and path != engine.path:
            # Without the names, there is no telling whether a path holds one.
            place = {"path": plan.selector.masked(str(path))} if plan else {}
            yield {"kind": "backup", "made": moment_iso(made), **place}
    for made in stored_object(order.detail).get("exports", ()):
        yield {"kind": "export", "made": moment_iso(made)}
