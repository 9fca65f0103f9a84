"""Keeping the ledger in step with the review chain, and telling which of its entries apply to a file."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ebbing.engine.known_paths import Location, known_locations, locate
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.display import counted
from ebbing.model.enums import ORDERS, VERDICT_OF, Action
from ebbing.model.errors import EbbingError
from ebbing.model.moments import Moment
from ebbing.model.records import Decision, stored_object
from ebbing.signing.ledger import Entry, Ledger
from ebbing.signing.review_chain import ReviewChain, link_of
from ebbing.signing.roles import Role
from ebbing.storage.database import Database
from ebbing.storage.tables import Tables

_ABOUT_THE_STORE = (*ORDERS, Action.ENROLLED, Action.WITHDRAWN, Action.KEY_ROTATED, Action.DISOWNED)
_TAKES_AWAY = (Action.REJECTED, Action.RETIRED, Action.REVOKED, Action.REOPENED, Action.UNDONE)
# A prefix that is no name, and fewer digits than a phone number: DSR-7, REQ-2026-001, #4711.
_CASE_NUMBER = re.compile(
    r"(?:[B-DF-HJ-NP-TV-XZ]{0,5}|AGENT|CASE|DEMO|DSAR|PRIV|REF|REQ|SAR|TICKET)[ #_/-]{0,2}"
    r"(?:(?:20[0-9]{2}[/-])?[0-9]{1,6})",
    re.IGNORECASE | re.ASCII,
)
_log = logging.getLogger("ebbing")


class LedgerEntries(NamedTuple):
    """The ledger as one file sees it, oldest first."""

    binding: list[Entry]  # done in the store, or in this file
    of_copies: list[Entry]  # done only in other copies, and not disowned


def token_of(decision: Decision) -> str:
    """Names a decision across copies of a store. Its replay in another copy has the same token."""
    return str(stored_object(decision.detail).get("replays") or link_of(decision)[:16].hex())


def number_of(decision: Decision) -> int:
    """What people call a hold, a restriction or an erasure. Unlike its place in the chain, a restore keeps it."""
    return int(stored_object(decision.detail).get("number", decision.seq))


def first_made(decision: Decision) -> Moment:
    """For a replay, the time of the decision that it repeats."""
    return int(stored_object(decision.detail).get("first_made", decision.at))


def is_rectification(decision: Decision) -> bool:
    return decision.action == Action.REVISED and "rectifies" in stored_object(decision.detail)


def made_in(location: Location) -> Entry:
    return {"file": location.id, "copy": location.is_copy}


def noted_reference(ledger: Ledger, reference: str) -> Entry:
    """Free text may name someone, so only a plain case number is kept as it is."""
    if _CASE_NUMBER.fullmatch(reference):
        return {"reference": reference}
    return {"reference_hash": ledger.keyed("reference", reference)} if reference else {}


def record_decisions(ledger: Ledger, tx: WriteTransaction, after: int) -> None:
    """Note what a committed transaction decided. Erasures note themselves, before they commit."""
    chain = tx.chain
    decided = filter(None, map(chain.decision, range(after + 1, chain.head.seq + 1)))
    try:
        # Other reviewers lack the ledger's key.
        if (entries := entries_for(chain, decided)) and Role.COMPLIANCE in tx.roles:
            place = made_in(locate(ledger, in_use=True))
            ledger.add(*({**entry, **place} for entry in entries))
    except EbbingError as error:
        # The change is committed, so it must not be reported as failed. `sync_ledger` makes it good.
        _log.warning("The ledger was not updated: %s", error)


def sync_ledger(ledger: Ledger, tx: ReadTransaction) -> None:
    """Add what other accounts decided, and what was decided before there was a ledger. Of erasures, only the ids."""
    ledger.start()
    known = {entry["token"] for entry in ledger.parse(ledger.to_text())}
    decided = tx.chain.genuine.values()
    entries = [entry for entry in entries_for(tx.chain, decided) if entry["token"] not in known]
    unknown = {d.seq: d for d in decided if d.action == Action.ERASURE and token_of(d) not in known}
    erased = defaultdict(list)
    for event in tx.tables.events.with_decision_on(Action.ERASED, Action.REDACTED) if unknown else ():
        erased[event.decision].append(event.memory_id)
    for seq, order in unknown.items():
        said = stored_object(order.detail)
        unnamed = {"tag": "", "within": "", "spared": [], "texts": [], "names": [], "name_sizes": []}
        ids = {"ids": erased[seq], "held": said.get("held", [])}
        note = tx.tables.decisions.notes([seq]).get(seq)
        labels = {"number": number_of(order), **noted_reference(ledger, note.reason if note else "")}
        entries.append({**_entry("erasure", order), "by": said["by"], **ids, **unnamed, **labels})
    # A copy has its original's decisions too. The original adopts those when it catches up.
    location = locate(ledger, in_use=True)
    ledger.add(*({**entry, **made_in(location)} for entry in entries))
    adopt_entries(ledger, location, decided)


def adopt_entries(ledger: Ledger, location: Location, decided: Iterable[Decision]) -> None:
    """What was done in a copy binds all files once the store has it too, as when the copy took the store's place."""
    if not location.is_copy and (others := entries_of(ledger, (), ()).of_copies):
        own = set(map(token_of, decided))
        taken = (entry for entry in others if entry["token"] in own)
        ledger.add(*({"kind": "adopted", "token": e["token"], "at": e["at"], **made_in(location)} for e in taken))


