"""This account's name and folders, and saving files where the user asks, but never over a database."""

from collections.abc import Iterable
from pathlib import Path

from ebbing.home import account_name, config_folder, data_folder
from ebbing.model.errors import InvalidInputError
from ebbing.output_files import check_output, write_output

__all__ = ["account_name", "check_output", "config_folder", "data_folder", "write_output"]


def check_outputs(*outputs: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Raise unless each can be written, and none is another of them or one of the inputs."""
    taken = {file.resolve() for file in inputs}
    for file in filter(None, outputs):
        check_output(file)
        if file.resolve() in taken:
            raise InvalidInputError(f"{file} cannot be written: another option names the same file.")
        taken.add(file.resolve())


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Make a folder, and those above it, unless it exists."""
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
