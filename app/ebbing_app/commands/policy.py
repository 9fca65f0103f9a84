"""Commands for the policy and for the sources that memories are pinned to."""

import os
import sys
from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.engine.policies import policy_versions, signed_policy
from ebbing.external.own_store import is_ebbing_store
from ebbing.model.display import counted, one_line
from ebbing.model.errors import InvalidInputError, TamperedError
from ebbing.model.moments import moment_iso
from ebbing.policy.parser import PRESETS, parse_policy, policy_text
from ebbing.policy.validation import problems_in, sound_policy
from ebbing.review import store_decisions
from ebbing.reviewer import Reviewer
from ebbing.store import Store
from ebbing_app import sweep_prompt, terminal
from ebbing_app.tables import print_table
from ebbing_app.terminal import FILE, say


def _text_of(source: Path) -> str:
    if str(source) in PRESETS:
        return policy_text(str(source))
    if not os.path.lexists(source):
        raise InvalidInputError(f"{source} does not exist, and is not a preset: {', '.join(PRESETS)}.")
    if not is_ebbing_store(source):
        return policy_text(source)
    with closing(Engine.open(source)) as engine, engine.browse() as tx:
        if signed_policy(tx.tables, tx.chain) is None:
            raise TamperedError(f"The policy in {source} is not the one that was signed.")
        return policy_versions(tx.tables, tx.chain)[-1].text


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
    text = _text_of(source)
    problems = problems_in(text)
    if as_json:
        terminal.print_json({"ok": not problems, "problems": problems})
    elif problems:
        say("\n".join([*map(one_line, problems), f"{counted(len(problems), 'problem')}."]))
    else:
        checked = parse_policy(text)
        say(f"The policy {checked.name} is sound. Its kinds: {', '.join(checked.kinds)}.")
    sys.exit(1 if problems else 0)


@policy.command()
@click.argument("source", metavar="POLICY", type=FILE)
def show(source: Path) -> None:
    """Print a policy's text, to read or to edit."""
    say("\n".join(line.expandtabs(4) for line in _text_of(source).splitlines()))


@policy.command("set")
@click.argument("store", type=FILE)
@click.argument("source", metavar="POLICY", type=FILE)
@click.option("--dry-run", is_flag=True, help="List all that it would forget, and change nothing.")
@sweep_prompt.spare_option
@sweep_prompt.yes_option
@terminal.reviewer_option
def set_policy(store: Path, source: Path, dry_run: bool, spare: tuple[str, ...], yes: bool, reviewer: str) -> None:
    """Sign a preset or a TOML file as STORE's policy, creating STORE if need be.

    It first lists what the policy would forget and, on a terminal, asks.
    """
    chosen, existed = str(source) if str(source) in PRESETS else source, store.exists()
    text = policy_text(chosen)
    trial = sound_policy(text)
    sweep_prompt.refuse_in_dry_run(spare, dry_run=dry_run)
    with closing(Engine.open(store, create=not dry_run, policy=None if existed else chosen, signer=reviewer)) as engine:
        if dry_run:
            sweep_prompt.show_policy_preview(engine, trial, in_full=True)
            return
        person = Reviewer(engine, reviewer)
        sweep_prompt.keep(person, engine, spare)
        if existed:
            sweep_prompt.before_signing(person, engine, trial, ask=not yes)
        version = store_decisions.set_policy(engine, person.name, text) if existed else 1
    say(f"Signed version {version} of the policy in {store}.")


@policy.command()
@click.argument("store", type=FILE)
@terminal.json_option
def history(store: Path, as_json: bool) -> None:
    """List who signed each version of STORE's policy."""
    with closing(Engine.open(store)) as engine, engine.browse() as tx:
        versions = policy_versions(tx.tables, tx.chain)
    rows = [(entry.version, moment_iso(entry.signed_at), entry.signed_by) for entry in versions]
    if as_json:
        terminal.print_json_array(dict(zip(("version", "at", "by"), row, strict=True)) for row in rows)
    else:
        print_table(
            ("VERSION", "SIGNED (UTC)", "BY"), [(n, terminal.minute(at), by or "at creation") for n, at, by in rows]
        )


@click.command()
@click.argument("store", type=FILE)
@click.argument("path", type=FILE, required=False)
@click.option("--scope", required=True, help="The scope whose memories are pinned to them.")
@click.option("--set", "one", nargs=2, metavar="NAME VERSION", help="One source, instead of a PATH.")
@terminal.encoding_option
def sources(store: Path, path: Path | None, scope: str, one: tuple[str, str] | None, encoding: str | None) -> None:
    """Update sources' versions from a CSV file, or from a folder by content hash."""
    if (path is None) == (one is None):
        raise InvalidInputError("Give either a PATH or --set NAME VERSION.")
    with Store(Engine.open(store)) as opened:
        if one:
            opened.set_source_version(scope, *one)
            say(f"{one_line(one[0])} is at version {one_line(one[1])}.")
        elif path:
            changed = opened.update_sources(scope, path, encoding=encoding)
            say("\n".join([*map(one_line, changed), f"{counted(len(changed), 'source')} new or changed."]))


COMMANDS = (policy, sources)
