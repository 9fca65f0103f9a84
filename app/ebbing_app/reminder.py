"""The reminder to save a recovery file, which follows a command on standard error."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

# The window and `key show` say it their own way, and `mcp` says it as it starts.
_SILENT = ("open", "key", "mcp", "demo")


def reminding(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def run(*positional: Any, **arguments: Any) -> None:
        command(*positional, **arguments)
        if isinstance(store := arguments.get("store") or arguments.get("path"), Path):
            remind(store)

    return command if name.split()[1] in _SILENT else run


def remind(store: Path) -> None:
    # Imported here, so that listing the commands does not load the engine.
    from ebbing.compliance.keys.reminder import reminder, scopes_at_risk
    from ebbing.demo.scopes import is_demo_scope
    from ebbing_app.terminal import say

    scopes = scopes_at_risk(store)
    if scopes is not None and not (scopes and all(map(is_demo_scope, scopes))):
        say(reminder(store), error=True)
