"""The commands' names, summaries and examples. Listing them loads none of their code, nor the engine."""

import tomllib
from functools import cache
from importlib import import_module
from typing import NamedTuple

import click

from ebbing_app.reminder import reminding
from ebbing_resources import read_text


class CommandEntry(NamedTuple):
    section: str
    module: str
    summary: str
    attended: bool = False


_FILE = tomllib.loads(read_text("commands.toml"))
ENTRIES = {
    name: CommandEntry(title, **entry) for title, rows in _FILE["commands"].items() for name, entry in rows.items()
}
FIRST_STEPS: list[str] = _FILE["help"]["first"]
EXAMPLES: list[str] = _FILE["help"]["examples"].splitlines()
_MOST_EXAMPLES = 5


@cache
def load(name: str) -> click.Command:
    module = import_module(f"ebbing_app.commands.{ENTRIES[name].module}")
    command: click.Command = next(command for command in module.COMMANDS if command.name == name)
    _complete(command, f"ebbing {name}")
    return command


def epilog(examples: list[str]) -> str:
    # \b keeps click from rewrapping the paragraph.
    return "\n  ".join(["\b\nExamples:", *examples]) if examples else ""


def _complete(command: click.Command, words: str) -> None:
    """Give it, and each command under it, its examples and the reminder to save a recovery file."""
    if command.callback and not isinstance(command, click.Group):
        command.callback = reminding(words, command.callback)
    command.epilog = epilog([line for line in EXAMPLES if f"{line} ".startswith(f"{words} ")][:_MOST_EXAMPLES])
    for name, member in command.commands.items() if isinstance(command, click.Group) else ():
        member.short_help = member.get_short_help_str(limit=200)  # wrapped in the group's list, not cut off
        _complete(member, f"{words} {name}")
