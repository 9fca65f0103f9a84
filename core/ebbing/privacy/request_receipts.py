"""The receipts of a request that took several erasures, in several stores."""

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.history import orders, receipts_of
from ebbing.erasure.receipt_builder import Steps
from ebbing.model.requests import Request


def receipts_by_store(tx: ReadTransaction, request: Request) -> list[Steps]:
    """The receipts of each store, oldest first. This store's come first."""
    return [receipts_under(tx, request.reference, request.erasure), *request.receipts.values()]


def receipts_under(tx: ReadTransaction, reference: str, erasure: int = 0) -> Steps:
    """The newest receipt of each erasure made under that reference, and of `erasure`, oldest first."""
    notes = tx.tables.decisions.notes([order.seq for order in orders(tx)])
    own = {erasure, *(seq for seq, note in notes.items() if note.reason == reference)} - {0}
    steps = {r.document["erasure"]: r.document for seq in own for r in receipts_of(tx, seq)}
    return [steps[seq] for seq in sorted(steps)]
