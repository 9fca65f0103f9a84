"""The auditor's report: making it, and saving it as a PDF and as one table for spreadsheets."""

from pathlib import Path

from ebbing.model.moments import Period
from ebbing.model.progress import Progress, no_progress
from ebbing.output_files import PdfWriter, save_csv
from ebbing.privacy.auditor_page import CSV_COLUMNS, audit_page, footer, period_text, report_rows, summary
from ebbing.privacy.auditor_report import AuditReport, build_report, findings
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["findings", "period_text", "report_rows", "summary"]


def audit_report(store: OpenStore, period: Period, progress: Progress = no_progress) -> AuditReport:
    """Verify the store, and report the period's requests, erasures, holds, decisions and retention."""
    return build_report(engine_of(store), period, progress)


def save_audit_report(report: AuditReport, csv: Path | None, pdf: Path | None, write_pdf: PdfWriter) -> None:
    """Save all its rows as CSV, its page as PDF, or both. Only their owner can read the files."""
    if csv:
        save_csv(csv, CSV_COLUMNS, report_rows(report))
    if pdf:
        write_pdf(audit_page(report), pdf, footer(report), private=True)
