"""Making the auditor's report, and saving it as a page to print and as one table for spreadsheets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from ebbing.audit.report import AnchorState, Verification
from ebbing.model.display import counted, memories_counted, upper_first
from ebbing.model.enums import Integrity
from ebbing.model.moments import Period, to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.output_files import PdfWriter, save_csv
from ebbing.privacy.auditor_report import (
    LATE,
    NOT_VALID,
    NOT_YET_DUE,
    ON_TIME,
    OVERDUE,
    AuditReport,
    DecisionRow,
    ErasureRow,
    HoldRow,
    RequestRow,
    build_report,
)
from ebbing.privacy.pages import GREEN, RED, banner, bullets, escaped, facts, lines, page
from ebbing.service.stores import OpenStore, engine_of

Row = TypeVar("Row")

_TITLE = "Privacy audit report"
MOST_ROWS = 300  # of each table on the page
_LONGEST_CELL = 300
_FIRST_COLUMNS = ("section", "number", "reference", "type", "day", "by", "status", "detail")
_CSV_COLUMNS = tuple(
    dict.fromkeys((*_FIRST_COLUMNS, *RequestRow._fields, *ErasureRow._fields, *HoldRow._fields, "name"))
)

_INTRODUCTION = (
    "AI agents keep notes, called memories, which can hold personal data. Ebbing keeps them in a store and signs every "
    "change. This report is drawn from those signed records. It names staff, but no data subject, and quotes no memory."
)
_NO_FINDINGS = "No request was late, no erasure is unfinished, and the store passed verification."
_ABOUT_REQUESTS = (
    "Every request from a data subject that was open at any time in the period, as it stood at the period's end. A "
    "request is due one month after it was received, or three if it was extended (GDPR Article 12(3))."
)
_ABOUT_ERASURES = (
    "An erasure ends with a search of the store's file for what is left, and a signed receipt. Possible mentions are "
    "memories that may be about the person, such as those with only a first name; an officer takes each or judges it "
    "someone else's. Each erasure is shown by its newest receipt, whose signature was checked for this report."
)
_STATUSES = {
    "partial": "Partial: something had to stay, as under a legal hold.",
    "incomplete": "Incomplete: a check failed, or possible mentions were still undecided.",
    "unsearched": "Unsearched: the data was deleted and the file rewritten, but not searched afterwards.",
    "unfinished": "Unfinished: the erasure was interrupted before its receipt.",
    "receipt removed": "Receipt removed: a later erasure removes a receipt that names its data subject.",
    "unknown": "Unknown: the stored receipt is not the one that was signed.",
}
_ABOUT_HOLDS = (
    "A legal hold keeps memories from being deleted (Article 17(3)). A restriction keeps agents from using them "
    "(Article 18). These were in force at some time in the period. The count is of the memories that an order "
    "covered when it was placed."
)
_ABOUT_DECISIONS = (
    "Each decision is signed with a key. The name is the one that the signer gave, and is removed when the memory that "
    "it was about is deleted. The CSV file lists every decision."
)
_ABOUT_RETENTION = (
    "A signed policy sets the rules for each kind of memory. Agents stop getting a memory when it expires (its term "
    "ends), fades (it has long gone unused), goes stale (a source that it is pinned to has changed), is superseded by "
    "a newer one, or is rejected by a person. It stays stored until a sweep, a clean-up that staff run or schedule, "
    "deletes it. Sweeps leave what is held or restricted, what awaits review, and what a person chose to keep. A scope "
    "is one customer's or team's part of the store, and a run is one task of an agent."
)
_ABOUT_VERIFICATION = (
    "Run for this report, on the whole store. It checks every memory, event and decision against its signature, and "
    "that none is missing."
)
_ANCHORS = {
    AnchorState.MATCHES: "Its history agrees with a record kept outside the store, so it is not an older copy.",
    AnchorState.ABSENT: "No record of this file's history is kept here, so it could be an older copy.",
    AnchorState.BROKEN: "Its history is shorter than, or differs from, the record kept outside the store.",
}
_LIMITS = (
    "It covers this store, and erasures elsewhere that answered a request in its register. Requests that nobody "
    "entered are not in it.",
    "Dates come from the clock of the machine that signed. A timestamp is an outside authority's word for a receipt's "
    "time; this report does not check the authority's signature.",
    "In references, … stands for a word that could be a name. Notes and reasons are left out.",
    "This report is not signed; the receipts are. Ask for a receipt's JSON file and the public key, and check them "
    "with: ebbing check-receipt FILE --key PUBLIC.pem",
    "It supports compliance work, and is not legal advice.",
)


def audit_report(store: OpenStore, period: Period, progress: Progress = no_progress) -> AuditReport:
    """Verify the store, and report the period's requests, erasures, holds, decisions and retention."""
    return build_report(engine_of(store), period, progress)


