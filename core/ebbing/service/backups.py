"""Making, listing, scrubbing and restoring backups, and bringing an old copy up to date with the ledger."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ebbing.backup import backups, replay
from ebbing.backup.backups import carry_ledger, copy_engine, open_backup
from ebbing.backup.replay import ReplayResult
from ebbing.backup.replay_plan import MadeIn, MissingEntry, ReplayPlan, plan_replay
from ebbing.backup.restore import INSTALLING, RestoreResult, preview_restore, restore
from ebbing.engine.engine import Engine
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import behind_warning, erasures_lacking, sync_ledger, token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.known_copies import known_backups, note_backup
from ebbing.erasure.temporary_copies import clear_scratch
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.moments import Clock, Moment
from ebbing.model.progress import Progress, no_progress
from ebbing.review.store_decisions import verified_view
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["INSTALLING", "MadeIn", "MissingEntry", "ReplayPlan", "ReplayResult", "preview_restore"]


@dataclass(frozen=True)
class Backup:
    path: Path
    made: Moment
    missed: int  # erasures that it lacks
    problem: str = ""
    only_here: int = 0  # other erasures that it lacks: this file has them, but is a copy that it was not made from

    @property
    def needs_scrub(self) -> bool:
        return bool(self.missed or self.only_here)

    @property
    def state(self) -> str:
        if self.problem or self.missed:
            return self.problem or "Holds data that was erased since"
        return "Holds data erased only in this copy" if self.only_here else "Up to date"


@dataclass(frozen=True)
class OutdatedCopy:
    """The store's file lacks erasures that the ledger records."""

    warning: str
    can_disown: bool  # the ledger does not name the file that one was made in


def back_up(store: OpenStore, path: Path, progress: Progress = no_progress) -> None:
    """Copy the store while it is in use. Unlike `Store.backup`, it reports progress."""
    backups.back_up(engine_of(store), path, progress)


def list_backups(store: OpenStore) -> list[Backup]:
    """The backups that this account knows of, newest first."""
    engine, found = engine_of(store), []
    with engine.database.read() as tables:
        own = set(map(token_of, tables.decisions.with_action(Action.ERASURE)))
    for path, made in reversed(known_backups(engine).items()):
        try:
            with closing(open_backup(engine, path)) as database:
                missed, of_copies = erasures_lacking(engine.ledger, database)
            found.append(Backup(path, made, len(missed), only_here=sum(e["token"] in own for e in of_copies)))
        except EbbingError as error:
            found.append(Backup(path, made, 0, str(error).replace(str(path), "It").rstrip(".")))
    return found


def forget_backup(store: OpenStore, path: Path) -> None:
    """Take a destroyed backup off the list."""
    if path.absolute() not in known_backups(engine_of(store)):
        raise InvalidInputError(f"{path} is not on the list of backups.")
    note_backup(engine_of(store), path.absolute(), None)


def preview_scrub(store: OpenStore, path: Path, with_copies: bool | None = None) -> ReplayPlan:
    """What scrubbing a backup would change in it."""
    engine = engine_of(store)
    with copy_engine(engine, open_backup(engine, path)) as backup, verified_view(backup) as tx:
        return _plan_scrub(engine, tx, path, with_copies).described(tx)


def scrub_backup(
    store: OpenStore,
    reviewer: str,
    path: Path,
    progress: Progress = no_progress,
    *,
    with_copies: bool | None = None,
    previewed: ReplayPlan | None = None,
) -> ReplayResult:
    """Replay the ledger on a backup, so that it loses what has been erased since it was made."""
    engine = engine_of(store)
    with copy_engine(engine, open_backup(engine, path)) as backup:
        progress("Looking for erased people", 0, 0)
        with verified_view(backup) as tx:
            plan = _plan_scrub(engine, tx, path, with_copies).agreed(previewed, with_copies)
            source = engine.ledger.source_of(tx.tables.signed_records.carried_ledger())
        done = replay.replay(backup, reviewer, plan, replay.originals_for(engine, plan, engine), progress)
    carry_ledger(engine.ledger, path, source)
    clear_scratch(engine.store_id)  # a restore that was cut off has left a copy of the backup there
    return done


def restore_backup(
    path: Path,
    backup: Path,
    reviewer: str,
    previewed: ReplayPlan,
    with_copies: bool | None,
    progress: Progress,
    clock: Clock | None = None,
) -> RestoreResult:
    """Put a backup at `path`, with the ledger replayed on it. It refuses to go beyond the preview."""
    return restore(path, backup, reviewer, clock, progress, with_copies=with_copies, previewed=previewed)


def check_up_to_date(store: OpenStore) -> OutdatedCopy | None:
    """Compare the file with the ledger, quickly. None if it lacks no erasure."""
    engine = engine_of(store)
    if missed := erasures_lacking(engine.ledger, engine.database).binding:
        return OutdatedCopy(behind_warning(engine.path, missed), any("file" not in entry for entry in missed))
    return None


def preview_replay(store: OpenStore, with_copies: bool | None = None) -> ReplayPlan:
    """What replaying the ledger would change in the store."""
    engine = engine_of(store)
    with verified_view(engine) as tx:
        return plan_replay(engine, engine.ledger, tx, engine.path, (engine, tx), with_copies).described(tx)


def replay_ledger(
    store: OpenStore, reviewer: str, previewed: ReplayPlan, with_copies: bool | None, progress: Progress = no_progress
) -> ReplayResult:
    """Bring an old copy up to date. It refuses to go beyond the preview."""
    return replay.bring_up_to_date(engine_of(store), reviewer, progress, with_copies=with_copies, previewed=previewed)


def accept_history(
    store: OpenStore, reviewer: str, previewed: ReplayPlan, with_copies: bool | None = None
) -> ReplayResult:
    """Accept a cut or rolled-back history, and replay the ledger on it. An agent's account only follows another's."""
    return replay.accept_and_replay(engine_of(store), reviewer, previewed, with_copies)


def done_in_copies(store: OpenStore, ids: Iterable[str] | None = None) -> list[MissingEntry]:
    """The changes that can be disowned, or those of them with these ids. It needs no review key."""
    return replay.done_in_copies(engine_of(store), ids)


def _plan_scrub(engine: Engine, backup: ReadTransaction, path: Path, with_copies: bool | None) -> ReplayPlan:
    with engine.read() as tx:
        tx.require_role(Action.COPY_RESTORED)
        sync_ledger(engine.ledger, tx)
        # What a copy has done is no reason to scrub its original's backups.
        is_copy = known_locations(engine.ledger)[engine.path.resolve()].is_copy
        return plan_replay(engine, engine.ledger, backup, path, None if is_copy else (engine, tx), with_copies)
