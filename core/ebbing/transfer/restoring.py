"""Importing an export that a trusted reviewer signed: ids, revisions, history, decisions and holds, as they were."""

from contextlib import closing
from dataclasses import replace
from datetime import date

from ebbing.audit.stubs import stub_digest
from ebbing.compliance import holds
from ebbing.decay.causes import Cause
from ebbing.engine.engine import Engine
from ebbing.engine.following import token_of
from ebbing.engine.integrity import intact, source_faults
from ebbing.engine.marks import marks_of, verdict_on
from ebbing.engine.orders import aims, with_orders
from ebbing.engine.quarantine import is_quarantined, update_descendants
from ebbing.engine.transaction import Writing
from ebbing.engine.upgrading import upgraded
from ebbing.formats.foreign import Skipped
from ebbing.model.checks import optional_text
from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError, PolicyError, StoreFileError, TamperedError
from ebbing.model.holds import Aim, Ground
from ebbing.model.ids import id_from, parse_id
from ebbing.model.progress import Progress
from ebbing.model.records import Record, Revision, stored_object
from ebbing.model.terms import Action, Mark, Verdict
from ebbing.model.words import field_strings, surrounding_strings
from ebbing.policy.rules import AGENT, REVIEWER
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Writer, admit
from ebbing.remembering.sources import screened_source, source_number
from ebbing.remembering.writing import pins_for
from ebbing.storage import entries, memories, sources, stubs, transfers
from ebbing.storage.queries import next_number
from ebbing.storage.recalls import set_repeats
from ebbing.transfer import export_lines as lines
from ebbing.transfer.export_lines import Line
from ebbing.transfer.export_reading import MALFORMED, Signed
from ebbing.transfer.replaying import replay
from ebbing.transfer.report import ImportReport
from ebbing.transfer.rows import ErasureWatch
from ebbing.trust.digests import ids_digest, source_digest
from ebbing.trust.encoding import digest
from ebbing.trust.keys import review_key_id
from ebbing.trust.ledger import Erased, Ledger


def restore(
    engine: Engine, export: Signed, reviewer: str, report: ImportReport, erasures: ErasureWatch, progress: Progress
) -> None:
    """What the store already has stays as it is here. Holds come first, so an interruption leaves nothing unheld."""
    with engine.read() as reading:
        for action in (Action.IMPORTED, Action.HELD) if export.has_orders else (Action.IMPORTED,):
            reading.require_role(action)
    restorer = _Restorer(engine.ledger, export, reviewer, report, erasures)
    with closing(export.batches()) as batches:
        for batch in batches:
            with engine.write() as writing:
                skipped = [Skipped(where, why) for where, line in batch if (why := restorer.take(writing, where, line))]
            for row in skipped:
                report.omissions.add(row)
            progress("Importing", report.added + report.already_there, export.memories)
    report.lossless = True
    report.notes.append(f"The enrolled key {review_key_id(export.key)} signed it, so trust and decisions were kept.")
    if restorer.differing:
        report.notes.append(f"Kept this store's version of {counted(restorer.differing, 'differing row')}.")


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
                    order if _aim_in(order, None) else {},
                )
                for order in orders
                if date.fromisoformat(order["terms"]["review_on"])
            ]
        except MALFORMED:
            raise StoreFileError(
                "The export has a signature, but one of its holds is not as Ebbing writes it."
            ) from None

    def place(self, writing: Writing, added: dict[str, int], erasures: ErasureWatch) -> None:
        """`added` gives the new ids by the exported ones."""
        for ids, terms, reason, token, line in self._orders:
            if covered := [new for old, new in added.items() if old in ids]:
                erased = erasures.erased(writing)
                said = "" if erased and erased.match("", [reason]) else reason
                if (seq := self._placed.get(token, 0)) in writing.chain.aims:
                    holds.change(writing, self._reviewer, seq, covered, (), {})
                    continue
                # Scopes and ids are others here, so only a person is followed.
                aim = _aim_in(line, erased)
                aim = replace(aim, scope=None) if aim and aim.by == "subject" else None
                hashed = holds.hashed_aim(self._ledger, aim) if aim else {}
                self._placed[token] = holds.place(
                    writing, Action.HELD, self._reviewer, covered, terms | hashed, said, aim
                )


