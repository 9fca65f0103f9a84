"""Putting a backup in a store's place, with all that the ledger has recorded since."""

import os
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ebbing import home
from ebbing.audit.verifying import verify
from ebbing.compliance.backups import back_up, copy_engine, draft_beside
from ebbing.compliance.register import with_outcomes
from ebbing.compliance.replaying import Replay, replay
from ebbing.engine.engine import Engine, store_path
from ebbing.engine.following import catch_up, token_of
from ebbing.engine.papers import EXPORT, bodies, save_paper, save_request, stored_requests
from ebbing.erasure.backup_list import known_backups, note_backup
from ebbing.erasure.issuing import orders
from ebbing.erasure.scratch import scratch_folder
from ebbing.model.errors import DamagedError, InvalidInputError, StoreFileError, TamperedError
from ebbing.model.moments import Clock, system_clock, to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.terms import Action
from ebbing.review.custody import require_role
from ebbing.storage import events, header, papers, scrub
from ebbing.storage.database import Database
from ebbing.storage.queries import next_number
from ebbing.trust.anchor import Anchor, Heads
from ebbing.trust.vault import existing_vault

INSTALLING = "Putting it in place"  # until this step, raising from `progress` changes nothing


@dataclass(frozen=True)
class Restored:
    replay: Replay
    set_aside: Path | None  # what was at the store's path

    @property
    def summary(self) -> str:
        kept = f" What it replaced is kept as {self.set_aside.name}." if self.set_aside else ""
        return f"Restored. {self.replay.summary}{kept}"


def restore(
    store: Path,
    backup: Path,
    reviewer: str,
    clock: Clock | None = None,
    progress: Progress = no_progress,
    *,
    like: Engine | None = None,
) -> Restored:
    """The work is done on a copy, so no agent ever sees the backup as it was, and a failure changes nothing.

    With `like`, that engine's keys, ledger and anchors are used instead of this account's.
    """
    store = store_path(store)
    with ExitStack() as stack:
        original = stack.enter_context(closing(Database(backup, read_only=True)))
        vault, data = (like.vault, like.data) if like else (existing_vault(original.store_id), home.data_folder())
        source = Engine(original, vault, data, clock or system_clock)
        require_role(source, Action.COPY_RESTORED)
        if live := _present_store(source, store):
            stack.callback(live.close)
        _gather_ledger(source, live)

        progress("Copying the backup", 0, 0)
        draft = stack.enter_context(scratch_folder(source.store_id)) / "restoring.ebbing"
        original.copy_to(draft)
        with copy_engine(source, Database(draft)) as copy:
            if not (checked := verify(copy, progress)).ok:
                raise TamperedError(f"{backup} does not verify, so nothing was restored. {checked.summary}")
            done = replay(copy, reviewer, source.ledger, progress)
            if not done.proved:
                raise StoreFileError("The replayed erasures could not be proved, so nothing was restored.")
            with copy.write() as writing:
                papers.carry_ledger(writing.connection, None)
                writing.decide(Action.COPY_RESTORED, reviewer)
            if live:
                _carry_papers_over(live, copy, reviewer)
            progress(INSTALLING, 0, 0)
            set_aside = _set_aside(source, live, store)
            _install(source, copy, live, store)
        if source.path.absolute() not in known_backups(source):
            note_backup(source, source.path.absolute(), _last_change(source))
    return Restored(done, set_aside)


def _present_store(source: Engine, store: Path) -> Engine | None:
    """None if there is none, or it is too damaged to open."""
    if not store.parent.is_dir():
        raise StoreFileError(f"{store} cannot be created: the folder {store.parent} does not exist.")
    if not os.path.lexists(store):
        return None
    if store.samefile(source.path):
        raise InvalidInputError("The store and the backup are the same file.")
    try:
        live = Engine(Database(store), source.vault, source.data, lambda: to_datetime(source.now()))
    except StoreFileError as error:
        # A locked or too-new store is not a damaged one, and another program's file is not ours to move.
        if not store.is_file() or (store.stat().st_size and not isinstance(error, DamagedError)):
            raise
        return None
    if live.store_id != source.store_id:
        live.close()
        raise InvalidInputError(f"{source.path} is a backup of another store than {store}. Restore it to a new path.")
    return live


def _gather_ledger(source: Engine, live: Engine | None) -> None:
    with source.browse() as reading:
        source.ledger.merge(papers.carried_ledger(reading.connection) or "")
    if live:
        with suppress(StoreFileError), live.browse() as reading:
            if reading.keys:
                reading.require_role(Action.COPY_RESTORED)  # the backup may not know of a withdrawal
                catch_up(source.ledger, reading)


def _carry_papers_over(live: Engine, copy: Engine, reviewer: str) -> None:
    """A restore must not lose a request's deadline, nor reopen one that was answered."""
    try:
        with live.browse() as reading:
            requests, exports = stored_requests(reading), bodies(reading, EXPORT)
            answered = {r.number: r for r in with_outcomes(reading, requests)}
            tokens = {order.seq: token_of(order) for order in orders(reading)}
    except StoreFileError:
        return
    with copy.write() as writing:
        old = {request.reference: request for request in stored_requests(writing)}
        replayed = {token_of(order): order.seq for order in orders(writing)}
        for request in answered.values():
            number = old[request.reference].number if request.reference in old else 0
            # Its erasure's number belongs to the history that is being replaced.
            erasure = replayed.get(tokens.get(request.erasure, ""), 0)
            if (carried := replace(request, number=number, erasure=erasure)) != old.get(request.reference):
                save_request(writing, carried, reviewer)
        known = {(export["path"], export["at"]) for export in bodies(writing, EXPORT).values()}
        newest = next_number(writing.connection, "memories") - 1
        for export in (export for export in exports.values() if (export["path"], export["at"]) not in known):
            save_paper(writing, Action.EXPORTED, EXPORT, {**export, "newest": min(export["newest"], newest)}, reviewer)
    scrub.vacuum(copy.database)


def _set_aside(source: Engine, live: Engine | None, store: Path) -> Path | None:
    stamp = f"{store.stem}.before-restore-{to_datetime(source.now()):%Y%m%d-%H%M%S}"
    names = (store.with_name(f"{stamp}{f'-{n}' if n else ''}{store.suffix}") for n in range(10_000))
    aside = next(name for name in names if not os.path.lexists(name))
    if live:
        back_up(live, aside)
    elif store.exists() or header.wal_size(store):
        note_backup(source, aside, source.now())
        for side in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{store}{side}").rename(f"{aside}{side}")
    else:
        return None
    return aside


def _install(source: Engine, copy: Engine, live: Engine | None, store: Path) -> None:
    with copy.read() as reading:
        heads = Heads(events.head(reading.connection), reading.chain.head)
    anchor = Anchor(source.data / "anchors", source.store_id, store)
    anchor.forget()  # first, so that a crash leaves no anchor rather than a wrong one
    if live:
        # Through SQLite, so that running agents simply see the new contents.
        live.database.replace_with(copy.database)
        scrub.truncate_log(live.database)
    else:
        draft = draft_beside(store)
        try:
            draft.touch(0o600, exist_ok=False)
            copy.database.copy_to(draft)
            draft.replace(store)
            home.sync_folder(store.parent)
        except OSError as error:
            raise StoreFileError(f"{store} cannot be written: {error.strerror}.") from error
        finally:
            draft.unlink(missing_ok=True)
    anchor.reset(heads)


def _last_change(source: Engine) -> int:
    with source.database.read() as connection:
        return events.numbered(connection, [events.head(connection).seq])[0].at
