"""Adopting a store whose keys are lost: an export of it, stripped of all trust, is imported into another store."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ebbing.backup.backups import note_export
from ebbing.engine.engine import Engine
from ebbing.engine.policies import policy_versions, signed_policy
from ebbing.engine.signed_records import EXPORT, save_request, signed_bodies, stored_requests
from ebbing.erasure.history import orders, waiting_on_holds
from ebbing.erasure.temporary_copies import scratch_folder
from ebbing.keys.lost_keys import erased_ids, require_lost
from ebbing.model.checks import checked_name
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import UNVERIFIED, Action, Mark, Origin, Status
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import parse_id
from ebbing.model.moments import moment_iso, to_datetime
from ebbing.model.progress import Progress, Skipped, no_progress
from ebbing.model.records import canonical_json, stored_object
from ebbing.model.requests import RequestStatus
from ebbing.policy.parser import PRESETS, parse_policy, policy_text
from ebbing.policy.rules import Policy
from ebbing.privacy.register import with_outcome
from ebbing.signing.review_chain import ReviewChain
from ebbing.transfer import export_format
from ebbing.transfer.erasure_check import ErasureCheck, adopted_erasures, took_words
from ebbing.transfer.export_format import Line
from ebbing.transfer.export_reader import SignedExport, line_batches
from ebbing.transfer.exporter import export
from ebbing.transfer.import_report import ImportReport
from ebbing.transfer.signed_import import import_signed

WHAT_IS_KEPT = (
    "Each adopted memory is untrusted and marked unverified. Confirmations and grants are not carried over, so facts "
    "and procedures wait for review again. Rejections, quarantines, restrictions and legal holds still apply."
)
_REASON = "Carried over, unverified, from a store whose keys were lost."
_DISAGREES = "The history of the store that it was adopted from says that it was withheld."
_ERASED = (
    "A ledger lists it as erased from another copy of the store. If that was only a trial, move the store's ledgers "
    "out of Ebbing's data folder and adopt again."
)
# The rest of a tally counts the runs and successes that would make it active.
_TALLY_KEPT = ("proposals", "wordings", "rivals", "settled", "superseded_by", "guessed", "quarantined_parents")


class CustomPolicyError(InvalidInputError):
    """The old store's policy is not a preset, so a person must choose the new store's."""

    def __init__(self, store: Path, text: str) -> None:
        super().__init__(f"{store.name} has a policy of its own, which cannot be verified without the keys.")
        self.text = text


def adopt(
    old: Engine,
    path: Path,
    reviewer: str,
    *,
    policy: object = None,
    keep_policy: bool = False,
    progress: Progress = no_progress,
) -> ImportReport:
    """Creates the store at `path` if need be, and leaves `old` as it is. Repeating it adds only what is missing."""
    reviewer = checked_name(reviewer, "The reviewer's name")
    require_lost(old)
    if path.exists() and path.samefile(old.path):
        raise InvalidInputError("The new store needs a path of its own. To keep this name, rename the old file first.")
    report = ImportReport("store whose keys are lost")
    with scratch_folder(old.store_id) as folder:
        if policy is None and not os.path.lexists(path):
            policy = folder / "policy.toml"
            policy.write_bytes(_inherited_policy(old, keep_policy).encode())
        exported = export(old, folder / "export.jsonl", progress=progress)
        chosen: dict[str, Any] = {} if policy is None else {"policy": policy}
        with closing(Engine.open(path, clock=lambda: to_datetime(old.now()), create=True, **chosen)) as new:
            with old.browse() as there, new.read() as here:
                remover = _TrustRemover(there.chain, there.policy, here.policy, reviewer, moment_iso(here.now))
                has_orders, waiting = bool(there.chain.holds or there.chain.restrictions), waiting_on_holds(there)
            key = new.keys().review_key().public_key()
            adopted = _AdoptedExport(
                exported.path, key, has_orders, exported.memories, (b"",), remover, erased_ids(old), report
            )
            import_signed(new, adopted, reviewer, report, ErasureCheck(new), progress)
            requests = _carry_requests(old, new, reviewer, report.added)
    report.lossless = False
    report.notes = [WHAT_IS_KEPT, f"The new store's policy is {remover.new_policy.name}."]
    if requests:
        report.notes.append(f"Carried over {counted(requests, 'open privacy request')}.")
    if held := sum(len(ids) for _, ids in waiting):
        report.notes.append(
            f"A legal hold had kept {memories_counted(held)} from an erasure. Erase again once you release it."
        )
    report.notes.append(f"{old.path} is unchanged, and erasures in the new store do not reach it. Delete it when done.")
    return report


def _inherited_policy(old: Engine, keep: bool) -> str:
    """A policy says what needs a person, so only a preset is taken on the old file's word."""
    with old.browse() as tx:
        if (found := signed_policy(tx.tables, tx.chain)) is None:
            raise InvalidInputError(f"The policy in {old.path} is damaged. Choose one with `ebbing adopt --policy`.")
        text = policy_versions(tx.tables, tx.chain)[-1].text
    if keep or any(found.model_dump() == parse_policy(policy_text(name)).model_dump() for name in PRESETS):
        return text
    raise CustomPolicyError(old.path, text)


