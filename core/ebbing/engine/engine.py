"""An open store."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ebbing import home
from ebbing.engine.creation import create_store
from ebbing.engine.ledger_sync import discard_proved_searches, record_decisions, register_file, warn_if_behind
from ebbing.engine.memory_upgrade import is_upgraded, upgrade_store
from ebbing.engine.missed_erasures import MissedErasureFilter
from ebbing.engine.policies import require_policy, signed_policy, stand_in_policy
from ebbing.engine.recall_cache import RecallCache
from ebbing.engine.rollback_detection import extends, rollback_fault, warn_if_shorter
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.checks import optional_name
from ebbing.model.errors import EbbingError, InvalidInputError, KeysUnavailableError, TamperedError
from ebbing.model.moments import Clock, Moment, system_clock, to_moment
from ebbing.policy.parser import DEFAULT_PRESET, policy_text
from ebbing.policy.rules import Policy
from ebbing.policy.validation import sound_policy
from ebbing.signing.anchor import Anchor, Heads
from ebbing.signing.key_setup import merge_supplied_ledger
from ebbing.signing.keys import Keys
from ebbing.signing.ledger import Ledger
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.vault import Vault, existing_vault
from ebbing.storage.database import Database, open_database
from ebbing.storage.tables import Tables


class Engine:
    """Safe to share between threads. Any number of processes on one machine may open the same file."""

    _read_transaction = ReadTransaction  # subclasses mark their views with another

    def __init__(self, database: Database, vault: Vault, data: Path, clock: Clock) -> None:
        """`data` is the folder for what is kept outside the store: its anchor and its ledger."""
        self.database = database
        self.path = database.path
        self.store_id = database.store_id
        self.vault = vault
        self.anchor = Anchor(data / "anchors", self.store_id, self.path)
        self.data = data
        self.recall_cache = RecallCache(database)
        self.keys_problem: str | None = None
        self._clock = clock
        self._keys: Keys | None = None
        self._chain = ReviewChain(self.store_id, None)
        self._open_write = threading.local()
        self._upgraded = False
        self._erased = MissedErasureFilter(self.ledger)
        self.reload_keys()

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        clock: Clock | None = None,
        create: bool = False,
        policy: object = None,
        signer: str = "",
    ) -> "Engine":
        """A new store is made under `policy`, and one that exists must be under it. `signer` is who chose it."""
        file, clock = store_path(path), clock or system_clock
        data = home.data_folder()
        if create and not os.path.lexists(file):
            text = policy_text(DEFAULT_PRESET if policy is None else policy)
            sound_policy(text)
            create_store(file, _read_clock(clock), data / "anchors", text, optional_name(signer, "The reviewer"))
        database = open_database(file)
        database.warn_if_unsafe()
        engine = cls(database, existing_vault(database.store_id), data, clock)
        try:
            if policy is not None:
                with engine.browse() as tx:
                    require_policy(tx.tables, tx.chain, policy, file)
            merge_supplied_ledger(engine.ledger, engine.vault)
            if not engine.keys_problem:
                register_file(engine.ledger, database)
            warn_if_behind(engine.ledger, database)
            warn_if_shorter(engine.ledger, engine.anchor, database)
            engine._upgrade_if_possible()
            engine._discard_proved_searches()
        except BaseException:
            engine.close()
            raise
        return engine

    def close(self) -> None:
        self.recall_cache.close()
        self.database.close()
        self.anchor.save()

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.data / "ledgers", self.store_id, self.vault, self.path)

    def now(self) -> Moment:
        return _read_clock(self._clock)

    def reload_keys(self) -> None:
        """Ask the vault again, and forget what was verified with the keys held so far."""
        try:
            self._keys, self.keys_problem = Keys(self.vault), None
        except KeysUnavailableError as error:
            self._keys, self.keys_problem = None, str(error)

    def keys(self) -> Keys:
        if self._keys is None:
            self.reload_keys()
        if (keys := self._keys) is None:
            raise KeysUnavailableError(self.keys_problem)
        return keys

    @contextmanager
    def browse(self) -> Iterator[ReadTransaction]:
        """For people looking: it works without keys and on a damaged history."""
        if tx := self._joined_write():
            yield tx
            return
        with self.database.read() as tables:
            keys = self._keys
            try:
                chain = self._current_chain(tables, keys)
            except KeysUnavailableError:
                keys, chain = None, self._current_chain(tables, None)
            policy = signed_policy(tables, chain) or stand_in_policy()
            yield self._read_transaction(tables, self.now(), policy, chain, keys, self.recall_cache)

    @contextmanager
    def read(self) -> Iterator[ReadTransaction]:
        """For agents: it raises unless the keys are available and the history is whole."""
        if tx := self._joined_write():
            yield tx
            return
        # The anchor is read first, since it moves after a commit and so never runs ahead of this view.
        keys, anchored = self.keys(), self.anchor.known()
        with self.database.read() as tables:
            chain = self._current_chain(tables, keys)
            self._require_whole_history(tables, chain, anchored)
            policy = self._required_policy(tables, chain)
            yield self._read_transaction(tables, self.now(), policy, chain, keys, self.recall_cache, self._erased)

    @contextmanager
    def write(self, *, accepting_history: bool = False, replacing_policy: bool = False) -> Iterator[WriteTransaction]:
        """A nested call joins the outer transaction, so every use case checks its input before it writes."""
        if joined := self._joined_write():
            yield joined
            return
        keys = self.keys()
        with self.database.write_lock:
            with self.database.write() as tables:
                chain = self._current_chain(tables, keys)
                generation = "" if accepting_history else self.anchor.generation()
                if not accepting_history:
                    self._require_whole_history(tables, chain, self.anchor.known())
                repairing = accepting_history or replacing_policy
                policy = stand_in_policy() if repairing else self._required_policy(tables, chain)
                tx = WriteTransaction(tables, self.now(), policy, chain, keys, self.recall_cache, self._erased)
                self._open_write.current, self._open_write.process = tx, os.getpid()
                try:
                    if not (repairing or self._is_upgraded(tx)):
                        upgrade_store(tx)
                    # An upgrade alone is not anchored: that would take an old copy for whole because it was opened.
                    unanchored = tx.heads
                    yield tx
                finally:
                    self._open_write.current = None
            self._chain = tx.chain
            if tx.decided:
                record_decisions(self.ledger, tx, after=chain.head.seq)
            if tx.heads and accepting_history:
                self.anchor.reset(tx.heads)
            elif tx.heads and tx.heads != unanchored:
                self.anchor.advance(tx.heads, generation, at_once=tx.decided)

    def _is_upgraded(self, tx: ReadTransaction) -> bool:
        self._upgraded = self._upgraded or is_upgraded(tx)
        return self._upgraded

    def _upgrade_if_possible(self) -> None:
        """So that people who only look see today's defaults too. Otherwise the first write does it."""
        with suppress(EbbingError):
            with self.browse() as tx:
                due = tx.keys and not self._is_upgraded(tx)
                due = due and tx.tables.signed_records.carried_ledger() is None  # a backup stays as it was made
            if due:
                with self.write():
                    pass

    def _discard_proved_searches(self) -> None:
        with suppress(EbbingError, OSError):
            if any(self.ledger.pending_folder.iterdir()):
                with self.read() as tx:
                    discard_proved_searches(self.ledger, tx.chain)

    def _joined_write(self) -> WriteTransaction | None:
        tx: WriteTransaction | None = getattr(self._open_write, "current", None)
        if tx is None or self._open_write.process != os.getpid():  # a forked child cannot join its parent's
            return None
        tx.now = self.now()
        return tx

    def _current_chain(self, tables: Tables, keys: Keys | None) -> ReviewChain:
        chain, reviewers = self._chain, keys.reviewers if keys else None
        rows = tables.decisions.starting_at(chain.last_row.seq) if chain.last_row else []
        if chain.reviewers is not reviewers or rows[:1] != [chain.last_row]:
            rows = tables.decisions.starting_at(None)
            chain = ReviewChain(self.store_id, reviewers).extended(rows, tables.decisions.checkpoint())
        elif rows[1:]:
            chain = chain.extended(rows[1:])
        self._chain = chain
        if keys:
            try:
                keys.load_write_keys(chain.sealed_write_keys)
            except KeysUnavailableError as error:
                self._keys, self.keys_problem = None, str(error)
                raise
        return chain

    def _required_policy(self, tables: Tables, chain: ReviewChain) -> Policy:
        if policy := signed_policy(tables, chain):
            return policy
        raise TamperedError(
            f"The policy in {self.path} is not the one that was signed, or is from a newer Ebbing. Agents cannot use "
            "the store until a person signs a policy with `ebbing policy set` or in the Policy view."
        )

    def _require_whole_history(self, tables: Tables, chain: ReviewChain, anchored: list[Heads]) -> None:
        # Asked twice, since a restore may have replaced both the anchor and the file since the first was read.
        if not (extends(tables, chain, anchored) or extends(tables, chain, self.anchor.known())):
            cause = rollback_fault(self.ledger, self.anchor)
        elif not chain.is_usable:
            cause = "has lost a signed decision"
        else:
            return
        raise TamperedError(
            f"{self.path} {cause}. Agents cannot use it and nothing can be written until a person checks it "
            "with `ebbing verify` and accepts it with `ebbing verify --accept`, or does so in the Audit view."
        )


def store_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InvalidInputError("The store's path must be a string or a Path, without NUL characters.")
    # `Path.expanduser` would raise for a file that merely starts with a tilde.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def _read_clock(clock: Clock) -> Moment:
    if not callable(clock):
        raise InvalidInputError("The clock must be a function that returns a datetime with a time zone.")
    return to_moment(clock(), "What the clock returns")
