"""The Audit view: verification, the audit log, the auditor's report and the keys."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ebbing.model.columns import Ints
from ebbing.model.display import counted
from ebbing.model.enums import Integrity
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import day_of
from ebbing.model.progress import Progress
from ebbing.service.audit import EventFilter, LogEntry, Problem, event_seqs, export_log, log_entries
from ebbing.service.auditor_report import audit_report, findings, save_audit_report
from ebbing.service.backups import ReplayPlan, ReplayResult, accept_history, preview_replay
from ebbing.service.view_state import ViewState
from ebbing_ui.audit.filters import FilterBar, PeriodField
from ebbing_ui.keys.pane import KeysPane
from ebbing_ui.privacy.documents import paired_files, save_pdf
from ebbing_ui.privacy.ledger_replay import ask_to_replay
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Label, ProgressLine, button, heading, paragraph, tab_buttons
from ebbing_ui.widgets.dialogs import Dialog, choose_file
from ebbing_ui.widgets.fields import SignerField, form
from ebbing_ui.widgets.layouts import GAP, STRETCH, Card, column, holder, row, stacked
from ebbing_ui.widgets.progress_dialog import ProgressDialog
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.view import UnfilteredView

_ACCEPTING = (
    "Do this only if you know why the history changed, as after putting an old copy back. Later erasures, rejections, "
    "revocations and holds are replayed from the ledger. Rows that fail their signatures stay withheld."
)
_REPORTING = (
    "It lists the period's requests with their deadlines, erasures with their receipts, holds, decisions and the "
    "retention schedule, and verifies the store. It names staff, but no data subject, and quotes no memory."
)


def _signature_cell(seq: int, entry: LogEntry) -> Cell:
    return Cell(phrases.SIGNATURES[entry.integrity], phrases.tone_of(entry.integrity), pill=True)


_PROBLEM_COLUMNS = (
    Column("Bad row", 28, lambda _, problem: Cell(f"{problem.what.capitalize()} {problem.id}", "red")),
    Column("What is wrong", 0, lambda _, problem: Cell(f"It {problem.fault}.")),
)
_LOG_COLUMNS = (
    Column("Event", 8, lambda seq, _: Cell(str(seq), "muted")),
    Column("When", 18, lambda _, entry: Cell(phrases.date_and_time(entry.at), "muted")),
    Column("What", 20, lambda _, entry: Cell(entry.what)),
    Column("Who", 16, lambda _, entry: Cell(entry.who, "muted")),
    Column("About", 0, lambda _, entry: Cell(entry.about, "text" if entry.memory else "muted")),
    Column("Signature", 13, _signature_cell),
)


class AuditView(UnfilteredView):
    title = "Audit"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.verdict = Label(scale=1.15, bold=True, wrap=True)
        self.verify = button("Verify", self._verify_or_stop, role="primary")
        self.accept = button("Accept this history…", self._ask_to_accept, tone="red")
        self._notes, self._progress = paragraph(), ProgressLine()
        self.problems = Table(workspace, "Bad rows", _PROBLEM_COLUMNS)
        self.problems.opened.connect(lambda place: self._open_problem(self.problems.rows.fetched(place)))
        self.log = Table(workspace, "Audit events", _LOG_COLUMNS)
        self.log.opened.connect(lambda place: workspace.show_entry(self.log.rows.fetched(place)))
        self.filters, self.count = FilterBar(day_of(workspace.store.now())), Label(tone="muted")
        self.filters.changed.connect(self._list_events)
        self.log.empty_state.explain("No event matches", "", ("Clear filters", self.filters.reset))
        self.export = button("Export…", self._export, hint="Save the listed events as CSV, without memories' text")
        self.report = button("Report for an auditor…", lambda: AuditReportDialog(self, workspace))

        verdict = column(self.verdict, self._notes, gap=4)
        top = row(verdict, self.accept, self.report, self.verify, gap=GAP, stretch=(1,))
        self._problems_card = Card(self.problems, margin=1)
        actions = (self.filters.clear, self.filters.only_decisions, self.export)
        title = row(heading("Changes, newest first"), self.count, STRETCH, *actions, gap=12)
        log = Card(holder(title, self.filters, margin=15), self.log, margin=1, gap=0)
        history = column(self._problems_card, log, gap=GAP, stretch=(1, 2))
        self.keys = KeysPane(workspace)
        self._pages = stacked(holder(history), self.keys)
        self.tabs = tab_buttons(self, ("History", "Keys"), self._show_page)
        # Without keys, getting them is the next step.
        self._show_page(1 if workspace.store.keys_problem else 0)
        signer = SignerField(workspace.preferences)
        signer.setMaximumWidth(280)
        self.arrange(Card(top, self._progress), row(*self.tabs, STRETCH, signer), self._pages).setStretch(2, 1)
        workspace.verifier.changed.connect(self._show_verification)
        workspace.verifier.changed.connect(self._reveal_problems)
        workspace.verifier.progressed.connect(self._show_progress)
        self._show_verification()

    def refresh(self, view_state: ViewState) -> None:
        self._show_verification()
        self.filters.period.today = day_of(self.workspace.store.now())
        self.filters.scope.offer(view_state.frame.snapshot.scope_names, self.filters.scope.scope)
        self._list_events()
        if self.keys.isVisible():
            self.keys.refresh()

    def forget(self) -> None:
        self.keys.forget()
        if not self.workspace.only_swept:
            self.filters.who.clear()
            self.filters.scope.offer([], None)

    def _list_events(self) -> None:
        try:
            wanted = self.filters.wanted()
        except InvalidInputError as error:
            why = str(error)
            # On the same channel, so that no earlier answer arrives after it.
            self.workspace.tasks.ask(self, lambda: why, self._refuse_filter)
            return

        def show(seqs: Ints) -> None:
            self.log.rows.show_keys(seqs, log_entries)
            self.count.say(counted(len(seqs), "event"), "muted")
            self.export.setEnabled(len(seqs) > 0)
            self.filters.clear.setVisible(wanted != EventFilter())

        self.workspace.ask(self, lambda store: event_seqs(store, wanted), show)

    def _refuse_filter(self, why: str) -> None:
        self.log.rows.clear()
        self.count.say(why, "red")
        self.export.setEnabled(False)

    def _export(self) -> None:
        workspace = self.workspace

        def save(path: Path) -> None:
            wanted = self.filters.wanted()
            ProgressDialog(self, "Exporting the log").run(
                workspace.tasks,
                lambda progress: export_log(workspace.store, wanted, path, progress),
                lambda count: workspace.notice.emit(f"Saved {counted(count, 'event')} to {path}.", "green"),
                workspace.warn,
            )

        choose_file(self, "Export the events", "CSV (*.csv)", save, save_as="audit-log.csv")

    def _reveal_problems(self) -> None:
        if (result := self.workspace.verifier.result) is not None and result.problems:
            self._show_page(0)

    def _show_page(self, page: int) -> None:
        self.tabs[page].setChecked(True)
        self._pages.setCurrentIndex(page)
        self._refresh_if_shown()

    def _show_verification(self) -> None:
        verifier = self.workspace.verifier
        result = verifier.result
        self.verify.setText("Stop" if verifier.running else "Verify again" if result is not None else "Verify")
        self.accept.setVisible(result is not None and result.needs_acceptance)
        self._problems_card.setVisible(result is not None and bool(result.problems))
        self.problems.rows.show_rows(result.problems if result is not None else [])
        self._progress.setVisible(verifier.running)
        if result is None:
            self.verdict.say("Verifying…" if verifier.running else "Not verified yet", "")
            self._notes.say("Verifying checks every signature, both chains and the anchor kept outside the store.")
            return
        self.verdict.say(result.summary, "amber" if result.ok and result.older_copy else phrases.tone_of(result.status))
        has_keys = result.status is not Integrity.UNVERIFIABLE
        keys = f"Keys are in {self.workspace.store.keys_location}." if has_keys else ""
        stopped = "Agents are stopped until a person accepts this history." if result.needs_acceptance else ""
        notes = (f"Checked on {phrases.date_and_time(verifier.started)}.", keys, result.anchor_note, stopped)
        self._notes.say(" ".join(note for note in notes if note))

    def _show_progress(self, step: str, done: int, total: int) -> None:
        if self.workspace.verifier.running:
            self._progress.report(step, done, total)

    def _verify_or_stop(self) -> None:
        verifier = self.workspace.verifier
        if verifier.running:
            verifier.cancel()
        else:
            verifier.start()
            self.workspace.refresh()

    def _ask_to_accept(self) -> None:
        workspace, signer = self.workspace, self.workspace.preferences.reviewer

        def accepted(done: ReplayResult) -> None:
            workspace.notice.emit(done.summary, "green" if done.proved else "red")
            workspace.refresh()
            workspace.verifier.start()

        def start(plan: ReplayPlan, copies: bool | None) -> None:
            # Not as a reviewer, since an agent's account must also be able to follow a restore.
            workspace.tasks.change(lambda: accept_history(workspace.store, signer, plan, copies), accepted)

        words = ("Accept the history as it stands?", _ACCEPTING, "Accept")
        ask_to_replay(self, workspace, words, lambda copies: preview_replay(workspace.store, copies), start)

    def _open_problem(self, problem: Problem) -> None:
        if problem.what == "memory":
            self.workspace.set_filter(scope=None, at=None)
            self.workspace.show_ids(problem.id)
        elif problem.what == "event" and problem.id.isdigit():
            self.filters.reset()
            self.log.select_keys([int(problem.id)])


class AuditReportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self.period, self._workspace = PeriodField(day_of(workspace.store.now())), workspace
        fields = form({"Period": self.period})
        super().__init__(parent, "Report for an auditor", _REPORTING, "Save as PDF and CSV…", fields, width=560)
        self.ask_and_wait(self._choose_file)

    def _choose_file(self) -> None:
        self.period.period()  # raises if it ends before it begins
        self.tell("", "")
        choose_file(self, "Save the report", "PDF (*.pdf)", self._save, save_as="audit-report.pdf")

    def _save(self, path: Path) -> None:
        workspace, period = self._workspace, self.period.period()

        def save(progress: Progress) -> tuple[str, str]:
            csv, pdf = paired_files(path, ".csv")  # checked first, since verifying can take long
            save_audit_report(report := audit_report(workspace.store, period, progress), csv, pdf, save_pdf)
            found = findings(report)
            tone = "red" if not report.verification.ok else "amber" if found else "green"
            return " ".join([f"Saved {pdf} and {csv.name}.", *found]), tone

        def saved(notice: tuple[str, str]) -> None:
            workspace.notice.emit(*notice)
            self.accept()

        self._show_state("Working…", "muted", waiting=True)
        ProgressDialog(self, "Preparing the report").run(
            workspace.tasks, save, saved, self.fail, lambda: self.tell("Stopped. Nothing was saved.", "amber")
        )
