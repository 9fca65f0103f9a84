"""The files that a command is asked to write."""

import os
from pathlib import Path

from ebbing.service.files import check_outputs
from ebbing_app.qt_start import start_qt


def prepare_outputs(file: Path | None, pdf: Path | None) -> None:
    """Before work that cannot be repeated."""
    check_outputs(file, pdf)
    if pdf:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        start_qt()


def write_pdf(page: str, path: Path, footer: str, *, private: bool = False) -> None:
    from ebbing_ui.privacy.documents import save_pdf

    save_pdf(page, path, footer, private=private)
