"""Redacting an older copy of a memory as the store did, so that a replay does not take the bystander's part."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from ebbing.engine.integrity import intact
from ebbing.engine.ledger_sync import token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.redaction import redacted, redaction_hash
from ebbing.erasure.selector import Selector
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.records import Record
from ebbing.signing.ledger import Entry, Ledger


def with_redactions(
    ledger: Ledger,
    tx: ReadTransaction,
    erasures: list[Entry],
    selectors: Mapping[str, Selector],
    files: Iterable[ReadTransaction],
) -> dict[str, Selector]:
    """The wording comes from another of the store's `files`, or else from masking the names, if the ledger agrees."""
    found, current, result = _redacted_in(files, tx, erasures), dict[int, Record](), {}
    for entry in erasures:
        selector, hashes = selectors[entry["token"]], dict(entry.get("redacted", ()))
        elsewhere, redone = found.get(entry["token"], {}), {}
        for record in intact(tx, tx.records({*hashes, *elsewhere})):
            masked = redacted(tx, selector, current.get(record.id, record))
            if record.id in elsewhere:
                redone[record.id] = elsewhere[record.id]
            elif redaction_hash(ledger, masked) == hashes[record.id]:
                redone[record.id] = masked
        current |= redone
        result[entry["token"]] = replace(selector, choices=replace(selector.choices, redone=redone))
    return result


def _redacted_in(
    files: Iterable[ReadTransaction], tx: ReadTransaction, erasures: list[Entry]
) -> dict[str, dict[int, Record]]:
    """By token and id, from the first file that has each erasure. The first release did not note what it redacted."""
    wanted = {entry["token"] for entry in erasures if entry.get("redacted", True)}
    replayed = {entry["token"] for entry in erasures}
    found: dict[str, dict[int, Record]] = defaultdict(dict)
    for other in files if wanted else ():
        with suppress(EbbingError):
            there = _redactions(other)
            here = _redactions(tx) if there else {}
            for record in intact(other, other.records(tx.tables.memories.numbers_of(there))):
                # It must neither bring back someone whom only this file took out, nor repeat a trial in a copy.
                own = here.get(record.id, set())
                if own <= there[record.id] <= own | replayed:
                    for token in there[record.id] & wanted:
                        found[token][record.id] = replace(record, revisions=record.revisions[:1])
            wanted -= set(map(token_of, other.chain.about_store()))
        if not wanted:
            break
    return found


def _redactions(tx: ReadTransaction) -> dict[int, set[str]]:
    """The tokens of the erasures that redacted each memory, by its id."""
    tokens = defaultdict(set)
    for event in tx.tables.events.with_decision_on(Action.REDACTED):
        if order := tx.chain.decision(event.decision):
            tokens[event.memory_id].add(token_of(order))
    return tokens
