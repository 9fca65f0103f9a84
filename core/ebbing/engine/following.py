"""Keeping the ledger in step with the review chain, and noticing a copy that has fallen behind it."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ebbing.engine.transaction import Reading, Writing
from ebbing.model.display import counted
from ebbing.model.errors import EbbingError
from ebbing.model.records import Decision, stored_object
from ebbing.model.terms import VERDICT_OF, Action
from ebbing.storage import decisions, events
from ebbing.storage.database import Database
from ebbing.trust.ledger import Entry, Ledger
from ebbing.trust.review_chain import ReviewChain, link_of
from ebbing.trust.roles import Role

_ABOUT_THE_STORE = (
    Action.HELD,
    Action.HOLD_RELEASED,
    Action.RESTRICTED,
    Action.UNRESTRICTED,
    Action.ENROLLED,
    Action.WITHDRAWN,
    Action.KEY_ROTATED,
)
_TAKES_AWAY = (Action.REJECTED, Action.RETIRED, Action.REVOKED, Action.REOPENED, Action.UNDONE)
_log = logging.getLogger("ebbing")


def token_of(decision: Decision) -> str:
    """Names a decision across copies of a store. Its replay in another copy has the same token."""
    return str(stored_object(decision.detail).get("replays") or link_of(decision)[:16].hex())


def follow(ledger: Ledger, writing: Writing, after: int) -> None:
    """Note what a committed transaction decided. Erasures note themselves, before they commit."""
    chain = writing.chain
    decided = (chain.genuine[seq] for seq in range(after + 1, chain.head.seq + 1) if seq in chain.genuine)
    try:
        # Other reviewers lack the ledger's key.
        if (entries := entries_for(chain, decided)) and Role.COMPLIANCE in writing.roles:
            ledger.add(*entries)
    except EbbingError as error:
        # The change is committed, so it must not be reported as failed. `catch_up` makes it good.
        _log.warning("The ledger was not updated: %s", error)


def catch_up(ledger: Ledger, reading: Reading) -> None:
    """Add what other accounts decided, and what was decided before there was a ledger. Of erasures, only the ids."""
    ledger.start()
    known = {entry["token"] for entry in ledger.parse(ledger.to_text())}
    decided = reading.chain.genuine.values()
    entries = [entry for entry in entries_for(reading.chain, decided) if entry["token"] not in known]
    unknown = {d.seq: d for d in decided if d.action == Action.ERASURE and token_of(d) not in known}
    erased = defaultdict(list)
    for event in events.with_decision_on(reading.connection, Action.ERASED, Action.REDACTED) if unknown else ():
        erased[event.decision].append(event.memory_id)
    for seq, order in unknown.items():
        said = stored_object(order.detail)
        unnamed = {"tag": "", "within": "", "spared": [], "texts": [], "names": [], "name_sizes": []}
        ids = {"ids": erased[seq], "held": said.get("held", [])}
        entries.append({**_entry("erasure", order), "by": said["by"], **ids, **unnamed})
    ledger.add(*entries)


def entries_for(chain: ReviewChain, decided: Iterable[Decision]) -> list[Entry]:
    entries: list[Entry] = []
    latest = {}
    for decision in decided:
        if decision.memory_id:
            latest[decision.memory_id] = decision
        elif decision.action in _ABOUT_THE_STORE and "replays" not in (said := stored_object(decision.detail)):
            if decision.action == Action.ENROLLED:
                said = {name: said[name] for name in ("key", "roles")}
            elif said.get("ends") in chain.genuine:
                said = {"ends": token_of(chain.genuine[said["ends"]])}
            # A replay goes by these times, so they must not go back when the clock does.
            at = max(d.at for d in chain.genuine.values() if not d.memory_id and d.seq <= decision.seq)
            entries.append({**_entry("order", decision), "at": at, "action": decision.action, "detail": said})
    for id_, decision in latest.items():
        if any(earlier.action in _TAKES_AWAY for earlier in chain.ever_about(id_)):
            verdict = chain.last(id_, *VERDICT_OF)
            authority = chain.last(id_, Action.GRANTED, Action.REVOKED, Action.REJECTED, Action.RETIRED)
            granted = bool(authority and authority.action == Action.GRANTED)
            state = {"id": id_, "verdict": verdict.action if verdict else 0, "granted": granted}
            entries.append({**_entry("verdict", decision), **state, "at": max(d.at for d in chain.ever_about(id_))})
    return entries


def missed_erasures(ledger: Ledger, known: Iterable[Decision]) -> list[Entry]:
    tokens = {token_of(decision) for decision in known if decision.action == Action.ERASURE}
    return [entry for entry in ledger.entries("erasure") if entry["token"] not in tokens]


def count_missed(ledger: Ledger, database: Database) -> int:
    """Checks no signatures, so it is quick enough for every opening. 0 if the ledger cannot be read."""
    try:
        if not ledger.path.exists():
            return 0
        with database.read() as connection:
            return len(missed_erasures(ledger, decisions.with_action(connection, Action.ERASURE)))
    except (EbbingError, OSError):
        return 0


def behind_warning(path: Path, missed: int) -> str:
    return (
        f"{path.name} lacks {counted(missed, 'erasure')} that the ledger records, so it may hold people who were "
        "erased. It is an older copy, or an erasure was cut off."
    )


def warn_if_behind(ledger: Ledger, database: Database) -> None:
    if missed := count_missed(ledger, database):
        _log.warning("%s To replay them, run: ebbing replay %s", behind_warning(database.path, missed), database.path)


def _entry(kind: str, decision: Decision) -> Entry:
    return {"kind": kind, "token": token_of(decision), "at": decision.at}
