"""Commands that check a store, and exit with 1 if it fails."""

import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from ebbing.audit import verifying
from ebbing.engine.engine import Engine
from ebbing.model.checks import checked_name
from ebbing.model.display import one_line
from ebbing.review.custody import accept_history
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say


@click.command()
@click.argument("store", type=FILE)
@click.option("--accept", is_flag=True, help="Accept a cut or rolled-back history, so that agents can go on.")
@terminal.reviewer_option
@terminal.json_option
def verify(store: Path, accept: bool, reviewer: str, as_json: bool) -> None:
    """Check every signature and the audit chain, and name each bad row."""
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        result = verifying.verify(engine, progress)
        if accept and result.needs_acceptance:
            accept_history(engine, checked_name(reviewer, "The reviewer's name"))
            say("The history is accepted as it now stands.", error=True)
            result = verifying.verify(engine, progress)
    if as_json:
        terminal.print_json({"ok": result.ok, **asdict(result)})
    else:
        for problem in result.problems:
            say(one_line(str(problem)))
        say(result.summary)
        if result.anchor_note:
            say(result.anchor_note)
        if result.needs_acceptance:
            say("Agents are stopped. If you know why the history changed, accept it with --accept.")
    sys.exit(0 if result.ok else 1)


COMMANDS = (verify,)
