"""Putting a backup in a store's place, with all that the ledger has recorded since."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from ebbing import home
from ebbing.audit.verification import verify
from ebbing.backup.backups import back_up, copy_engine, draft_beside
from ebbing.backup.replay import ReplayResult, originals_for, replay
from ebbing.backup.replay_plan import ReplayPlan, plan_replay
from ebbing.engine.engine import Engine, store_path
from ebbing.engine.known_paths import locate
from ebbing.engine.ledger_sync import adopt_entries, register_file, sync_ledger, token_of
from ebbing.engine.signed_records import (
    EXPORT,
    IDENTITY,
    ORGANISATION,
    save_request,
    save_signed_record,
    signed_bodies,
    stored_requests,
)
from ebbing.erasure.history import orders
from ebbing.erasure.known_copies import known_backups, note_backup
from ebbing.erasure.pending_search import discard_searches
from ebbing.erasure.temporary_copies import scratch_folder
from ebbing.model.display import one_line
from ebbing.model.enums import Action
from ebbing.model.errors import DamagedError, InvalidInputError, StoreFileError, TamperedError
from ebbing.model.moments import Clock, system_clock, to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.privacy.register import with_outcome
from ebbing.review.store_decisions import require_role, verified_view
from ebbing.signing.anchor import Anchor, Heads
from ebbing.signing.ledger import Ledger
from ebbing.signing.vault import existing_vault
from ebbing.storage.database import open_database
from ebbing.storage.sqlite import header

INSTALLING = "Putting it in place"  # until this step, raising from `progress` changes nothing
_log = logging.getLogger("ebbing")


@dataclass(frozen=True)
class RestoreResult:
    replay: ReplayResult
    set_aside: Path | None  # what was at the store's path

    @property
    def summary(self) -> str:
        kept = f" What it replaced is kept as {self.set_aside.name}." if self.set_aside else ""
        return f"Restored. {self.replay.summary}{kept}"


def preview_restore(
    store: Path, backup: Path, clock: Clock | None = None, with_copies: bool | None = None
) -> ReplayPlan:
    """What the ledger would change in the backup before it takes the store's place."""
    store = store_path(store)
    with _opened(store, backup, clock, None) as (source, live):
        plan = _plan(source, store, source, live, with_copies)
        with source.browse() as tx:
            return plan.described(tx)


def restore(
    store: Path,
    backup: Path,
    reviewer: str,
    clock: Clock | None = None,
    progress: Progress = no_progress,
    *,
    with_copies: bool | None = None,
    previewed: ReplayPlan | None = None,
    like: Engine | None = None,
) -> RestoreResult:
    """Put a backup at `store`, with the ledger replayed on it.

    The work is done on a copy, so no agent ever sees the backup as it was, and a failure changes nothing.
    With `like`, that engine's keys, ledger and anchors are used instead of this account's.
    """
    store = store_path(store)
    with _opened(store, backup, clock, like) as (source, live), scratch_folder(source.store_id) as folder:
        progress("Copying the backup", 0, 0)
        source.database.copy_to(draft := folder / "restoring.ebbing")
        with copy_engine(source, open_database(draft)) as copy:
            if not (checked := verify(copy, progress)).ok:
                raise TamperedError(f"{backup} does not verify, so nothing was restored. {checked.summary}")
            progress("Looking for erased people", 0, 0)
            plan = _plan(source, store, copy, live, with_copies).agreed(previewed, with_copies)
            ledger = _ledger_for(source, store)
            # Without the store, nothing confirms that the copy was only a trial.
            for change in (c for c in plan.left_out if c.is_erasure and not (live or previewed)):
                _log.warning("Left out, unless you restore with_copies: %s", one_line(change.summary, 2_000))
            if live:
                _reserve_record_numbers(live, copy)
            done = replay(copy, reviewer, plan, originals_for(source, plan, live), progress)
            if not done.proved:
                raise StoreFileError("The replayed erasures could not be proved, so nothing was restored.")
            with copy.write() as copy_tx:
                copy_tx.tables.signed_records.carry_ledger(None)
                copy_tx.decide(Action.COPY_RESTORED, reviewer)
            if live:
                _carry_records_over(live, copy, reviewer)
            progress(INSTALLING, 0, 0)
            # Agents wait, or a write could miss both the file that is set aside and the restored one.
            with live.database.exclusive() if live else nullcontext():
                set_aside = _set_aside(source, live, store)
                locate(ledger, restored=True)  # before it gets an anchor, which would make it pass for the store
                _install(source, copy, live, store)
                with suppress(StoreFileError):  # the erasures that the store had left unfinished were replayed
                    discard_searches(ledger, ())
            if live:
                live.database.scrubber.truncate_log()
            with suppress(StoreFileError), copy.read() as tx:  # it is in place, so it has not failed
                adopt_entries(ledger, locate(ledger, restored=True), tx.chain.genuine.values())
        if source.path.absolute() not in known_backups(source):
            with source.database.read() as tables:
                last_change = tables.events.numbered([tables.events.head().seq])[0].at
            note_backup(source, source.path.absolute(), last_change)
    return RestoreResult(done, set_aside)


