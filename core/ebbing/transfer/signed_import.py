"""Importing an export that a trusted reviewer signed: ids, revisions, history, decisions and holds, as they were."""

from contextlib import closing
from dataclasses import replace
from datetime import date

from ebbing.audit.rows import stub_digest
from ebbing.decay.budget import Cause
from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import hold_targets, with_holds
from ebbing.engine.integrity import intact, source_faults
from ebbing.engine.ledger_sync import token_of
from ebbing.engine.memory_upgrade import upgraded
from ebbing.engine.quarantine import is_quarantined, update_descendants
from ebbing.engine.status_flags import marks_of, verdict_on
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.checks import optional_text
from ebbing.model.display import counted
from ebbing.model.enums import RUNS_SHIFT, Action, Mark, Verdict
from ebbing.model.errors import InvalidInputError, PolicyError, StoreFileError, TamperedError
from ebbing.model.holds import Ground, HoldTarget
from ebbing.model.ids import id_from, parse_id
from ebbing.model.progress import Progress, Skipped
from ebbing.model.records import Record, Revision, stored_object
from ebbing.model.words import field_strings, surrounding_strings
from ebbing.policy.rules import AGENT, REVIEWER
from ebbing.privacy import holds
from ebbing.signing.digests import digest, ids_digest, new_salt, source_digest
from ebbing.signing.keys import review_key_id
from ebbing.signing.ledger import ErasedSet, Ledger
from ebbing.storage import entries
from ebbing.transfer import export_format
from ebbing.transfer.erasure_check import ErasureCheck
from ebbing.transfer.export_format import Line, moment
from ebbing.transfer.export_reader import MALFORMED, SignedExport
from ebbing.transfer.import_report import ImportReport
from ebbing.write.draft import Draft
from ebbing.write.gate import Writer, admit
from ebbing.write.pipeline import pins_for
from ebbing.write.source_versions import screened_source, source_number

_DETAILS = ("uses", "after", "actions")


def _write_history(tx: WriteTransaction, record: Record, events: list[Line]) -> None:
    """The last event signs the record as it now stands. Earlier ones keep only the numbers that curves need."""
    now, numbers = tx.now, {0: 0}  # the numbers of decisions, there and here
    try:
        for event in events:
            action, is_last = Action[event["event"].upper()], event is events[-1]
            tx.now = moment(event["at"])
            if said := event.get("decision"):
                detail = {name: value for name, value in said["detail"].items() if name in _DETAILS}
                if "after" in detail:
                    detail["after"] = max(here for there, here in numbers.items() if there <= detail["after"])
                state = record if is_last else _as_it_was(record, event)
                decided = tx.decide(action, event["by"], record=state, reason=said["reason"], detail=detail)
                numbers[said["number"]] = decided.seq
            elif is_last:
                tx.tables.memories.update_state(record)
                tx.seal(action, record, actor=event["by"])
            else:
                actor = tx.label(event["by"]) if event["by"] else 0
                known = {"marks": event["marks"], "value": float(event["value"])}
                tx.log(action, memory=record.number, memory_id=record.id, actor=actor, **known)
    finally:
        tx.now = now


def _as_it_was(record: Record, event: Line) -> Record:
    """A record that gives the event's marks, and the commitment that the decision signed."""
    marks, covers = event["marks"], event["decision"]["covers"]
    revisions = tuple(revision for revision in record.revisions if covers is None or revision.number <= covers)
    salt = new_salt() if covers is None else record.salt
    kept = int(bool(marks & Mark.KEPT))
    return replace(
        record, revisions=revisions, salt=salt, importance=float(event["value"]), keep=kept, stored_tally=""
    ).with_tally(
        superseded_by=record.id if marks & Mark.SUPERSEDED else 0,
        guessed=int(bool(marks & Mark.GUESSED)),
        quarantined_parents=(record.id,) if marks & Mark.QUARANTINED else (),
        rivals=(record.id,) if marks & Mark.CONTESTED else (),
        supporters=("",) * (marks >> RUNS_SHIFT),
    )


