"""Showing, saving and checking receipts."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLineEdit, QWidget

from ebbing import Receipt
from ebbing.model.display import one_line
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.service import receipts as service
from ebbing.service.receipts import Timestamp, copy_lines, counts_of, withheld_lines
from ebbing_ui.privacy.documents import save_receipt
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import EmptyState, Label, button, check_line, named, paragraph
from ebbing_ui.widgets.dialogs import Dialog, choose_file
from ebbing_ui.widgets.fields import FilesField, form
from ebbing_ui.widgets.layouts import (
    STRETCH,
    Card,
    Part,
    clear_layout,
    column,
    fill,
    holder,
    row,
    rule,
    scrolling,
    stacked,
)
from ebbing_ui.widgets.text_blocks import Fact, FactList

_TONES = {"complete": "green", "partial": "amber", "unsearched": "amber"}
_KEYS = "Public keys (*.pem);;All files (*)"
_CERTIFICATES = "Certificates (*.pem *.crt *.cer);;All files (*)"
_CHECKING = "It needs only the receipt's JSON file and the signer's public key, not their store."
_STAMPING = (
    "An RFC 3161 authority of your choice vouches that the receipt exists now. It is sent the receipt's hash and "
    "nothing else. The timestamp is saved with the receipt, as a .tsr file."
)


class ReceiptsPage(Card):
    def __init__(self, workspace: Workspace, *, wide: bool = False) -> None:
        super().__init__(margin=1, gap=0)
        self.receipts: list[Receipt] = []
        self._workspace, self._wide = workspace, wide
        self.picker = named("Receipt", QComboBox())
        self.picker.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.picker.currentIndexChanged.connect(self._show_current)
        self.verdict = Label(scale=1.15, bold=True, wrap=True)
        self.save = button("Save as PDF and JSON…", self._save_receipt, role="primary")
        self.save_key = button("Save public key…", self._save_key, hint="With it, anyone can check the receipt")
        self.check = button("Check a receipt…", self._ask_to_check)
        self.timestamp = button("Timestamp…", self._ask_to_timestamp, hint="By an outside authority that you name")
        self.stamped = paragraph()
        self._stamps: dict[str, Timestamp] = {}  # by signature, of receipts that no store can keep them for
        self._details = column()
        nothing = EmptyState("No receipts yet", "Each erasure ends with a signed receipt of what was done and checked.")
        page = holder(self.picker, self.verdict, self.stamped, self._details, STRETCH, gap=14, margin=16)
        self._pages = stacked(nothing, scrolling(page))
        actions = (
            row(self.save, self.save_key, self.timestamp, STRETCH, self.check)
            if wide
            else column(row(self.save, self.timestamp), row(self.save_key, self.check))
        )
        fill(self.body, self._pages, rule(), holder(actions, margin=12), gap=0, margin=1)
        self.setMinimumWidth(330)
        self._show_current(-1)

    @property
    def current(self) -> Receipt:
        return self.receipts[self.picker.currentIndex()]

    def show_receipts(self, receipts: list[Receipt]) -> None:
        if receipts != self.receipts:
            self.receipts = receipts
            self.picker.clear()
            self.picker.addItems([_title(receipt) for receipt in receipts])

    def _show_current(self, place: int) -> None:
        clear_layout(self._details)
        self.verdict.say("")
        self.stamped.hide()
        self._pages.setCurrentIndex(int(place >= 0))
        for widget in (self.save, self.save_key, self.timestamp):
            widget.setEnabled(place >= 0)
        if place >= 0:
            self.verdict.say(self.current.summary, _tone(self.current))
            halves = _what_was_done(self.current), _what_remains(self.current)
            self._details.addLayout(row(*halves, gap=36, stretch=(1, 1)) if self._wide else column(*halves, gap=16))
            self._show_stamp()

    def _stamp_of(self, receipt: Receipt) -> Timestamp | None:
        store = self._workspace.store
        unrecorded = self._stamps.get(receipt.document["signature"])
        return unrecorded or (None if store.is_external else service.stored_timestamp(store, receipt))

    def _show_stamp(self) -> None:
        def show(stamp: Timestamp | None) -> None:
            self.stamped.say_or_hide(f"Timestamped {stamp.when}." if stamp else "")

        self._workspace.tasks.ask(self.stamped, partial(self._stamp_of, self.current), show)

    def _ask_to_timestamp(self) -> None:
        workspace, receipt = self._workspace, self.current
        url = QLineEdit(workspace.preferences.text("timestamp_authority"), placeholderText="https://")
        question = Dialog(self, "Timestamp this receipt", _STAMPING, "Timestamp", form({"Authority's URL": url}))
        signer, recorded = workspace.preferences.reviewer, workspace.may(Action.TIMESTAMPED)

        def done(made: Timestamp) -> None:
            workspace.preferences.set("timestamp_authority", url.text().strip())
            if not recorded:
                self._stamps[receipt.document["signature"]] = made
            self._show_stamp()
            advice = "" if recorded else " This store cannot keep it, so save the receipt now."
            question.succeed(workspace, f"Timestamped {made.when}.{advice}")

        def start() -> None:
            stamp = partial(
                service.timestamp_receipt, workspace.store if recorded else None, signer, receipt, url.text()
            )
            workspace.tasks.change(stamp, done, question.fail)

        question.ask_and_wait(start)

    def _save_receipt(self) -> None:
        receipt = self.current
        name = f"erasure-{receipt.document['erasure']}-receipt.pdf"
        self._save(
            "Save the receipt", "PDF (*.pdf)", name, lambda path: save_receipt(receipt, path, self._stamp_of(receipt))
        )

    def _save_key(self) -> None:
        save = partial(service.save_public_key, self._workspace.store, self.current)
        self._save("Save the public key", "PEM (*.pem)", "public.pem", lambda path: [save(path)])

    def _save(self, title: str, kinds: str, name: str, write: Callable[[Path], list[Path]]) -> None:
        def saved(files: list[Path]) -> None:
            self._workspace.notice.emit(f"Saved {' and '.join(map(str, files))}.", "green")

        tasks = self._workspace.tasks
        choose_file(self, title, kinds, lambda path: tasks.change(partial(write, path), saved), save_as=name)

    def _ask_to_check(self) -> None:
        receipt_file = FilesField("The receipt", "Receipts (*.json);;All files (*)")
        key_file = FilesField("The public key", _KEYS, "Leave it empty for a receipt of this store")
        certificate = FilesField("The authority's certificate", _CERTIFICATES, "Only to check a timestamp")
        fields = form({"Receipt": receipt_file, "Public key": key_file, "Root certificate": certificate})
        question = Dialog(self, "Check a receipt", _CHECKING, "Check", fields, width=620)
        question.no.setText("Close")

        def check(receipts: list[Path], keys: list[Path], roots: list[Path]) -> tuple[str, str]:
            if not receipts:
                raise InvalidInputError("Choose the receipt's JSON file.")
            signer = keys[0] if keys else self._workspace.store
            result = service.check_receipt(receipts[0], signer, next(iter(roots), None))
            if result.timestamp is None:
                return f"✕ {result.verdict}", "red"
            lines = (f"✓ {result.verdict}", _title(result.receipt), result.receipt.summary, result.timestamp.text)
            return "\n".join(lines), _tone(result.receipt) if result.passed else "red"

        def start() -> None:
            files = (receipt_file.paths(), key_file.paths(), certificate.paths())
            self._workspace.tasks.change(lambda: check(*files), lambda said: question.tell(*said), question.fail)

        question.ask_and_wait(start)


def _what_was_done(receipt: Receipt) -> QWidget:
    document = receipt.document
    facts = (
        Fact("Reference", document["reference"] or ""),
        Fact("Erased", f"{_when(receipt, 'erased_at')}, by {document['erased_by']}"),
        Fact("Selected", f"by {document['selected_by']}, in {document['searched']}"),
        *(Fact(*count) for count in counts_of(receipt)),
        Fact("Signed with key", document["key"]),
    )
    listed = FactList([fact for fact in facts if fact.value])
    checks = (check_line(check["passed"], check["name"], check["detail"]) for check in document["checks"])
    return holder(listed, rule(), Label("Checks", bold=True), column(*checks, gap=10), STRETCH, gap=12)


def _what_remains(receipt: Receipt) -> QWidget:
    sections: dict[str, Part] = {
        "Withheld": paragraph("\n".join(withheld_lines(receipt)) or "Nothing.", ""),
        "Remaining copies": paragraph("\n".join(copy_lines(receipt)) or "None that Ebbing made or knows of.", ""),
        "Limits of the proof": column(*map(_bulleted, receipt.document["limits"]), gap=4),
    }
    return holder(*(column(Label(title, bold=True), text, gap=4) for title, text in sections.items()), STRETCH, gap=16)


def _bulleted(text: str) -> QBoxLayout:
    bullet = Label("•", "muted")
    bullet.setAlignment(Qt.AlignmentFlag.AlignTop)
    return row(bullet, paragraph(text), stretch=(0, 1))


def _tone(receipt: Receipt) -> str:
    return _TONES.get(receipt.document["status"], "red")


def _title(receipt: Receipt) -> str:
    document = receipt.document
    parts = (
        _when(receipt, "issued_at"),
        one_line(document["reference"] or "", 60),
        "whole request" * ("parts" in document),
        document["status"],
    )
    return " · ".join(filter(None, parts))


def _when(receipt: Receipt, name: str) -> str:
    return phrases.date_and_time(datetime.fromisoformat(receipt.document[name]))
