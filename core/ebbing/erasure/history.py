"""Reading back a store's erasures: their orders, their receipts, and which are unfinished."""

from typing import Any

from ebbing.engine.ledger_sync import passed_proofs
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.receipt import Receipt
from ebbing.model.enums import Action
from ebbing.model.records import Decision, stored_object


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
    return [decision for decision in tx.chain.about_store() if decision.action == Action.ERASURE]


def unproved(tx: ReadTransaction) -> list[Decision]:
    """Erasures that a crash or an open reader left without a receipt whose checks all passed."""
    proofs = passed_proofs(tx.chain)
    return [order for order in orders(tx) if order.seq not in proofs]


def waiting_on_holds(tx: ReadTransaction) -> list[tuple[Decision, list[int]]]:
    """Each erasure's last step, if that had to leave memories, with their ids."""
    return [(order, detail["held"]) for order, detail in _last_steps(tx) if detail.get("held")]


def waiting_on_names(tx: ReadTransaction) -> list[tuple[Decision, list[int]]]:
    """Each erasure's last step, if all that it left is labels that name the subject, with their numbers."""
    proofs = passed_proofs(tx.chain)
    last = (order for order, d in _last_steps(tx) if d.get("named") and not d.get("held"))
    return [(order, named) for order in last if (named := proofs.get(order.seq, {}).get("named"))]


def _last_steps(tx: ReadTransaction) -> list[tuple[Decision, dict[str, Any]]]:
    steps = [(order, stored_object(order.detail)) for order in orders(tx)]
    continued = {detail.get("continues") for _, detail in steps}
    return [(order, detail) for order, detail in steps if order.seq not in continued]


def follows_unsearched(tx: ReadTransaction, detail: dict[str, Any]) -> bool:
    """Whether the order with this detail continues one whose bytes were never searched."""
    return "continues" in detail and bool(passed_proofs(tx.chain).get(detail["continues"], {}).get("unsearched"))
