"""A plain table's first rows, with the guesses about its columns for a person to correct."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Skipped
from ebbing.service.locations import (
    ColumnRole,
    ExternalMemory,
    ExternalSource,
    TableChoices,
    TableGuess,
    TablePreview,
    preview_table,
    short_name,
)
from ebbing_ui.state.background_tasks import Tasks
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Label, font, heading, named, paragraph
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.layouts import column

_ROLES = {
    ColumnRole.TEXT: "Text",
    ColumnRole.OWNER: "Owner",
    ColumnRole.CREATED: "Written",
    ColumnRole.EXPIRES: "Expires",
    ColumnRole.IMPORTANCE: "Importance",
    ColumnRole.LAST_ACCESS: "Last used",
    ColumnRole.RECALLS: "Times used",
    ColumnRole.KIND: "Kind",
    ColumnRole.ID: "Id",
}
_SETTINGS: dict[str, tuple[str, dict[Any, str]]] = {
    "has_header": ("First row", {True: "Headings", False: "Data"}),
    "day_first": ("03/04 means", {None: "Automatic", True: "3 April", False: "4 March"}),
    "decimal_comma": ("Decimals", {None: "Automatic", False: "0.5", True: "0,5"}),
}
_RESULT = ("Text", "Owner", "Written", "Expires", "Importance")
_PICKERS_A_ROW = 7


class ColumnsDialog(Dialog):
    def __init__(self, parent: QWidget, tasks: Tasks, source: ExternalSource, yes: str) -> None:
        self.source, self._tasks, self._gone = source, tasks, False
        self.roles = {role: self._picker(title) for role, title in _ROLES.items()}
        self.settings = {name: self._picker(title) for name, (title, _) in _SETTINGS.items()}
        self.part = self._picker("Sheet or table")
        self.written, self.result_rows = _grid("The first rows, as written"), _grid("The memories they give")
        self.problem = paragraph(tone="amber")
        pickers = QGridLayout()
        offered = [*self.roles.values(), *self.settings.values(), self.part]
        for place, picker in enumerate(offered if self._guess.parts else offered[:-1]):
            line, cell = divmod(place, _PICKERS_A_ROW)
            pickers.addLayout(column(Label(picker.accessibleName(), "muted", scale=0.92), picker, gap=2), line, cell)
            pickers.setColumnStretch(cell, 1)
        tables = column(heading("As written"), self.written, heading("As memories"), self.result_rows, gap=6)
        title = f"Check the columns of {one_line(short_name(source), 60)}"
        super().__init__(
            parent, title, "They were guessed. Only the text is needed.", yes, pickers, tables, self.problem
        )
        if not self._guess.parts:
            self.part.setParent(self)
            self.part.hide()
        self.setMinimumWidth(980)
        self.finished.connect(lambda: setattr(self, "_gone", True))
        for picker in offered[:-1]:
            picker.currentIndexChanged.connect(lambda: self._read(self._chosen()))
        self.part.currentIndexChanged.connect(lambda: self._read(TableChoices(part=self.part.currentData())))
        self._show_guess()
        self._read(self._guess.choices)

    def ask_for_source(self, then: Callable[[ExternalSource], object]) -> None:
        self.accepted.connect(lambda: then(self.source))
        self.open()

    @property
    def _guess(self) -> TableGuess:
        assert self.source.table
        return self.source.table

    @staticmethod
    def _picker(title: str) -> QComboBox:
        picker = named(title, QComboBox(minimumContentsLength=8))
        picker.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        return picker

    def _chosen(self) -> TableChoices:
        settings = {name: picker.currentData() for name, picker in self.settings.items()}
        before = self._guess.choices
        if settings["has_header"] != (before.has_header is not False):  # the headings change with it
            return TableChoices(part=before.part, **settings)
        columns = {role: picker.currentData() for role, picker in self.roles.items()}
        return replace(before, columns=columns, **settings)

    def _read(self, choices: TableChoices) -> None:
        self.yes.setEnabled(False)
        source, choices = self.source, replace(choices, encoding=self._guess.choices.encoding)
        self._tasks.ask("columns", lambda: preview_table(source, choices), self._show, self._show_problem)

    def _show(self, seen: TablePreview) -> None:
        if self._gone:
            return
        self.source = seen.source
        self._show_guess()
        _fill(self.result_rows, _RESULT, [_as_memory(row) for row in seen.rows], widest=0)
        self.problem.say(" ".join(self._guess.ambiguities))
        self.problem.setVisible(bool(self._guess.ambiguities))
        self.yes.setEnabled(not self._guess.ambiguities)

    def _show_problem(self, error: EbbingError) -> None:
        if not self._gone:
            self.result_rows.setRowCount(0)
            self.problem.say(str(error))
            self.problem.show()

    def _show_guess(self) -> None:
        guess = self._guess
        headings: dict[Any, str] = {None: "None", **{name: name for name in guess.headings}}
        for role, picker in self.roles.items():
            _offer(picker, headings, guess.choices.columns.get(role))
        for name, picker in self.settings.items():
            _offer(picker, _SETTINGS[name][1], getattr(guess.choices, name))
        _offer(self.part, {name: name for name in guess.parts}, guess.choices.part)
        text = guess.choices.columns.get(ColumnRole.TEXT)
        widest = guess.headings.index(text) if text in guess.headings else None
        _fill(self.written, guess.headings, list(guess.sample), widest)


def _offer(picker: QComboBox, options: dict[Any, str], chosen: object) -> None:
    with QSignalBlocker(picker):
        picker.clear()
        for value, title in options.items():
            picker.addItem(one_line(title, 60), value)
        picker.setCurrentIndex(list(options).index(chosen) if chosen in options else 0)


def _grid(name: str) -> QTableWidget:
    grid = named(name, QTableWidget())
    grid.setStyleSheet("QTableView::item { padding: 0 9px; }")  # in line with the headings
    grid.setWordWrap(False)
    grid.setShowGrid(False)
    grid.setTabKeyNavigation(False)
    grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    grid.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
    grid.verticalHeader().hide()
    grid.verticalHeader().setDefaultSectionSize(int(grid.fontMetrics().height() * 1.5))
    grid.horizontalHeader().setFont(font(0.92, bold=True))
    grid.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    grid.setFixedHeight(int(grid.fontMetrics().height() * 8.6))
    return grid


def _fill(grid: QTableWidget, headings: tuple[str, ...], rows: list[tuple[str, ...]], widest: int | None) -> None:
    grid.clear()
    grid.setColumnCount(len(headings))
    grid.setRowCount(len(rows))
    grid.setHorizontalHeaderLabels([one_line(name, 40) for name in headings])
    for line, cells in enumerate(rows):
        for place, cell in enumerate(cells):
            grid.setItem(line, place, QTableWidgetItem(one_line(cell, 200 if place == widest else 40)))
    header = grid.horizontalHeader()
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    if widest is not None and len(headings) <= len(_RESULT) + 1:
        header.setSectionResizeMode(widest, QHeaderView.ResizeMode.Stretch)


def _as_memory(row: ExternalMemory | Skipped) -> tuple[str, ...]:
    if isinstance(row, Skipped):
        return (f"Skipped {row.where}: {row.reason}",)
    times = (phrases.date_and_time(time) if time else "–" for time in (row.created, row.expires))
    return row.text, ", ".join(row.owners) or "–", *times, "–" if row.importance is None else f"{row.importance:.2f}"
