"""An erasure from start to receipt: delete, scrub, search the bytes, sign."""

from typing import NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading, Writing
from ebbing.erasure.deleting import delete_planned
from ebbing.erasure.planning import Plan, plan_erasure
from ebbing.erasure.receipt import Receipt, sign_receipt
from ebbing.erasure.residue import FRAGMENT_BYTES, Fragments
from ebbing.erasure.selector import Selector
from ebbing.model.checks import optional_name
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import InvalidInputError, OutdatedError, StoreFileError
from ebbing.model.moments import to_datetime, to_iso
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Decision, canonical_json, stored_object
from ebbing.model.terms import Action
from ebbing.storage import decisions, events, memories, schema, scrub
from ebbing.trust.digests import text_digest

_LIMITS = (
    "Covers this store's file and its write-ahead log.",
    "Freed disk blocks, backups, snapshots and copies made by other programs are outside the proof.",
    f"The byte search cannot tell pieces shorter than {FRAGMENT_BYTES} bytes from chance.",
)
_STEPS = 5


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def erase(
    engine: Engine,
    reviewer: str,
    selector: Selector,
    *,
    previewed: Plan | None = None,
    reference: str | None = None,
    progress: Progress = no_progress,
) -> Receipt:
    """With `previewed`, it refuses to take any memory that the person did not see."""
    reference = optional_name(reference, "The reference")
    if selector.is_mentioned_in(reference):
        raise InvalidInputError("The reference goes on the receipt, so it must not name the subject.")
    fragments = Fragments()
    progress("Deleting rows", 0, _STEPS)
    with engine.write() as writing:
        plan = plan_erasure(writing, selector)
        if previewed and (unseen := plan.reasons.keys() - previewed.reasons.keys()):
            raise OutdatedError(
                f"{memories_counted(len(unseen))} that the preview did not show would now be erased too. "
                "Nothing was erased; preview again."
            )
        order = delete_planned(writing, plan, reviewer, reference, fragments)
    try:
        return _scrub_and_sign(engine, reviewer, {order.seq: fragments}, progress)[order.seq]
    except StoreFileError as error:
        raise StoreFileError(
            f"The memories are deleted, but the erasure is unfinished and has no receipt yet: {error}"
        ) from error


def finish_erasures(engine: Engine, reviewer: str, progress: Progress = no_progress) -> list[Receipt]:
    """Scrub again for erasures that a crash or an open reader left without a complete receipt."""
    engine.keys().review_key()
    with engine.read() as reading:
        if not unfinished_erasures(reading):
            return []
    return list(_scrub_and_sign(engine, reviewer, {}, progress).values())


def unfinished_erasures(reading: Reading) -> list[Decision]:
    chain = reading.chain.genuine.values()
    receipts = (stored_object(decision.detail) for decision in chain if decision.action == Action.RECEIPTED)
    finished = [receipt.get("erasure") for receipt in receipts if receipt.get("complete")]
    return [order for order in chain if order.action == Action.ERASURE and order.seq not in finished]


def issued_receipts(reading: Reading) -> list[Receipt]:
    """Newest first."""
    documents = reversed(decisions.receipts(reading.connection).values())
    return [Receipt(document) for text in documents if (document := stored_object(text))]


def _scrub_and_sign(
    engine: Engine, reviewer: str, fragments: dict[int, Fragments], progress: Progress
) -> dict[int, Receipt]:
    # Listed before the scrub, which proves nothing about rows that are deleted while it runs.
    with engine.read() as reading:
        orders = {order.seq: order for order in unfinished_erasures(reading)}
        orders.update({seq: reading.chain.genuine[seq] for seq in fragments})
    scrubbed = _scrub(engine, progress)
    progress("Searching the bytes", 4, _STEPS)
    searches = {seq: _search(engine, pieces) for seq, pieces in fragments.items()}
    with engine.write() as writing:
        return {seq: _issue(writing, reviewer, order, scrubbed, searches.get(seq)) for seq, order in orders.items()}


def _scrub(engine: Engine, progress: Progress) -> list[Check]:
    checks = []
    steps = (
        ("Search index merged", "Merging the search index", scrub.merge_index, "No deleted word is indexed."),
        ("File rewritten", "Rewriting the file", scrub.vacuum, "Only surviving rows were copied."),
    )
    for done, (name, doing, step, detail) in enumerate(steps, 1):
        progress(doing, done, _STEPS)
        try:
            step(engine.database)
        except StoreFileError as error:
            checks.append(Check(name, False, str(error).replace(str(engine.path), "The store")))
        else:
            checks.append(Check(name, True, detail))
    progress("Emptying the write-ahead log", 3, _STEPS)
    emptied = scrub.truncate_log(engine.database)
    blocked = "Another program is still reading the store's earlier state. Close it, then finish the erasure."
    return [
        *checks,
        Check("Write-ahead log emptied", emptied, "Truncated to 0 bytes." if emptied else blocked),
    ]


def _rows_gone(reading: Reading, order: Decision) -> Check:
    erased = [event.memory for event in events.erasures(reading.connection) if event.decision == order.seq]
    left = memories.count_rows(reading.connection, erased)
    return Check("Rows deleted", not left, f"{counted(left, 'row')} left of {memories_counted(len(erased))}.")


def _search(engine: Engine, fragments: Fragments) -> Check:
    file = scrub.file_chunks(engine.database, overlap=FRAGMENT_BYTES - 1)
    findings = fragments.search(file, scrub.surviving_chunks(engine.database))
    detail = (
        f"Looked for {counted(findings.searched, 'fragment')} of {FRAGMENT_BYTES} bytes: "
        f"{findings.unexplained:,} left over, {findings.shared_with_survivors:,} also used by what stays."
    )
    return Check("Bytes searched", not findings.unexplained, detail)


def _foreign_tables(reading: Reading) -> list[Check]:
    """Rewriting the file stands in for the byte search only if it copies no table but Ebbing's own."""
    if not schema.changed_objects(reading.connection):
        return []
    detail = "Another program changed the store's tables, which may hold copies. `ebbing verify` names them."
    return [Check("Tables unchanged", False, detail)]


def _issue(writing: Writing, reviewer: str, order: Decision, scrubbed: list[Check], searched: Check | None) -> Receipt:
    checks = [_rows_gone(writing, order), *scrubbed, *([searched] if searched else _foreign_tables(writing))]
    detail = stored_object(order.detail)
    note = decisions.notes(writing.connection, [order.seq]).get(order.seq)
    not_searched = (
        "This erasure was finished later, when the erased text was no longer known, so the bytes were not "
        "searched. The file was rewritten from its surviving rows instead."
    )
    body = {
        "status": "complete" if all(check.passed for check in checks) else "incomplete",
        "store": writing.chain.store_id,
        "erasure": order.seq,
        "reference": (note.reason or None) if note else None,
        "erased_at": to_iso(to_datetime(order.at)),
        "erased_by": note.reviewer if note else None,
        "issued_at": to_iso(to_datetime(writing.now)),
        "selected_by": detail["by"],
        "searched": detail["searched"],
        "counts": detail["counts"],
        "checks": [check._asdict() for check in checks],
        "limits": list(_LIMITS) if searched else [*_LIMITS[:2], not_searched],
    }
    receipt = sign_receipt(body, writing.keys.review_key())
    document = canonical_json(receipt.document)
    signed = {"erasure": order.seq, "complete": receipt.complete, "receipt": text_digest(document)}
    decisions.insert_receipt(
        writing.connection, writing.decide(Action.RECEIPTED, reviewer, detail=signed).seq, document
    )
    return receipt
