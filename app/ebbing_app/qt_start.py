"""Starting Qt for the window or a PDF file, or saying what it lacks. Left to itself it aborts the process."""

import importlib
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ebbing.model.errors import EbbingError, MissingExtraError
from ebbing.service.files import check_outputs
from ebbing.service.setup import switch_off_telemetry

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_INSTALL = (
    "On Debian or Ubuntu, install Qt's system libraries with:\n"
    "  sudo apt-get install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_WITHOUT = "The other commands work without a window; see `ebbing --help`."


class WindowUnavailableError(EbbingError):
    pass


def require_qt() -> None:
    if not (find_spec("PySide6") and find_spec("pyqtgraph")):
        raise MissingExtraError(
            "The window, screenshots and PDF files need Qt, and this Ebbing was installed without it. "
            "To add it, install ebbing[window]. Nothing was changed."
        )


def require_display() -> None:
    chosen = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    if sys.platform not in ("win32", "darwin") and not chosen:
        raise WindowUnavailableError(
            "There is no display to open the window on (DISPLAY and WAYLAND_DISPLAY are not set).\n"
            "Run this on a desktop or over `ssh -X`, or save the views as pictures:\n"
            f"  ebbing demo demo.ebbing && ebbing screenshot demo.ebbing pictures\n{_WITHOUT}"
        )


def import_qt() -> None:
    require_qt()
    try:
        importlib.import_module("PySide6.QtWidgets")
    except ImportError as error:
        raise WindowUnavailableError(f"Qt cannot be loaded: {error}\n{_INSTALL}\n{_WITHOUT}") from error


def start_qt() -> "QApplication":
    import_qt()
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler
    from PySide6.QtWidgets import QApplication

    switch_off_telemetry()  # the window loads the model on a worker, beside Qt's own threads
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing

    def pass_on(kind: QtMsgType, context: object, message: str) -> None:
        # Without a display there is no window manager, and Qt says so at every resize.
        if not message.startswith("This plugin does not support"):
            sys.stderr.write(f"{message}\n")

    def explain_fatal(kind: QtMsgType, context: object, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            place = os.environ.get("QT_QPA_PLATFORM") or os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
            sys.stderr.write(
                f"Error: Qt cannot open a window on the display {place!r}. Either that display is not running, "
                f"or a system library is missing.\n{_INSTALL}\n{_WITHOUT}\n"
            )
            sys.stderr.flush()
            os._exit(2)  # Qt calls abort() as soon as this handler returns

    qInstallMessageHandler(explain_fatal)
    application = QApplication(["ebbing"])
    qInstallMessageHandler(pass_on)
    application.setApplicationName("Ebbing")
    application.setDesktopFileName("ebbing")
    return application


def prepare_outputs(file: Path | None, pdf: Path | None) -> None:
    """Check the output files, and start Qt for a PDF, before work that cannot be repeated."""
    check_outputs(file, pdf)
    if pdf:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        start_qt()


def prepare_output(file: Path | None) -> None:
    """The same for one file, which is a PDF if it ends in .pdf."""
    prepare_outputs(None, file) if file and file.suffix.lower() == ".pdf" else check_outputs(file)


def write_pdf(page: str, path: Path, footer: str, *, private: bool = False) -> None:
    from ebbing_ui.privacy.documents import save_pdf

    save_pdf(page, path, footer, private=private)
