"""The commands' names, summaries and examples. Listing them loads none of their code, nor the engine."""

import tomllib
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click

from ebbing_resources import read_text


class CommandEntry(NamedTuple):
    section: str
    module: str
    summary: str
    interactive: bool = False


_FILE = tomllib.loads(read_text("commands.toml"))
ENTRIES = {
    name: CommandEntry(title, **entry) for title, rows in _FILE["commands"].items() for name, entry in rows.items()
}
FIRST_STEPS: list[str] = _FILE["help"]["first"]
EXAMPLES: list[str] = _FILE["help"]["examples"].splitlines()
_MOST_EXAMPLES = 5
# The window and `key show` give the reminder their own way, and `mcp` gives it as it starts.
_WITHOUT_NOTICES = ("open", "key", "mcp", "demo")
_FOR_OFFICERS = ("request", "hold", "receipts", "access", "people", "verify", "review", "list", "stats", "backups")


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
    """Give it, and each command under it, its examples and the notices that follow it."""
    if command.callback and not isinstance(command, click.Group):
        command.callback = _with_notices(words.split()[1], command.callback)
    command.epilog = epilog([line for line in EXAMPLES if f"{line} ".startswith(f"{words} ")][:_MOST_EXAMPLES])
    for name, member in command.commands.items() if isinstance(command, click.Group) else ():
        member.short_help = member.get_short_help_str(limit=200)  # wrapped in the group's list, not cut off
        _complete(member, f"{words} {name}")


def _with_notices(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def run(*positional: Any, **arguments: Any) -> None:
        command(*positional, **arguments)
        if isinstance(store := arguments.get("store") or arguments.get("path"), Path):
            from ebbing_app import notices  # it loads the engine

            notices.note_missing_recovery_file(store)
            if name in _FOR_OFFICERS:
                notices.note_reappearances(store)

    return command if name in _WITHOUT_NOTICES else run
