"""Noticing that a file is shorter than the store was when this account last saw it, here or at another path."""

import logging
from contextlib import suppress
from pathlib import Path

from ebbing.engine.known_paths import anchor_at, known_locations
from ebbing.model.errors import EbbingError
from ebbing.signing.anchor import Anchor, Heads
from ebbing.signing.ledger import Ledger
from ebbing.signing.review_chain import ReviewChain
from ebbing.storage.database import Database
from ebbing.storage.sqlite import header
from ebbing.storage.tables import Tables


def extends(tables: Tables, chain: ReviewChain, anchored: list[Heads]) -> bool:
    """Whether the file still holds all the history that was seen of it."""
    return all(tables.events.contains(heads.audit) and chain.contains(heads.review) for heads in anchored)


def rollback_fault(ledger: Ledger, anchor: Anchor) -> str:
    """What is wrong with a file that falls short of its anchor. It follows the file's name."""
    fault = "is older than, or differs from, the history this account last saw: it was cut or rolled back"
    own, others = anchor.saved(), anchor.at_other_paths()
    former = next((place for file, place in _places(ledger).items() if own and others.get(file) == own), None)
    if former is None:
        return fault
    fault += f". This store was seen with a longer history at {former}"
    if former.exists() or not header.wal_size(former):
        return fault
    return f"{fault}, and its log {former}-wal is still there. To get the rest, move the store back and open it once"


def older_copy_note(ledger: Ledger, anchor: Anchor, tables: Tables) -> str:
    """Empty unless this file is a copy that the store has outgrown. That is no failure."""
    if not (others := anchor.at_other_paths()):
        return ""
    if anchor.saved():  # it has a history of its own, so other copies' do not matter
        locations = known_locations(ledger)
        here = locations.get(ledger.store_path.resolve())
        stores = (place for place, location in locations.items() if here and here.is_copy and not location.is_copy)
        others = {file: others[file] for place in stores if (file := anchor_at(ledger, place).path) in others}
    lengths, length = {file: heads.audit.seq for file, heads in others.items()}, tables.events.head().seq
    longest = max(lengths, key=lengths.__getitem__, default=None)
    if longest is None or lengths[longest] <= length:
        return ""
    return (
        "This file is an older copy: the store was seen with a longer history at "
        f"{_places(ledger).get(longest, 'another path')} ({lengths[longest]:,} events, against {length:,} here)."
    )


def warn_if_shorter(ledger: Ledger, anchor: Anchor, database: Database) -> None:
    """At opening, because listing and exporting work on any history."""
    with suppress(EbbingError):  # a damaged anchor or file is reported by what needs it
        known = anchor.known()
        with database.read() as tables:
            if all(tables.events.contains(heads.audit) for heads in known):
                warning = older_copy_note(ledger, anchor, tables)
            else:
                warning = f"{database.path} {rollback_fault(ledger, anchor)}."
        if warning:
            logging.getLogger("ebbing").warning("%s", warning)


def _places(ledger: Ledger) -> dict[Path, Path]:
    """The path that each anchor's file is for."""
    return {anchor_at(ledger, place).path: place for place in known_locations(ledger)}