def save_audit_report(report: AuditReport, csv: Path | None, pdf: Path | None, write_pdf: PdfWriter) -> None:
    """Save all its rows as CSV, its page as PDF, or both. Only their owner can read the files."""
    if csv:
        save_csv(csv, _CSV_COLUMNS, report_rows(report))
    if pdf:
        write_pdf(audit_page(report), pdf, f"{_TITLE}: {period_text(report)}", private=True)


def period_text(report: AuditReport) -> str:
    first, last = report.period.first, report.period.last or max(report.as_of, report.period.first or date.min)
    return f"{_day(first)} to {_day(last)}" if first else f"Up to {_day(last)}"


def summary(report: AuditReport) -> list[tuple[str, str]]:
    timeliness = Counter(row.timeliness for row in report.requests)
    last_steps = [row for row in report.erasures if not row.continued_by]
    complete, types = sum(row.status == "complete" for row in last_steps), Counter(r.type for r in report.holds)
    requests = (
        f"{len(report.requests):,}: {timeliness[ON_TIME]:,} answered on time, {timeliness[LATE]:,} late, "
        f"{timeliness[OVERDUE] + timeliness[NOT_YET_DUE]:,} still open ({timeliness[OVERDUE]:,} overdue); "
        f"{sum(row.extended for row in report.requests):,} extended"
    )
    erased, swept = (sum(row.memories or 0 for row in rows) for rows in (report.erasures, report.sweeps))
    erasures = f"{len(last_steps):,}, of {memories_counted(erased)}; {complete:,} complete"
    sweeps = f"{memories_counted(swept)} deleted, on {counted(len({row.day for row in report.sweeps}), 'day')}"
    return [
        ("Requests", requests if report.requests else "None"),
        ("Erasures", erasures if report.erasures else "None"),
        ("Holds", f"{counted(types['legal hold'], 'legal hold')}, {counted(types['restriction'], 'restriction')}"),
        ("Decisions", f"{len(report.decisions):,}"),
        ("Sweeps", sweeps if report.sweeps else "None recorded"),
        ("Verification", _verdict(report.verification)),
    ]


def findings(report: AuditReport) -> list[str]:
    """What an auditor would want to ask about."""
    timeliness = Counter(row.timeliness for row in report.requests)
    forged = sum(row.signature == NOT_VALID for row in report.erasures)
    unreviewed = sum(OVERDUE in row.status for row in report.holds)
    counts = {
        ("request was answered late", "requests were answered late"): timeliness[LATE],
        ("request was open past its deadline", "requests were open past their deadlines"): timeliness[OVERDUE],
        ("erasure is not complete", "erasures are not complete"): sum(map(_is_unfinished, report.erasures)),
        ("receipt fails its signature", "receipts fail their signatures"): forged,
        ("legal hold was past its review date", "legal holds were past their review dates"): unreviewed,
    }
    unverified = [] if report.verification.ok else ["The store did not pass verification: the figures may be wrong."]
    return [*unverified, *(f"{counted(count, *words)}." for words, count in counts.items() if count)]


def _is_unfinished(erasure: ErasureRow) -> bool:
    return erasure.status not in ("complete", "receipt removed") and not erasure.continued_by


def audit_page(report: AuditReport) -> str:
    found, result = findings(report), report.verification
    sweeps = [(_day(row.day), row.type.capitalize(), f"{row.memories:,}") for row in report.sweeps]
    explained = [text for status, text in _STATUSES.items() if any(row.status == status for row in report.erasures)]
    return page(
        _TITLE,
        escaped(_INTRODUCTION),
        "<br>",
        facts(_heading_facts(report)),
        banner(found or [_NO_FINDINGS], RED if found else GREEN, 10.5),
        facts(summary(report)),
        _section("1. Requests", _ABOUT_REQUESTS),
        _table(
            {"Reference": 19, "Type": 16, "Received": 14, "Due": 14, "Answered": 19, "Timeliness": 18},
            report.requests,
            _request_cells,
            lambda row: row.days_late > 0,
        ),
        _section("2. Erasures", _ABOUT_ERASURES),
        _table(
            {"Erasure": 17, "Ordered": 15, "Erased": 18, "Possible mentions": 18, "Status": 15, "Signature": 17},
            report.erasures,
            _erasure_cells,
            lambda row: _is_unfinished(row) or row.signature == NOT_VALID,
        ),
        lines(explained),
        _section("3. Legal holds and restrictions", _ABOUT_HOLDS),
        _table(
            {"Order": 18, "Placed": 16, "Ground": 30, "Covered then": 15, "At the period's end": 21},
            report.holds,
            _hold_cells,
            lambda row: OVERDUE in row.status,
        ),
        _section("4. Who decided what", _ABOUT_DECISIONS),
        _table(
            {"Who": 20, "Key": 19, "Decision": 25, "Times": 8, "First": 14, "Last": 14},
            _decision_counts(report.decisions),
            tuple,
        ),
        _section("5. Retention schedule", _ABOUT_RETENTION),
        *_policies(report),
        _section("6. Sweeps", "Days on which a sweep deleted something. One that finds nothing is seldom recorded."),
        _table({"Day": 28, "Why": 44, "Memories deleted": 28}, sweeps, tuple),
        _section("7. Verification", _ABOUT_VERIFICATION),
        lines([_verdict(result), *_verification_notes(result)]),
        _table({"Problem": 100}, _problems(result), lambda problem: [problem]) if result.problems else "",
        "<h2>Limits of this report</h2>",
        bullets(_LIMITS),
    )


