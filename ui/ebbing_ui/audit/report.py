"""Saving the auditor's report."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ebbing.model.errors import EbbingError
from ebbing.model.moments import day_of
from ebbing.model.progress import Progress
from ebbing.service.auditor_report import AuditReport, audit_report, findings, save_audit_report
from ebbing_ui.audit.filters import PeriodField
from ebbing_ui.privacy.documents import paired_files, save_pdf
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.dialogs import Dialog, choose_file
from ebbing_ui.widgets.fields import form
from ebbing_ui.widgets.progress_dialog import ProgressDialog

_ADVICE = (
    "It lists the period's requests with their deadlines, erasures with their receipts, holds, decisions and the "
    "retention schedule, and verifies the store. It names staff, but no data subject, and quotes no memory."
)


class ReportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        period = PeriodField(day_of(workspace.store.now()))
        super().__init__(parent, "Report for an auditor", _ADVICE, "Save as PDF and CSV…", form({"Period": period}))
        self.period, self._workspace = period, workspace
        self.setMinimumWidth(560)
        self.ask_and_wait(self._choose_file)

    def _choose_file(self) -> None:
        try:
            self.period.period()
        except EbbingError as error:
            self.fail(error)
            return
        self.tell("", "")
        choose_file(self, "Save the report", "PDF (*.pdf)", self._save, save_as="audit-report.pdf")

    def _save(self, path: Path) -> None:
        workspace, period = self._workspace, self.period.period()

        def work(progress: Progress) -> tuple[AuditReport, list[Path]]:
            csv, pdf = paired_files(path, ".csv")  # checked first, since verifying can take long
            save_audit_report(report := audit_report(workspace.store, period, progress), csv, pdf, save_pdf)
            return report, [pdf, csv]

        def saved(done: tuple[AuditReport, list[Path]]) -> None:
            (report, files), found = done, findings(done[0])
            tone = "red" if not report.verification.ok else "amber" if found else "green"
            workspace.notice.emit(" ".join([f"Saved {files[0]} and {files[1].name}.", *found]), tone)
            self.accept()

        self._show_state("Working…", "muted", waiting=True)
        ProgressDialog(self, "Preparing the report").run(
            workspace.tasks, work, saved, self.fail, lambda: self.tell("Stopped. Nothing was saved.", "amber")
        )
