"""The name that decisions are signed with."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from ebbing.home import account_name
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.widgets.basics import Label, fill


class SignerField(QWidget):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.field = QLineEdit(placeholderText=account_name(), maxLength=200)
        self.field.setAccessibleName("Your name, for signing")
        self.field.textEdited.connect(lambda name: preferences.set("reviewer", name))
        fill(QHBoxLayout(self), Label("Signing as", "muted"), self.field)

    def showEvent(self, event: QShowEvent) -> None:
        self.field.setText(self._preferences.reviewer)
