"""The draft of an access report: reading, ticking and redacting each item before it is saved."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QSizePolicy, QTextEdit, QWidget

from ebbing.model.display import listed, upper_first
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, OutdatedError
from ebbing.model.requests import Request, RequestKind
from ebbing.service.access_reports import AccessDraft, access_page, draft_report, item_page, release_report, save_report
from ebbing.service.erasure import Choices, Selector
from ebbing_ui.privacy.documents import font_warning, paired_files, save_pdf
from ebbing_ui.privacy.mention_table import UNDECIDED, MentionTable
from ebbing_ui.privacy.pages import Done
from ebbing_ui.privacy.request_dialogs import ask_for_organisation
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button, named, paragraph, shortcut
from ebbing_ui.widgets.dialogs import Dialog, MessageDialog, choose_file
from ebbing_ui.widgets.fields import listed_in
from ebbing_ui.widgets.layouts import STRETCH, column, row
from ebbing_ui.widgets.table_model import Cell, Column

_FILES = "PDF, with JSON beside it (*.pdf);;Web page (*.html)"
_PORTABLE_FILES = "CSV table (*.csv);;JSON, with a PDF beside it (*.json)"
_ADVICE = (
    "Only ticked items go out. Possible mentions, and whatever also concerns someone else, wait until you tick them. "
    "Space ticks or unticks a row, and N leaves it out. A ticks all undecided rows with the same reason; X leaves them "
    "out."
)


def ask_for_report(
    parent: QWidget, workspace: Workspace, selector: Selector, request: Request | None, done: Done
) -> None:
    DraftDialog(parent, workspace, selector, request, done).start()


class PagePreview(QTextEdit):
    """A page as it is printed, whatever the theme."""

    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setStyleSheet("background: white; color: #1c2430")


class DraftTable(MentionTable):
    """A tick releases an item, which says more than whose it is. So the draft's own rules decide every row."""

    def __init__(self, workspace: Workspace) -> None:
        self.draft: AccessDraft | None = None
        self._ids: list[int] = []
        self._store_name = workspace.store.path.name
        columns = (Column("Item", 0, self._text_cell), Column("In the report", 17, self._tick_cell))
        super().__init__(workspace, "Items of the draft", columns)

    @property
    def current_id(self) -> int | None:
        return None if self.key is None else self._ids[self.key]

    def show_draft(self, draft: AccessDraft) -> None:
        """After a search. Nothing earlier can be undone, since its items may have changed."""
        current, self.draft, self._ids = self.current_id, draft, list(draft.found)
        self.show_decisions(None, {})
        self.choices = draft.choices
        self.rows.show_rows(self._ids)
        self.select_keys([self._ids.index(current) if current and current in draft.found else 0])

    def is_ticked(self, key: int) -> bool:
        return self.draft is not None and self._ids[key] not in self.draft.withheld

    def with_tick(self, key: int, ticked: bool) -> Choices | None:
        if self.draft is None or self.draft.found[self._ids[key]].parent in self.draft.withheld:
            return None
        return self.choices.deciding([self._ids[key]], ticked)

    def decide(self, theirs: bool, *, group: bool = False) -> None:
        if group and self.draft and (id_ := self.current_id):
            self.choose(self.draft.with_group_decided(id_, theirs).choices)
        else:
            super().decide(theirs)

    def _text_cell(self, _: int, id_: int) -> Cell:
        assert self.draft
        item = self.draft.item(id_)
        elsewhere = "" if item.store in ("", self._store_name) else f"in {item.store}"
        caption = " · ".join(filter(None, (item.kind, elsewhere, item.why)))
        return Cell(item.shown if item.included else item.text, "text" if item.included else "muted", caption=caption)

    def _tick_cell(self, _: int, id_: int) -> Cell:
        assert self.draft
        if id_ not in self.draft.withheld:
            return Cell("☑ redacted" if self.draft.spans(id_) else "☑ included", "green", pill=True)
        if self.draft.is_undecided(id_):
            return UNDECIDED
        return Cell("☐ withheld", "muted", pill=True)


class DraftDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, selector: Selector, request: Request | None, done: Done
    ) -> None:
        self._workspace, self._selector, self._done = workspace, selector, done
        self._reference = request.reference if request else None
        self._is_export = request is not None and request.kind is RequestKind.PORTABILITY
        self._masks: list[str] = []
        self.table = DraftTable(workspace)
        self.stored = named("As it is stored", QPlainTextEdit(readOnly=True, tabChangesFocus=True))
        self.stored.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.shown, self._shown_title = PagePreview("As the requester reads it"), Label("", "muted")
        self.strike = button("Strike out (Del)", partial(self._strike, True), hint="Take the selected words out")
        self.put_back = button("Put back (Ins)", partial(self._strike, False), hint="Show the selected words again")
        self.other_people = QLineEdit(placeholderText="Other people's names to look for, separated by semicolons")
        self.other_people.setAccessibleName("Other people")
        self.whole = button("Read the whole report…", self._read_whole)
        self.organisation = button("Organisation…", lambda: ask_for_organisation(self, workspace, self._search))
        self.organisation.setEnabled(workspace.may(Action.ORGANISATION_SET))
        self.summary, self.warning, self._why = Label(bold=True), paragraph(tone="amber"), paragraph(tone="amber")
        detail = column(
            Label("As it is stored. Select words to strike them out.", "muted"),
            self.stored,
            row(self.strike, self.put_back, STRETCH),
            self._why,
            self._shown_title,
            self.shown,
            stretch=(0, 1, 0, 0, 0, 1),
        )
        body = row(column(self.table, self.other_people), detail, gap=16, stretch=(6, 5))
        parts = (body, row(self.summary, STRETCH, self.organisation, self.whole), self.warning)
        advice = _ADVICE + " Saving does not close the request." * bool(request)
        title = "Draft of the export" if self._is_export else "Draft of the access report"
        super().__init__(parent, title, advice, "Save…", *parts, width=940)
        self.table.setMinimumHeight(300)
        for box in (self.stored, self.shown):  # their own hints would make it too tall for a laptop
            box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
            box.setMinimumHeight(110)
        self.ignore_enter()  # it must not save a draft that is half read
        self._start = self._choose_file
        self.table.chosen.connect(self._show_item)
        self.table.chose.connect(self._use_choices)
        self.stored.selectionChanged.connect(self._follow_selection)
        self.other_people.editingFinished.connect(self._mask_more)
        workspace.erased.connect(self.accept)  # it holds text that may be gone now
        for key, each in (("Del", self.strike), ("Backspace", self.strike), ("Ins", self.put_back)):
            shortcut(self.stored, key, each.click)

    @property
    def draft(self) -> AccessDraft | None:
        return self.table.draft

    def start(self) -> None:
        self._show_item()
        self.open()
        self._search()
        self.table.setFocus()

    def _fresh_draft(self) -> AccessDraft:
        return draft_report(self._workspace.store, self._selector, self._reference, self._masks)

    def _search(self, notice: str = "") -> None:
        def show(fresh: AccessDraft) -> None:
            earlier = self.draft
            draft = fresh.with_choices_of(earlier) if earlier else fresh.with_preview_choices(self._selector.choices)
            self.table.show_draft(draft)
            self.tell(notice, "red")
            self.state.setVisible(bool(notice))
            warning = " ".join([*fresh.warnings, font_warning([item.text for item in fresh.found.values()])]).strip()
            self.warning.say_or_hide(warning)
            self._use(draft)

        self._show_state("Searching…", "muted", waiting=True)
        self._workspace.tasks.ask(self, self._fresh_draft, show, self.fail)

    def _mask_more(self) -> None:
        if (masks := listed_in(self.other_people)) != self._masks:
            self._masks = masks
            self._search()

    def _use(self, draft: AccessDraft) -> None:
        self.table.draft = draft
        self.summary.setText(draft.summary)
        self.table.viewport().update()
        self._show_item()

    def _use_choices(self, choices: Choices) -> None:
        if self.draft:
            self._use(replace(self.draft, choices=choices))

    def _show_item(self) -> None:
        draft, id_ = self.draft, self.table.current_id
        if draft is None or id_ is None:
            self.stored.clear()
            self.shown.clear()
        else:
            item = draft.item(id_)
            # One for one, so that a place in the box is the same place in the text.
            self.stored.setPlainText(item.text.replace("\r", " "))
            self.stored.setExtraSelections([self._struck(item.text, span) for span in draft.spans(id_)])
            self.shown.setHtml(item_page(draft, id_))
            self._why.say(item.why and f"{upper_first(item.why)}.", "amber")
            self._shown_title.setText("As the requester reads it" + ("" if item.included else ", if you tick it"))
        self._why.setVisible(bool(self._why.text()))
        self._follow_selection()

    def _struck(self, text: str, span: tuple[int, int]) -> QTextEdit.ExtraSelection:
        cursor, style = QTextCursor(self.stored.document()), QTextCharFormat()
        cursor.setPosition(_utf16_length(text[: span[0]]))
        cursor.setPosition(_utf16_length(text[: span[1]]), QTextCursor.MoveMode.KeepAnchor)
        style.setFontStrikeOut(True)
        style.setForeground(QColor(self._workspace.theme("red")))
        selection: Any = QTextEdit.ExtraSelection()
        selection.cursor, selection.format = cursor, style
        return selection  # type: ignore[no-any-return]

    def _follow_selection(self) -> None:
        for each in (self.strike, self.put_back):
            each.setEnabled(self.stored.textCursor().hasSelection())

    def _strike(self, struck: bool) -> None:
        if self.draft and (id_ := self.table.current_id):
            cursor, units = self.stored.textCursor(), self.draft.found[id_].text.encode("utf-16-le", "replace")
            start, end = (
                len(units[: place * 2].decode("utf-16-le", "ignore"))
                for place in (cursor.selectionStart(), cursor.selectionEnd())
            )
            scrolled = self.stored.verticalScrollBar().value()
            self._use(self.draft.with_strike(id_, (start, end), struck=struck))
            self.stored.verticalScrollBar().setValue(scrolled)

    def _read_whole(self) -> None:
        if self.draft:
            page = PagePreview("The whole report")
            page.setHtml(access_page(self.draft.report()))
            page.setMinimumHeight(440)
            MessageDialog(self, "The whole report", "This is what the requester gets.", page, width=760).open()

    def _choose_file(self) -> None:
        if not (draft := self.draft):
            return
        kinds, name = (_PORTABLE_FILES, "your-data.csv") if self._is_export else (_FILES, "access-report.pdf")
        choose = partial(choose_file, self, "Save the report", kinds, partial(self._save, draft), save_as=name)
        if draft.organisation.missing and not self._is_export:
            Dialog(self, "Save an incomplete report?", " ".join(draft.warnings), "Save anyway", danger=True).ask(choose)
        else:
            choose()

    def _save(self, draft: AccessDraft, path: Path) -> None:
        workspace, files = self._workspace, list[Path]()

        def work(reviewer: str) -> None:
            self._fresh_draft().with_choices_of(draft).require_previewed(draft.code)
            if self._reference:
                release_report(workspace.store, reviewer, draft, save, self._selector.aliases)
            else:
                save(draft.report())

        def save(report: dict[str, Any]) -> None:
            # A PDF and its JSON go side by side.
            for file in [path] if path.suffix.lower() in (".csv", ".html") else paired_files(path):
                save_report(report, file, save_pdf)
                files.append(file)

        def saved(_: None) -> None:
            advice = " Close the request once you have sent it." * bool(self._reference)
            self.succeed(workspace, f"Saved {listed(list(map(str, reversed(files))))}.{advice}")
            if self._reference:
                self._done()

        def failed(error: EbbingError) -> None:
            self._search(str(error)) if isinstance(error, OutdatedError) else self.fail(error)

        self._show_state("Saving…", "muted", waiting=True)
        if self._reference:
            workspace.decide(lambda reviewer: work(reviewer.name), saved, failed)
        else:  # looking needs no review key
            workspace.tasks.change(lambda: work(""), saved, failed)


def _utf16_length(text: str) -> int:
    """Qt counts a character beyond U+FFFF as two."""
    return len(text.encode("utf-16-le", "replace")) // 2
