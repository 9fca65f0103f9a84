"""Every way in which a store comes into the window, or its memories leave it."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ebbing import home
from ebbing.engine.engine import Engine, store_path
from ebbing.external.location import Location, check_outside, locate, short_name
from ebbing.external.own_store import is_ebbing_store
from ebbing.external.source import ExternalSource
from ebbing.external.store import ExternalStore
from ebbing.external.tables.choices import TableChoices
from ebbing.model.display import one_line
from ebbing.model.errors import StoreFileError
from ebbing.model.progress import Progress
from ebbing.transfer.import_report import ImportReport
from ebbing.transfer.importer import import_memories
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.tasks import Failed, Tasks
from ebbing_ui.transfer.columns_dialog import ColumnsDialog
from ebbing_ui.transfer.dialogs import AddressDialog
from ebbing_ui.transfer.import_dialog import ImportDialog, show_report
from ebbing_ui.widgets.dialogs import choose_file, choose_folder
from ebbing_ui.widgets.encoding_dialog import asking_for_encoding
from ebbing_ui.widgets.progress_dialog import ProgressDialog

_PATIENCE_SECONDS = 1.0


def visit(source: ExternalSource, progress: Progress) -> ExternalStore:
    return ExternalStore(source, progress, timeout=_PATIENCE_SECONDS)


def open_or_ask(
    location: Location, choices: TableChoices | None, progress: Progress
) -> Engine | ExternalStore | ExternalSource:
    """A table that cannot be read without a person's choice comes back unopened."""
    if is_ebbing_store(location):
        return Engine.open(location)
    source = locate(location, choices)
    return source if source.table and source.table.ambiguities else visit(source, progress)


def demo_path() -> Path:
    return (home.data_folder() / "demo.ebbing").absolute()


def open_demo(progress: Progress) -> Engine:
    path = demo_path()
    if not path.exists():
        from ebbing.demo.builder import build_demo  # it loads all that agents use, which looking does not need

        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise StoreFileError(f"The folder {path.parent} cannot be made: {error.strerror}.") from error
        build_demo(path, progress=progress)
    return Engine.open(path)


_IMPORT_STOPPED = "The import was stopped. What it had added stays; import again to add the rest."


class StoreOpener(QObject):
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
        self._open(f"Opening {name}", lambda progress: open_or_ask(location, choices, progress), failed)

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
        self._open("Building the demo", open_demo)

    def ask_for_address(self) -> None:
        question = AddressDialog(self._window, self._preferences.text("last_address"))

        def found(source: ExternalSource) -> None:
            question.accept()
            self._preferences.set("last_address", source.location)
            self._visit(source)

        def start() -> None:
            url = question.url
            ProgressDialog(question, "Connecting").run(self._tasks, lambda _: locate(url), found, question.fail)

        question.ask_and_wait(start)

    def correct_columns(self, source: ExternalSource) -> None:
        ColumnsDialog(self._window, self._tasks, source, "Open").ask_for_source(self._visit)

    def import_from(self, location: Location, choices: TableChoices | None = None) -> None:
        def recognised(source: ExternalSource) -> None:
            if source.table:
                ColumnsDialog(self._window, self._tasks, source, "Next").ask_for_source(self.offer_import)
            else:
                self.offer_import(source)

        failed = self._or_with_encoding(partial(self.import_from, location))
        ProgressDialog(self._window, "Looking at it").run(
            self._tasks, lambda _: locate(location, choices), recognised, failed
        )

    def _or_with_encoding(self, again: Callable[[TableChoices], None]) -> Failed:
        return asking_for_encoding(
            self._window, self._tasks, lambda encoding: again(TableChoices(encoding=encoding)), self.failed.emit
        )

    def offer_import(self, source: ExternalSource) -> None:
        stem = Path(short_name(source)).stem if source.paths else "imported"
        question = ImportDialog(self._window, source, self.last_governed or Path.home() / f"{stem}.ebbing")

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

            ProgressDialog(question, "Importing").run(self._tasks, work, show, question.fail, lambda: show(None))

        question.ask_and_wait(start)

    def _imported(self, engine: Engine, report: ImportReport | None) -> None:
        self.opened.emit(engine)
        self.notice.emit(*((report.summary, "green") if report else (_IMPORT_STOPPED, "amber")))
        if report:
            show_report(self._window, report)

    def _visit(self, source: ExternalSource) -> None:
        self._open(f"Opening {one_line(short_name(source), 60)}", lambda progress: visit(source, progress))

    def _open(
        self,
        title: str,
        work: Callable[[Progress], Engine | ExternalStore | ExternalSource],
        failed: Failed | None = None,
    ) -> None:
        def arrived(found: Engine | ExternalStore | ExternalSource) -> None:
            if isinstance(found, Engine | ExternalStore):
                self.opened.emit(found)
            else:
                self.correct_columns(found)

        ProgressDialog(self._window, title).run(self._tasks, work, arrived, failed or self.failed.emit)
