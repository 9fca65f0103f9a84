"""The main window: its menus, and which store it shows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QFont, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStackedWidget

from ebbing.engine.engine import Engine
from ebbing.formats.table_guess import TableChoices
from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.transfer.locating import Location
from ebbing_ui.shell import opening
from ebbing_ui.shell.desk import VIEWS, Desk
from ebbing_ui.shell.doorway import Doorway
from ebbing_ui.shell.sidebar import application_icon
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.tasks import Tasks
from ebbing_ui.state.theme import CHOICES, Theme
from ebbing_ui.widgets.basics import EmptyState
from ebbing_ui.widgets.dialogs import choose_file, choose_folder

_SMALLEST_POINTS = 10.0
_INVITATION = "Drop a file or a folder here: an Ebbing store, another product's, or any table. Or look around the demo."


class Window(QMainWindow):
    closed = Signal()

    def __init__(self, preferences: Preferences) -> None:
        _set_up_application()
        super().__init__()
        self.desk: Desk | None = None
        self.preferences = preferences
        self.theme = Theme(self, preferences.text("theme"))
        self.tasks = Tasks(self)
        self.doorway = Doorway(self, self.tasks, preferences)
        self.doorway.opened.connect(self.show_store)
        self.doorway.failed.connect(self._fail)
        self.doorway.notice.connect(self._notify)
        self.setAcceptDrops(True)
        self.welcome = EmptyState()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(self._pages)
        self.setWindowTitle("Ebbing")
        self.setWindowIcon(application_icon())
        self._add_menus()
        self._welcome("No store is open", _INVITATION)
        self.setMinimumSize(1120, 620)
        room = self.screen().availableSize()
        self.resize(min(1440, room.width()), min(900, room.height()))
        self.restoreGeometry(preferences.layout("geometry"))

    def open_path(self, location: Location, choices: TableChoices | None = None) -> None:
        self.doorway.open(location, choices)

    def open_demo(self) -> None:
        self.doorway.open_demo()

    def show_store(self, engine: Engine) -> Desk:
        self._close_store()
        self.desk = Desk(engine, self.theme, self.preferences)
        self._pages.addWidget(self.desk)
        self._pages.setCurrentWidget(self.desk)
        self.desk.setFocus()
        self.setWindowTitle(f"{one_line(engine.name)} – Ebbing")
        workspace = self.desk.workspace
        if visit := workspace.visit:
            workspace.import_requested.connect(lambda: self.doorway.offer_import(visit.source))
            workspace.columns_requested.connect(lambda: self.doorway.correct_columns(visit.source))
        else:
            self.preferences.set("last_store", str(engine.path))
            self.doorway.last_governed = None if engine.path == opening.demo_path() else engine.path
        return self.desk

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the sender delete it
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.open_path(path)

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
        kinds, take = "All files (*);;Ebbing stores (*.ebbing)", self.doorway.import_from
        self._add(file, "&Open…", "Ctrl+O", lambda: choose_file(self, "Open a store", kinds, self.open_path))
        self._add(file, "Open a &folder…", "Ctrl+Shift+O", lambda: choose_folder(self, "Open a folder", self.open_path))
        self._add(file, "Open by &URL…", "", self.doorway.ask_for_address)
        self._add(file, "Open the &demo", "", self.open_demo)
        file.addSeparator()
        self._add(file, "&Import…", "Ctrl+I", lambda: choose_file(self, "Import memories", "All files (*)", take))
        self._add(file, "Import a fo&lder…", "", lambda: choose_folder(self, "Import a folder", take))
        self._add(file, "&Export…", "Ctrl+E", partial(self._on_desk, Desk.offer_export))
        self._add(file, "&Connect an agent…", "", partial(self._on_desk, Desk.offer_connection))
        file.addSeparator()
        self._add(file, "&Quit", "Ctrl+Q", self.close)
        for shown, keys in VIEWS.items():
            self._add(view, shown.title, keys, partial(self._on_desk, partial(Desk.show_view, title=shown.title)))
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

    def _welcome(self, title: str, advice: str) -> None:
        self.welcome.explain(title, advice, ("Open the demo", self.open_demo))

    def _fail(self, error: EbbingError) -> None:
        self._welcome("That did not open", str(error))
        self._notify(str(error), "red")

    def _notify(self, message: str, tone: str) -> None:
        if self.desk:
            self.desk.workspace.notice.emit(message, tone)


def _dropped_path(event: QDropEvent) -> Path | None:
    """The first file or folder of this machine. A dropped web address is never fetched."""
    return next((Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()), None)


def _set_up_application() -> None:
    # Fusion draws the same on every system, which the style sheet relies on.
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("fusion")
    readable = QFont(QApplication.font())
    readable.setPointSizeF(max(readable.pointSizeF(), _SMALLEST_POINTS))
    QApplication.setFont(readable)
