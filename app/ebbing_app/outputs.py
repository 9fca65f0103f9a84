"""The files that a command is asked to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from ebbing.model.errors import InvalidInputError
from ebbing.output_files import check_output
from ebbing_app.qt_start import start_qt


def check_outputs(*outputs: Path | None, inputs: Iterable[Path] = ()) -> None:
    taken = {file.resolve() for file in inputs}
    for file in filter(None, outputs):
        check_output(file)
        if file.resolve() in taken:
            raise InvalidInputError(f"{file} cannot be written: another option names the same file.")
        taken.add(file.resolve())


def prepare_outputs(file: Path | None, pdf: Path | None) -> None:
    """Before work that cannot be repeated."""
    check_outputs(file, pdf)
    if pdf:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        start_qt()


def write_pdf(page: str, path: Path, footer: str, *, private: bool = False) -> None:
    from ebbing_ui.privacy.documents import save_pdf

    save_pdf(page, path, footer, private=private)
