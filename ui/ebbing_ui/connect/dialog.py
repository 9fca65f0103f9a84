"""The "Connect an agent" dialog."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QComboBox, QCompleter, QPlainTextEdit, QWidget

from ebbing.model.checks import checked_name
from ebbing.model.errors import EbbingError
from ebbing.service.agents import AGENT
from ebbing_ui.connect.snippets import INTEGRATIONS, advice, obstacle, snippet
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, paragraph
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.layouts import row

_SCOPES_OFFERED = 200


class ConnectDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace = workspace
        self.integration, self.scope, self.code = QComboBox(), QComboBox(editable=True), QPlainTextEdit(readOnly=True)
        self.hint, self.warning = paragraph(), paragraph(tone="amber")
        for widget, name in ((self.integration, "Way in"), (self.scope, "Scope"), (self.code, "What to paste")):
            widget.setAccessibleName(name)
        self.integration.addItems(list(INTEGRATIONS))
        if completer := self.scope.completer():  # or it would turn "acme" into "Acme", which is another scope
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseSensitive)
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.code.setMinimumHeight(15 * self.code.fontMetrics().lineSpacing())
        self.code.setTabChangesFocus(True)
        snapshot = workspace.view_state.frame.snapshot if workspace.view_state else None
        self.scope.addItems(list(snapshot.scope_names)[:_SCOPES_OFFERED] if snapshot else [])
        self.scope.setCurrentText(workspace.view_filter.scope or self.scope.itemText(0) or "default")
        self._refusal = ""
        if snapshot and not snapshot.policy.lets_write("note", AGENT, AGENT):
            self._refusal = f"The {snapshot.policy.name} policy lets agents store no notes, so such writes are refused."
        choices = row(
            Label("With", "muted"), self.integration, Label("in the scope", "muted"), self.scope, stretch=(0, 0, 0, 1)
        )
        about = "The agent is confined to one scope. It can propose and recall, but never confirm, grant or erase."
        super().__init__(parent, "Connect an agent", about, "Copy", choices, self.code, self.hint, self.warning)
        self.no.setText("Close")
        self.setMinimumWidth(760)
        self.integration.currentTextChanged.connect(self._show)
        self.scope.currentTextChanged.connect(self._show)
        self._show()

    def offer(self) -> None:
        self.ask_and_wait(self._copy)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.code.toPlainText())
        self.tell("Copied. What the agent does will appear under Live activity on Overview.", "green")

    def _show(self) -> None:
        title = self.integration.currentText()
        self.state.hide()
        self.warning.say(f"{obstacle(title)} {self._refusal}".strip(), "amber")
        self.warning.setVisible(bool(self.warning.text()))
        try:
            text = snippet(title, self._workspace.store.path, checked_name(self.scope.currentText(), "The scope"))
            self.hint.say(advice(title), "muted")
        except EbbingError as error:
            text = ""
            self.hint.say(str(error), "red")
        self.code.setPlainText(text)
        self.yes.setEnabled(bool(text))


def offer_connection(parent: QWidget, workspace: Workspace) -> None:
    if workspace.store.is_external:
        workspace.notice.emit("This is another product's store. Import it to connect an agent.", "amber")
    else:
        ConnectDialog(parent, workspace).offer()
