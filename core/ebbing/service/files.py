"""Saving files where the user asks, but never over a database."""

from collections.abc import Iterable
from pathlib import Path

from ebbing.model.errors import InvalidInputError
from ebbing.output_files import check_output, write_output

__all__ = ["check_output", "check_outputs", "write_output"]


def check_outputs(*outputs: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Raise unless each can be written, and none is another of them or one of the inputs."""
    taken = {file.resolve() for file in inputs}
    for file in filter(None, outputs):
        check_output(file)
        if file.resolve() in taken:
            raise InvalidInputError(f"{file} cannot be written: another option names the same file.")
        taken.add(file.resolve())
