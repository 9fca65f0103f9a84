"""Writing an erasure's receipt, and reading back which erasures have one."""

from collections.abc import Iterator
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import covered_ids, held_ids
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import first_made, number_of
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.fragments import FRAGMENT_BYTES
from ebbing.erasure.known_backups import known_backups
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.proof import ProofCheck
from ebbing.erasure.reach import why_matched
from ebbing.erasure.receipt import Receipt, sign_receipt
from ebbing.erasure.undecided import latest_counts
from ebbing.model.enums import Action
from ebbing.model.holds import GROUND_TEXT
from ebbing.model.moments import moment_iso
from ebbing.model.records import Decision, canonical_json, stored_object
from ebbing.signing.digests import text_digest

OUTSIDE_THE_PROOF = "Freed disk blocks, backups, snapshots and copies made by other programs are outside the proof."
_LIMITS = ("Covers this store's file and its write-ahead log.", OUTSIDE_THE_PROOF)
SHORT_PIECES = f"The byte search cannot tell pieces shorter than {FRAGMENT_BYTES} bytes from chance."
_NOT_SEARCHED = (
    "This erasure was finished by an account that did not know the erased text, so the bytes were not "
    "searched. The file was rewritten from its surviving rows instead."
)
_NAMED = (
    "Names of scopes or agents that mention the subject, and that other memories still bear. Erase those memories, "
    "then finish this erasure."
)
ONLY_NAMES_GIVEN = (
    "It finds the names that were given, and lists their variants and what stands near them for a person to decide. "
    "A text that only describes the person is not found."
)
ONLY_A_COPY = "This file is a copy of the store. The erasure does not reach the original or the original's backups."
_LEDGER = (
    "A ledger outside the store keeps the erased ids and keyed hashes of the erased texts and names, so that no "
    "restore or import brings them back."
)
_KEYS_LOST = (
    "The store's keys were lost, so nothing in it could be verified: its links, holds and history were taken as they "
    "stood. The key of the account that erased signs this receipt, not a reviewer's. A backup still holds the data."
)


def issue(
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
    proved = all(check.passed for check in checks)
    named = tx.tables.labels.needed(detail.get("named", ()))
    withheld = [*_withheld(tx, detail, plan), {"count": len(named), "why": _NAMED, "named": True}]
    possible = latest_counts(tx, order)
    shortfalls = {
        "incomplete": not proved or (possible and possible["undecided"]),
        "partial": detail.get("held") or named,
    }
    # A later step must not pass for the search that an earlier one lacks.
    shortfalls["unsearched"] = not searched or _follows_unsearched(tx, detail)
    body: dict[str, Any] = {
        "status": next((status for status, applies in shortfalls.items() if applies), "complete"),
        "store": tx.chain.store_id,
        "erasure": order.seq,
        **({"continues": detail["continues"]} if "continues" in detail else {}),
        "reference": (note.reason or None) if note else None,
        "erased_at": moment_iso(order.at),
        "erased_by": note.reviewer if note else None,
        "issued_at": moment_iso(tx.now),
        "selected_by": detail["by"],
        "searched": detail["searched"],
        "counts": detail["counts"],
        **({"possible": possible} if possible else {}),
        "checks": [check._asdict() for check in checks],
        "withheld": [entry for entry in withheld if entry["count"]],
        "copies": list(_copies(engine, order, plan)),
        "recalled_by_agents": detail.get("agents", 0),
        "limits": [
            *_LIMITS,
            _NOT_SEARCHED if shortfalls["unsearched"] else SHORT_PIECES,
            *([ONLY_NAMES_GIVEN] if detail.get("names") else []),
            *([_LEDGER] if "held" in detail else []),
            *_origin(engine, order),
        ],
    }
    if tx.chain.reviewers is None:
        body |= {"store_keys": "lost", "limits": [_KEYS_LOST, *(limit for limit in body["limits"] if limit != _LEDGER)]}
    receipt = sign_receipt(body, tx.keys.review_key())
    document = canonical_json(receipt.document)
    signed = {"erasure": order.seq, "complete": proved, "receipt": text_digest(document)}
    signed |= {name: value for name, value in (("named", named), ("unsearched", shortfalls["unsearched"])) if value}
    tx.tables.decisions.insert_receipt(tx.decide(Action.RECEIPTED, reviewer, detail=signed).seq, document)
    return receipt


def issued_receipts(tx: ReadTransaction) -> list[Receipt]:
    """Newest first."""
    documents = reversed(tx.tables.decisions.receipts().values())
    return [Receipt(document) for text in documents if (document := stored_object(text))]


def receipts_of(tx: ReadTransaction, erasure: int) -> list[Receipt]:
    """The newest receipt of that erasure, then of each step that took what a hold had kept from it."""
    found: dict[int, Receipt] = {}
    for receipt in map(Receipt, map(stored_object, tx.tables.decisions.receipts_from(erasure))):
        if receipt.document.get("erasure") == erasure or receipt.document.get("continues") in found:
            found[receipt.document["erasure"]] = receipt
    return list(found.values())


def orders(tx: ReadTransaction) -> list[Decision]:
    return [decision for decision in tx.chain.genuine.values() if decision.action == Action.ERASURE]


def unproved(tx: ReadTransaction) -> list[Decision]:
    """Erasures that a crash or an open reader left without a receipt whose checks all passed."""
    proofs = _proofs(tx)
    return [order for order in orders(tx) if order.seq not in proofs]


def waiting_on_holds(tx: ReadTransaction) -> list[tuple[Decision, list[int]]]:
    """Each erasure's last step, if that had to leave memories, with their ids."""
    details = {order.seq: stored_object(order.detail) for order in orders(tx)}
    continued = {detail.get("continues") for detail in details.values()}
    waiting = (seq for seq, detail in details.items() if detail.get("held") and seq not in continued)
    return [(tx.chain.genuine[seq], details[seq]["held"]) for seq in waiting]


def waiting_on_names(tx: ReadTransaction) -> list[tuple[Decision, list[int]]]:
    """Each erasure's last step, if all that it left is labels that name the subject, with their numbers."""
    details = {order.seq: stored_object(order.detail) for order in orders(tx)}
    continued = {detail.get("continues") for detail in details.values()}
    last = (seq for seq, detail in details.items() if detail.get("named") and not detail.get("held"))
    proofs = _proofs(tx)
    left = ((seq, proofs.get(seq, {}).get("named")) for seq in last if seq not in continued)
    return [(tx.chain.genuine[seq], named) for seq, named in left if named]


def _proofs(tx: ReadTransaction) -> dict[int, dict[str, Any]]:
    """What was signed with each erasure's receipt, if its checks all passed."""
    issued = (stored_object(d.detail) for d in tx.chain.genuine.values() if d.action == Action.RECEIPTED)
    return {signed["erasure"]: signed for signed in issued if signed.get("complete")}


def _follows_unsearched(tx: ReadTransaction, detail: dict[str, Any]) -> bool:
    return "continues" in detail and bool(_proofs(tx).get(detail["continues"], {}).get("unsearched"))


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
        newer = tx.tables.memories.each(tx.tables.mentions.numbers_written_since(plan.newest))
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
            yield {
                "kind": "backup",
                "made": moment_iso(made),
                **({"path": plan.selector.masked(str(path))} if plan else {}),
            }
    for made in stored_object(order.detail).get("exports", ()):
        yield {"kind": "export", "made": moment_iso(made)}
