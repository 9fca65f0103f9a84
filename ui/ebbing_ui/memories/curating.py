"""The buttons under the detail pane, and the dialogs they open."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QPlainTextEdit, QSlider, QWidget

from ebbing.decay.importance import IMPLIES_KEEP_FROM, LONG_TERM_FROM
from ebbing.inspection.detail import Detail
from ebbing.model.display import hidden_count
from ebbing.model.terms import Integrity
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button, row, tooltip
from ebbing_ui.widgets.dialogs import Question


class CuratingButtons(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._detail: Detail | None = None
        self.keep = button("Keep", self._toggle_keep)
        self.importance = button("Importance…", self._ask_importance)
        self.revise = button("Revise…", self._ask_revision)
        self.erase = button("Erase…", self._erase, tone="red", hint="Preview erasing it and all that derives from it")
        grid = QGridLayout(self)
        grid.setContentsMargins(16, 10, 16, 14)
        for place, widget in enumerate((self.keep, self.importance, self.revise, self.erase)):
            grid.addWidget(widget, place // 2, place % 2)

    def act_on(self, detail: Detail | None, *, present: bool) -> None:
        self._detail = detail
        if detail is None:
            for dialog in self.findChildren(Question):
                dialog.reject()
            return
        obstacle = ""
        if not present:
            obstacle = "Changes act on the present. Go back to today first."
        elif detail.memory.integrity is not Integrity.VERIFIED:
            obstacle = f"This memory is {detail.memory.integrity}, so it cannot be changed."
        fixed = "" if detail.can_be_reworded else "Its text only spells out its fields."
        self.keep.setText("Let it fade" if detail.kept_by_person else "Keep")
        for widget, why_not in ((self.keep, obstacle), (self.importance, obstacle), (self.revise, obstacle or fixed)):
            widget.setEnabled(not why_not)
            widget.setToolTip(tooltip(why_not))

    def _toggle_keep(self) -> None:
        if detail := self._detail:
            keep = not detail.kept_by_person
            notice = "Kept: it will not fade." if keep else "It is no longer kept."
            self._workspace.decide(lambda reviewer: reviewer.keep(detail.memory.id, keep), lambda _: self._say(notice))

    def _ask_importance(self) -> None:
        if self._detail is None:
            return
        memory = self._detail.memory
        slider, value = QSlider(Qt.Orientation.Horizontal), Label(bold=True)
        slider.setMaximum(100)
        slider.setAccessibleName("Importance")
        slider.valueChanged.connect(lambda hundredths: value.say(f"{hundredths / 100:.2f}"))
        slider.setValue(round(memory.importance * 100))
        slider.valueChanged.emit(slider.value())
        advice = (
            f"More important memories start stronger and fade more slowly. From {LONG_TERM_FROM} a memory is "
            f"long-term, and from {IMPLIES_KEEP_FROM} it never fades."
        )

        def save() -> None:
            importance = slider.value() / 100
            self._workspace.decide(
                lambda reviewer: reviewer.set_importance(memory.id, importance),
                lambda changed: self._say(f"Importance is now {importance:.2f}; it is {changed.layer}-term."),
            )

        Question(self, "Change importance", advice, "Save", row(slider, value, gap=14)).ask(save)
        slider.setFocus()

    def _ask_revision(self, draft: str | None = None, problem: str = "") -> None:
        if self._detail is None:
            return
        memory = self._detail.memory
        editor = QPlainTextEdit(tabChangesFocus=True)
        editor.setAccessibleName("The memory's text")
        editor.setPlainText(memory.text if draft is None else draft)
        advice = "The old text stays in its history. Confirmations and grants covered the old text, so they lapse."
        if hidden_count(memory.text):
            advice += " The text holds invisible characters, which this editor does not show."
        warning = [Label(problem, "red", wrap=True)] if problem else []
        question = Question(self, "Revise this memory", advice, "Save revision", *warning, editor)
        editor.textChanged.connect(lambda: question.yes.setEnabled(bool(editor.toPlainText().strip())))

        def save() -> None:
            text = editor.toPlainText()
            self._workspace.decide(
                lambda reviewer: reviewer.revise(memory.id, text, seen=memory.commitment),
                lambda changed: self._say(f"Saved as revision {changed.revision}; it is {changed.status}."),
                lambda error: self._ask_revision(text, str(error)),  # so that what was typed is not lost
            )

        question.ask(save)
        editor.setFocus()

    def _erase(self) -> None:
        if self._detail:
            self._workspace.erasure_requested.emit(self._detail.memory.id)

    def _say(self, notice: str) -> None:
        self._workspace.notice.emit(notice, "green")
