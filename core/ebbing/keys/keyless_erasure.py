"""Erasing from an Ebbing store whose keys are lost: the ordinary erasure, signed with this account's own key."""

import copy
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.selector import Selector
from ebbing.external.erasure.receipts import account_key
from ebbing.keys.lost_keys import require_lost
from ebbing.model.errors import InvalidInputError, KeysUnavailableError
from ebbing.model.moments import to_datetime
from ebbing.signing.account_key import account_ledger
from ebbing.signing.key_file import PINNED, REVIEW_KEY
from ebbing.signing.keys import Keys, add_write_key
from ebbing.signing.ledger import Ledger
from ebbing.signing.roles import Role
from ebbing.signing.vault import ThrowawayVault
from ebbing.storage.database import open_database

CAUTION = (
    "Without its keys the store cannot be verified, so its links and legal holds are taken as they stand. This "
    "account's own key signs the receipt. If the store's keys turn up later, it will report this erasure as tampering."
)


def check_erasable(engine: Engine, selector: Selector | None) -> None:
    require_lost(engine)
    if selector and selector.choices.redacted:
        raise InvalidInputError("A redaction needs the store's keys. Erase or spare the memory instead.")
    # An agent's account may be able to write to the file, and not yet have its credential.
    if hasattr(os, "geteuid") and os.geteuid() not in (0, engine.path.stat().st_uid):
        raise KeysUnavailableError(f"{engine.path} belongs to another account. Only that one may erase without keys.")


@contextmanager
def keyless_engine(engine: Engine, selector: Selector | None) -> Iterator[Engine]:
    """The same store, for `erase` and `finish_erasures`."""
    check_erasable(engine, selector)
    signer, key = ThrowawayVault(), account_key()
    signer.put(REVIEW_KEY, key.private_bytes_raw().hex())
    signer.put(PINNED, key.public_key().public_bytes_raw().hex())
    with closing(_KeylessEngine(engine, signer)) as opened:
        yield opened


class _KeylessRead(ReadTransaction):
    def require_reviewer(self) -> frozenset[Role]:
        return frozenset(Role)


class _KeylessWrite(_KeylessRead, WriteTransaction):
    pass


class _KeylessEngine(Engine):
    """It takes the file's history at its word, and logs under a write key that is then thrown away."""

    _read_transaction = _KeylessRead

    def __init__(self, engine: Engine, signer: ThrowawayVault) -> None:
        self._write_key, self._signer = add_write_key(signer), Keys(signer)
        self._keyless_ledger = account_ledger(engine.data, engine.store_id, engine.path)
        super().__init__(open_database(engine.path), ThrowawayVault(), engine.data, lambda: to_datetime(engine.now()))

    @property
    def ledger(self) -> Ledger:
        return self._keyless_ledger

    @contextmanager
    def read(self) -> Iterator[ReadTransaction]:
        with self.browse() as tx:
            yield tx

    @contextmanager
    def write(self, **_: object) -> Iterator[WriteTransaction]:
        with self.database.write() as tables:
            with self.browse() as tx:  # under the write lock, so it is the same view
                policy, chain = tx.policy, copy.copy(tx.chain)
            chain.write_keys = (self._write_key,)
            yield _KeylessWrite(tables, self.now(), policy, chain, self._signer, recall_cache=self.recall_cache)