class _Restorer:
    def __init__(
        self, ledger: Ledger, export: Signed, reviewer: str, report: ImportReport, erasures: ErasureWatch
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

    def take(self, writing: Writing, where: str, line: Line) -> str | None:
        """Why the line is left out, if it is."""
        takers = {lines.SOURCE: self._source, lines.ORDER: self._order, lines.SWEPT: self._stub}
        try:
            if line["type"] == lines.HEADER:
                self._is_upgraded = line.get(lines.UPGRADED) is True
            elif line["type"] == lines.PAST:
                self._past += line["past"]
            elif line["type"] == lines.MEMORY:
                past, self._past = [*self._past, *line["past"]], []
                events = [item for item in past if "event" in item]
                record = lines.record_of(line, past)
                if not self._is_upgraded:
                    written = lines.moment(line.get("written") or events[0]["at"])
                    reweighed = any(event["event"] == "reweighed" for event in events)
                    record = upgraded(writing.policy, record, written, reweighed=reweighed)
                return self._memory(writing, record, events, lines.vector_of(line))
            return takers[line["type"]](writing, line) if line["type"] in takers else None
        except MALFORMED:
            raise StoreFileError(
                f"{self._export.path} has a signature, but {where} is not as Ebbing writes it."
            ) from None

    def _announce(self, writing: Writing) -> None:
        """The one entry in the log that bears the date of the import."""
        if not self._announced:
            said = {"export": self._export.checkpoints[-1].hex(), "signer": review_key_id(self._export.key)}
            writing.decide(Action.IMPORTED, self._reviewer, detail=said)
            self._announced = True

    def _source(self, writing: Writing, line: Line) -> str | None:
        versions = lines.versions_of(line)
        if reason := self._names_erased(writing, line["name"], *(version.version for version in versions)):
            return reason
        try:
            screened = [screened_source(writing.policy, line["name"], *version[1:]) for version in versions]
        except PolicyError as error:
            return str(error)
        versions = [v._replace(text=text, link=link) for v, (*_, text, link) in zip(versions, screened, strict=True)]
        number = source_number(writing, line["scope"], line["name"])
        source = sources.load(writing.connection, [number])[number]
        if fault := source_faults(writing, {number: source}).get(number):
            raise TamperedError(f"The source {source.name!r} {fault}.")
        if [version[:2] for version in source.versions] != [
            version[:2] for version in versions[: len(source.versions)]
        ]:
            self.differing += 1
        elif later := versions[len(source.versions) :]:
            for version in later:
                text = self._unless_erased(writing, version.text)
                version = version._replace(text=text, link=self._unless_erased(writing, version.link))
                sources.add_version(writing.connection, number, version)
                source = replace(source, versions=(*source.versions, version))
            writing.log(Action.SOURCE_CHANGED, source=number, digest=source_digest(source))
        return None

    def _order(self, writing: Writing, line: Line) -> str | None:
        ids, action = set(map(parse_id, line["ids"])), Action.HELD if line["order"] == "hold" else Action.RESTRICTED
        token = f"{line['token']}/{ids_digest(ids)[:16]}"
        orders = (decision for decision in writing.chain.genuine.values() if decision.action == action)
        erased = self._erasures.erased(writing)
        ids -= {*memories.numbers_of(writing.connection, ids), *(erased.ids if erased else ())}
        ids -= {stub.id for stub in stubs.with_ids(writing.connection, ids)}
        earlier = {order.seq: str(stored_object(order.detail).get("imported")) for order in orders}
        same = [seq for seq, imported in earlier.items() if imported.startswith(f"{line['token']}/")]
        aim = _aim_in(line, erased) if not same else None
        # An order of this very store is not placed again for the sake of its aim.
        is_new = aim and all(token_of(writing.chain.genuine[seq]) != line["token"] for seq in earlier)
        if (standing := next((seq for seq in same if seq in aims(writing)), 0)) and ids - writing.chain.ids_under(
            standing
        ):
            holds.change(writing, self._reviewer, standing, ids, (), {})
        elif (ids or is_new) and not standing and token not in earlier.values():
            self._announce(writing)
            terms = {name: line["terms"][name] for name in ("ground", "review_on") if action is Action.HELD}
            if aim:
                spared = sorted(map(parse_id, line["spared"]))
                terms |= {**holds.hashed_aim(self._ledger, aim), "spared": spared}
                ids |= (
                    set(holds.reached(writing, holds.selector_of(aim))).difference(spared) if aim.by != "id" else set()
                )
            now, writing.now = writing.now, lines.moment(line["at"])
            words = (self._unless_erased(writing, line[name]) for name in ("by", "reason"))
            holds.place(writing, action, next(words), ids, {**terms, "imported": token}, next(words), aim)
            writing.now = now
        return None

    def _stub(self, writing: Writing, line: Line) -> str | None:
        connection, stub = writing.connection, lines.stub_of(line, 0)
        if memories.numbers_of(connection, [stub.id]) or stubs.with_ids(connection, [stub.id]):
            return None
        if reason := self._was_erased(writing, stub.id, stub.parents, "", [*stub.subjects, stub.run, stub.request]):
            return reason
        stub = stub._replace(number=transfers.reserve_number(connection))
        stubs.insert(connection, stub)
        writing.log(Action.SWEPT, memory=stub.number, memory_id=stub.id, digest=stub_digest(stub))
        return None

    def _memory(self, writing: Writing, record: Record, events: list[Line], vector: bytes) -> str | None:
        connection, report = writing.connection, self._report
        # What merely faded comes back. Its stub keeps the old id, so it gets the same new one at each import.
        while transfers.sweep_cause(connection, record.id) == Cause.FADED:
            record = replace(record, id=id_from(int.from_bytes(digest("returned/1", record.id)[:8])))
        for here in writing.records([record.id]):
            report.scopes.add(here.scope)
            report.already_there += 1
            other_marks = (marks_of(here, writing.chain) ^ events[-1]["marks"]) & ~int(Mark.GUESSED)
            same = here.latest[:-1] == record.latest[:-1] and not other_marks
            self.differing += not same
            return None
        if stubs.with_ids(connection, [record.id]):
            return "This store had it, and has swept it."
        if entries.is_key(record.fingerprint) and not record.tally.superseded_by:
            values = memories.load(connection, entries.current(connection, record.fingerprint, writing.now))
            if any(here.created > record.created for here in values):
                return "This store has a later value for its key."
        around = [*field_strings(record.latest.fields), *surrounding_strings(record)]
        reason = self._was_erased(writing, record.id, record.parents, record.latest.text, around)
        if reason := reason or next(filter(None, (_refusal(writing, record, r) for r in record.revisions)), None):
            return reason
        self._announce(writing)
        revisions = [r._replace(pins=pins_for(writing, record.scope, _versions(r))) for r in record.revisions]
        record = replace(record, number=next_number(connection, "memories"), revisions=tuple(revisions[:1]))
        repeats = {lines.moment(event["at"]): int(event["repeats"]) for event in events if "repeats" in event}
        for at, total in repeats.items():
            set_repeats(connection, record.number, at, total)
        if repeats:
            record = replace(record, recalls=record.recalls - repeats[max(repeats)])
        memories.insert(connection, record, writing.label(record.scope), writing.label(record.kind))
        for revision in revisions:  # an adopted memory has no event of its author's, and erasure searches the labels
            writing.label(revision.author)
        if vector:
            entries.save_vector(connection, record.number, vector)
        for revision in revisions[1:]:
            record = replace(record, revisions=(*record.revisions, revision))
            memories.add_latest_revision(connection, record)
        for event in events:
            event["by"] = self._unless_erased(writing, event["by"])
            if said := event.get("decision"):
                said["reason"] = self._unless_erased(writing, said["reason"])
        # Its tally named the other store's orders. Those came first, with its id.
        record = record.with_tally(orders=()) if record.tally.orders else record
        record = with_orders(writing, record, writing.records(record.parents) if writing.chain.aims else ())
        replay(writing, record, events)
        if _rests_on_a_rejection_here(writing, record):
            writing.decide(Action.DOUBTED, self._reviewer, record=record)
        for parent in intact(writing, writing.records(record.parents)) if record.parents else ():
            if is_quarantined(writing, parent) != (parent.id in record.tally.quarantined_parents):
                update_descendants(writing, parent)
        report.scopes.add(record.scope)
        report.added += 1
        return None

    def _was_erased(
        self, writing: Writing, id_: int, parents: tuple[int, ...], text: str, around: list[str]
    ) -> str | None:
        if (erased := self._erasures.erased(writing)) is None:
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

    def _names_erased(self, writing: Writing, *texts: str) -> str | None:
        erased = self._erasures.erased(writing)
        return erased.match("", texts) if erased else None

    def _unless_erased(self, writing: Writing, text: str) -> str:
        return "" if self._names_erased(writing, text) else text


def _aim_in(line: Line, erased: Erased | None) -> Aim | None:
    """Unless it names someone who was erased here."""
    aim = Aim.from_body(line["aim"]) if "aim" in line else None
    return None if aim and erased and erased.match("", [*aim.names, aim.scope or ""]) else aim


def _versions(revision: Revision) -> dict[str, str]:
    return {pin.name: pin.version for pin in revision.pins}


def _refusal(writing: Writing, record: Record, revision: Revision) -> str | None:
    """This store's policy stays in charge, and what it would alter cannot come in unchanged."""
    policy, draft = writing.policy, Draft.of(replace(record, revisions=(revision,)))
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


def _rests_on_a_rejection_here(writing: Writing, record: Record) -> bool:
    chain = writing.chain
    unmarked = verdict_on(record, chain) is Verdict.UNDECIDED and not record.latest.quarantine
    in_doubt = any(chain.is_discredited(parent) or chain.is_doubted(parent) for parent in record.parents)
    return unmarked and in_doubt and not chain.ever_about(record.id)
