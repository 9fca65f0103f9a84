"""Making backups while the store is in use, and scrubbing later erasures out of them."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ebbing import home
from ebbing.backup.replay import ReplayResult, originals_for, replay
from ebbing.backup.replay_plan import ReplayPlan, plan_replay
from ebbing.engine.engine import Engine
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import catch_up, erasures_lacking, token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.known_backups import known_backups, note_backup
from ebbing.erasure.temporary_copies import clear_scratch, scratch_folder
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, StoreFileError
from ebbing.model.moments import Moment, to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.review.store_decisions import verified_view
from ebbing.signing.anchor import Anchor
from ebbing.signing.ledger import Ledger
from ebbing.storage.sqlite import header
from ebbing.storage.sqlite.database import Database


@dataclass(frozen=True)
class Backup:
    path: Path
    made: Moment
    missed: int  # erasures that it lacks
    problem: str = ""
    only_here: int = 0  # other erasures that it lacks: this file has them, but is a copy that it was not made from

    @property
    def state(self) -> str:
        if self.problem or self.missed:
            return self.problem or "Holds data that was erased since"
        return "Holds data erased only in this copy" if self.only_here else "Up to date"


def back_up(engine: Engine, path: Path, progress: Progress = no_progress) -> None:
    """The backup is a store like any other, plus a copy of the ledger. It replaces only an earlier backup."""
    path = path.absolute()
    _check_target(engine, path)
    with engine.browse() as tx:
        if tx.may(Action.COPY_RESTORED):
            catch_up(engine.ledger, tx)
    progress("Copying the store", 0, 0)
    draft, made, was = draft_beside(path), engine.now(), known_backups(engine).get(path)
    # Both are listed first, so that a crash leaves no copy that erasures do not know of.
    for listed in (draft, path):
        note_backup(engine, listed, was if listed == path and was else made)
    try:
        draft.touch(0o600, exist_ok=False)
        engine.database.copy_to(draft)
        source = known_locations(engine.ledger).get(engine.path.resolve())
        _carry(engine.ledger, draft, source.id if source else None)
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


def backups(engine: Engine) -> list[Backup]:
    """Newest first."""
    found = []
    with engine.database.read() as tables:
        own = set(map(token_of, tables.decisions.with_action(Action.ERASURE)))
    for path, made in reversed(known_backups(engine).items()):
        try:
            with closing(_own_backup(engine, path)) as database:
                missed, of_copies = erasures_lacking(engine.ledger, database)
            found.append(Backup(path, made, len(missed), only_here=sum(e["token"] in own for e in of_copies)))
        except EbbingError as error:
            found.append(Backup(path, made, 0, str(error).replace(str(path), "It").rstrip(".")))
    return found


def preview_scrub(engine: Engine, path: Path, with_copies: bool | None = None) -> ReplayPlan:
    with copy_engine(engine, _own_backup(engine, path)) as copy, verified_view(copy) as reading:
        return _plan(engine, reading, path, with_copies).described(reading)


def scrub_backup(
    engine: Engine,
    reviewer: str,
    path: Path,
    progress: Progress = no_progress,
    *,
    with_copies: bool | None = None,
    previewed: ReplayPlan | None = None,
) -> ReplayResult:
    with copy_engine(engine, _own_backup(engine, path)) as copy:
        progress("Looking for erased people", 0, 0)
        with verified_view(copy) as reading:
            plan = _plan(engine, reading, path, with_copies)
            source = engine.ledger.source_of(reading.tables.signed_records.carried_ledger())
        plan.require_agreed(previewed, with_copies)
        done = replay(copy, reviewer, plan, originals_for(engine, plan, engine), previewed, progress)
    _carry(engine.ledger, path, source)
    clear_scratch(engine.store_id)  # a restore that was cut off has left a copy of the backup there
    return done


def forget_backup(engine: Engine, path: Path) -> None:
    if path.absolute() not in known_backups(engine):
        raise InvalidInputError(f"{path} is not on the list of backups.")
    note_backup(engine, path.absolute(), None)


def draft_beside(path: Path) -> Path:
    return path.with_name(f".ebbing-{secrets.token_hex(6)}.new")


@contextmanager
def copy_engine(engine: Engine, database: Database) -> Iterator[Engine]:
    """With an anchor and a ledger that are thrown away."""
    with (
        closing(database),
        scratch_folder("notes") as folder,
        closing(Engine(database, engine.vault, folder, lambda: to_datetime(engine.now()))) as copy,
    ):
        yield copy


def _plan(engine: Engine, backup: ReadTransaction, path: Path, with_copies: bool | None) -> ReplayPlan:
    with engine.read() as tx:
        tx.require_role(Action.COPY_RESTORED)
        catch_up(engine.ledger, tx)
        # What a copy has done is no reason to scrub its original's backups.
        is_copy = known_locations(engine.ledger)[engine.path.resolve()].is_copy
        return plan_replay(engine, engine.ledger, backup, path, None if is_copy else (engine, tx), with_copies)


def _own_backup(engine: Engine, path: Path) -> Database:
    database = Database(path)
    if database.store_id != engine.store_id or path.samefile(engine.path):
        database.close()
        raise InvalidInputError(f"{path} is not a backup of this store.")
    return database


def _carry(ledger: Ledger, path: Path, source: str | None) -> None:
    with closing(Database(path)) as database, database.write() as tables:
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
        with closing(_own_backup(engine, path)) as database, database.read() as tables:
            return tables.signed_records.carried_ledger() is not None
    except EbbingError:
        return False
