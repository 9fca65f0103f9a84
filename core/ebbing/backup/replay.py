"""Replaying the ledger on an older copy, so that nothing erased comes back, and disowning what a copy did."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ebbing.backup.backups import other_files
from ebbing.backup.replay_plan import (
    ID_LENGTH,
    MissingEntry,
    ReplayPlan,
    changes_for,
    described,
    erasures_counted,
    missing_from,
    plan_replay,
    verdict_steps,
)
from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import hold_targets
from ebbing.engine.integrity import intact
from ebbing.engine.known_paths import known_locations, locate
from ebbing.engine.ledger_sync import adopt_entries, entries_of, files_of, is_rectification, number_of, token_of
from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure import pipeline
from ebbing.erasure.ledger_selector import names_still_stored, selector_for
from ebbing.erasure.receipt import Receipt
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.display import counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, PolicyError, TamperedError
from ebbing.model.holds import HoldTarget
from ebbing.model.ids import format_id
from ebbing.model.progress import Progress, no_progress
from ebbing.privacy import holds
from ebbing.review import store_decisions
from ebbing.review.curation import rectify
from ebbing.review.verdicts import give_verdict
from ebbing.signing.digests import commitment
from ebbing.signing.ledger import Entry, Ledger

_MOST_IDS = 1_000_000
_REPLAYED = "Replayed from the ledger"
_KINDS_WITH_INPUT = ("erasure", "rectification")
_WITH_INPUT = (Action.ERASURE, Action.HELD, Action.RESTRICTED)


class OriginalInput(NamedTuple):
    """What a person entered with a decision. The ledger has none of it but the number and a plain reference."""

    number: int | None
    reviewer: str
    reason: str  # of a rectification, the corrected wording
    target: HoldTarget | None = None

    @property
    def words(self) -> tuple[str, ...]:
        return (self.reason, *(self.target.names if self.target else ()))


_Originals = dict[str, OriginalInput]  # by token


@dataclass
class ReplayResult:
    receipts: list[Receipt] = field(default_factory=list)
    verdicts: int = 0
    corrections: int = 0
    uncorrected: int = 0  # rejected instead
    revocations: int = 0
    orders: int = 0
    reviewers: int = 0
    rotations: int = 0
    disownings: int = 0
    left_out: int = 0  # done only in copies
    nameless: int = 0  # orders that lost a name with the store

    @property
    def proved(self) -> bool:
        """Whether every check that could be made has passed."""
        return all(check["passed"] for receipt in self.receipts for check in receipt.document["checks"])

    @property
    def status(self) -> str:
        """That of the receipt that falls shortest."""
        statuses = {receipt.document["status"] for receipt in self.receipts}
        return next((status for status in ("incomplete", "unsearched", "partial") if status in statuses), "complete")

    @property
    def summary(self) -> str:
        erased = sum(receipt.count for receipt in self.receipts)
        redacted = sum(receipt.document["counts"].get("redacted", 0) for receipt in self.receipts)
        counts = (
            (len(self.receipts), erasures_counted(len(self.receipts), erased, redacted)),
            (self.corrections, counted(self.corrections, "correction")),
            (self.uncorrected, counted(self.uncorrected, "correction") + " by rejecting the wrong wording"),
            (self.verdicts, counted(self.verdicts, "verdict")),
            (self.revocations, counted(self.revocations, "revocation")),
            (self.orders, counted(self.orders, "change") + " to holds and restrictions"),
            (self.reviewers, counted(self.reviewers, "change") + " to reviewers"),
            (self.rotations, counted(self.rotations, "key rotation")),
            (self.disownings, counted(self.disownings, "decision") + " to disown"),
        )
        parts = [text for count, text in counts if count]
        said = f"Replayed {', '.join(parts)}." if parts else "The ledger had nothing to replay."
        if self.status == "unsearched":
            said += " An erasure that was unfinished in this copy ended unsearched, since its text is no longer kept."
        if self.nameless:
            lost = counted(self.nameless, "hold or restriction", "holds or restrictions")
            said += f" No file has all the names of {lost}: to cover what is written later, place again what lacks one."
        return f"{said} Left out {counted(self.left_out, 'change')} made in copies." if self.left_out else said


def bring_up_to_date(
    engine: Engine,
    reviewer: str,
    progress: Progress = no_progress,
    *,
    with_copies: bool | None = None,
    previewed: ReplayPlan | None = None,
    accepting: bool = False,
) -> ReplayResult:
    """Replay the ledger on a copy that was made or put back by hand. It accepts a history refused as too old."""
    store_decisions.require_role(engine, Action.COPY_RESTORED)
    progress("Looking for erased people", 0, 0)
    with store_decisions.verified_view(engine) as tx:
        plan = plan_replay(engine, engine.ledger, tx, engine.path, (engine, tx), with_copies)
    plan = plan.agreed(previewed, with_copies)
    if accepting or _is_refused(engine):
        withdrawals = (e for e in plan.entries if e["kind"] == "order" and e["action"] == Action.WITHDRAWN)
        store_decisions.accept_history(engine, reviewer, {entry["detail"]["key_id"] for entry in withdrawals})
    done = replay(engine, reviewer, plan, originals_for(engine, plan), progress)
    with engine.read() as tx:
        adopt_entries(engine.ledger, locate(engine.ledger), tx.chain.genuine.values())
    return done


def accept_and_replay(
    engine: Engine, reviewer: str, previewed: ReplayPlan | None = None, with_copies: bool | None = None
) -> ReplayResult:
    """Accept the history and replay. An account that may not replay only follows what someone else has signed."""
    engine.reload_keys()
    with store_decisions.verified_view(engine) as tx:
        may_replay = tx.may(Action.COPY_RESTORED)
    if may_replay:
        return bring_up_to_date(engine, reviewer, with_copies=with_copies, previewed=previewed, accepting=True)
    store_decisions.accept_history(engine, reviewer)
    return ReplayResult()


def replay(engine: Engine, reviewer: str, plan: ReplayPlan, originals: _Originals, progress: Progress) -> ReplayResult:
    """Carry out a plan. A step that is done is recognised, so an interrupted replay can be planned and run again."""
    done = ReplayResult(left_out=len(plan.left_out))
    orders, verdicts, erasures = ([e for e in plan.entries if e["kind"] == k] for k in ("order", "verdict", "erasure"))
    progress("Replaying decisions", 0, 0)
    with engine.write() as tx:
        tx.require_role(Action.COPY_RESTORED)
        # Holds first: what is held now must outlast an erasure that had to leave it.
        _replay_orders(tx, engine.ledger, reviewer, orders, originals, done)
        for entry in (e for e in plan.entries if e["kind"] == "rectification"):
            _replay_rectification(tx, reviewer, entry, originals.get(entry["token"]), done)
        _replay_verdicts(tx, reviewer, verdicts, done)
        registered = [request.reference for request in stored_requests(tx)] if erasures else []
    ledger = engine.ledger
    references = {ledger.keyed("reference", reference): reference for reference in registered}
    deletions: pipeline.Deletions = {}
    for count, entry in enumerate(erasures):
        progress("Replaying erasures", count, len(erasures))
        noted = entry.get("reference") or references.get(entry.get("reference_hash", ""), "")
        original = originals.get(entry["token"], OriginalInput(entry.get("number"), reviewer, noted))
        selector, extra = plan.selectors[entry["token"]], _replay_detail(entry, original)
        deletions |= pipeline.delete(engine, reviewer, selector, original.reason, at_most=plan.at_most, extra=extra)
    if deletions:
        done.receipts += pipeline.prove(engine, reviewer, deletions, progress).values()
    done.receipts += pipeline.finish_erasures(engine, reviewer, progress, at_most=plan.at_most)
    return done


def originals_for(engine: Engine, plan: ReplayPlan, live: Engine | None = None) -> _Originals:
    """Read them from the live store, or failing that from any other file of the store that this account knows."""
    wanted = {e["token"] for e in plan.entries if e["kind"] in _KINDS_WITH_INPUT or e.get("action") in _WITH_INPUT}
    found: _Originals = {}
    if live and wanted:
        with suppress(EbbingError), store_decisions.verified_view(live) as tx:
            found.update(_originals_in(tx, wanted))
    if not (wanted - found.keys()):
        return found
    erased = engine.ledger.erased(entry for entry in plan.entries if entry["kind"] == "erasure")
    with closing(other_files(engine)) as others:
        for other in others:
            with suppress(EbbingError):
                # An old file may still name someone who has been erased since.
                notes = _originals_in(other, wanted - found.keys())
                named = partial(erased.names_in, bare=True)
                found.update((token, note) for token, note in notes if not any(map(named, note.words)))
            if wanted <= found.keys():
                break
    return found


def _originals_in(tx: ReadTransaction, tokens: set[str]) -> Iterator[tuple[str, OriginalInput]]:
    made = {d.seq: d for d in tx.chain.genuine.values() if d.action in _WITH_INPUT and token_of(d) in tokens}
    for seq, note in tx.tables.decisions.notes(made).items():
        if tx.chain.has_signed(note) and not note.reason.endswith(_REPLAYED):
            original = OriginalInput(number_of(made[seq]), note.reviewer, note.reason, hold_targets(tx).get(seq))
            yield token_of(made[seq]), original
    for decision in (d for d in tx.chain.genuine.values() if is_rectification(d) and token_of(d) in tokens):
        for record in intact(tx, tx.records([decision.memory_id])):
            signed = (revision for revision in record.revisions if commitment(record, revision) == decision.commitment)
            # A redaction leaves one revision in place of all before it.
            revision = next(signed, record.revisions[0])
            yield token_of(decision), OriginalInput(None, revision.author, revision.text)


def _is_refused(engine: Engine) -> bool:
    try:
        with engine.read():
            return False
    except TamperedError:
        return True


def _replay_detail(entry: Entry, original: OriginalInput) -> dict[str, object]:
    number = {"number": original.number} if original.number else {}
    return {"replays": entry["token"], "first_made": entry["at"], **number, **entry.get("mentions", {})}


def _replay_orders(
    tx: WriteTransaction, ledger: Ledger, reviewer: str, entries: list[Entry], originals: _Originals, done: ReplayResult
) -> None:
    seqs = {token_of(d): d.seq for d in tx.chain.genuine.values() if not d.memory_id}
    for entry in entries:
        if entry["token"] in seqs:
            continue
        action, detail, replays = Action(entry["action"]), entry["detail"], {"replays": entry["token"]}
        if action in (Action.ENROLLED, Action.WITHDRAWN):
            tx.decide(action, reviewer, reason=_REPLAYED, detail=detail | replays)
            done.reviewers += 1
        elif action is Action.DISOWNED:
            if tx.may(action):  # the ledger binds the file all the same
                tx.decide(action, reviewer, reason=_REPLAYED, detail=detail | replays)
                done.disownings += 1
        elif action is Action.KEY_ROTATED:
            done.rotations += store_decisions.relist_write_key(tx, reviewer, entry["at"], detail | replays)
        elif action is Action.ORDER_AMENDED:
            if (placed := seqs.get(detail["amends"], 0)) in {*tx.chain.holds, *tx.chain.restrictions}:
                holds.record_amendment(tx, reviewer, placed, detail["ids"], detail["spared"], replays)
                done.orders += 1
        elif "ids" in detail:
            note = f"{reviewer}\n{_REPLAYED}" if action is Action.HELD else _REPLAYED
            first = originals.get(entry["token"], OriginalInput(entry.get("number"), reviewer, note))
            if not (target := first.target) and (target := _recovered_target(tx, ledger, entry)):
                done.nameless += len(target.names) < max(len(detail["aim"]["names"]), 1)
            ids, terms = [*detail["ids"], *_written_later(tx, target, entry)], detail | _replay_detail(entry, first)
            seqs[entry["token"]] = holds.record_order(tx, action, first.reviewer, ids, terms, first.reason, target)
            done.orders += 1
        elif (placed := seqs.get(detail["ends"], 0)) in {*tx.chain.holds, *tx.chain.restrictions}:
            holds.record_release(tx, reviewer, placed, replays)
            done.orders += 1


def _recovered_target(tx: ReadTransaction, ledger: Ledger, entry: Entry) -> HoldTarget | None:
    """When no file has the names any more, this one's text gives the spelling of those that it mentions."""
    if not (hashed := entry["detail"].get("aim")):
        return None
    sought = {**hashed, "at": entry["at"], "ids": [], "texts": [], "spared": [], "held": []}
    names = names_still_stored(tx, ledger, [sought], tx.tables.memories.numbers_in(None))
    selector = selector_for(tx, ledger, sought, names, ())
    return HoldTarget(selector.by, (selector.value, *selector.aliases) if selector.value else (), selector.within)


