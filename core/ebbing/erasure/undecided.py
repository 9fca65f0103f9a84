"""Possible mentions that earlier erasures left undecided or spared.

An erasure removes the clues that led to them, so its order lists them for the next erasure of that person.
"""

import hmac
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ebbing.engine.ledger_sync import token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.history import orders
from ebbing.model.names import Name
from ebbing.model.person import identifier_of, identifiers_in
from ebbing.model.records import Decision, stored_object
from ebbing.model.words import words
from ebbing.signing.digests import encode

_DETAIL_KEYS = ("possible", "undecided", "judged", "entries", "person", "decides", "terms", "open")


@dataclass
class EarlierErasures:
    """What the erasures of one person have left, by id."""

    orders: list[Decision] = field(default_factory=list)  # those that wait for decisions
    undecided: set[int] = field(default_factory=set)
    judged: set[int] = field(default_factory=set)  # to be someone else's, in an erasure that this one goes on with
    held: set[int] = field(default_factory=set)  # taken by such an erasure, but for a hold
    doubted: set[int] = field(default_factory=set)  # possible under the same names before, so not certain now
    entries: dict[str, str] = field(default_factory=dict)  # the fates that the officer chose
    terms: dict[str, list[str]] = field(default_factory=dict)  # hashes of each entry's `terms`
    taken: int = 0


def mentions_in(detail: Mapping[str, Any]) -> dict[str, Any]:
    """The part of an order's detail that is about possible mentions."""
    return {key: detail[key] for key in _DETAIL_KEYS if key in detail}


def waiting_on_decisions(tx: ReadTransaction) -> list[Decision]:
    """Each erasure's last step, if that left possible mentions undecided."""
    details = _details(tx)
    decided = {token for detail in details.values() for token in detail["decides"]}
    waiting = (order for order, detail in details.items() if detail["possible"]["undecided"])
    return [order for order in waiting if token_of(order) not in decided]


def earlier_erasures(tx: ReadTransaction, names: list[Name], whole: list[Name]) -> EarlierErasures:
    earlier, details = EarlierErasures(), _details(tx)
    if not any(detail["person"] for detail in details.values()):
        return earlier
    waiting = waiting_on_decisions(tx)
    given, telling = set(name_hashes(tx, names)), set(name_hashes(tx, whole))
    for order, detail in details.items():
        if not telling.intersection(known := detail["person"]):
            continue
        if given.issubset(known):
            earlier.doubted.update(detail["undecided"], detail["judged"])
        if order in waiting:
            earlier.undecided.update(detail["undecided"])
            earlier.terms.update(detail.get("terms", {}))
            # With an address or an id that the other lacks on both sides, it may be a namesake's erasure.
            if given.issuperset(known) or given.issubset(known):
                earlier.orders.append(order)
                earlier.judged.update(detail["judged"])
                earlier.held.update(detail.get("held", ()))
                earlier.entries.update(detail.get("entries", {}))
                earlier.taken += detail["possible"]["taken"]
    return earlier


def latest_counts(tx: ReadTransaction, order: Decision) -> dict[str, int] | None:
    """Those of the erasure's last step. A replay proves all its steps at once."""
    counts, token = stored_object(order.detail).get("possible"), token_of(order)
    for later, detail in _details(tx).items():
        if token in detail["decides"]:
            counts, token = detail["possible"], token_of(later)
    return counts


def undecided_memories(tx: ReadTransaction) -> dict[Decision, list[int]]:
    """For each erasure that waits, its undecided memories that are still there."""
    listed = {order: stored_object(order.detail)["undecided"] for order in waiting_on_decisions(tx)}
    return {order: sorted(tx.tables.memories.numbers_of(ids)) for order, ids in listed.items()}


def open_entries(order: Decision) -> list[str]:
    """The ids of the sources, notes and log entries that it left undecided."""
    return list(stored_object(order.detail).get("open", ()))


def term_key(term: str) -> str:
    return identifier_of(term).key


def term_hashes(tx: ReadTransaction, terms: Iterable[str]) -> list[str]:
    return _keyed(tx, "undecided-term/1", map(term_key, terms))


def terms_hashed(tx: ReadTransaction, text: str, hashes: Collection[str]) -> list[str]:
    """The text's words, pairs of words and identifiers that have one of these hashes."""
    spelled = re.findall(r"[^\W_]+", text)
    pairs = map(" ".join, pairwise(spelled))
    terms = list(dict.fromkeys([*(each.written for each in identifiers_in(text)), *spelled, *words(text), *pairs]))
    return [term for term, hashed in zip(terms, term_hashes(tx, terms), strict=False) if hashed in hashes]


def name_hashes(tx: ReadTransaction, names: Iterable[Name]) -> list[str]:
    return sorted(set(_keyed(tx, "undecided-name/1", (name.key for name in names))))


def _keyed(tx: ReadTransaction, tag: str, values: Iterable[str]) -> list[str]:
    """Hashes under the ledger's key, which agents lack."""
    key = tx.keys.ledger_key() if tx.keys else b""
    return [hmac.digest(key, encode(tag, value), "sha256")[:12].hex() for value in values if key]


def _details(tx: ReadTransaction) -> dict[Decision, dict[str, Any]]:
    return {order: detail for order in orders(tx) if "person" in (detail := stored_object(order.detail))}
