"""Getting a store ready for the window. All of this runs off the GUI thread."""

from pathlib import Path

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.formats.foreign import Source
from ebbing.formats.own_store import is_ebbing_store
from ebbing.formats.table_guess import TableChoices
from ebbing.model.errors import StoreFileError
from ebbing.model.progress import Progress
from ebbing.transfer.locating import Location, locate
from ebbing.transfer.visiting import Visit

_PATIENCE_SECONDS = 1.0


def visit(source: Source, progress: Progress) -> Visit:
    return Visit(source, progress, patience=_PATIENCE_SECONDS)


def open_or_ask(location: Location, choices: TableChoices | None, progress: Progress) -> Engine | Source:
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
        from ebbing.demo.building import build_demo  # it loads all that agents use, which looking does not need

        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise StoreFileError(f"The folder {path.parent} cannot be made: {error.strerror}.") from error
        build_demo(path, progress=progress)
    return Engine.open(path)
