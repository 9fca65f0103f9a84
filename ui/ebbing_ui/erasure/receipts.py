"""The receipts that the store has issued, newest first."""

from datetime import datetime
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QStackedWidget

from ebbing.erasure.receipt import Receipt
from ebbing.formats.outputs import write_output
from ebbing.trust.keys import public_pem
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import (
    STRETCH,
    Card,
    EmptyState,
    Label,
    button,
    check_line,
    column,
    empty,
    heading,
    holder,
    paragraph,
    row,
    rule,
    scrolling,
)
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.facts import Fact, Facts


class Receipts(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(margin=1)
        self.receipts: list[Receipt] = []
        self._workspace = workspace
        self.picker = QComboBox()
        self.picker.setAccessibleName("Receipt")
        self.picker.currentIndexChanged.connect(self._show_current)
        self.verdict = Label(scale=1.15, bold=True, wrap=True)
        self.save = button("Save receipt…", self._save_receipt)
        self.save_key = button("Save public key…", self._save_key, hint="With it, anyone can check the receipt")
        self._facts, self._checks, self._limits = Facts(), column(gap=10), paragraph()
        parts = (self.picker, self.verdict, self._facts, rule(), self._checks, rule(), self._limits, STRETCH)
        content = scrolling(holder(heading("Signed receipt"), *parts, gap=12, margin=16))
        nothing = EmptyState()
        nothing.explain("No receipts yet", "Each erasure ends with a signed receipt of what was done and checked.")
        self._pages = QStackedWidget()
        self._pages.addWidget(nothing)
        self._pages.addWidget(holder(content, rule(), holder(row(self.save, self.save_key), margin=14), gap=0))
        self.body.addWidget(self._pages)
        self.setMinimumWidth(330)

    def show_receipts(self, receipts: list[Receipt]) -> None:
        if receipts != self.receipts:
            self.receipts = receipts
            self.picker.clear()
            self.picker.addItems(
                [f"{_when(receipt, 'issued_at')} · {receipt.document['status']}" for receipt in receipts]
            )
            self._pages.setCurrentIndex(int(bool(receipts)))

    def _show_current(self, place: int) -> None:
        empty(self._checks)
        if place < 0:
            return
        receipt = self.receipts[place]
        document = receipt.document
        self.verdict.say(receipt.summary, "green" if receipt.complete else "red")
        facts = (
            Fact("Reference", document["reference"] or ""),
            Fact("Erased", f"{_when(receipt, 'erased_at')}, by {document['erased_by']}"),
            Fact("Selected", f"by {document['selected_by']}, in {document['searched']}"),
            Fact("Review key", document["key"]),
        )
        self._facts.show_facts([fact for fact in facts if fact.value])
        for check in document["checks"]:
            self._checks.addLayout(check_line(check["passed"], check["name"], check["detail"]))
        self._limits.say(" ".join(document["limits"]))

    def _save_receipt(self) -> None:
        receipt = self.receipts[self.picker.currentIndex()]
        name = f"erasure-{receipt.document['erasure']}-receipt.json"
        choose_file(self, "Save the receipt", "JSON (*.json)", lambda path: self._write(path, receipt), save_as=name)

    def _save_key(self) -> None:
        choose_file(
            self, "Save the public key", "PEM (*.pem)", lambda path: self._write(path, None), save_as="public.pem"
        )

    def _write(self, path: Path, receipt: Receipt | None) -> None:
        workspace = self._workspace
        workspace.tasks.change(
            lambda: write_output(path, receipt.to_json() if receipt else public_pem(workspace.engine.keys().owner)),
            lambda _: workspace.notice.emit(f"Saved {path}.", "green"),
        )


def _when(receipt: Receipt, name: str) -> str:
    return phrases.date_and_time(datetime.fromisoformat(receipt.document[name]))
