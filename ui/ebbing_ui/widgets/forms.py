"""Fields for the questions that ask for several things."""

from datetime import date
from pathlib import Path

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QDateEdit, QFormLayout, QHBoxLayout, QLineEdit, QWidget

from ebbing.engine.engine import store_path
from ebbing_ui.widgets.basics import Label, button, fill
from ebbing_ui.widgets.dialogs import choose_file


def form(fields: dict[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setVerticalSpacing(10)
    layout.setHorizontalSpacing(14)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        add_field(layout, name, field)
    return layout


def add_field(layout: QFormLayout, name: str, field: QWidget) -> None:
    (field.focusProxy() or field).setAccessibleName(name)
    label = Label(name, "muted")
    label.setMinimumHeight(min(field.sizeHint().height(), label.sizeHint().height() * 2))
    layout.addRow(label, field)


def listed_in(field: QLineEdit) -> list[str]:
    """Separated by semicolons, since a name can hold a comma."""
    return [part.strip() for part in field.text().split(";") if part.strip()]


class DayField(QDateEdit):
    def __init__(self, day: date) -> None:
        super().__init__(QDate(day.year, day.month, day.day))
        self.setCalendarPopup(True)
        self.setDisplayFormat("d MMM yyyy")

    def day(self) -> date:
        return date(self.date().year(), self.date().month(), self.date().day())


class FilesField(QWidget):
    """Files that exist. With `many`, browsing adds one."""

    def __init__(self, title: str, kinds: str, placeholder: str = "", *, many: bool = False) -> None:
        super().__init__()
        self._many = many
        self.field = QLineEdit(placeholderText=placeholder)
        self.setFocusProxy(self.field)
        fill(QHBoxLayout(self), self.field, button("Browse…", lambda: choose_file(self, title, kinds, self._use)))

    def paths(self) -> list[Path]:
        typed = listed_in(self.field) if self._many else [self.field.text().strip()]
        return [store_path(path) for path in typed if path]

    def _use(self, path: Path) -> None:
        self.field.setText("; ".join([*(listed_in(self.field) if self._many else []), str(path)]))