def report_rows(report: AuditReport) -> Iterator[dict[str, Any]]:
    """Everything, each row with its `section`, and in JSON's types."""
    result = report.verification
    for name, text in (*_heading_facts(report), *summary(report)):
        yield {"section": "summary", "type": name, "detail": text}
    yield from ({"section": "finding", "detail": finding} for finding in findings(report))
    for section, rows in (
        ("request", report.requests),
        ("erasure", report.erasures),
        ("hold", report.holds),
        ("decision", report.decisions),
    ):
        yield from (_json_row(section, row._asdict()) for row in rows)
    for policy in report.policies:
        version = {name: value for name, value in policy._asdict().items() if name != "rules"}
        for title, rule in policy.rules or [("", "")]:
            yield _json_row("retention", {**version, "type": title, "detail": rule})
    yield from (_json_row("sweep", row._asdict()) for row in report.sweeps)
    verdict = " ".join([_verdict(result), *_verification_notes(result)])
    yield {"section": "verification", "status": result.status.value, "detail": verdict}
    yield from ({"section": "problem", "detail": problem} for problem in _problems(result))


def _json_row(section: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {"section": section, **{name: str(v) if isinstance(v, date) else v for name, v in values.items()}}


def _heading_facts(report: AuditReport) -> list[tuple[str, str]]:
    made = to_datetime(report.made).astimezone()
    return [
        ("Organisation", report.organisation or "Not recorded in this store"),
        ("Period", period_text(report)),
        ("Store", report.store_id),
        ("Prepared", f"{_day(made.date())}, {made:%H:%M} {made.tzname()}. Days are counted in that time zone."),
    ]


def _verdict(result: Verification) -> str:
    """Not its own summary, which can name files."""
    if result.status is Integrity.UNVERIFIABLE:
        return "NOT VERIFIED: the store's keys are unavailable, so no signature could be checked."
    if result.problems:
        return f"FAILED, with {counted(len(result.problems), 'problem')}."
    events, decisions = counted(result.events, "event"), counted(result.decisions, "decision")
    return f"Passed: {memories_counted(result.memories)}, {events} and {decisions} are as they were signed."


def _verification_notes(result: Verification) -> list[str]:
    if result.older_copy:
        return ["This file is an older copy: the store has a longer history elsewhere."]
    return [_ANCHORS[result.anchor]] if result.anchor in _ANCHORS else []


def _problems(result: Verification) -> list[str]:
    return [_ANCHORS[AnchorState.BROKEN] if p.what == "store" else str(p) for p in result.problems]


def _request_cells(row: RequestRow) -> list[str]:
    answer = [row.status if row.status in ("declined", "partial") else "", row.outcome]
    waiting = "Passed on by an agent; not taken up" if row.status == "proposed" else "Still open"
    return [
        _stacked(row.reference, row.assignee and f"with {row.assignee}"),
        _stacked(row.type.capitalize(), row.identity_checked and "identity checked"),
        _day(row.received),
        _stacked(_day(row.due), row.extended and "extended"),
        _stacked(
            waiting if row.timeliness in (OVERDUE, NOT_YET_DUE) else _day(row.answered) or "Yes",
            ", ".join(filter(None, answer)),
            row.reopened and f"reopened {_day(row.reopened)}",
        ),
        _stacked(row.timeliness.capitalize(), row.days_late and f"by {counted(row.days_late, 'day')}"),
    ]


def _erasure_cells(row: ErasureRow) -> list[str]:
    possible = _stacked(
        f"{row.possible_taken or 0:,} taken",
        f"{row.possible_someone_elses or 0:,} someone else's",
        row.possible_undecided and f"{row.possible_undecided:,} undecided",
    )
    return [
        _stacked(row.reference or "No reference", f"in {row.store}" if row.store else f"no. {row.number}, {row.type}"),
        _stacked(_day(row.day), f"by {row.by}"),
        _stacked(
            memories_counted(row.memories or 0),
            row.redacted and f"{row.redacted:,} redacted",
            row.other_records and counted(row.other_records, "other record"),
            row.withheld and f"{row.withheld:,} left in place",
        ),
        "Not listed" if row.possible_taken is None else possible,
        _stacked(
            row.status.capitalize(),
            row.receipt_issued not in (None, row.day) and f"on {_day(row.receipt_issued)}",
            row.continued_by and f"continued as no. {row.continued_by}",
        ),
        _stacked(upper_first(row.signature), row.timestamp and f"timestamped {row.timestamp}"),
    ]


def _hold_cells(row: HoldRow) -> list[str]:
    state = f"Ended {_day(row.ended)}" if row.ended else row.status.capitalize()
    then = f"by {row.ended_by}" if row.ended else row.review_on and f"review on {_day(row.review_on)}"
    return [
        _stacked(f"{row.type.capitalize()} {row.number}", row.reference and f"for {row.reference}"),
        _stacked(_day(row.day), f"by {row.by}"),
        _stacked(row.ground or "Article 18", row.owner and f"owner: {row.owner}"),
        memories_counted(row.memories),
        _stacked(state, then),
    ]


def _decision_counts(decisions: Sequence[DecisionRow]) -> list[tuple[str, ...]]:
    days = defaultdict[tuple[str, str, str], list[date]](list)
    for row in decisions:
        days[row.by, row.key, row.type].append(row.day)
    return [
        (by, key, what, f"{len(made):,}", _day(min(made)), _day(max(made)))
        for (by, key, what), made in sorted(days.items())
    ]


def _policies(report: AuditReport) -> Iterator[str]:
    room = MOST_ROWS
    for place, policy in enumerate(report.policies):
        if room <= 0:
            yield lines([f"The CSV file has {counted(len(report.policies) - place, 'later version')}."])
            return
        span = f"from {_day(policy.day)} to {_day(policy.ended)}" if policy.ended else f"since {_day(policy.day)}"
        title = f"Version {policy.number}, “{policy.name}”, signed by {policy.by}, in force {span}"
        yield f'<p style="margin-top: 8px"><b>{escaped(title)}</b></p>'
        yield facts((name.replace("_", " ").capitalize(), f"{upper_first(rule)}.") for name, rule in policy.rules)
        room -= len(policy.rules) + 1
    if not report.policies:
        yield lines(["No policy was in force in this period."])


def _section(title: str, about: str) -> str:
    return f'<h2>{title}</h2><p class="muted">{escaped(about)}</p>'


def _table(
    widths: Mapping[str, int],
    rows: Sequence[Row],
    cells: Callable[[Row], Sequence[str]],
    needs_attention: Callable[[Row], bool] = lambda _: False,
) -> str:
    """Where not all fit, those that need attention are kept first."""
    if not rows:
        return lines(["None in this period."])
    kept = sorted(sorted(range(len(rows)), key=lambda place: not needs_attention(rows[place]))[:MOST_ROWS])
    head = "".join(f'<td width="{width}%"><b>{escaped(title)}</b></td>' for title, width in widths.items())
    body = "\n".join(_row(cells(rows[place]), needs_attention(rows[place])) for place in kept)
    more = f"{len(kept):,} of {len(rows):,} are shown, those that need attention among them first. The CSV has all."
    return (
        '<table width="100%" cellspacing="0" style="border-collapse: collapse; margin: 4px 0; font-size: 8pt">'
        f"<thead><tr>{head}</tr></thead>{body}</table>{lines([more] if len(kept) < len(rows) else [])}"
    )


def _row(cells: Sequence[str], needs_attention: bool) -> str:
    def cell(text: str) -> str:
        first, *rest = (escaped(line[:_LONGEST_CELL]) for line in text.split("\n")[:6])
        below = "".join(f'<br><span class="muted">{line}</span>' for line in rest)
        return f'<td style="border-top: 1px solid #c3c9d2; padding: 3px 6px 3px 0">{first}{below}</td>'

    ground = f' bgcolor="{RED[1]}"' if needs_attention else ""
    return f"<tr{ground}>{''.join(map(cell, cells))}</tr>"


def _stacked(*parts: object) -> str:
    """A line for each that is not empty."""
    return "\n".join(str(part) for part in parts if part)


def _day(day: date | None) -> str:
    return f"{day.day} {day:%b} {day.year}" if day else ""
