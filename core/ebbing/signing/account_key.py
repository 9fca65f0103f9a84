"""The account's own key, which signs receipts about stores that have none. Recovery files carry it."""

import hmac
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ebbing.signing.digests import encode
from ebbing.signing.key_file import ACCOUNT, ACCOUNT_PUBLIC, PINNED, REVIEW_KEY
from ebbing.signing.keys import Keys, own_review_key
from ebbing.signing.ledger import LEDGER_KEY, Ledger
from ebbing.signing.vault import FileVault, ThrowawayVault, own_vault, writable_vault

IN_PLACE = "in-place"  # in place of a store's id, for the one ledger of all other products' stores


def account_secrets() -> dict[str, str]:
    """Nothing until the first erasure in place has made the key."""
    vault = own_vault(ACCOUNT)
    if (key := own_review_key(vault)) is None:
        return {}
    public = dict.fromkeys([*(vault.get(PINNED) or "").split(), key.public_key().public_bytes_raw().hex()])
    return {ACCOUNT: key.private_bytes_raw().hex(), ACCOUNT_PUBLIC: " ".join(public)}


def account_ledger(data: Path, store_id: str, store_path: Path = Path()) -> Ledger:
    """Of erasures made without a store's keys. Its key derives from the account's, if there is one yet."""
    vault = ThrowawayVault()
    if secret := account_secrets().get(ACCOUNT):
        key = hmac.digest(bytes.fromhex(secret), encode("keyless-ledger/1", store_id), "sha256")
        vault.put(LEDGER_KEY, key.hex())
    # Named after the key, so that a new account key starts a new ledger.
    name = hmac.digest((vault.get(LEDGER_KEY) or "").encode(), b"name", "sha256")[:4].hex()
    return Ledger(data / "ledgers", f"{store_id}-keyless-{name}", vault, store_path)


def adopt_account_key(secret: str, public: str) -> bool:
    """An account that has a key keeps signing with it, and learns the other's public half. True if that is news."""
    vault = own_vault(ACCOUNT)
    known, has_own = (vault.get(PINNED) or "").split(), bool(vault.get(REVIEW_KEY))
    own_public = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret)).public_key().public_bytes_raw().hex()
    wanted = list(dict.fromkeys([*known, own_public, *public.split()]))
    if has_own and wanted == known:
        return False
    vault = writable_vault(vault, ACCOUNT)
    vault.put(PINNED, " ".join(wanted))
    if not has_own:
        vault.put(REVIEW_KEY, secret)
    return True


def account_public_key(key_id: str) -> Ed25519PublicKey | None:
    """Of the present key, of one that a recovery file brought, or of one made with the keyring out of reach."""
    vaults = (vault for vault in (own_vault(ACCOUNT), FileVault(ACCOUNT)) if vault.get(PINNED))
    return next(filter(None, (Keys(vault).reviewers.get(key_id.strip().lower()) for vault in vaults)), None)
