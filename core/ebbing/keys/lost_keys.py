"""Telling lost keys from keys that are only out of reach, and what this account still knows of such a store."""

import json

from ebbing.engine.engine import Engine
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError, KeysUnavailableError, StoreFileError
from ebbing.signing.key_file import PINNED
from ebbing.signing.keys import holds_owner_key
from ebbing.signing.ledger import Entry, Ledger
from ebbing.signing.supplied_keys import SuppliedVault
from ebbing.signing.vault import ThrowawayVault, unreachable_keyring


def require_lost(engine: Engine) -> None:
    """Raises unless every place for the keys answers, and has none."""
    engine.reload_keys()
    with engine.browse() as tx:
        usable, is_reviewer = tx.keys is not None, bool(tx.roles)
    vault = engine.vault
    if is_reviewer:
        raise InvalidInputError(f"The keys of {engine.path} are not lost: they are in {vault.location}.")
    if isinstance(vault, SuppliedVault) and not usable:
        raise KeysUnavailableError(f"{engine.keys_problem} If the keys are really lost, unset {vault.variable}.")
    # A locked keyring or an unreadable file raises here.
    if vault.get(PINNED) and not holds_owner_key(vault):
        raise KeysUnavailableError(
            "This account holds keys that the store's owner gave it, so ask the owner. If the owner's keys are lost, "
            "do this from an account that has no keys for the store."
        )
    if unreachable := unreachable_keyring(engine.store_id):
        raise KeysUnavailableError(unreachable)


def erased_ids(engine: Engine) -> set[int]:
    """What this account's ledgers of the store list as erased."""
    folder = engine.data / "ledgers"
    files = folder.glob(f"{engine.store_id}*.jsonl")
    try:
        ledgers = (_UncheckedLedger(folder, file.stem, ThrowawayVault(), engine.path) for file in files)
        entries = [entry for ledger in ledgers for entry in ledger.entries()]
        disownings = (entry["detail"] for entry in entries if entry.get("action") == Action.DISOWNED)
        disowned = {token for detail in disownings for token in detail.get("tokens", ())}
        return {id_ for e in entries if e["kind"] == "erasure" and e["token"] not in disowned for id_ in e["ids"]}
    except (ValueError, KeyError, TypeError):
        raise StoreFileError(
            f"A ledger of this store in {folder} is damaged, so there is no telling what was erased. "
            "To go on without it, move it away."
        ) from None


class _UncheckedLedger(Ledger):
    """Ids are readable without the ledger's key."""

    def parse(self, text: str) -> list[Entry]:
        return [json.loads(line.partition(" ")[2]) for line in text.splitlines()]