def import_signed(
    engine: Engine,
    export: SignedExport,
    reviewer: str,
    report: ImportReport,
    erasures: ErasureCheck,
    progress: Progress,
) -> None:
    """What the store already has stays as it is here. Holds come first, so an interruption leaves nothing unheld."""
    with engine.read() as read_tx:
        for action in (Action.IMPORTED, Action.HELD) if export.has_orders else (Action.IMPORTED,):
            read_tx.require_role(action)
    importer = _SignedImporter(engine.ledger, export, reviewer, report, erasures)
    with closing(export.batches()) as batches:
        for batch in batches:
            with engine.write() as write_tx:
                refusals = [(where, why) for where, line in batch if (why := importer.take(write_tx, where, line))]
            for where, why in refusals:
                report.omissions.add(Skipped(where, why))
            progress("Importing", report.added + report.already_there, export.memories)
    report.lossless = True
    report.notes.append(f"The enrolled key {review_key_id(export.key)} signed it, so trust and decisions were kept.")
    if importer.differing:
        report.notes.append(f"Kept this store's version of {counted(importer.differing, 'differing row')}.")


class CarriedHolds:
    """The legal holds of an export whose memories get new ids here. Like an adoption, this vouches for nothing."""

    def __init__(self, ledger: Ledger, orders: list[Line], reviewer: str) -> None:
        self._ledger = ledger
        self._placed: dict[str, int] = {}  # by token
        self._reviewer = reviewer
        try:
            self._orders = [
                (
                    {str(id_) for id_ in order["ids"]},
                    {"ground": str(Ground(order["terms"]["ground"])), "review_on": order["terms"]["review_on"]},
                    optional_text(order["reason"], "A hold's reason"),
                    str(order["token"]),
                    order if _target_in(order, None) else {},
                )
                for order in orders
                if date.fromisoformat(order["terms"]["review_on"])
            ]
        except MALFORMED:
            raise StoreFileError(
                "The export has a signature, but one of its holds is not as Ebbing writes it."
            ) from None

    def place(self, tx: WriteTransaction, added: dict[str, int], erasures: ErasureCheck) -> None:
        """`added` gives the new ids by the exported ones."""
        for ids, terms, reason, token, line in self._orders:
            if covered := [new for old, new in added.items() if old in ids]:
                if (seq := self._placed.get(token, 0)) in tx.chain.aims:
                    holds.record_amendment(tx, self._reviewer, seq, covered, (), {})
                    continue
                # Scopes and ids are others here, so only a person is followed.
                target, said = _target_in(line, erasures.erased(tx)), erasures.unless_erased(tx, reason)
                target = replace(target, scope=None) if target and target.by == "subject" else None
                hashed = holds.hashed_target(self._ledger, target) if target else {}
                self._placed[token] = holds.record_order(
                    tx, Action.HELD, self._reviewer, covered, terms | hashed, said, target
                )