def entries_for(chain: ReviewChain, decided: Iterable[Decision]) -> list[Entry]:
    entries: list[Entry] = []
    latest = {}
    for decision in decided:
        if decision.memory_id:
            latest[decision.memory_id] = decision
            if is_rectification(decision) and "replays" not in stored_object(decision.detail):
                entries.append({**_entry("rectification", decision), "id": decision.memory_id})
        elif decision.action in _ABOUT_THE_STORE and "replays" not in (said := stored_object(decision.detail)):
            if decision.action == Action.ENROLLED:
                said = {name: said[name] for name in ("key", "roles")}
            elif said.get("ends") in chain.genuine:
                said = {"ends": token_of(chain.genuine[said["ends"]])}
            elif said.get("amends") in chain.genuine:
                if "ids" not in said:  # an erasure took a name out, and will again
                    continue
                said["amends"] = token_of(chain.genuine[said["amends"]])
            said = {name: value for name, value in said.items() if name not in ("paper", "digest")}  # this file's own
            # A replay goes by these times, so they must not go back when the clock does.
            at = max(d.at for d in chain.about_store() if d.seq <= decision.seq)
            order = {"at": at, "action": decision.action, "detail": said, "number": number_of(decision)}
            entries.append({**_entry("order", decision), **order})
    for id_, decision in latest.items():
        if any(earlier.action in _TAKES_AWAY for earlier in chain.ever_about(id_)):
            verdict = chain.last(id_, *VERDICT_OF)
            authority = chain.last(id_, Action.GRANTED, Action.REVOKED, Action.REJECTED, Action.RETIRED)
            granted = bool(authority and authority.action == Action.GRANTED)
            state = {"id": id_, "verdict": verdict.action if verdict else 0, "granted": granted}
            entries.append({**_entry("verdict", decision), **state, "at": max(d.at for d in chain.ever_about(id_))})
    return entries


def entries_of(ledger: Ledger, decided: Iterable[Decision], files: Collection[str | None]) -> LedgerEntries:
    """For a file with these decisions. `files` are the ids of the files whose entries are its own."""
    if not (entries := ledger.entries()):
        return LedgerEntries([], [])
    decided = list(decided)
    own = {*map(token_of, decided), *(e["token"] for e in entries if "file" in e and e["file"] in files)}
    in_store = {entry["token"] for entry in entries if not entry.get("copy")}
    valid = in_store | own
    disownings = [
        *(stored_object(decision.detail) for decision in decided if decision.action == Action.DISOWNED),
        *(e["detail"] for e in entries if e.get("action") == Action.DISOWNED and e["token"] in valid),
    ]
    disowned = {token for detail in disownings for token in detail.get("tokens", ())}
    adopted = {entry["token"] for entry in entries if entry["kind"] == "adopted"} & in_store
    binding = own | adopted | (in_store - disowned)
    changes = [entry for entry in entries if entry["kind"] != "adopted"]
    return LedgerEntries(
        [entry for entry in changes if entry["token"] in binding],
        [entry for entry in changes if entry["token"] not in binding and entry["token"] not in disowned],
    )


