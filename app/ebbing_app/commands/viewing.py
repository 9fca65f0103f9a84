"""Commands that need Qt, which is loaded only when they run."""

import os
from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.formats.importing import detect, is_ebbing_store
from ebbing.model.errors import InvalidInputError
from ebbing_app.qt_start import require_display, start_qt
from ebbing_app.terminal import FILE, say


@click.command("open")
@click.argument("path", type=FILE, required=False)
def open_window(path: Path | None) -> None:
    """Open the window."""
    # A bad file is reported where the command was typed, before any window appears.
    if path and is_ebbing_store(path):
        Engine.open(path).close()
    elif path:
        detect(path)
    require_display()
    application = start_qt()
    from ebbing_ui.shell.running import run_window

    run_window(application, path)


@click.command()
@click.argument("path", type=FILE)
@click.argument("folder", type=FILE)
@click.option("--dark", is_flag=True, help="Use the dark theme.")
def screenshot(path: Path, folder: Path, dark: bool) -> None:
    """Save each view of the window in FOLDER, as <view>.png. Needs no display."""
    with closing(Engine.open(path)) as engine:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        start_qt()
        from ebbing_ui.shell.screenshots import save_views

        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
        for file in save_views(engine, folder, dark=dark):
            say(str(file))


COMMANDS = (screenshot,)
