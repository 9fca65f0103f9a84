"""Commands for backups, and for copies that have fallen behind the ledger."""

import sys
from contextlib import closing
from pathlib import Path

import click

from ebbing.compliance import backups as known
from ebbing.compliance import replaying, restoring
from ebbing.engine.engine import Engine
from ebbing.model.checks import checked_name
from ebbing.model.display import counted
from ebbing.model.moments import moment_iso
from ebbing_app import terminal
from ebbing_app.tables import print_table
from ebbing_app.terminal import FILE, say

_store = click.argument("store", type=FILE)


@click.command()
@_store
@click.argument("file", type=FILE)
def backup(store: Path, file: Path) -> None:
    """Copy STORE to FILE while it is in use."""
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        known.back_up(engine, file, progress)
    say(f"Backed up to {file}. The keys are not in it; `ebbing key export` saves a recovery file.")


@click.command()
@_store
@click.argument("file", type=FILE)
@terminal.reviewer_option
def restore(store: Path, file: Path, reviewer: str) -> None:
    """Put the backup FILE in STORE's place, replaying later erasures, rejections, revocations and holds."""
    with terminal.progress_bar() as progress:
        done = restoring.restore(store, file, checked_name(reviewer, "The reviewer's name"), progress=progress)
    say(done.summary)


@click.command()
@_store
@click.option("--scrub", is_flag=True, help="Erase from each of them what has been erased since it was made.")
@click.option("--forget", metavar="FILE", type=FILE, help="Take a backup that you destroyed off the list.")
@terminal.reviewer_option
@terminal.json_option
def backups(store: Path, scrub: bool, forget: Path | None, reviewer: str, as_json: bool) -> None:
    """List STORE's known backups. Exits with 1 if one may still hold erased data."""
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        if forget:
            known.forget_backup(engine, forget)
        proved = True
        for entry in known.backups(engine) if scrub else ():
            if entry.missed:
                done = known.scrub_backup(engine, checked_name(reviewer, "The reviewer's name"), entry.path, progress)
                say(f"{entry.path}: {done.summary}", error=as_json)
                if not done.proved:
                    proved = False
                    say(f"A check failed, so {entry.path} may still hold erased text.", error=True)
        listed = known.backups(engine)
    rows = [{"path": str(b.path), "made": moment_iso(b.made), "state": b.state} for b in listed]
    if as_json:
        terminal.print_json_array(rows)
    else:
        print_table(
            ("MADE (UTC)", "BACKUP", "STATE"), ((terminal.minute(r["made"]), r["path"], r["state"]) for r in rows)
        )
        say(f"{counted(len(rows), 'backup')}.")
    sys.exit(1 if not proved or any(entry.missed or entry.problem for entry in listed) else 0)


@click.command()
@_store
@terminal.reviewer_option
def replay(store: Path, reviewer: str) -> None:
    """Bring an old copy of a store up to date with the ledger."""
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        done = replaying.bring_up_to_date(engine, checked_name(reviewer, "The reviewer's name"), progress)
    say(done.summary)
    if not done.proved:
        say(f"An erasure is incomplete. To finish, run: ebbing erase {terminal.quoted(store)} --finish", error=True)
        sys.exit(1)


COMMANDS = (backup, restore, backups, replay)
