"""The auditor's report on a period. It holds numbers, dates and the names of staff, and no text about anyone."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.audit.report import Verification
from ebbing.audit.verification import verify
from ebbing.decay.budget import cause_text
from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import hold_targets
from ebbing.engine.ledger_sync import first_made, number_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.history import orders
from ebbing.erasure.receipt import Receipt, is_genuine
from ebbing.model.enums import Action
from ebbing.model.errors import KeysUnavailableError
from ebbing.model.holds import GROUND_TEXT
from ebbing.model.moments import NEVER, Moment, Period, day_of, parse_time, to_moment
from ebbing.model.phrases import action_text
from ebbing.model.progress import Progress
from ebbing.model.records import Decision, Note, stored_object
from ebbing.model.requests import Request, RequestStatus, Resolution
from ebbing.policy.parser import MalformedPolicyError, parse_policy
from ebbing.policy.rules import Policy
from ebbing.privacy.organisation import organisation_of
from ebbing.privacy.register import sorted_requests
from ebbing.privacy.timestamps import StoredTimestamps
from ebbing.queries.policy_summary import Facts, forgetting_facts, kind_facts
from ebbing.signing.account_key import account_public_key
from ebbing.signing.digests import text_digest
from ebbing.signing.ledger import ErasedSet

NAME_REMOVED = "(name removed)"
VALID, NOT_VALID, NOT_CHECKED = "valid", "NOT VALID", "not checked"
LATE, OVERDUE, ON_TIME, NOT_YET_DUE = "late", "overdue", "on time", "not yet due"

_WORD = re.compile(r"[^\W\d_]+")
# No name is a lone Latin letter, a few capital consonants, or one of these.
_CASE_WORD = re.compile(
    "[A-Za-z]|[B-DF-HJ-NP-TV-XZ]{2,5}|(?i:access|agent|case|ccpa|demo|dpo|dsar|dsgvo|dsr|erasure|gdpr|id|inc|issue|jira"
    "|legal|ops|priv|privacy|ref|req|request|rtbf|sar|support|ticket)"
)


class RequestRow(NamedTuple):
    """As it stood on the period's last day."""

    reference: str
    type: str
    received: date
    due: date
    extended: bool
    answered: date | None
    timeliness: str
    days_late: int
    status: str
    outcome: str
    assignee: str
    identity_checked: date | None
    reopened: date | None


class ErasureRow(NamedTuple):
    """By its newest receipt, which may be later than the period."""

    number: int
    reference: str
    day: date
    by: str
    type: str
    status: str
    receipt_issued: date | None
    continued_by: int | None
    memories: int | None
    redacted: int | None
    other_records: int | None
    withheld: int | None
    possible_taken: int | None
    possible_someone_elses: int | None
    possible_undecided: int | None
    signature: str
    key: str
    timestamp: str
    store: str  # empty for this one


class HoldRow(NamedTuple):
    number: int
    type: str
    reference: str  # of its request, which the store forgets when the order ends
    day: date
    by: str
    ground: str
    owner: str
    review_on: date | None
    memories: int  # when it was placed
    status: str
    ended: date | None
    ended_by: str


class DecisionRow(NamedTuple):
    number: int
    day: date
    by: str
    type: str
    key: str


class PolicyRow(NamedTuple):
    number: int
    name: str
    day: date
    ended: date | None
    by: str
    rules: Facts


class SweepRow(NamedTuple):
    day: date
    type: str  # the cause
    memories: int


@dataclass(frozen=True)
class AuditReport:
    organisation: str
    store_id: str
    period: Period
    made: Moment
    as_of: date  # the period's last day, or today if that is earlier
    verification: Verification
    requests: list[RequestRow]
    erasures: list[ErasureRow]
    holds: list[HoldRow]
    decisions: list[DecisionRow]
    policies: list[PolicyRow]
    sweeps: list[SweepRow]


