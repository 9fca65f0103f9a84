"""The owner's word that what was done in a copy is not the store's."""

from collections.abc import Iterable

from ebbing.backup.replay_plan import ID_LENGTH, MissingEntry, changes_for, described, missing_from
from ebbing.engine.engine import Engine
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import entries_of, files_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.signing.ledger import Entry, Ledger

_MOST_IDS = 1_000_000


def done_in_copies(engine: Engine, ids: Iterable[str] | None = None) -> list[MissingEntry]:
    """What can be disowned, oldest first, each with the memories that it would take from this file."""
    with engine.read() as tx:
        return described(tx, changes_for(engine.ledger, tx, _chosen(engine.ledger, tx, ids)))


def disown(engine: Engine, reviewer: str, ids: Iterable[str] | None = None) -> int:
    """Without ids, all that can be. The copy where a change was made stays bound by it. Returns how many."""
    with engine.write() as tx:
        tx.require_role(Action.DISOWNED)
        if tokens := [entry["token"] for entry in _chosen(engine.ledger, tx, ids)]:
            tx.decide(Action.DISOWNED, reviewer, detail={"tokens": tokens})
        return len(tokens)


def _chosen(ledger: Ledger, tx: ReadTransaction, ids: Iterable[str] | None) -> list[Entry]:
    candidates = _disownable(ledger, tx)
    if ids is None:
        return candidates
    wanted = {checked_name(id_, "A change's id").strip().lower() for id_ in checked_list(ids, "ids", _MOST_IDS)}
    for id_ in wanted - {entry["token"][:ID_LENGTH] for entry in candidates}:
        if any(entry["token"][:ID_LENGTH] == id_ for entry in ledger.entries()):
            raise InvalidInputError(f"Change {id_} cannot be disowned: the store itself made it, or it already is.")
        raise InvalidInputError(f"The ledger has no change with the id {id_[:40]!r}.")
    return [entry for entry in candidates if entry["token"][:ID_LENGTH] in wanted]


def _disownable(ledger: Ledger, tx: ReadTransaction) -> list[Entry]:
    files, known = files_of(ledger, tx.tables, ledger.store_path), known_locations(ledger)
    binding, of_copies = entries_of(ledger, tx.chain.genuine.values(), files)
    here = known.get(ledger.store_path.resolve())
    # Another file that counts as the store may be a copy all the same, unless its claim is better than this one's.
    is_sure = here is not None and not (here.is_copy or here.presumed)
    rivals = {other.id for other in known.values() if other.id not in files and (other.presumed or is_sure)}
    doubtful = (entry for entry in binding if "file" not in entry or (entry["file"] in rivals and not entry["copy"]))
    entries = sorted([*of_copies, *doubtful], key=lambda entry: entry["at"])
    return [entry for entry in missing_from(tx, entries) if entry.get("action") != Action.DISOWNED]
