"""Making and opening backups, and keeping track of the other copies of what a store holds."""

import secrets
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import sync_ledger
from ebbing.engine.signed_records import EXPORT, save_signed_record
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.known_copies import known_backups, note_backup
from ebbing.erasure.temporary_copies import scratch_folder
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, StoreFileError
from ebbing.model.moments import system_clock, to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.review.store_decisions import verified_view
from ebbing.signing.anchor import Anchor
from ebbing.signing.ledger import Ledger
from ebbing.storage.database import Database, open_database
from ebbing.storage.sqlite import header


def back_up(engine: Engine, path: Path, progress: Progress = no_progress) -> None:
    """The backup is a store like any other, plus a copy of the ledger. It replaces only an earlier backup."""
    path = path.absolute()
    _check_target(engine, path)
    with engine.browse() as tx:
        if tx.may(Action.COPY_RESTORED):
            sync_ledger(engine.ledger, tx)
    progress("Copying the store", 0, 0)
    draft, made, was = draft_beside(path), engine.now(), known_backups(engine).get(path)
    # Both are listed first, so that a crash leaves no copy that erasures do not know of.
    for listed in (draft, path):
        note_backup(engine, listed, was if listed == path and was else made)
    try:
        draft.touch(0o600, exist_ok=False)
        engine.database.copy_to(draft)
        source = known_locations(engine.ledger).get(engine.path.resolve())
        carry_ledger(engine.ledger, draft, source.id if source else None)
        draft.replace(path)
        home.sync_folder(path.parent)
        was = made
        Anchor(engine.data / "anchors", engine.store_id, path).forget()
    except OSError as error:
        raise StoreFileError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
        note_backup(engine, draft, None)
        note_backup(engine, path, was)


def draft_beside(path: Path) -> Path:
    return path.with_name(f".ebbing-{secrets.token_hex(6)}.new")


@contextmanager
def copy_engine(engine: Engine, database: Database) -> Iterator[Engine]:
    """An engine for a copy of the store, with an anchor and a ledger that are thrown away."""
    with (
        closing(database),
        scratch_folder("notes") as folder,
        closing(Engine(database, engine.vault, folder, lambda: to_datetime(engine.now()))) as copy,
    ):
        yield copy


def open_backup(engine: Engine, path: Path) -> Database:
    """Raises unless the file is another file of this store."""
    database = open_database(path)
    if database.store_id != engine.store_id or path.samefile(engine.path):
        database.close()
        raise InvalidInputError(f"{path} is not a backup of this store.")
    return database


def carry_ledger(ledger: Ledger, path: Path, source: str | None) -> None:
    """Put a copy of the ledger in a backup."""
    with closing(open_database(path)) as database, database.write() as tables:
        tables.signed_records.carry_ledger(ledger.for_backup(source))


def _check_target(engine: Engine, path: Path) -> None:
    if not path.parent.is_dir():
        raise InvalidInputError(f"{path} cannot be written: the folder {path.parent} does not exist.")
    if header.wal_size(path) or (path.exists() and header.wal_path(path).exists()):
        raise InvalidInputError(f"{path} is open in a program, or its log was left behind. Choose another name.")
    if path.is_dir() or (path.exists() and path.stat().st_size and not _is_backup(engine, path)):
        raise InvalidInputError(f"{path} exists and is not a backup of this store, so it was left as it is.")


def _is_backup(engine: Engine, path: Path) -> bool:
    try:
        with closing(open_backup(engine, path)) as database, database.read() as tables:
            return tables.signed_records.carried_ledger() is not None
    except EbbingError:
        return False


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
            "newest": tx.tables.memories.next_number() - 1,
            **({"erasures": erasures} if erasures else {}),
        }
        save_signed_record(tx, Action.EXPORTED, EXPORT, body, reviewer if tx.may(Action.EXPORTED) else None)
