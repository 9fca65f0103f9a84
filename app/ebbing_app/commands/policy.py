"""Commands for the policy and for the sources that memories are pinned to."""

import sys
from pathlib import Path

import click

from ebbing.model.display import counted, one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import moment_iso
from ebbing.service import policy as service
from ebbing.service.stores import OpenStore, open_store
from ebbing_app import sweep_prompt, terminal
from ebbing_app.terminal import FILE, print_table, say


@click.group()
def policy() -> None:
    """Check, show or sign a policy.

    POLICY is a TOML file, a store, or a preset: assistant, regulated or forgetful.
    """


@policy.command()
@click.argument("source", metavar="POLICY", type=FILE)
@terminal.json_option
def check(source: Path, as_json: bool) -> None:
    """Name every problem in a policy, and exit with 1 if there is one."""
    text = service.read_policy(source)
    problems = service.problems_in(text)
    if as_json:
        terminal.print_json({"ok": not problems, "problems": problems})
    elif problems:
        say("\n".join([*map(one_line, problems), f"{counted(len(problems), 'problem')}."]))
    else:
        checked = service.parse_policy(text)
        say(f"The policy {checked.name} is sound. Its kinds: {', '.join(checked.kinds)}.")
    sys.exit(1 if problems else 0)


@policy.command()
@click.argument("source", metavar="POLICY", type=FILE)
def show(source: Path) -> None:
    """Print a policy's text, to read or to edit."""
    say("\n".join(line.expandtabs(4) for line in service.read_policy(source).splitlines()))


@policy.command("set")
@terminal.store_argument
@click.argument("source", metavar="POLICY", type=FILE)
@click.option("--dry-run", is_flag=True, help="List all that it would forget, and change nothing.")
@sweep_prompt.spare_option
@sweep_prompt.yes_option
@terminal.reviewer_option
def set_policy(path: Path, source: Path, dry_run: bool, spare: tuple[str, ...], yes: bool, reviewer: str) -> None:
    """Sign a preset or a TOML file as STORE's policy, creating STORE if need be.

    It first lists what the policy would forget and, on a terminal, asks.
    """
    chosen, existed = service.preset_or_file(source), path.exists()
    text = service.policy_text(chosen)
    trial = service.sound_policy(text)
    sweep_prompt.refuse_in_dry_run(spare, dry_run=dry_run)
    with open_store(path) if existed or dry_run else service.create_store(path, reviewer, chosen) as store:
        if dry_run:
            sweep_prompt.show_policy_preview(store, trial, in_full=True)
            return
        reviewer = store.reviewer(reviewer).name  # so that an account that cannot sign is told first
        sweep_prompt.spare(store, reviewer, spare)
        if existed:
            sweep_prompt.confirm_signing(store, reviewer, trial, ask=not yes)
        version = service.sign_policy(store, reviewer, text) if existed else 1
    say(f"Signed version {version} of the policy in {path}.")


@policy.command()
@terminal.pass_store
@terminal.json_option
def history(store: OpenStore, as_json: bool) -> None:
    """List who signed each version of STORE's policy."""
    versions, _ = service.policy_history(store)
    rows = [(entry.version, moment_iso(entry.signed_at), entry.signed_by) for entry in versions]
    if as_json:
        terminal.print_json_array(dict(zip(("version", "at", "by"), row, strict=True)) for row in rows)
    else:
        print_table(
            ("VERSION", "SIGNED (UTC)", "BY"), [(n, terminal.minute(at), by or "at creation") for n, at, by in rows]
        )


@click.command()
@terminal.store_argument
@click.argument("source", metavar="[PATH]", type=FILE, required=False)
@click.option("--scope", required=True, help="The scope whose memories are pinned to them.")
@click.option("--set", "one", nargs=2, metavar="NAME VERSION", help="One source, instead of a PATH.")
@terminal.encoding_option
def sources(path: Path, source: Path | None, scope: str, one: tuple[str, str] | None, encoding: str | None) -> None:
    """Update sources' versions from a CSV file, or from a folder by content hash."""
    if (given := one or source) is None or (one and source):
        raise InvalidInputError("Give either a PATH or --set NAME VERSION.")
    with open_store(path) as store:
        say("\n".join(service.update_sources(store, scope, given, encoding)))


COMMANDS = (policy, sources)
