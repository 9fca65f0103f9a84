"""What replaying the ledger would do to a file, worked out before anything is changed."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from ebbing.backup.backups import other_files
from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import covered_ids
from ebbing.engine.integrity import intact
from ebbing.engine.known_paths import known_locations
from ebbing.engine.ledger_sync import entries_of, files_of, number_of, token_of
from ebbing.engine.rollback_detection import extends
from ebbing.engine.status_flags import verdict_on
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.history import waiting_on_holds
from ebbing.erasure.ledger_selector import names_still_stored, selector_for
from ebbing.erasure.pipeline import next_step_of, require_among
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.redaction import redacted, redaction_hash
from ebbing.erasure.selector import Selector
from ebbing.model.display import counted, listed, memories_counted
from ebbing.model.enums import Action, Verdict
from ebbing.model.errors import EbbingError, InvalidInputError, OutdatedError
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory
from ebbing.model.moments import Moment, moment_iso
from ebbing.model.phrases import action_text
from ebbing.model.records import Record
from ebbing.queries.memory_list import memories_numbered
from ebbing.review.store_decisions import has_newer_write_key
from ebbing.signing.digests import commitment
from ebbing.signing.ledger import Entry, Ledger
from ebbing.signing.review_chain import ReviewChain

ID_LENGTH = 8


class MadeIn(StrEnum):
    STORE = "store"
    COPY = "copy"
    UNKNOWN = "unknown"  # an earlier Ebbing noted no file


@dataclass(frozen=True)
class MissingEntry:
    """An entry of the ledger that a file lacks."""

    token: str
    what: str
    at: Moment
    made_in: MadeIn
    file: Path | None  # None if this account does not know it
    is_erasure: bool
    erases: tuple[int, ...]  # ids of memories
    redacts: tuple[int, ...] = ()
    memories: tuple[Memory, ...] = ()  # those that it erases, with their text, in a preview

    @property
    def id(self) -> str:
        return self.token[:ID_LENGTH]

    @property
    def where(self) -> str:
        if self.made_in is MadeIn.UNKNOWN:
            return "a file that the ledger does not name"
        if self.made_in is MadeIn.COPY:
            return f"the copy {self.file}" if self.file else "a copy"
        return str(self.file or "the store, on another machine or account")

    @property
    def summary(self) -> str:
        takes = f" It takes {memories_counted(len(self.erases))}." if self.is_erasure else ""
        takes += f" It redacts {memories_counted(len(self.redacts))}." if self.redacts else ""
        return f"{self.what} on {moment_iso(self.at)[:16].replace('T', ' ')} UTC, in {self.where}.{takes}"


@dataclass(frozen=True)
class ReplayPlan:
    changes: list[MissingEntry]
    left_out: list[MissingEntry]  # done only in copies
    unsure: frozenset[str] = frozenset()  # tokens of the changes that only a copy may have made
    entries: list[Entry] = field(default_factory=list, repr=False)
    selectors: Mapping[str, Selector] = field(default_factory=dict, repr=False)  # of the erasures, by token
    at_most: set[int] | None = None  # the ids that the agreed preview showed

    @property
    def erases(self) -> set[int]:
        return {id_ for change in self.changes for id_ in change.erases}

    @property
    def redacts(self) -> set[int]:
        return {id_ for change in self.changes for id_ in change.redacts}

    @property
    def needs_yes(self) -> bool:
        return bool(self._needing_consent())

    @property
    def summary(self) -> str:
        erasures = sum(change.is_erasure for change in self.changes)
        parts = [erasures_counted(erasures, len(self.erases), len(self.redacts - self.erases))] if erasures else []
        if others := len(self.changes) - erasures:
            parts.append(counted(others, "other change" if erasures else "change"))
        said = f"This would replay {listed(parts)}." if parts else "The ledger has nothing to replay."
        if self.unsure:
            said += f" The store lacks {len(self.unsure):,} of them, which may only have been tried in a copy."
        if self.left_out:
            said += f" It leaves out {counted(len(self.left_out), 'change')} made in copies."
        return said

    def agreed(self, previewed: "ReplayPlan | None", with_copies: bool | None) -> "ReplayPlan":
        """The plan, bound to the preview. Raises if it goes beyond that or, with none, if the unsure need a choice."""
        if previewed:
            require_among(self.erases, previewed.erases)
            if self._needing_consent() - {change.token for change in previewed.changes}:
                raise OutdatedError("The ledger has changed since the preview. Nothing was erased; preview again.")
            return replace(self, at_most=previewed.erases | previewed.redacts)
        if self.unsure and with_copies is None:
            first = next(change for change in self.changes if change.token in self.unsure)
            raise InvalidInputError(
                f"The store lacks {counted(len(self.unsure), 'change')} that may only have been tried in a copy, so "
                f"nothing was replayed. The first: {first.summary} Pass with_copies=True to apply what was done in "
                "copies, or with_copies=False to leave it out."
            )
        return self

    def described(self, tx: ReadTransaction) -> "ReplayPlan":
        """With the text of the memories that would go."""
        return replace(self, changes=described(tx, self.changes), left_out=described(tx, self.left_out))

    def _needing_consent(self) -> set[str]:
        return {change.token for change in self.changes if change.is_erasure} | self.unsure


def erasures_counted(erasures: int, erased: int, redacted: int) -> str:
    besides = f", and {redacted:,} redacted" if redacted else ""
    return f"{counted(erasures, 'erasure')} ({memories_counted(erased)}{besides})"


def plan_replay(
    engine: Engine,
    ledger: Ledger,
    tx: ReadTransaction,
    path: Path,
    live: tuple[Engine, ReadTransaction] | None,
    with_copies: bool | None,
) -> ReplayPlan:
    """Plan a replay. `tx` reads the file to bring up to date, which is or will be at `path`.

    `live` is what is there now, and `engine` knows the store's other files.
    `with_copies` applies all that was done in copies, or leaves out all that may have been. None does neither.
    """
    if not (with_copies is None or isinstance(with_copies, bool)):
        raise InvalidInputError("with_copies must be True, False or None.")
    here, source = files_of(ledger, tx.tables, path)
    decided = [*tx.chain.genuine.values(), *(live[1].chain.genuine.values() if live else ())]
    binding, of_copies = entries_of(ledger, decided, [here, source])
    unsure = set[str]()
    if live and _is_whole(*live):
        stores = {location.id: location for location in known_locations(ledger).values() if not location.is_copy}
        rivals = {id_ for id_, location in stores.items() if location.presumed and id_ != here and here in stores}
        unsure = {e["token"] for e in missing_from(live[1], binding) if _is_foreign(e, here, source, rivals)}
    if with_copies:
        unsure |= {entry["token"] for entry in of_copies}
        binding, of_copies = sorted([*binding, *of_copies], key=lambda entry: entry["at"]), []
    elif with_copies is False:
        of_copies += (entry for entry in binding if entry["token"] in unsure)
        binding = [entry for entry in binding if entry["token"] not in unsure]
    last_word = {(entry["kind"], entry["id"]): entry for entry in binding if "id" in entry}
    due = missing_from(tx, [e for e in binding if last_word.get((e["kind"], e.get("id")), e) is e])
    with closing(other_files(engine)) as others:
        selectors = _selectors(ledger, tx, due, itertools.chain([live[1]] if live else [], others))
    held = _held_after(tx, due)
    return ReplayPlan(
        changes=[*_changes(ledger, tx, due, selectors, held), *_no_longer_held(ledger, tx, held)],
        left_out=changes_for(ledger, tx, missing_from(tx, of_copies)),
        unsure=frozenset(unsure.intersection(entry["token"] for entry in due)),
        entries=due,
        selectors=selectors,
    )


def missing_from(tx: ReadTransaction, entries: list[Entry]) -> list[Entry]:
    """The entries that the file does not have, and that would change it."""
    chain = tx.chain
    seqs = {token_of(decision): decision.seq for decision in chain.genuine.values()}
    missed = [entry for entry in entries if entry["token"] not in seqs]
    judged = tx.records(entry["id"] for entry in missed if "id" in entry)
    records = {record.id: record for record in intact(tx, judged)}
    to_end = {token for token, seq in seqs.items() if seq in chain.holds or seq in chain.restrictions}
    to_end.update(entry["token"] for entry in missed)

    def has_effect(entry: Entry) -> bool:
        if entry["kind"] == "verdict":
            return entry["id"] in records and bool(verdict_steps(chain, records[entry["id"]], entry))
        if entry["kind"] == "rectification":
            return entry["id"] in records and not (_was_reviewed_since(chain, entry) or chain.is_rejected(entry["id"]))
        if entry["kind"] != "order":
            return bool(entry["kind"] == "erasure")
        if entry["action"] == Action.KEY_ROTATED:
            return not has_newer_write_key(chain, entry["at"])
        order = entry["detail"].get("ends") or entry["detail"].get("amends")
        return not order or order in to_end

    return list(filter(has_effect, missed))


def verdict_steps(chain: ReviewChain, record: Record, state: Entry) -> list[Action]:
    """What to replay on a memory: only what takes trust away.

    A later confirmation or grant was for words that this copy may not have.
    """
    if _was_reviewed_since(chain, state):
        return []
    here = verdict_on(record, chain)
    if state["verdict"] in (Action.REJECTED, Action.RETIRED) and here is not Verdict.REJECTED:
        return [Action(state["verdict"])]  # which also ends its grants
    steps = [Action.REOPENED] if state["verdict"] in (0, Action.REOPENED) and here is Verdict.CONFIRMED else []
    revoked = not state["granted"] and chain.granted_actions(record.id, commitment(record, record.latest))
    return [*steps, Action.REVOKED] if revoked else steps


def _was_reviewed_since(chain: ReviewChain, entry: Entry) -> bool:
    """Whether this file has a later word on the entry's memory."""
    own = [d.at for d in chain.ever_about(entry["id"]) if d.action not in (Action.DOUBTED, Action.CLEARED)]
    return bool(own) and own[-1] > entry["at"]


