"""Every way in which a store comes into the window, or its memories leave it."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ebbing.engine.engine import Engine, store_path
from ebbing.formats.foreign import Source
from ebbing.formats.table_guess import TableChoices
from ebbing.model.display import one_line
from ebbing.model.progress import Progress
from ebbing.transfer.importing import import_memories
from ebbing.transfer.locating import Location, check_outside, locate, short_name
from ebbing.transfer.report import ImportReport
from ebbing_ui.shell import opening
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.tasks import Failed, Tasks
from ebbing_ui.transfer.columns_dialog import ColumnsQuestion
from ebbing_ui.transfer.import_dialog import ImportQuestion, show_report
from ebbing_ui.transfer.questions import AddressQuestion
from ebbing_ui.widgets.dialogs import choose_file, choose_folder
from ebbing_ui.widgets.encoding import asking_for_encoding
from ebbing_ui.widgets.working import Working

_IMPORT_STOPPED = "The import was stopped. What it had added stays; import again to add the rest."


class Doorway(QObject):
    opened = Signal(object)  # an Engine, which whoever hears of it must close
    failed = Signal(object)
    notice = Signal(str, str)

    def __init__(self, window: QWidget, tasks: Tasks, preferences: Preferences) -> None:
        super().__init__(window)
        self.last_governed: Path | None = None  # where an import is offered to go
        self._window = window
        self._tasks = tasks
        self._preferences = preferences

    def open(self, location: Location, choices: TableChoices | None = None) -> None:
        name = one_line(location.name, 60) if isinstance(location, Path) else "the database"
        failed = self._or_with_encoding(partial(self.open, location))
        self._open(f"Opening {name}", lambda progress: opening.open_or_ask(location, choices, progress), failed)

    def choose_to_open(self, *, folder: bool = False) -> None:
        if folder:
            choose_folder(self._window, "Open a folder", self.open)
        else:
            choose_file(self._window, "Open a store", "All files (*);;Ebbing stores (*.ebbing)", self.open)

    def choose_to_import(self, *, folder: bool = False) -> None:
        if folder:
            choose_folder(self._window, "Import a folder", self.import_from)
        else:
            choose_file(self._window, "Import memories", "All files (*)", self.import_from)

    def open_demo(self) -> None:
        self._open("Building the demo", opening.open_demo)

    def ask_for_address(self) -> None:
        question = AddressQuestion(self._window, self._preferences.text("last_address"))

        def found(source: Source) -> None:
            question.accept()
            self._preferences.set("last_address", source.location)
            self._visit(source)

        def start() -> None:
            url = question.url
            Working(question, "Connecting").run(self._tasks, lambda _: locate(url), found, question.fail)

        question.ask_and_wait(start)

    def correct_columns(self, source: Source) -> None:
        ColumnsQuestion(self._window, self._tasks, source, "Open").ask_for_source(self._visit)

    def import_from(self, location: Location, choices: TableChoices | None = None) -> None:
        def recognised(source: Source) -> None:
            if source.table:
                ColumnsQuestion(self._window, self._tasks, source, "Next").ask_for_source(self.offer_import)
            else:
                self.offer_import(source)

        failed = self._or_with_encoding(partial(self.import_from, location))
        Working(self._window, "Looking at it").run(self._tasks, lambda _: locate(location, choices), recognised, failed)

    def _or_with_encoding(self, again: Callable[[TableChoices], None]) -> Failed:
        return asking_for_encoding(
            self._window, self._tasks, lambda encoding: again(TableChoices(encoding=encoding)), self.failed.emit
        )

    def offer_import(self, source: Source) -> None:
        stem = Path(short_name(source)).stem if source.paths else "imported"
        question = ImportQuestion(self._window, source, self.last_governed or Path.home() / f"{stem}.ebbing")

        def start() -> None:
            store, scope = store_path(question.store.text()), question.scope.text().strip() or None
            owners, reviewer = question.owners_as_scopes.isChecked(), self._preferences.reviewer
            unchecked = question.unchecked.isChecked()

            def work(progress: Progress) -> ImportReport:
                check_outside(source, store)
                with closing(Engine.open(store, create=True)) as engine:
                    return import_memories(
                        engine, source, scope, progress, owners_as_scopes=owners, reviewer=reviewer, unchecked=unchecked
                    )

            def show(report: ImportReport | None) -> None:
                question.accept()
                self._tasks.change(
                    lambda: Engine.open(store), lambda found: self._imported(found, report), self.failed.emit
                )

            Working(question, "Importing").run(self._tasks, work, show, question.fail, lambda: show(None))

        question.ask_and_wait(start)

    def _imported(self, engine: Engine, report: ImportReport | None) -> None:
        self.opened.emit(engine)
        self.notice.emit(*((report.summary, "green") if report else (_IMPORT_STOPPED, "amber")))
        if report:
            show_report(self._window, report)

    def _visit(self, source: Source) -> None:
        self._open(f"Opening {one_line(short_name(source), 60)}", lambda progress: opening.visit(source, progress))

    def _open(self, title: str, work: Callable[[Progress], Engine | Source], failed: Failed | None = None) -> None:
        def arrived(found: Engine | Source) -> None:
            if isinstance(found, Engine):
                self.opened.emit(found)
            else:
                self.correct_columns(found)

        Working(self._window, title).run(self._tasks, work, arrived, failed or self.failed.emit)
