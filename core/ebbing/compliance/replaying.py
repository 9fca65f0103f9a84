"""Bringing an older copy of a store up to date with the ledger, so that nothing taken away comes back."""

from dataclasses import dataclass, field

from ebbing.compliance import holds
from ebbing.engine.engine import Engine
from ebbing.engine.following import missed_erasures, token_of
from ebbing.engine.integrity import intact
from ebbing.engine.marks import verdict_on
from ebbing.engine.transaction import Writing
from ebbing.erasure import erasing
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.recovering import names_still_stored, selector_for
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import TamperedError
from ebbing.model.progress import Progress, no_progress
from ebbing.model.terms import Action, Verdict
from ebbing.review.custody import accept_history, relist_write_key, require_role
from ebbing.review.deciding import give_verdict
from ebbing.storage import memories
from ebbing.trust.digests import commitment
from ebbing.trust.ledger import Entry, Ledger

_REPLAYED = "Replayed from the ledger"


@dataclass
class Replay:
    receipts: list[Receipt] = field(default_factory=list)
    verdicts: int = 0
    revocations: int = 0
    orders: int = 0
    reviewers: int = 0
    rotations: int = 0

    @property
    def proved(self) -> bool:
        return all(receipt.document["status"] != "incomplete" for receipt in self.receipts)

    @property
    def summary(self) -> str:
        erased = memories_counted(sum(receipt.count for receipt in self.receipts))
        counts = (
            (len(self.receipts), f"{counted(len(self.receipts), 'erasure')} ({erased})"),
            (self.verdicts, counted(self.verdicts, "verdict")),
            (self.revocations, counted(self.revocations, "revocation")),
            (self.orders, counted(self.orders, "change") + " to holds and restrictions"),
            (self.reviewers, counted(self.reviewers, "change") + " to reviewers"),
            (self.rotations, counted(self.rotations, "key rotation")),
        )
        parts = [text for count, text in counts if count]
        return f"Replayed {', '.join(parts)}." if parts else "The ledger had nothing to replay."


def bring_up_to_date(engine: Engine, reviewer: str, progress: Progress = no_progress) -> Replay:
    """For a copy that was made or put back by hand. If its history is refused for being older, that is accepted."""
    require_role(engine, Action.COPY_RESTORED)
    try:
        with engine.read():
            pass
    except TamperedError:
        accept_history(engine, reviewer)
    return replay(engine, reviewer, engine.ledger, progress)


def replay(engine: Engine, reviewer: str, ledger: Ledger, progress: Progress = no_progress) -> Replay:
    """Each step is recognised when it has been done, so an interrupted replay can be run again."""
    done = Replay()
    progress("Replaying decisions", 0, 0)
    with engine.write() as writing:
        writing.require_role(Action.COPY_RESTORED)
        # Holds first: what is held now must outlast an erasure that had to leave it.
        _replay_orders(writing, reviewer, ledger.entries("order"), done)
        _replay_verdicts(writing, reviewer, ledger.entries("verdict"), done)
    progress("Looking for erased people", 0, 0)
    with engine.read() as reading:
        missed = missed_erasures(ledger, reading.chain.genuine.values())
        names = names_still_stored(reading, ledger, missed, memories.numbers_in(reading.connection, None))
    deletions: erasing.Deletions = {}
    for count, entry in enumerate(missed):
        progress("Replaying erasures", count, len(missed))
        with engine.read() as reading:
            selector = selector_for(reading, ledger, entry, names, [*entry["ids"], *entry["held"]])
        deletions |= erasing.delete(engine, reviewer, selector, "", extra={"replays": entry["token"]})
    if deletions:
        done.receipts += erasing.prove(engine, reviewer, deletions, progress).values()
    done.receipts += erasing.finish_erasures(engine, reviewer, progress)
    return done


def _replay_orders(writing: Writing, reviewer: str, entries: list[Entry], done: Replay) -> None:
    seqs = {token_of(d): d.seq for d in writing.chain.genuine.values() if not d.memory_id}
    for entry in entries:
        if entry["token"] in seqs:
            continue
        action, said, again = Action(entry["action"]), entry["detail"], {"replays": entry["token"]}
        if action in (Action.ENROLLED, Action.WITHDRAWN):
            writing.decide(action, reviewer, reason=_REPLAYED, detail={**said, **again})
            done.reviewers += 1
        elif action is Action.KEY_ROTATED:
            done.rotations += relist_write_key(writing, reviewer, entry["at"], {**said, **again})
        elif "ids" in said:
            note = f"{reviewer}\n{_REPLAYED}" if action is Action.HELD else _REPLAYED
            seqs[entry["token"]] = holds.place(writing, action, reviewer, said["ids"], {**said, **again}, note)
            done.orders += 1
        elif (placed := seqs.get(said["ends"], 0)) in {*writing.chain.holds, *writing.chain.restrictions}:
            holds.end(writing, reviewer, placed, again)
            done.orders += 1


def _replay_verdicts(writing: Writing, reviewer: str, entries: list[Entry], done: Replay) -> None:
    """Only what takes trust away. A later confirmation or grant was for words that this copy may not have."""
    known = {token_of(decision) for decision in writing.chain.genuine.values() if decision.memory_id}
    latest = {entry["id"]: entry for entry in entries}
    missed = {id_: entry for id_, entry in latest.items() if entry["token"] not in known}
    for record in intact(writing, writing.records(missed)):
        state, here = missed[record.id], verdict_on(record, writing.chain)
        own = [d.at for d in writing.chain.ever_about(record.id) if d.action not in (Action.DOUBTED, Action.CLEARED)]
        if own and own[-1] > state["at"]:
            continue  # this copy has a later word on it
        if state["verdict"] in (Action.REJECTED, Action.RETIRED) and here is not Verdict.REJECTED:
            give_verdict(writing, Action(state["verdict"]), reviewer, record, _REPLAYED)
            done.verdicts += 1
        elif state["verdict"] in (0, Action.REOPENED) and here is Verdict.CONFIRMED:
            give_verdict(writing, Action.REOPENED, reviewer, record, _REPLAYED)
            done.verdicts += 1
        if not state["granted"] and writing.chain.granted_actions(record.id, commitment(record, record.latest)):
            writing.decide(Action.REVOKED, reviewer, record=record, reason=_REPLAYED)
            done.revocations += 1