@dataclass(frozen=True)
class _TrustRemover:
    """Rewrites an export's lines to keep what withholds or protects a memory, and nothing that vouches for it."""

    chain: ReviewChain
    old_policy: Policy
    new_policy: Policy
    reviewer: str
    now: str

    def memory(self, line: Line, past: list[Line]) -> Line:
        id_, stored = parse_id(line["id"]), line["stored"]
        marks = next((item["marks"] for item in reversed(past) if "event" in item), 0)
        revisions = [
            {**item, "flags": " ".join(sorted({*item["flags"].split(), UNVERIFIED}))}
            for item in past
            if "revision" in item
        ]
        latest = revisions[-1]
        tally = {name: value for name, value in stored_object(stored["tally"]).items() if name in _TALLY_KEPT}
        is_quarantined = marks & Mark.QUARANTINED and not tally.get("quarantined_parents")
        if is_quarantined or (marks & Mark.RESTRICTED and not self.chain.is_restricted(id_)):
            latest["quarantine"] = latest["quarantine"] or _DISAGREES
        # Its recalls are left behind, so it starts at full strength, unless it had faded.
        touched = stored["touched"] if line["status"] == Status.FADED else self.now
        standing = {"marks": marks & (Mark.QUARANTINED | Mark.SUPERSEDED | Mark.GUESSED), "value": stored["importance"]}
        decision = {"number": 0, "covers": latest["revision"], "detail": {}, "reason": _REASON}
        events = [{"event": "imported", "at": touched, "by": self.reviewer, **standing}]
        events += [
            {**events[0], "event": action.name.lower(), "at": self.now, "decision": dict(decision)}
            for action in self._decisions(id_, line, marks)
        ]
        return {
            **line,
            "origin": Origin.UNTRUSTED,
            "recalls": 0,
            "written": next((item["at"] for item in past if "event" in item), None),  # a term counted from then
            "stored": {**stored, "touched": touched, "tally": canonical_json(tally) if tally else ""},
            "past": [*revisions, *events],
        }

    def _decisions(self, id_: int, line: Line, marks: int) -> list[Action]:
        chain = self.chain
        rejected = chain.is_rejected(id_) or bool(marks & Mark.REJECTED)
        retired = chain.is_rejected(id_) and not chain.is_discredited(id_)
        waited, waits = (policy.rule(line["kind"]).needs_confirmation for policy in (self.old_policy, self.new_policy))
        doubted = chain.is_doubted(id_) or marks & Mark.DOUBTED or (waited and not waits)
        wanted = {
            Action.LOCKED: chain.is_read_only(id_),
            Action.KEPT: line["stored"]["keep"],
            Action.DOUBTED: doubted,
            Action.RETIRED if retired else Action.REJECTED: rejected,
        }
        return [action for action, applies in wanted.items() if applies]


@dataclass(frozen=True)
class _AdoptedExport(SignedExport):
    """An export as the adopting reviewer signs for it."""

    remover: _TrustRemover
    erased: set[int]
    report: ImportReport

    def batches(self) -> Generator[list[tuple[str, Line]]]:
        past: list[Line] = []
        for batch in line_batches(self.path, export_format.ExportHash()):
            taken = []
            for where, line in batch:
                if line["type"] == export_format.PAST:
                    past += line["past"]
                elif line["type"] == export_format.MEMORY:
                    whole, past, where = [*past, *line["past"]], [], f"memory {line['id']}"
                    if self.erased.isdisjoint(map(parse_id, (line["id"], *line["derived_from"]))):
                        taken.append((where, self.remover.memory(line, whole)))
                    else:
                        self.report.omissions.add(Skipped(where, _ERASED))
                elif line["type"] == export_format.ORDER:
                    taken.append((where, {**line, "by": self.remover.reviewer}))
                elif line["type"] != export_format.END:
                    taken.append((where, line))
            yield taken


def _carry_requests(old: Engine, new: Engine, reviewer: str, added: int) -> int:
    """Open requests keep their deadlines, and the old file is noted as a copy, which receipts then list."""
    with old.browse() as read_tx:
        requests = [request for request in stored_requests(read_tx) if with_outcome(read_tx, request).is_open]
        erasures = sum(map(took_words, orders(read_tx))) + adopted_erasures(read_tx) or int(bool(erased_ids(old)))
    with new.write() as write_tx:
        known = {request.reference for request in stored_requests(write_tx)}
        requests = [request for request in requests if request.reference not in known]
        for request in requests:
            signer = None if request.status is RequestStatus.PROPOSED else reviewer
            save_request(write_tx, replace(request, number=0, erasure=0, receipts={}, name_hashes=()), signer)
        if added or not any(noted["path"] == str(old.path) for noted in signed_bodies(write_tx, EXPORT).values()):
            note_export(new, old.path, None, reviewer, erasures=erasures)
    return len(requests)