def files_of(ledger: Ledger, tables: Tables, path: Path) -> list[str | None]:
    """The id of the file at that path and, for a backup, that of the file it was made from."""
    location = known_locations(ledger).get(path.resolve())
    return [location.id if location else None, ledger.source_of(tables.signed_records.carried_ledger())]


def binding_erasures(ledger: Ledger, tx: ReadTransaction) -> list[Entry]:
    """For the file that the ledger was opened for."""
    files = files_of(ledger, tx.tables, ledger.store_path)
    entries = entries_of(ledger, _about_erasures(tx.tables), files).binding
    return [entry for entry in entries if entry["kind"] == "erasure"]


def missed_erasures(entries: Iterable[Entry], known: Iterable[Decision]) -> list[Entry]:
    tokens = {token_of(decision) for decision in known if decision.action == Action.ERASURE}
    return [entry for entry in entries if entry["kind"] == "erasure" and entry["token"] not in tokens]


def erasures_lacking(ledger: Ledger, database: Database) -> LedgerEntries:
    """Checks no signatures, so it is quick enough for every opening. Empty if the ledger cannot be read."""
    with suppress(EbbingError, OSError):
        if ledger.path.exists():
            with database.read() as tables:
                known = _about_erasures(tables)
                entries = entries_of(ledger, known, files_of(ledger, tables, database.path))
            return LedgerEntries(*(missed_erasures(part, known) for part in entries))
    return LedgerEntries([], [])


def behind_warning(path: Path, missed: list[Entry]) -> str:
    lacks = f"{path.name} lacks {counted(len(missed), 'erasure')} that the ledger records"
    if any("file" in entry for entry in missed):
        return f"{lacks}: it is an older copy, or an erasure was cut off. Agents are not given what was erased."
    return (
        f"{lacks}, in a file that it does not name. Either this file holds people who were erased, or someone only "
        "tried erasing in a copy, which the owner can disown."
    )


def register_file(ledger: Ledger, database: Database) -> None:
    """A later copy is known to be one only if the original's path was noted."""
    with suppress(EbbingError, OSError), database.read() as tables:
        location = locate(ledger, is_backup=tables.signed_records.carried_ledger() is not None)
        if len(known_locations(ledger)) > 1:
            adopt_entries(ledger, location, _about_erasures(tables))


def search_suffix(order: Decision) -> str:
    """Of the file in which an erasure's text waits."""
    return f".{link_of(order)[:16].hex()}"


def passed_proofs(chain: ReviewChain) -> dict[int, dict[str, Any]]:
    """What was signed with each erasure's receipt, if its checks all passed."""
    issued = (stored_object(d.detail) for d in chain.about_store() if d.action == Action.RECEIPTED)
    return {signed["erasure"]: signed for signed in issued if signed.get("complete")}


def discard_proved_searches(ledger: Ledger, chain: ReviewChain) -> None:
    """For those that a crash left just after the receipt. No erasure needs them again, so it takes no lock."""
    if here := known_locations(ledger).get(ledger.store_path.resolve()):
        for order in filter(None, map(chain.decision, passed_proofs(chain))):
            (ledger.pending_folder / f"{here.id}{search_suffix(order)}").unlink(missing_ok=True)


def warn_if_behind(ledger: Ledger, database: Database) -> None:
    if missed := erasures_lacking(ledger, database).binding:
        _log.warning("%s For a preview, run: ebbing replay %s", behind_warning(database.path, missed), database.path)


def _about_erasures(tables: Tables) -> list[Decision]:
    return tables.decisions.with_action(Action.ERASURE, Action.DISOWNED)


def _entry(kind: str, decision: Decision) -> Entry:
    return {"kind": kind, "token": token_of(decision), "at": decision.at}