def changes_for(ledger: Ledger, tx: ReadTransaction, entries: list[Entry]) -> list[MissingEntry]:
    selectors, held = _selectors(ledger, tx, entries), _held_after(tx, entries)
    return list(_changes(ledger, tx, entries, selectors, held))


def described(tx: ReadTransaction, changes: list[MissingEntry]) -> list[MissingEntry]:
    def with_text(change: MissingEntry) -> MissingEntry:
        numbers = sorted(tx.tables.memories.numbers_of(change.erases).values())
        return replace(change, memories=tuple(memories_numbered(tx, numbers).values()))

    return list(map(with_text, changes))


def _is_whole(engine: Engine, tx: ReadTransaction) -> bool:
    """Whether it has all that this account has seen in it, so that what it lacks was not lost from it."""
    anchored = engine.anchor.known()
    return bool(anchored) and extends(tx.tables, tx.chain, anchored)


def _is_foreign(entry: Entry, here: str | None, source: str | None, rivals: set[str]) -> bool:
    """Its file is not named, was only presumed to be the store, or is the copy that the backup was made from."""
    return "file" not in entry or entry["file"] in rivals or (entry["copy"] and entry["file"] == source != here)


def _selectors(
    ledger: Ledger, tx: ReadTransaction, entries: list[Entry], files: Iterable[ReadTransaction] = ()
) -> dict[str, Selector]:
    if not (erasures := [entry for entry in entries if entry["kind"] == "erasure"]):
        return {}
    names = names_still_stored(tx, ledger, erasures, tx.tables.memories.numbers_in(None))
    selectors = {e["token"]: selector_for(tx, ledger, e, names, [*e["ids"], *e["held"]]) for e in erasures}
    return _with_redactions(ledger, tx, erasures, selectors, files)


