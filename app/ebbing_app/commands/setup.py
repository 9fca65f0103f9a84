"""Commands for setting Ebbing up on a machine."""

import subprocess
import sys
from importlib.metadata import version

import click
from click.shell_completion import get_completion_class

from ebbing.model.display import counted
from ebbing.model.errors import MissingExtraError
from ebbing.service.error_log import log_file
from ebbing.service.setup import Finding, Severity, diagnose
from ebbing_app import terminal
from ebbing_app.qt_start import WindowUnavailableError, require_display, require_qt, start_qt
from ebbing_app.terminal import print_table, say

_DISPLAY_SECONDS = 60


@click.command()
@click.option("--try-display", is_flag=True, hidden=True)
@terminal.json_option
def doctor(try_display: bool, as_json: bool) -> None:
    """Try out the folders, SQLite, the keyring, the display and the embedding model. It contacts nothing.

    Exits with 1 on a problem. "limited" means that Ebbing works, without that part.
    """
    if try_display:
        say(start_qt().platformName())
        return
    checks = diagnose(_display)
    problems = sum(check.status is Severity.PROBLEM for check in checks)
    log = str(log_file()) if log_file().is_file() else None
    if as_json:
        listed = [check._asdict() for check in checks]
        terminal.print_json({"ok": not problems, "version": version("ebbing"), "checks": listed, "error_log": log})
    else:
        print_table(("CHECK", "RESULT", "DETAIL"), checks)
        if log:
            say(f"Unexpected errors are logged in {log}.")
        say(f"Ebbing {version('ebbing')}: {counted(problems, 'problem') if problems else 'no problems'}.")
    sys.exit(1 if problems else 0)


def _display() -> Finding:
    try:
        require_qt()
        require_display()
    except MissingExtraError:
        return Severity.LIMITED, "Qt is not installed, so there is no window and no PDF. ebbing[window] adds it."
    except WindowUnavailableError:
        return Severity.LIMITED, "There is no display, so the window cannot open. Every other command works."
    # In a process of its own, which Qt ends if it cannot start.
    command = [sys.executable, *([] if getattr(sys, "frozen", False) else ["-m", "ebbing_app"]), "doctor"]
    try:
        trial = subprocess.run(
            [*command, "--try-display"], capture_output=True, text=True, errors="replace", timeout=_DISPLAY_SECONDS
        )
    except subprocess.TimeoutExpired:
        return Severity.PROBLEM, f"The display did not answer within {_DISPLAY_SECONDS} seconds."
    if trial.returncode:
        return Severity.PROBLEM, " ".join(trial.stderr.removeprefix("Error: ").split()) or "Qt crashed as it started."
    if (platform := trial.stdout.strip()) in ("offscreen", "minimal"):
        return Severity.LIMITED, f"Qt starts, but QT_QPA_PLATFORM={platform} shows no window."
    return Severity.OK, f"Qt starts, on {platform}."


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and files at the Tab key.

    \b
    Save it where the shell will read it:
      bash  ~/.local/share/bash-completion/completions/ebbing
      zsh   _ebbing, in a folder on $fpath
      fish  ~/.config/fish/completions/ebbing.fish
    """
    completer = get_completion_class(shell)
    assert completer
    terminal.write(completer(context.find_root().command, {}, "ebbing", "_EBBING_COMPLETE").source())


COMMANDS = (doctor, completion)