def _written_later(tx: ReadTransaction, target: HoldTarget | None, entry: Entry) -> list[int]:
    """What agents wrote to this copy while it lacked the order."""
    if not (target and target.names) or target.by == "id":
        return []
    numbers = tx.tables.memories.numbers_of(holds.matching_ids(tx, holds.selector_of(target)))
    return [r.id for r in tx.tables.memories.each(sorted(numbers.values())) if r.latest.at > entry["at"]]


def _replay_rectification(
    tx: WriteTransaction, reviewer: str, entry: Entry, original: OriginalInput | None, done: ReplayResult
) -> None:
    """If no file has the right wording, or this one's policy refuses it, agents must at least not get the wrong one."""
    for record in intact(tx, tx.records([entry["id"]])):
        with suppress(InvalidInputError, PolicyError):
            if original:
                rectify(tx, reviewer, format_id(record.id), original.reason, entry["token"])
                done.corrections += 1
                return
        give_verdict(tx, Action.REJECTED, reviewer, record, _REPLAYED)
        done.uncorrected += 1


def _replay_verdicts(tx: WriteTransaction, reviewer: str, entries: list[Entry], done: ReplayResult) -> None:
    states = {entry["id"]: entry for entry in entries}
    for record in intact(tx, tx.records(states)):
        for step in verdict_steps(tx.chain, record, states[record.id]):
            if step is Action.REVOKED:
                tx.decide(step, reviewer, record=record, reason=_REPLAYED)
                done.revocations += 1
            else:
                give_verdict(tx, step, reviewer, record, _REPLAYED)
                done.verdicts += 1


def done_in_copies(engine: Engine, ids: Iterable[str] | None = None) -> list[MissingEntry]:
    """What can be disowned, oldest first, each with the memories that it would take from this file."""
    with engine.read() as tx:
        return described(tx, changes_for(engine.ledger, tx, _to_disown(engine.ledger, tx, ids)))


def disown(engine: Engine, reviewer: str, ids: Iterable[str] | None = None) -> int:
    """Sign that these changes, or all made in copies, are not the store's. Each still binds its copy."""
    with engine.write() as tx:
        tx.require_role(Action.DISOWNED)
        if tokens := [entry["token"] for entry in _to_disown(engine.ledger, tx, ids)]:
            tx.decide(Action.DISOWNED, reviewer, detail={"tokens": tokens})
        return len(tokens)


def _to_disown(ledger: Ledger, tx: ReadTransaction, ids: Iterable[str] | None) -> list[Entry]:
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
