"""What follows a command on standard error: a missing recovery file, and new memories about erased people."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

# The window and `key show` say it their own way, and `mcp` says it as it starts.
_SILENT = ("open", "key", "mcp", "demo")
_FOR_OFFICERS = ("request", "hold", "receipts", "access", "people", "verify", "review", "list", "stats", "backups")


def reminding(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def run(*positional: Any, **arguments: Any) -> None:
        command(*positional, **arguments)
        if isinstance(store := arguments.get("store") or arguments.get("path"), Path):
            remind(store)
            if name.split()[1] in _FOR_OFFICERS:
                tell_of_erased_people(store)

    return command if name.split()[1] in _SILENT else run


def tell_of_erased_people(store: Path) -> None:
    from ebbing.service.holds import reappearance_notice, reappearances_at
    from ebbing_app.terminal import quoted, say

    if notice := reappearance_notice(reappearances_at(store)):
        say(f"{notice} To see which, run: ebbing erased {quoted(store)}", error=True)


def remind(store: Path) -> None:
    # Imported here, so that listing the commands does not load the engine.
    from ebbing.service.keys import recovery_reminder
    from ebbing_app.terminal import say

    if reminder := recovery_reminder(store):
        say(reminder, error=True)
