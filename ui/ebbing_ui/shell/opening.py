"""Getting a store ready for the window. All of this runs off the GUI thread."""

from pathlib import Path

from ebbing import home
from ebbing.demo.building import build_demo
from ebbing.engine.engine import Engine
from ebbing.formats.foreign import Format
from ebbing.formats.importing import DEFAULT_SCOPE, ImportReport, detect, import_memories, is_ebbing_store
from ebbing.model.errors import StoreFileError
from ebbing.model.progress import Progress


def open_or_recognise(path: Path) -> Engine | Format:
    return Engine.open(path) if is_ebbing_store(path) else detect(path)


def demo_path() -> Path:
    return (home.data_folder() / "demo.ebbing").absolute()


def open_demo(progress: Progress) -> Engine:
    path = demo_path()
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise StoreFileError(f"The folder {path.parent} cannot be made: {error.strerror}.") from error
        build_demo(path, progress=progress)
    return Engine.open(path)


def import_into(store: Path, source: Path, scope: str, progress: Progress) -> tuple[Engine, ImportReport]:
    found = detect(source)
    engine = Engine.open(store, create=True)
    try:
        return engine, import_memories(engine, source, found, scope.strip() or DEFAULT_SCOPE, progress)
    except BaseException:
        engine.close()
        raise
