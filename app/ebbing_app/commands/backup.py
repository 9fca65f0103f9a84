"""Commands for backups, and for copies that have fallen behind the ledger."""

import sys
from pathlib import Path

import click

from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import moment_iso
from ebbing.service import backups as service
from ebbing.service.backups import ReplayPlan
from ebbing.service.stores import OpenStore, open_store
from ebbing_app import terminal
from ebbing_app.previews import change_json, change_lines, replay_json, replay_lines
from ebbing_app.terminal import FILE, print_table, say

_yes = click.option("--yes", is_flag=True, help="Go ahead, and erase permanently what the preview lists.")
_with_copies = click.option(
    "--with-copies/--without-copies",
    default=None,
    help="Also apply what was done only in copies of the store; or leave out all that may have been.",
)


@click.command()
@terminal.pass_store
@click.argument("file", type=FILE)
def backup(store: OpenStore, file: Path) -> None:
    """Copy STORE to FILE while it is in use."""
    with terminal.progress_bar() as progress:
        service.back_up(store, file, progress)
    say(f"Backed up to {file}. The keys are not in it; `ebbing key export` saves a recovery file.")


@click.command()
@terminal.store_argument
@click.argument("file", type=FILE)
@_yes
@_with_copies
@terminal.reviewer_option
@terminal.json_option
def restore(path: Path, file: Path, yes: bool, with_copies: bool | None, reviewer: str, as_json: bool) -> None:
    """Put the backup FILE in STORE's place, replaying later erasures, corrections, rejections, revocations and holds.

    If that would erase anything, it only shows a preview unless --yes is given.
    """
    plan = service.preview_restore(path, file, with_copies=with_copies)
    if _agreed(plan, yes, as_json, "Nothing was restored. Add --yes to restore."):
        with terminal.progress_bar() as progress:
            done = service.restore_backup(path, file, reviewer, plan, with_copies, progress)
        set_aside = done.set_aside and str(done.set_aside)
        _report(plan, done.summary, as_json, status="restored", erasures=done.replay.status, set_aside=set_aside)


@click.command()
@terminal.store_argument
@click.option("--scrub", is_flag=True, help="Preview erasing from each of them what has been erased since it was made.")
@_yes
@_with_copies
@click.option("--forget", metavar="FILE", type=FILE, help="Take a backup that you destroyed off the list.")
@terminal.reviewer_option
@terminal.json_option
def backups(
    path: Path, scrub: bool, yes: bool, with_copies: bool | None, forget: Path | None, reviewer: str, as_json: bool
) -> None:
    """List STORE's known backups. Exits with 1 if one may still hold erased data."""
    if not scrub and (yes or with_copies is not None):
        raise InvalidInputError("--yes, --with-copies and --without-copies go with --scrub.")
    proved, plans = True, {}
    with open_store(path) as store, terminal.progress_bar() as progress:
        if forget:
            service.forget_backup(store, forget)
        for file in (b.path for b in (service.list_backups(store) if scrub else ()) if b.needs_scrub):
            plans[file] = plan = service.preview_scrub(store, file, with_copies)
            if not (yes or as_json):
                say("\n".join([f"{file}:", *replay_lines(plan)]))
            if yes:
                done = service.scrub_backup(store, reviewer, file, progress, with_copies=with_copies, previewed=plan)
                say(f"{file}: {done.summary}", error=as_json)
                if not done.proved:
                    proved = False
                    say(f"A check failed, so {file} may still hold erased text.", error=True)
        listed = service.list_backups(store)
    rows = [{"path": str(b.path), "made": moment_iso(b.made), "state": b.state} for b in listed]
    if as_json:
        previews = {str(file): {"preview": replay_json(plan)} for file, plan in plans.items() if not yes}
        terminal.print_json_array({**row, **previews.get(row["path"], {})} for row in rows)
    else:
        cells = ((terminal.minute(row["made"]), row["path"], row["state"]) for row in rows)
        print_table(("MADE (UTC)", "BACKUP", "STATE"), cells)
        say(f"{counted(len(rows), 'backup')}.")
    if plans and not yes:
        say("Nothing was erased. Add --yes to erase permanently.", error=as_json)
    sys.exit(1 if not proved or any(entry.needs_scrub or entry.problem for entry in listed) else 0)


@click.command()
@terminal.store_argument
@_yes
@_with_copies
@terminal.reviewer_option
@terminal.json_option
def replay(path: Path, yes: bool, with_copies: bool | None, reviewer: str, as_json: bool) -> None:
    """Bring an old copy of a store up to date with the ledger.

    If that would erase anything, it only shows a preview unless --yes is given.
    """
    with open_store(path) as store, terminal.progress_bar() as progress:
        plan = service.preview_replay(store, with_copies)
        if not _agreed(plan, yes, as_json, "Nothing was changed. Add --yes to erase permanently."):
            return
        done = service.replay_ledger(store, reviewer, plan, with_copies, progress)
    _report(plan, done.summary, as_json, status=done.status)
    if not done.proved:
        say(f"An erasure is incomplete. To finish, run: ebbing erase {terminal.quoted(path)} --finish", error=True)
    if not done.proved or done.status == "unsearched":
        sys.exit(1)


@click.command()
@terminal.pass_store
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--yes", is_flag=True, help="Sign the decision. Without it, this only shows a preview.")
@terminal.reviewer_option
@terminal.json_option
def disown(store: OpenStore, ids: tuple[str, ...], yes: bool, reviewer: str, as_json: bool) -> None:
    """List what was done in copies of STORE or, with --yes, sign that it is not the store's.

    No restore, replay, scrub or import then applies it to STORE. An ID picks one change from the list.
    """
    changes = service.done_in_copies(store, ids or None)
    if yes:
        store.reviewer(reviewer).disown([change.id for change in changes])
    if as_json:
        listed = list(map(change_json, changes))
        terminal.print_json({"status": "disowned" if yes else "preview", "changes": listed})
    elif changes:
        count = counted(len(changes), "change")
        outcome = f"Disowned {count}." if yes else f"Nothing was signed. Add --yes to disown {count}."
        say("\n".join([*change_lines(changes), outcome]))
    else:
        say("The ledger has nothing from copies of this store.")


def _agreed(plan: ReplayPlan, yes: bool, as_json: bool, otherwise: str) -> bool:
    """Whether to go on. If not, it shows the preview."""
    if yes or not plan.needs_yes:
        return True
    if as_json:
        terminal.print_json({"status": "preview", **replay_json(plan)})
    else:
        say("\n".join([*replay_lines(plan), otherwise]))
    return False


def _report(plan: ReplayPlan, summary: str, as_json: bool, **outcome: object) -> None:
    if as_json:
        terminal.print_json({**outcome, "count": len(plan.erases), "left_out": len(plan.left_out), "summary": summary})
    else:
        say(summary)


COMMANDS = (backup, restore, backups, replay, disown)