def _held_after(tx: ReadTransaction, entries: list[Entry]) -> set[int]:
    chain = tx.chain
    holds = {token_of(chain.genuine[seq]): ids for seq, ids in covered_ids(tx).items() if seq in chain.holds}
    for entry in entries:
        if entry.get("action") == Action.HELD:
            holds[entry["token"]] = set(entry["detail"]["ids"])
        elif entry.get("action") == Action.ORDER_AMENDED and (said := entry["detail"])["amends"] in holds:
            holds[said["amends"]] = holds[said["amends"]].union(said["ids"]).difference(said["spared"])
        elif entry.get("action") == Action.HOLD_RELEASED:
            holds.pop(entry["detail"]["ends"], None)
    return set[int]().union(*holds.values())


def _taken(tx: ReadTransaction, selector: Selector, held: Collection[int]) -> Iterable[int]:
    plan = plan_erasure(tx, selector)
    return (plan.ids[number] for number in (*plan.erased, *plan.held) if plan.ids[number] not in held)


def _changes(
    ledger: Ledger, tx: ReadTransaction, entries: list[Entry], selectors: Mapping[str, Selector], held: Collection[int]
) -> Iterator[MissingEntry]:
    files = {location.id: (path, location.is_copy) for path, location in known_locations(ledger).items()}
    gone = set[int]()
    for entry in entries:
        selector = selectors.get(entry["token"])
        erases = tuple(id_ for id_ in _taken(tx, selector, held) if id_ not in gone) if selector else ()
        gone.update(erases)
        path, is_copy = files.get(entry.get("file", ""), (None, False))
        made_in = MadeIn.UNKNOWN if "file" not in entry else MadeIn.COPY if entry["copy"] or is_copy else MadeIn.STORE
        redacts = tuple(id_ for id_ in selector.choices.redone if id_ not in gone) if selector else ()
        yield MissingEntry(entry["token"], _what(entry), entry["at"], made_in, path, bool(selector), erases, redacts)