class _SignedImporter:
    def __init__(
        self, ledger: Ledger, export: SignedExport, reviewer: str, report: ImportReport, erasures: ErasureCheck
    ) -> None:
        self._ledger = ledger
        self.differing = 0
        self._export = export
        self._reviewer = reviewer
        self._report = report
        self._erasures = erasures
        self._past: list[Line] = []
        self._kept_out: set[int] = set()  # because of an erasure, which reaches what derives from them
        self._announced = self._is_upgraded = False

    def take(self, tx: WriteTransaction, where: str, line: Line) -> str | None:
        """Why the line is left out, if it is."""
        takers = {export_format.SOURCE: self._source, export_format.ORDER: self._order, export_format.SWEPT: self._stub}
        try:
            if line["type"] == export_format.HEADER:
                self._is_upgraded = line.get(export_format.UPGRADED) is True
            elif line["type"] == export_format.PAST:
                self._past += line["past"]
            elif line["type"] == export_format.MEMORY:
                past, self._past = [*self._past, *line["past"]], []
                events = [item for item in past if "event" in item]
                record = export_format.record_of(line, past)
                if not self._is_upgraded:
                    written = export_format.moment(line.get("written") or events[0]["at"])
                    reweighed = any(event["event"] == "reweighed" for event in events)
                    record = upgraded(tx.policy, record, written, reweighed=reweighed)
                return self._memory(tx, record, events, export_format.vector_of(line))
            return takers[line["type"]](tx, line) if line["type"] in takers else None
        except MALFORMED:
            raise StoreFileError(
                f"{self._export.path} has a signature, but {where} is not as Ebbing writes it."
            ) from None

    def _announce(self, tx: WriteTransaction) -> None:
        """The one entry in the log that bears the date of the import."""
        if not self._announced:
            said = {"export": self._export.checkpoints[-1].hex(), "signer": review_key_id(self._export.key)}
            tx.decide(Action.IMPORTED, self._reviewer, detail=said)
            self._announced = True

    def _source(self, tx: WriteTransaction, line: Line) -> str | None:
        versions = export_format.versions_of(line)
        if reason := self._erasures.named_in(tx, line["name"], *(version.version for version in versions)):
            return reason
        try:
            screened = [screened_source(tx.policy, line["name"], *version[1:]) for version in versions]
        except PolicyError as error:
            return str(error)
        versions = [v._replace(text=text, link=link) for v, (*_, text, link) in zip(versions, screened, strict=True)]
        number = source_number(tx, line["scope"], line["name"])
        source = tx.tables.sources.load([number])[number]
        if fault := source_faults(tx, {number: source}).get(number):
            raise TamperedError(f"The source {source.name!r} {fault}.")
        shared, later = versions[: len(source.versions)], versions[len(source.versions) :]
        if [version[:2] for version in source.versions] != [version[:2] for version in shared]:
            self.differing += 1
        elif later:
            for version in later:
                text, link = (self._erasures.unless_erased(tx, part) for part in (version.text, version.link))
                version = version._replace(text=text, link=link)
                tx.tables.sources.add_version(number, version)
                source = replace(source, versions=(*source.versions, version))
            tx.log(Action.SOURCE_CHANGED, source=number, digest=source_digest(source))
        return None

    def _order(self, tx: WriteTransaction, line: Line) -> None:
        ids, action = set(map(parse_id, line["ids"])), Action.HELD if line["order"] == "hold" else Action.RESTRICTED
        token = f"{line['token']}/{ids_digest(ids)[:16]}"
        orders = (decision for decision in tx.chain.genuine.values() if decision.action == action)
        erased = self._erasures.erased(tx)
        ids -= {*tx.tables.memories.numbers_of(ids), *(erased.ids if erased else ())}
        ids -= {stub.id for stub in tx.tables.stubs.with_ids(ids)}
        earlier = {order.seq: str(stored_object(order.detail).get("imported")) for order in orders}
        same = [seq for seq, imported in earlier.items() if imported.startswith(f"{line['token']}/")]
        target = _target_in(line, erased) if not same else None
        # An order of this very store is not placed again for the sake of its target.
        is_new = target and all(token_of(tx.chain.genuine[seq]) != line["token"] for seq in earlier)
        standing = next((seq for seq in same if seq in hold_targets(tx)), 0)
        if standing and ids - tx.chain.ids_under(standing):
            holds.record_amendment(tx, self._reviewer, standing, ids, (), {})
        elif (ids or is_new) and not standing and token not in earlier.values():
            self._announce(tx)
            terms = {name: line["terms"][name] for name in ("ground", "review_on") if action is Action.HELD}
            if target:
                spared = sorted(map(parse_id, line["spared"]))
                terms |= {**holds.hashed_target(self._ledger, target), "spared": spared}
                if target.by != "id":
                    ids |= set(holds.matching_ids(tx, holds.selector_of(target))).difference(spared)
            now, tx.now = tx.now, export_format.moment(line["at"])
            words = (self._erasures.unless_erased(tx, line[name]) for name in ("by", "reason"))
            holds.record_order(tx, action, next(words), ids, {**terms, "imported": token}, next(words), target)
            tx.now = now

    def _stub(self, tx: WriteTransaction, line: Line) -> str | None:
        tables, stub = tx.tables, export_format.stub_of(line, 0)
        if tables.memories.numbers_of([stub.id]) or tables.stubs.with_ids([stub.id]):
            return None
        if reason := self._was_erased(tx, stub.id, stub.parents, "", [*stub.subjects, stub.run, stub.request]):
            return reason
        stub = stub._replace(number=tables.stubs.reserve_number())
        tables.stubs.insert(stub)
        tx.log(Action.SWEPT, memory=stub.number, memory_id=stub.id, digest=stub_digest(stub))
        return None

    def _memory(self, tx: WriteTransaction, record: Record, events: list[Line], vector: bytes) -> str | None:
        tables, report = tx.tables, self._report
        # What merely faded comes back. Its stub keeps the old id, so it gets the same new one at each import.
        while tables.stubs.sweep_cause(record.id) == Cause.FADED:
            record = replace(record, id=id_from(int.from_bytes(digest("returned/1", record.id)[:8])))
        for here in tx.records([record.id]):
            report.scopes.add(here.scope)
            report.already_there += 1
            other_marks = (marks_of(here, tx.chain) ^ events[-1]["marks"]) & ~int(Mark.GUESSED)
            same = here.latest[:-1] == record.latest[:-1] and not other_marks
            self.differing += not same
            return None
        if tables.stubs.with_ids([record.id]):
            return "This store had it, and has swept it."
        if entries.is_key(record.fingerprint) and not record.tally.superseded_by:
            values = tables.memories.load(tables.entries.current(record.fingerprint, tx.now))
            if any(here.created > record.created for here in values):
                return "This store has a later value for its key."
        around = [*field_strings(record.latest.fields), *surrounding_strings(record)]
        reason = self._was_erased(tx, record.id, record.parents, record.latest.text, around)
        if reason := reason or next(filter(None, (_refusal(tx, record, r) for r in record.revisions)), None):
            return reason
        self._announce(tx)
        revisions = [r._replace(pins=pins_for(tx, record.scope, export_format.pins_of(r))) for r in record.revisions]
        record = replace(record, number=tables.memories.next_number(), revisions=tuple(revisions[:1]))
        repeats = {export_format.moment(event["at"]): int(event["repeats"]) for event in events if "repeats" in event}
        for at, total in repeats.items():
            tables.recalls.set_repeats(record.number, at, total)
        if repeats:
            record = replace(record, recalls=record.recalls - repeats[max(repeats)])
        tables.memories.insert(record, tx.label(record.scope), tx.label(record.kind))
        for revision in revisions:  # an adopted memory has no event of its author's, and erasure searches the labels
            tx.label(revision.author)
        if vector:
            tables.entries.save_vector(record.number, vector)
        for revision in revisions[1:]:
            record = replace(record, revisions=(*record.revisions, revision))
            tables.memories.add_latest_revision(record)
        for event in events:
            event["by"] = self._erasures.unless_erased(tx, event["by"])
            if said := event.get("decision"):
                said["reason"] = self._erasures.unless_erased(tx, said["reason"])
        # Its tally named the other store's orders. Those came first, with its id.
        record = record.with_tally(orders=()) if record.tally.orders else record
        record = with_holds(tx, record, tx.records(record.parents) if tx.chain.aims else ())
        _write_history(tx, record, events)
        if _rests_on_a_rejection_here(tx, record):
            tx.decide(Action.DOUBTED, self._reviewer, record=record)
        for parent in intact(tx, tx.records(record.parents)) if record.parents else ():
            if is_quarantined(tx, parent) != (parent.id in record.tally.quarantined_parents):
                update_descendants(tx, parent)
        report.scopes.add(record.scope)
        report.added += 1
        return None

    def _was_erased(
        self, tx: WriteTransaction, id_: int, parents: tuple[int, ...], text: str, around: list[str]
    ) -> str | None:
        if (erased := self._erasures.erased(tx)) is None:
            return None
        if id_ in erased.ids:
            reason: str | None = "It was erased from this store."
        elif any(parent in self._kept_out for parent in parents):
            reason = "It derives from a memory that was erased from this store."
        else:
            reason = erased.match(text, around)
        if reason:
            self._kept_out.add(id_)
        return reason


