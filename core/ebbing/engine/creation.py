"""Making a new store. It appears at its path whole or not at all, even if processes race to make it."""

import os
import secrets
from contextlib import ExitStack, closing
from pathlib import Path

from ebbing import home
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.enums import Action
from ebbing.model.errors import StoreFileError, file_errors
from ebbing.model.moments import Moment
from ebbing.policy.parser import parse_policy
from ebbing.signing import keys
from ebbing.signing.anchor import Anchor, Heads
from ebbing.signing.key_file import PINNED, REVIEW_KEY
from ebbing.signing.key_setup import creation_lock, first_vault, save_first_keys
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.vault import ThrowawayVault, Vault
from ebbing.storage.database import open_database
from ebbing.storage.sqlite import header
from ebbing.storage.sqlite.database import create_file
from ebbing.storage.sqlite.schema import FORMAT_VERSION


def create_store(path: Path, now: Moment, anchors: Path, policy: str, signer: str) -> None:
    if not os.path.isdir(path.parent):  # noqa: PTH112 (`Path.is_dir` raises for an overlong name)
        raise StoreFileError(f"{path} cannot be created: the folder {path.parent} does not exist.")
    if header.wal_size(path) and not path.exists():
        # SQLite would replay the old store's pages into the new one.
        raise StoreFileError(
            f"{path} does not exist but its log {header.wal_path(path).name} does. "
            "If the store was moved, open it once where it is now. If it is permanently gone, delete the log."
        )
    store_id = secrets.token_hex(16)
    draft = path.with_name(f".ebbing-{store_id[:12]}.new")
    with file_errors(f"{path} cannot be created"), ExitStack() as stack:
        draft.touch(0o600, exist_ok=False)
        stack.callback(draft.unlink, missing_ok=True)
        stack.enter_context(creation_lock(store_id))
        if os.path.lexists(path):
            return
        create_file(draft, store_id)
        vault = first_vault(store_id, path)
        write_key, heads = _sign_first_decision(draft, vault, now, policy, signer)
        save_first_keys(vault, now)
        if not _publish(draft, path):
            for name in (keys.write_key_name(write_key), REVIEW_KEY, PINNED):
                vault.remove(name)
        elif heads:
            home.sync_folder(path.parent)
            Anchor(anchors, store_id, path).advance(heads, at_once=True)


def create_throwaway(path: Path, now: Moment, policy: str) -> Vault:
    """A store in a private folder, with keys that exist only in the vault that is returned."""
    create_file(path, secrets.token_hex(16))
    vault = ThrowawayVault()
    _sign_first_decision(path, vault, now, policy, "")
    return vault


def _sign_first_decision(draft: Path, vault: Vault, now: Moment, policy: str, signer: str) -> tuple[int, Heads | None]:
    """With new keys, which go in the vault. Returns the write key's id, and where the chains end."""
    keys.add_review_key(vault)
    write_key, own_keys = keys.add_write_key(vault), keys.Keys(vault)
    with closing(open_database(draft)) as database, database.write() as tables:
        chain = ReviewChain(database.store_id, own_keys.reviewers)
        tx = WriteTransaction(tables, now, parse_policy(policy), chain, own_keys)
        tx.sign_policy(Action.CREATED, signer, policy, write_key=write_key, format=FORMAT_VERSION)
        return write_key, tx.heads


def _publish(draft: Path, path: Path) -> bool:
    """False if another process got there first. Unlike a rename, a link never overwrites."""
    try:
        os.link(draft, path)
    except OSError:
        if path.exists():
            return False
        draft.rename(path)  # the file system has no hard links
    return True