def _no_longer_held(ledger: Ledger, tx: ReadTransaction, held: Collection[int]) -> Iterator[MissingEntry]:
    """The file's own erasures, which go on once their holds are released."""
    for order, ids in waiting_on_holds(tx):
        if any(id_ not in held for id_ in ids):
            erases = tuple(_taken(tx, next_step_of(ledger, tx, order, ids)[0], held))
            what = f"The rest of erasure {number_of(order)}, which a legal hold had kept. It was ordered"
            yield MissingEntry(token_of(order), what, order.at, MadeIn.STORE, ledger.store_path, True, erases)


def _what(entry: Entry) -> str:
    if entry["kind"] == "erasure":
        return " ".join(filter(None, ("Erasure", entry.get("reference"), f"by {entry['by']}")))
    if entry["kind"] == "order":
        return action_text(entry["action"])
    if entry["kind"] == "rectification":
        return f"Memory {format_id(entry['id'])} corrected"
    done = {Action.REJECTED: "rejected", Action.RETIRED: "retired"}.get(entry["verdict"], "trusted less")
    return f"Memory {format_id(entry['id'])} {done}"


def _with_redactions(
    ledger: Ledger,
    tx: ReadTransaction,
    erasures: list[Entry],
    selectors: Mapping[str, Selector],
    files: Iterable[ReadTransaction],
) -> dict[str, Selector]:
    """Have each erasure redact an old memory as the store did, so that a replay does not take a bystander's part.

    The wording comes from another of the store's `files`, or else from masking the names, if the ledger agrees.
    """
    found, current, result = _redacted_in(files, tx, erasures), dict[int, Record](), {}
    for entry in erasures:
        selector, hashes = selectors[entry["token"]], dict(entry.get("redacted", ()))
        elsewhere, redone = found.get(entry["token"], {}), {}
        for record in intact(tx, tx.records({*hashes, *elsewhere})):
            masked = redacted(tx, selector, current.get(record.id, record))
            if record.id in elsewhere:
                redone[record.id] = elsewhere[record.id]
            elif redaction_hash(ledger, masked) == hashes[record.id]:
                redone[record.id] = masked
        current |= redone
        result[entry["token"]] = replace(selector, choices=replace(selector.choices, redone=redone))
    return result


def _redacted_in(
    files: Iterable[ReadTransaction], tx: ReadTransaction, erasures: list[Entry]
) -> dict[str, dict[int, Record]]:
    """By token and id, from the first file that has each erasure. The first release did not note what it redacted."""
    wanted = {entry["token"] for entry in erasures if entry.get("redacted", True)}
    replayed = {entry["token"] for entry in erasures}
    found: dict[str, dict[int, Record]] = defaultdict(dict)
    for other in files if wanted else ():
        with suppress(EbbingError):
            there = _redactions(other)
            here = _redactions(tx) if there else {}
            for record in intact(other, other.records(tx.tables.memories.numbers_of(there))):
                # It must neither bring back someone whom only this file took out, nor repeat a trial in a copy.
                own = here.get(record.id, set())
                if own <= there[record.id] <= own | replayed:
                    for token in there[record.id] & wanted:
                        found[token][record.id] = replace(record, revisions=record.revisions[:1])
            wanted -= set(map(token_of, other.chain.about_store()))
        if not wanted:
            break
    return found


def _redactions(tx: ReadTransaction) -> dict[int, set[str]]:
    """The tokens of the erasures that redacted each memory, by its id."""
    tokens = defaultdict(set)
    for event in tx.tables.events.with_decision_on(Action.REDACTED):
        if order := tx.chain.decision(event.decision):
            tokens[event.memory_id].add(token_of(order))
    return tokens