def _target_in(line: Line, erased: ErasedSet | None) -> HoldTarget | None:
    """Unless it names someone who was erased here."""
    target = HoldTarget.from_body(line["aim"]) if "aim" in line else None
    return None if target and erased and erased.match("", [*target.names, target.scope or ""]) else target


def _refusal(tx: WriteTransaction, record: Record, revision: Revision) -> str | None:
    """This store's policy stays in charge, and what it would alter cannot come in unchanged."""
    policy, draft = tx.policy, Draft.of(replace(record, revisions=(revision,)))
    role = AGENT if policy.lets_write(record.kind, AGENT, revision.author) else REVIEWER
    key = record.fingerprint if entries.is_key(record.fingerprint) else b""
    offered = replace(draft, text="" if policy.rule(record.kind).text else draft.text, key=key)
    try:
        admitted = admit(policy, offered, Writer(role, revision.author))
    except (PolicyError, InvalidInputError) as error:
        return str(error)
    if (admitted.text, admitted.fields) != (draft.text, draft.fields):
        return f"The {policy.name} policy would mask or reword it. Import with a scope to take it in as foreign."
    if admitted.quarantine and not revision.quarantine:
        return f"The {policy.name} policy would quarantine it. Import with a scope to take it in as foreign."
    return None


def _rests_on_a_rejection_here(tx: WriteTransaction, record: Record) -> bool:
    chain = tx.chain
    unmarked = verdict_on(record, chain) is Verdict.UNDECIDED and not record.latest.quarantine
    in_doubt = any(chain.is_discredited(parent) or chain.is_doubted(parent) for parent in record.parents)
    return unmarked and in_doubt and not chain.ever_about(record.id)