@contextmanager
def _opened(
    store: Path, backup: Path, clock: Clock | None, like: Engine | None
) -> Iterator[tuple[Engine, Engine | None]]:
    with ExitStack() as stack:
        original = stack.enter_context(closing(open_database(backup, read_only=True)))
        vault, data = (like.vault, like.data) if like else (existing_vault(original.store_id), home.data_folder())
        source = Engine(original, vault, data, clock or system_clock)
        require_role(source, Action.COPY_RESTORED)
        if live := _open_live_store(source, store):
            stack.callback(live.close)
            register_file(live.ledger, live.database)
        _merge_ledgers(source, live)
        yield source, live


def _ledger_for(source: Engine, store: Path) -> Ledger:
    return Ledger(source.ledger.path.parent, source.store_id, source.vault, store)


def _plan(source: Engine, store: Path, backup: Engine, live: Engine | None, with_copies: bool | None) -> ReplayPlan:
    with ExitStack() as stack:
        present = None
        with suppress(StoreFileError):
            if live and (seen := stack.enter_context(live.browse())).keys:
                present = (live, seen)
        return plan_replay(
            source, _ledger_for(source, store), stack.enter_context(verified_view(backup)), store, present, with_copies
        )


def _open_live_store(source: Engine, store: Path) -> Engine | None:
    """None if there is none, or it is too damaged to open."""
    if not store.parent.is_dir():
        raise StoreFileError(f"{store} cannot be created: the folder {store.parent} does not exist.")
    if not os.path.lexists(store):
        return None
    if store.samefile(source.path):
        raise InvalidInputError("The store and the backup are the same file.")
    try:
        live = Engine(open_database(store), source.vault, source.data, lambda: to_datetime(source.now()))
    except StoreFileError as error:
        # A locked or too-new store is not a damaged one, and another program's file is not ours to move.
        if not store.is_file() or (store.stat().st_size and not isinstance(error, DamagedError)):
            raise
        return None
    if live.store_id != source.store_id:
        live.close()
        raise InvalidInputError(f"{source.path} is a backup of another store than {store}. Restore it to a new path.")
    return live


def _merge_ledgers(source: Engine, live: Engine | None) -> None:
    with source.browse() as tx:
        source.ledger.merge(tx.tables.signed_records.carried_ledger() or "")
    if live:
        with suppress(StoreFileError), live.browse() as tx:
            if tx.keys:
                tx.require_role(Action.COPY_RESTORED)  # the backup may not know of a withdrawal
                sync_ledger(live.ledger, tx)


def _reserve_record_numbers(live: Engine, copy: Engine) -> None:
    """Or a replayed hold would take the number of a request that is carried over."""
    with suppress(StoreFileError), live.browse() as tx, copy.write() as copy_tx:
        copy_tx.tables.signed_records.reserve_numbers(tx.tables.signed_records.next_number() - 1)


def _carry_records_over(live: Engine, copy: Engine, reviewer: str) -> None:
    """Copy the live store's signed records. A restore must not lose a request's deadline, nor reopen one."""
    try:
        with live.browse() as tx:
            requests, exports = [with_outcome(tx, r) for r in stored_requests(tx)], signed_bodies(tx, EXPORT)
            identities = list(signed_bodies(tx, IDENTITY).values())
            organisation = list(signed_bodies(tx, ORGANISATION).values())
            tokens = {order.seq: token_of(order) for order in orders(tx)}
    except StoreFileError:
        return
    with copy.write() as copy_tx:
        old = {request.reference: request for request in stored_requests(copy_tx)}
        replayed = {token_of(order): order.seq for order in orders(copy_tx)}
        taken = {record.number for record in copy_tx.tables.signed_records.every()}
        # Those that can keep their numbers go first, so that no other takes one.
        for request in sorted(requests, key=lambda request: request.number in taken):
            free = 0 if request.number in taken else request.number
            number = old[request.reference].number if request.reference in old else free
            # Its erasure's number belongs to the history that is being replaced.
            erasure = replayed.get(tokens.get(request.erasure, ""), 0)
            if (carried := replace(request, number=number, erasure=erasure)) != old.get(request.reference):
                save_request(copy_tx, carried, reviewer)
        known = {(export["path"], export["at"]) for export in signed_bodies(copy_tx, EXPORT).values()}
        newest = copy_tx.tables.memories.next_number() - 1
        for export in (export for export in exports.values() if (export["path"], export["at"]) not in known):
            save_signed_record(
                copy_tx, Action.EXPORTED, EXPORT, {**export, "newest": min(export["newest"], newest)}, reviewer
            )
        # The store's merges and splits take the place of the backup's, in their order.
        stale = signed_bodies(copy_tx, IDENTITY)
        for number, body in zip_longest(stale, identities):
            if stale.get(number) != (body or {}):
                action = Action.PEOPLE_MERGED if body else Action.IDENTITY_WITHDRAWN
                save_signed_record(copy_tx, action, IDENTITY, body or {}, reviewer, number or 0)
        stale = signed_bodies(copy_tx, ORGANISATION)
        if organisation and organisation != list(stale.values()):
            number = max(stale, default=0)
            save_signed_record(copy_tx, Action.ORGANISATION_SET, ORGANISATION, organisation[-1], reviewer, number)
    copy.database.scrubber.clear_unused_space(rewrite=True)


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
    with copy.read() as tx:
        heads = Heads(tx.tables.events.head(), tx.chain.head)
    anchor = Anchor(source.data / "anchors", source.store_id, store)
    anchor.reset(None)  # first, so that a crash leaves an empty anchor rather than a wrong one
    if live:
        # Through SQLite, so that running agents simply see the new contents.
        live.database.replace_with(copy.database)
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