def build_report(engine: Engine, period: Period, progress: Progress) -> AuditReport:
    verification = verify(engine, progress)
    progress("Writing the report", 0, 0)
    with engine.browse() as tx:
        erased = engine.ledger.erased() if tx.keys and engine.ledger.has_key else None
        rows = _RowBuilder(tx, period, erased)
        return AuditReport(
            organisation=organisation_of(tx).name,
            store_id=engine.store_id,
            period=period,
            made=tx.now,
            as_of=rows.as_of,
            verification=verification,
            requests=sorted(rows.requests(), key=lambda row: (row.received, row.reference)),
            erasures=sorted(rows.erasures(), key=lambda row: row.day),
            holds=list(rows.holds()),
            decisions=list(rows.decisions()),
            policies=list(rows.policies()),
            sweeps=rows.sweeps(),
        )


class _RowBuilder:
    """Reads each section's rows for one period."""

    def __init__(self, tx: ReadTransaction, period: Period, erased: ErasedSet | None) -> None:
        self._tx, self._period, self._erased = tx, period, erased
        self._start, self._end = period.start, period.end
        self._notes = tx.tables.decisions.notes()
        self._register = sorted_requests(tx)
        self._timestamps = StoredTimestamps(tx)
        self._account_key = cache(_account_key)
        self.as_of = min(period.last or date.max, day_of(tx.now))

    def requests(self) -> Iterator[RequestRow]:
        first, last = self._period.first or date.min, self.as_of
        for request in (_before_later_reopening(request, last) for request in self._register):
            # A list that was imported may say that a request is closed, and not when.
            ended = date.max if request.is_open else request.closed or request.received
            if request.received <= last and first <= min(ended, last):
                yield self._request(request, is_open=ended > last)

    def erasures(self) -> Iterator[ErasureRow]:
        tx, texts = self._tx, self._tx.tables.decisions.receipts()
        issued = (d for d in tx.chain.about_store() if d.action == Action.RECEIPTED)
        newest = {stored_object(decision.detail).get("erasure"): decision for decision in issued}
        # A step taken after the period is not listed, so it must not excuse the one before it.
        by_then = (order for order in orders(tx) if first_made(order) <= self._end)
        continued = {stored_object(order.detail).get("continues"): order.seq for order in by_then}
        for order in orders(tx):
            signed = newest.get(order.seq)
            if self._is_in_period(first_made(order)) or (signed and self._is_in_period(signed.at)):
                row = self._erasure(order, signed, texts.get(signed.seq) if signed else None)
                yield row._replace(continued_by=continued.get(order.seq))
        for request in self._register:
            for place, steps in enumerate(request.receipts.values(), 1):
                rows = [self._other_store_erasure(request, Receipt(step), place) for step in steps]
                rows = [row for row in rows if row.day <= self.as_of]
                for row, following in zip_longest(rows, rows[1:]):
                    if row.day >= (self._period.first or date.min):
                        yield row._replace(continued_by=following.number if following else None)

    def holds(self) -> Iterator[HoldRow]:
        about_store = list(self._tx.chain.about_store())
        requests = {seq: aim.request for seq, aim in hold_targets(self._tx).items()}
        releases = (d for d in about_store if d.action in (Action.HOLD_RELEASED, Action.UNRESTRICTED))
        endings = {stored_object(d.detail).get("ends"): d for d in releases if first_made(d) <= self._end}
        for placed in (d for d in about_store if d.action in (Action.HELD, Action.RESTRICTED)):
            ending = endings.get(placed.seq)
            if self._overlaps(first_made(placed), first_made(ending) if ending else NEVER):
                yield self._hold(placed, ending, requests.get(placed.seq, ""))

    def decisions(self) -> Iterator[DecisionRow]:
        for d in self._tx.chain.genuine.values():
            if self._is_in_period(d.at) and d.action != Action.CREATED:
                yield DecisionRow(d.seq, day_of(d.at), self._who(d), action_text(d.action), d.key)

    def policies(self) -> Iterator[PolicyRow]:
        chain = self._tx.chain
        for version, (signed, following) in enumerate(zip_longest(chain.policies, chain.policies[1:]), 1):
            for start, end, policy in self._interpretations(signed, following.at if following else NEVER):
                if start <= end and self._overlaps(start, end):
                    rules = [*kind_facts(policy), *forgetting_facts(policy)] if policy else []
                    name = policy.name if policy else "ALTERED: the text is not the one that was signed"
                    by = self._who(signed) or "the store's creator"
                    yield PolicyRow(version, name, day_of(start), None if end == NEVER else day_of(end), by, rules)

    def sweeps(self) -> list[SweepRow]:
        taken = Counter[tuple[date, str]]()
        for event in self._tx.tables.events.sweeps(self._start, self._end):
            if event.action == Action.IDLE_SWEEP:
                taken[day_of(event.at), "nothing was due"] += 0
            elif event.value:
                taken[day_of(event.at), cause_text(event.value)] += event.marks
        return [SweepRow(day, cause, count) for (day, cause), count in sorted(taken.items())]

    def _request(self, request: Request, *, is_open: bool) -> RequestRow:
        answered = None if is_open else request.closed
        until = self.as_of if is_open else answered
        days_late = max((until - request.deadline).days, 0) if until else 0
        if is_open:
            timeliness = OVERDUE if days_late else NOT_YET_DUE
        else:
            timeliness = LATE if days_late else ON_TIME if answered else "answered, date not recorded"
        checked = request.identity_checked
        status = request.status if request.is_open or not is_open else RequestStatus.OPEN
        return RequestRow(
            reference=self._reference(request.reference),
            type=request.kind.value,
            received=request.received,
            due=request.deadline,
            extended=bool(request.extension),
            answered=answered,
            timeliness=timeliness,
            days_late=days_late,
            status=status.value,
            outcome="" if is_open else request.resolution.replace("-", " "),
            assignee=request.assignee,
            identity_checked=checked if checked and checked <= self.as_of else None,
            reopened=request.reopened,
        )

    def _erasure(self, order: Decision, signed: Decision | None, text: str | None) -> ErasureRow:
        """What a receipt says is believed only if it is the one that was signed."""
        detail = stored_object(order.detail)
        document: Mapping[str, Any] = {"counts": detail.get("counts", {}), "selected_by": detail.get("by", "")}
        if signed is None:
            status, signature = "unfinished", "no receipt"
        elif text is None:  # by a later erasure, if its reference named that person; otherwise verification fails
            status, signature = "receipt removed", "no receipt"
        else:
            receipt = Receipt(stored_object(text))
            as_signed = text_digest(text) == stored_object(signed.detail).get("receipt")
            signature = self._signature(receipt) if as_signed else NOT_VALID
            status = "unknown" if signature == NOT_VALID else receipt.document["status"]
            document = document if signature == NOT_VALID else receipt.document
        reference = self._reference(self._note(order).reason)
        row = self._receipt_row(document, order.seq, reference, first_made(order), self._who(order), status, signature)
        return row._replace(receipt_issued=day_of(signed.at) if signed else None)

    def _other_store_erasure(self, request: Request, receipt: Receipt, place: int) -> ErasureRow:
        """The register's own signature covers these, whoever signed them there."""
        document, reference = receipt.document, self._reference(request.reference)
        erased_at, issued_at = (to_moment(parse_time(document[name])) for name in ("erased_at", "issued_at"))
        by, signature = document["erased_by"] or NAME_REMOVED, self._signature(receipt)
        row = self._receipt_row(document, document["erasure"], reference, erased_at, by, document["status"], signature)
        return row._replace(receipt_issued=day_of(issued_at), store=f"other store {place}")

    def _receipt_row(
        self, document: Mapping[str, Any], number: int, reference: str, at: Moment, by: str, status: str, signature: str
    ) -> ErasureRow:
        counts, possible = document["counts"], document.get("possible", {})
        stamp = self._timestamps.of(Receipt(document))
        others = ("other_rows", "review_notes", "sources", "log_entries", "swept_stubs", "register_entries")
        return ErasureRow(
            number=number,
            reference=reference,
            day=day_of(at),
            by=by,
            type=f"by {document['selected_by']}",
            status=status,
            receipt_issued=None,
            continued_by=None,
            memories=counts.get("memories"),
            redacted=counts.get("redacted", 0),
            other_records=sum(counts.get(name, 0) for name in others),
            withheld=sum(entry["count"] for entry in document["withheld"]) if "withheld" in document else None,
            possible_taken=possible.get("taken"),
            possible_someone_elses=possible.get("spared"),
            possible_undecided=possible.get("undecided"),
            signature=signature,
            key=document.get("key", ""),
            timestamp=stamp.when if stamp else "",
            store="",
        )

    def _signature(self, receipt: Receipt) -> str:
        chain, key_id = self._tx.chain, str(receipt.document.get("key"))
        key = chain.public_key(key_id) or self._account_key(key_id)
        return NOT_CHECKED if key is None else VALID if is_genuine(receipt, key) else NOT_VALID

    def _hold(self, placed: Decision, ending: Decision | None, request: str) -> HoldRow:
        terms, is_hold = stored_object(placed.detail), placed.action == Action.HELD
        review_on = date.fromisoformat(terms["review_on"]) if is_hold else None
        overdue = review_on is not None and review_on < self.as_of
        return HoldRow(
            number=number_of(placed),
            type="legal hold" if is_hold else "restriction",
            reference=self._reference(request),
            day=day_of(first_made(placed)),
            by=self._who(placed),
            ground=GROUND_TEXT[terms["ground"]] if is_hold else "",
            owner=self._note(placed).reason.partition("\n")[0] if is_hold else "",
            review_on=review_on,
            memories=len(terms.get("ids", ())),
            status="ended" if ending else "in force, review overdue" if overdue else "in force",
            ended=day_of(first_made(ending)) if ending else None,
            ended_by=self._who(ending) if ending else "",
        )

    def _interpretations(self, signed: Decision, end: Moment) -> list[tuple[Moment, Moment, Policy | None]]:
        """An upgrade changes how a policy of 0.1.0 is read, and until then it applied as it was written."""
        tables, text = self._tx.tables, self._tx.tables.decisions.policy(signed.seq)
        try:
            policy = parse_policy(text) if text_digest(text) == stored_object(signed.detail)["policy"] else None
        except MalformedPolicyError:
            policy = None
        if policy and self._tx.chain.began_before_format_3:
            written = Policy.model_validate(tomllib.loads(text))
            upgraded = tables.events.first_store_event(Action.UPGRADED) or NEVER
            if written.kinds != policy.kinds and signed.at <= upgraded:
                since = [(upgraded, end, policy)] if upgraded < end else []
                return [(signed.at, min(upgraded, end), written), *since]
        return [(signed.at, end, policy)]

    def _reference(self, reference: str) -> str:
        """People put names in references, and part of an erased name cannot be recognised, so other words go."""
        if self._erased and self._erased.names_in(reference):
            return "…"
        return _WORD.sub(lambda word: word[0] if _CASE_WORD.fullmatch(word[0]) else "…", reference)

    def _note(self, decision: Decision) -> Note:
        return self._notes.get(decision.seq) or Note(decision.seq, b"", NAME_REMOVED, "")

    def _who(self, decision: Decision) -> str:
        return self._note(decision).reviewer

    def _is_in_period(self, moment: Moment) -> bool:
        return self._start <= moment <= self._end

    def _overlaps(self, start: Moment, end: Moment) -> bool:
        return start <= self._end and self._start <= min(end, self._tx.now)


def _before_later_reopening(request: Request, day: date) -> Request:
    """With the answer that it had, if it was reopened after that day."""
    reopened = None
    for answer in request.earlier_answers:
        if date.fromisoformat(answer["reopened"]) > day:
            closed = date.fromisoformat(answer["closed"]) if answer["closed"] else None
            status, resolution = RequestStatus(answer["status"]), Resolution(answer["resolution"])
            return replace(request, closed=closed, status=status, resolution=resolution, reopened=reopened)
        reopened = date.fromisoformat(answer["reopened"])
    return request


def _account_key(key_id: str) -> Ed25519PublicKey | None:
    """It signs erasures in other products' stores."""
    try:
        return account_public_key(key_id)
    except KeysUnavailableError:
        return None
