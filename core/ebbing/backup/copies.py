"""Copies of what a store holds: its other files, and the exports that an erasure must name."""

from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.engine.known_paths import known_locations
from ebbing.engine.signed_records import EXPORT, save_paper
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.known_backups import known_backups
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.moments import system_clock
from ebbing.review.store_decisions import verified_view
from ebbing.storage.database import open_database


def other_files(engine: Engine) -> Generator[ReadTransaction]:
    """A view of each readable file of the store that this account knows, with the newest backup first of those."""
    for path in dict.fromkeys([*known_locations(engine.ledger), *reversed(known_backups(engine))]):
        with suppress(EbbingError), closing(open_database(path, read_only=True)) as database:
            if database.store_id == engine.store_id:
                with verified_view(Engine(database, engine.vault, engine.data, system_clock)) as tx:
                    yield tx


def note_export(
    engine: Engine, path: Path, scope: str | None, reviewer: str | None = None, *, erasures: int = 0
) -> None:
    """Call it before the file appears. Without a reviewer, or a review key, the write key signs the note.

    `erasures` is for the file that this store was adopted from: how many it had, whose names and texts are lost.
    """
    with engine.write() as tx:
        body = {
            "path": str(path.absolute()).encode(errors="replace").decode(),
            "at": tx.now,
            "scope": None if scope is None else tx.tables.labels.find(scope) or 0,
            "newest": tx.tables.next_number("memories") - 1,
            **({"erasures": erasures} if erasures else {}),
        }
        save_paper(tx, Action.EXPORTED, EXPORT, body, reviewer if tx.may(Action.EXPORTED) else None)
