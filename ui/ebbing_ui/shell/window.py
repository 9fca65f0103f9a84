"""The main window: its menus, and which store it shows."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QActionGroup, QCloseEvent, QFont, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStackedWidget

from ebbing.engine.engine import Engine
from ebbing.formats.foreign import Format
from ebbing.formats.importing import ImportReport
from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing_ui.shell import opening
from ebbing_ui.shell.desk import VIEWS, Desk
from ebbing_ui.shell.import_dialog import ImportQuestion, show_skipped
from ebbing_ui.shell.sidebar import application_icon
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.tasks import Tasks
from ebbing_ui.state.theme import CHOICES, Theme
from ebbing_ui.widgets.basics import EmptyState
from ebbing_ui.widgets.dialogs import choose_file

_SMALLEST_POINTS = 10.0


class Window(QMainWindow):
    closed = Signal()

    def __init__(self, preferences: Preferences) -> None:
        _set_up_application()
        super().__init__()
        self.desk: Desk | None = None
        self.preferences = preferences
        self.theme = Theme(self, preferences.text("theme"))
        self.tasks = Tasks(self)
        self.welcome = EmptyState()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(self._pages)
        self.setWindowTitle("Ebbing")
        self.setWindowIcon(application_icon())
        self._add_menus()
        self._welcome("No store is open", "Open one from the File menu, or look around the demo.")
        self.setMinimumSize(1120, 620)
        room = self.screen().availableSize()
        self.resize(min(1440, room.width()), min(900, room.height()))
        self.restoreGeometry(preferences.layout("geometry"))

    def open_path(self, path: Path) -> None:
        def opened(found: Engine | Format) -> None:
            if isinstance(found, Engine):
                self.show_store(found)
            else:
                self._offer_import(path, found)

        self.tasks.change(lambda: opening.open_or_recognise(path), opened, self._fail)

    def open_demo(self) -> None:
        progress = self._progress()
        self.tasks.change(lambda: opening.open_demo(progress), self.show_store, self._fail)

    def show_store(self, engine: Engine) -> Desk:
        self._close_store()
        self.desk = Desk(engine, self.theme, self.preferences)
        self._pages.addWidget(self.desk)
        self._pages.setCurrentWidget(self.desk)
        self.desk.setFocus()
        self.setWindowTitle(f"{one_line(engine.path.name)} – Ebbing")
        self.preferences.set("last_store", str(engine.path))
        return self.desk

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preferences.set("geometry", self.saveGeometry())
        self.preferences.save()
        self.hide()  # at once, though a change may still be waiting for a lock
        self.tasks.close()
        self._close_store()
        self.closed.emit()

    def _close_store(self) -> None:
        if self.desk:
            self.desk.workspace.close()
            self._pages.removeWidget(self.desk)
            self.desk.deleteLater()
            self.desk = None

    def _add_menus(self) -> None:
        file, view = self.menuBar().addMenu("&File"), self.menuBar().addMenu("&View")
        stores, anything = "Ebbing stores (*.ebbing);;All files (*)", "All files (*)"
        self._add(file, "&Open…", "Ctrl+O", lambda: choose_file(self, "Open a store", stores, self.open_path))
        self._add(file, "&Import…", "Ctrl+I", lambda: choose_file(self, "Import memories", anything, self.open_path))
        self._add(file, "Open the &demo", "", self.open_demo)
        file.addSeparator()
        self._add(file, "&Quit", "Ctrl+Q", self.close)
        for number, shown in enumerate(VIEWS, 1):
            self._add(
                view, shown.title, f"Ctrl+{number}", partial(self._on_desk, partial(Desk.show_view, title=shown.title))
            )
        view.addSeparator()
        self._add(view, "&Search", "Ctrl+F", partial(self._on_desk, Desk.focus_search))
        themes, group = view.addMenu("&Theme"), QActionGroup(self)
        for choice in CHOICES:
            action = group.addAction(themes.addAction(choice.capitalize(), partial(self._choose_theme, choice)))
            action.setCheckable(True)
            action.setChecked(choice == self.theme.choice)

    def _add(self, menu: QMenu, title: str, keys: str, run: Callable[[], object]) -> None:
        action = menu.addAction(title)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: run())

    def _on_desk(self, action: Callable[[Desk], object]) -> None:
        if self.desk:
            action(self.desk)

    def _choose_theme(self, choice: str) -> None:
        self.theme.choose(choice)
        self.preferences.set("theme", choice)

    def _offer_import(self, source: Path, found: Format) -> None:
        store = Path.home() / f"{source.stem}.ebbing"
        if self.desk and self.desk.workspace.engine.path != opening.demo_path():
            store = self.desk.workspace.engine.path
        question = ImportQuestion(self, source, found, store)

        def start() -> None:
            target, scope, progress = Path(question.store.text()), question.scope.text(), self._progress()
            self.tasks.change(lambda: opening.import_into(target, source, scope, progress), imported, question.fail)

        def imported(outcome: tuple[Engine, ImportReport]) -> None:
            engine, report = outcome
            question.accept()
            self.show_store(engine).workspace.notice.emit(report.summary, "green")
            if report.skipped:
                show_skipped(self, report)

        question.ask_and_wait(start)

    def _progress(self) -> Progress:
        def show(step: str, done: int, total: int) -> None:
            message = f"{step}… {done:,}" if done else f"{step}…"
            self.welcome.explain(message)
            if self.desk:
                self.desk.workspace.notice.emit(message, "accent")

        return self.tasks.progress(show, threading.Event())

    def _welcome(self, title: str, advice: str) -> None:
        self.welcome.explain(title, advice, ("Open the demo", self.open_demo))

    def _fail(self, error: EbbingError) -> None:
        self._welcome("That did not open", str(error))
        if self.desk:
            self.desk.workspace.warn(str(error))


def _set_up_application() -> None:
    # Fusion draws the same on every system, which the style sheet relies on.
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("fusion")
    readable = QFont(QApplication.font())
    readable.setPointSizeF(max(readable.pointSizeF(), _SMALLEST_POINTS))
    QApplication.setFont(readable)
