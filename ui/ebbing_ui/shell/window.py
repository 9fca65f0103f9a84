"""The main window, and which store it shows."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent, QFont
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.service.locations import Location, TableChoices, demo_path
from ebbing.service.stores import OpenStore
from ebbing_ui.shell.actions import SAVE_FILTER, every_command, saved_filters
from ebbing_ui.shell.help import about, shortcut_sheet
from ebbing_ui.shell.menus import Menus
from ebbing_ui.shell.palette import Palette
from ebbing_ui.shell.sidebar import application_icon
from ebbing_ui.shell.store_opener import StoreOpener
from ebbing_ui.shell.store_page import StorePage
from ebbing_ui.shell.views import TITLED, VIEWS
from ebbing_ui.shell.welcome import Welcome
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.tasks import Tasks
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import Label

_SMALLEST_POINTS = 10.0
_INVITATION = "Drop a file or a folder here: an Ebbing store, another product's, or any table. Or look around the demo."


class Window(QMainWindow):
    closed = Signal()

    def __init__(self, preferences: Preferences) -> None:
        _set_up_application()
        super().__init__()
        self.desk: StorePage | None = None
        self.preferences = preferences
        self.theme = Theme(self, preferences.text("theme"))
        self.tasks = Tasks(self)
        self.doorway: StoreOpener = StoreOpener(self, self.tasks, preferences)
        self.doorway.opened.connect(self._arrive)
        self.doorway.failed.connect(self._fail)
        self.doorway.notice.connect(self._notify)
        self.setAcceptDrops(True)
        self.welcome = Welcome(self.open_path)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(self._pages)
        self.drop_hint = Label(scale=1.4, bold=True)
        self.drop_hint.setObjectName("drop-hint")
        self.drop_hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.drop_hint.setParent(self)
        self.drop_hint.hide()
        self.setWindowIcon(application_icon())
        self.menus = Menus(self)
        self.close_store()
        self.setMinimumSize(1120, 620)
        room = self.screen().availableSize()
        self.resize(min(1440, room.width()), min(900, room.height()))
        self.restoreGeometry(preferences.layout("geometry"))

    def open_path(self, location: Location, choices: TableChoices | None = None) -> None:
        self.doorway.open(location, choices)

    def open_demo(self) -> None:
        self.doorway.open_demo()

    def show_store(self, store: OpenStore, view: str = VIEWS[0].title) -> StorePage:
        self._drop_desk()
        desk = self.desk = StorePage(store, self.theme, self.preferences, view)
        self._pages.addWidget(desk)
        self._pages.setCurrentWidget(desk)
        desk.setFocus()
        self.setWindowTitle(f"{one_line(store.name)} – Ebbing")
        desk.close_requested.connect(self.close_store)
        desk.keys_bar.store_requested.connect(self.open_path)
        workspace, saved = desk.workspace, desk.top_bar.saved_filters
        saved.aboutToShow.connect(lambda: self.menus.fill(saved, [SAVE_FILTER, *saved_filters(self)]))
        for signal in (workspace.filter_changed, desk.view_changed):
            signal.connect(self.menus.enable_what_is_possible)
        self.menus.enable_what_is_possible()
        if external := store.external:
            workspace.import_requested.connect(lambda: self.doorway.offer_import(external.source))
            workspace.columns_requested.connect(lambda: self.doorway.correct_columns(external.source))
            if external.source.paths:
                self.preferences.note_recent(Path(external.source.location).absolute())
        else:
            workspace.import_requested.connect(self.doorway.choose_to_import)
            self.preferences.set("last_store", str(store.path))
            self.preferences.note_recent(store.path)
            self.doorway.import_target = None if store.path == demo_path() else store.path
        return desk

    def close_store(self) -> None:
        self._drop_desk()
        self.setWindowTitle("Ebbing")
        self._welcome("No store is open", _INVITATION)
        self.menus.enable_what_is_possible()

    def choose_theme(self, choice: str) -> None:
        self.theme.choose(choice)
        self.preferences.set("theme", choice)

    def reset_layout(self) -> None:
        self.preferences.forget_layout()
        if self.desk:
            self.desk.workspace.layout_reset.emit()

    def show_palette(self) -> None:
        possible = (found for found in every_command(self) if found[1].possible(self))
        Palette(self, self.theme, possible, lambda command: command.run(self)).open()

    def show_shortcuts(self) -> None:
        shortcut_sheet(self).open()

    def show_about(self) -> None:
        about(self).open()

    def start_tour(self) -> None:
        if self.desk and self.desk.workspace.shows_demo:
            self.desk.tour.start()
        else:
            self.preferences.set("toured", "")
            self.open_demo()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if path := _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the sender delete it
            event.accept()
            self.drop_hint.say(f"Drop to open {one_line(path.name, 60)}")
            self.drop_hint.setGeometry(self._pages.geometry())
            self.drop_hint.raise_()
            self.drop_hint.show()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.drop_hint.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self.drop_hint.hide()
        if path := _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.open_path(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preferences.set("geometry", self.saveGeometry())
        self.preferences.save()
        self.hide()  # at once, though a change may still be waiting for a lock
        self.tasks.close()
        self._drop_desk()
        self.closed.emit()

    def _arrive(self, store: OpenStore) -> None:
        """The store that was open last time comes back at the view it was left on."""
        left_on = self.preferences.text("view").replace("Erasure", "Privacy")  # its name in version 0.1.0
        resumed = self.desk is None and left_on in TITLED and str(store.path) == self.preferences.text("last_store")
        desk = self.show_store(store, left_on if resumed else VIEWS[0].title)
        if not self.preferences.text("toured"):
            desk.loaded.connect(desk.offer_tour)

    def _drop_desk(self) -> None:
        if self.desk:
            self.desk.workspace.close()
            self._pages.removeWidget(self.desk)
            self.desk.deleteLater()
            self.desk = None

    def _welcome(self, title: str, advice: str) -> None:
        self.welcome.explain(title, advice, ("Open the demo", self.open_demo), ("Open…", self.doorway.choose_to_open))
        self.welcome.offer_recent(self.preferences.recent)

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
