"""The auditor's report: making it, and saving it as a PDF and as one table for spreadsheets."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from ebbing.model.periods import Period
from ebbing.model.progress import Progress, no_progress
from ebbing.output_files import PdfWriter, csv_cell, open_replacement, write_table
from ebbing.privacy.auditor_page import (
    audit_page,
    footer,
    heading_facts,
    period_text,
    problem_texts,
    summary,
    verdict_text,
    verification_notes,
)
from ebbing.privacy.auditor_report import AuditReport, ErasureRow, HoldRow, RequestRow, build_report, findings
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["AuditReport", "findings", "period_text", "summary"]

_SHARED_COLUMNS = ("section", "number", "reference", "type", "day", "by", "status", "detail")
_COLUMNS = tuple(dict.fromkeys((*_SHARED_COLUMNS, *RequestRow._fields, *ErasureRow._fields, *HoldRow._fields, "name")))


def audit_report(store: OpenStore, period: Period, progress: Progress = no_progress) -> AuditReport:
    """Verify the store, and report the period's requests, erasures, holds, decisions and retention."""
    return build_report(engine_of(store), period, progress)


def save_audit_report(report: AuditReport, csv: Path | None, pdf: Path | None, write_pdf: PdfWriter) -> None:
    """Save all its rows as CSV, its page as PDF, or both. Only their owner can read the files."""
    if csv:
        with open_replacement(csv) as file:
            write_table(file, _COLUMNS, ([csv_cell(row.get(name)) for name in _COLUMNS] for row in report_rows(report)))
    if pdf:
        write_pdf(audit_page(report), pdf, footer(report), private=True)


def report_rows(report: AuditReport) -> Iterator[dict[str, Any]]:
    """Everything, each row with its `section`, and in JSON's types."""
    result = report.verification
    for name, text in (*heading_facts(report), *summary(report)):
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
    verdict = " ".join([verdict_text(result), *verification_notes(result)])
    yield {"section": "verification", "status": result.status.value, "detail": verdict}
    yield from ({"section": "problem", "detail": problem} for problem in problem_texts(result))


def _json_row(section: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {"section": section, **{name: str(v) if isinstance(v, date) else v for name, v in values.items()}}
