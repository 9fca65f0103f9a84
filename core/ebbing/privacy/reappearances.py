"""Noticing that agents have written about an erased person again, by the ledger's keyed hashes.

A file beside the ledger notes how far each file of the store has been read, so a call reads only what is new.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import number_of, token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.history import orders
from ebbing.model.checks import checked_list
from ebbing.model.display import counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import system_clock
from ebbing.model.records import Decision, Head, stored_object
from ebbing.model.words import field_strings
from ebbing.signing.ledger import Ledger
from ebbing.signing.vault import existing_vault
from ebbing.storage.database import open_database

_Found = dict[int, int]  # the newest erasure's decision, by the id of the memory that names its subject


@dataclass(frozen=True)
class Reappearance:
    """The memories that name the subject of one erasure, and were written or reworded after it."""

    erasure: int
    reference: str
    memory_ids: tuple[str, ...]


def find_reappearances(engine: Engine) -> list[Reappearance]:
    """The newest erasure first. An account without the ledger's key finds none."""
    with engine.browse() as tx:
        erasures = {order.seq: order for order in orders(tx) if stored_object(order.detail).get("names")}
        if not (erasures and (ledger := engine.ledger).has_key):
            return []
        found = _scan(ledger, tx, erasures)
        for decision in tx.chain.about_store():
            for id_ in stored_object(decision.detail)["ids"] if decision.action == Action.RETURNS_DISMISSED else ():
                if found.get(id_, 0) < decision.seq:
                    found.pop(id_, None)
        by_erasure = defaultdict(list)
        for id_, _ in sorted(tx.tables.memories.numbers_of(found).items(), key=lambda item: item[1]):
            by_erasure[found[id_]].append(format_id(id_))
        references = {seq: note.reason for seq, note in tx.tables.decisions.notes(by_erasure).items()}
    newest_first = ((erasures[seq], tuple(ids)) for seq, ids in sorted(by_erasure.items(), reverse=True))
    return [Reappearance(number_of(order), references.get(order.seq, ""), ids) for order, ids in newest_first]


def reappearances_at(path: Path) -> list[Reappearance]:
    """For a notice after some other command, so it neither warns nor fails."""
    with suppress(EbbingError), closing(open_database(path, read_only=True)) as database:
        with database.read() as tables:
            if not tables.events.of_erasures():
                return []
        with closing(Engine(database, existing_vault(database.store_id), home.data_folder(), system_clock)) as engine:
            return find_reappearances(engine)
    return []


def reappearance_notice(found: Iterable[Reappearance]) -> str:
    count = sum(len(each.memory_ids) for each in found)
    return f"{counted(count, 'new memory names', 'new memories name')} someone who was erased." if count else ""


def dismiss_reappearances(engine: Engine, reviewer: str, ids: Iterable[str]) -> None:
    """Sign that these memories are about someone else, or may be kept."""
    chosen = {parse_id(id_) for id_ in checked_list(ids, "ids")}
    listed = {parse_id(id_) for each in find_reappearances(engine) for id_ in each.memory_ids}
    for id_ in sorted(chosen - listed):
        raise InvalidInputError(f"Memory {format_id(id_)} is no new mention of an erased person.")
    if chosen:
        with engine.write() as tx:
            tx.decide(Action.RETURNS_DISMISSED, reviewer, detail={"ids": sorted(chosen)})


def _scan(ledger: Ledger, tx: ReadTransaction, erasures: dict[int, Decision]) -> _Found:
    tables, head = tx.tables, tx.tables.events.head()
    file = ledger.path.with_suffix(f".{ledger.keyed('path', str(ledger.store_path.resolve()))}.seen")
    seen, found, checked = _last_scan(ledger, file)
    # A restore replaces the history, and another account's erasure may reach the ledger late.
    size = ledger.path.stat().st_size if ledger.path.exists() else 0
    if seen == head and checked.get("size") == size:
        return found
    tokens = {token_of(order): seq for seq, order in erasures.items()}
    entries = {tokens[e["token"]]: e for e in ledger.entries("erasure") if e["token"] in tokens and e["names"]}
    places = tables.events.of_erasures()
    late = any(places.get(seq, 0) <= seen.seq for seq in entries.keys() - set(checked.get("erasures", ())))
    if late or not tables.events.contains(seen):
        seen, found = Head(0, b""), {}
    if entries:
        start = max(seen.seq, min(places.get(seq, 0) for seq in entries))
        found.update(_new_mentions(ledger, tx, entries, places, start))
    # What a later erasure redacted or spared, the officer has dealt with.
    for seq, entry in entries.items():
        for id_ in found.keys() & {*entry["ids"], *entry["spared"], *entry["held"]}:
            if found[id_] < seq:
                del found[id_]
    body = json.dumps([head.seq, head.link.hex(), list(found.items()), {"size": size, "erasures": list(entries)}])
    with suppress(OSError):  # it only saves work
        home.write_privately(file, f"{ledger.keyed('seen', body)} {body}")
    return found


def _new_mentions(
    ledger: Ledger, tx: ReadTransaction, entries: dict[int, dict[str, Any]], places: dict[int, int], start: int
) -> Iterator[tuple[int, int]]:
    erased = ledger.erased({**entry, "ids": (), "texts": ()} for entry in entries.values())
    by_name = defaultdict(list)
    for seq, entry in entries.items():
        for hashed in entry["names"]:
            by_name[hashed].append(seq)
    left = {(seq, id_) for seq, entry in entries.items() for id_ in (*entry["spared"], *entry["held"])}
    written = tx.tables.events.wordings_since(start)
    for record in tx.tables.memories.each(sorted(written)):
        strings = (record.latest.text, *field_strings(record.latest.fields), *record.subjects)
        # One word is too little to keep an import out, but worth a look if it is all that the erasure was given.
        hashes = {hashed for text in strings for hashed in erased.names_in(text, bare=True)}
        whole = {hashed for text in strings for hashed in erased.names_in(text)} if hashes else set()
        named = (seq for hashed in whole | (hashes & erased.only_names) for seq in by_name[hashed])
        earlier = (seq for seq in named if places.get(seq, 0) < written[record.number] and (seq, record.id) not in left)
        if newest := max(earlier, default=0):
            yield record.id, newest


def _last_scan(ledger: Ledger, file: Path) -> tuple[Head, _Found, dict[str, Any]]:
    with suppress(OSError, ValueError):
        mac, _, body = file.read_text().partition(" ")
        if mac == ledger.keyed("seen", body):
            seq, link, found, checked = json.loads(body)
            return Head(seq, bytes.fromhex(link)), dict(found), checked
    return Head(0, b""), {}, {}
