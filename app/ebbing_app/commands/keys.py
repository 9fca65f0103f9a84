"""Commands for a store's keys."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import click

from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import Moment, moment_iso
from ebbing.service import key_files
from ebbing.service.key_files import MAX_PASSPHRASE_BYTES, passphrase_in
from ebbing.service.keys import (
    AFTER_ROTATION,
    GRANTABLE,
    KeyStatus,
    enrol_reviewer,
    key_status,
    request_enrolment,
    withdraw_reviewer,
)
from ebbing.service.locations import Location
from ebbing.service.receipts import read_public_key
from ebbing.service.stores import open_store
from ebbing.service.transfer import CustomPolicyError, adopt_store
from ebbing_app.path_options import LOCATION, say_skipped
from ebbing_app.terminal import FILE, json_option, print_json, print_table, progress_bar, reviewer_option, say, write

store_argument = click.argument("store", type=FILE)
file_argument = click.argument("file", type=FILE)
passphrase_option = click.option(
    "--passphrase-file",
    type=click.File("rb"),
    help="Read the passphrase from this file's first line, or with - from standard input, instead of asking.",
)


@click.group()
def key() -> None:
    """Show, rotate, recover and share a store's keys."""


@key.command()
@store_argument
@json_option
def show(store: Path, as_json: bool) -> None:
    """Show where STORE's keys are, and who may sign."""
    with open_store(store) as opened:
        found = key_status(opened)
    if as_json:
        print_json(_document(found))
    else:
        _describe(found)
    sys.exit(1 if found.problem else 0)


@key.command()
@click.argument("store", type=LOCATION, required=False)
@click.option("--id", "key_id", metavar="KEY", help="The key that a receipt names. By default, the owner's.")
def public(store: Location | None, key_id: str | None) -> None:
    """Print the public key that checks STORE's receipts, as PEM.

    For another product's store, or with no STORE, it is this account's key for erasures in place.
    """
    pem, withdrawn = key_files.receipt_key(store, key_id)
    write(pem)
    if withdrawn:
        say("This key was withdrawn. Trust only those of its receipts that the store lists.", error=True)


@key.command()
@store_argument
@reviewer_option
def rotate(store: Path, reviewer: str) -> None:
    """Start a new write key. Agents on other accounts stop until they import a new credential."""
    with open_store(store) as opened:
        opened.reviewer(reviewer).rotate_write_key()
        say(f"The write key is now {key_status(opened).write_keys[-1].key}. {AFTER_ROTATION}")


@key.command("export", short_help="Save a recovery file.")
@store_argument
@file_argument
@passphrase_option
def export_recovery(store: Path, file: Path, passphrase_file: BinaryIO | None) -> None:
    """Save this account's keys and ledger in FILE, a recovery file with a passphrase."""
    with open_store(store) as opened:
        key_files.check_export(opened, file, credential=False)
        key_files.export_recovery(opened, file, _passphrase(passphrase_file, new=True))
    say(f"Saved {file}. Keep it away from this machine, and apart from its passphrase.")


@key.command(short_help="Save a credential for an agent on another account.")
@store_argument
@file_argument
@passphrase_option
def issue(store: Path, file: Path, passphrase_file: BinaryIO | None) -> None:
    """Save a credential in FILE, with which an agent on another account can write but never decide."""
    with open_store(store) as opened:
        key_files.check_export(opened, file, credential=True)
        key_files.issue_credential(opened, file, _passphrase(passphrase_file, new=True))
    say(f"Saved {file}. On the agent's account, install it with `ebbing key import`, or name it in EBBING_KEYS_FILE.")


@key.command("import", short_help="Install a recovery file, a credential or an admission file.")
@store_argument
@file_argument
@passphrase_option
@click.option("--replace", is_flag=True, help="Set aside keys on this account that differ from the file's.")
def import_keys(store: Path, file: Path, passphrase_file: BinaryIO | None, replace: bool) -> None:
    """Install a recovery file, an agent's credential or an admission file on this account."""
    with open_store(store) as opened:
        read = key_files.load_key_file(opened, file)
        passphrase = _passphrase(passphrase_file, new=False) if read.needs_passphrase else ""
        try:
            say(key_files.import_keys(opened, read, passphrase, replace=replace).summary)
        except key_files.DifferentKeysError as error:
            raise InvalidInputError(f"{error} To use the file's instead, add --replace.") from None


@key.command(short_help="Ask to become a reviewer.")
@store_argument
@file_argument
def request(store: Path, file: Path) -> None:
    """Make a review key on this account, and save its public half in FILE for STORE's owner to enrol."""
    with open_store(store) as opened:
        key_id = request_enrolment(opened, file)
    say(f"Saved {file}. Send it to the store's owner, and confirm by phone or in person that its id is {key_id}.")


@key.command()
@store_argument
@click.argument("public_key", metavar="PUBLIC.pem", type=FILE)
@file_argument
@click.option("--name", required=True, help="Whose key it is.")
@click.option(
    "--role",
    "roles",
    required=True,
    multiple=True,
    type=click.Choice([role.value for role in GRANTABLE]),
    help="What it may sign. Repeat for more.",
)
@reviewer_option
def enrol(store: Path, public_key: Path, file: Path, name: str, roles: tuple[str, ...], reviewer: str) -> None:
    """Let another reviewer's key sign, or change its roles. FILE is the admission file to send back."""
    with open_store(store) as opened:
        key_id = enrol_reviewer(opened, reviewer, read_public_key(public_key), name, roles, file)
    say(f"Enrolled the key {key_id}. Send {file} to {one_line(name)}, who installs it with `ebbing key import`.")


@key.command()
@store_argument
@click.argument("key_id", metavar="KEY")
@click.option("--rotate", "rotating", is_flag=True, help="Also start a new write key, which they will not get.")
@reviewer_option
def withdraw(store: Path, key_id: str, rotating: bool, reviewer: str) -> None:
    """Stop an enrolled KEY from signing. What it has signed stands."""
    with open_store(store) as opened:
        withdraw_reviewer(opened, reviewer, key_id, rotate=rotating)
    kept = "Its holder can still write as an agent does, until you run `ebbing key rotate`."
    say(f"Withdrawn, and the write key is rotated. {AFTER_ROTATION}" if rotating else f"Withdrawn. {kept}")


@click.command()
@click.argument("old", type=FILE)
@store_argument
@click.option("--policy", metavar="POLICY", help="A preset or a TOML file for the new store. By default, OLD's preset.")
@click.option("--keep-policy", is_flag=True, help="Use OLD's own policy, which you have read, though it is no preset.")
@reviewer_option
@json_option
def adopt(old: Path, store: Path, policy: str | None, keep_policy: bool, reviewer: str, as_json: bool) -> None:
    """Copy the memories of OLD, whose keys are lost, into STORE, marked as unverified.

    Creates STORE if need be and never changes OLD. No confirmation or grant is carried over.
    """
    if policy and keep_policy:
        raise InvalidInputError("Give --policy or --keep-policy, not both.")
    with open_store(old) as opened, progress_bar() as progress:
        try:
            report = adopt_store(opened, store, reviewer, progress, policy=policy, keep_policy=keep_policy)
        except CustomPolicyError as error:
            raise InvalidInputError(
                f"{error} Read it with `ebbing policy show`, then add --keep-policy, or choose another with --policy."
            ) from None
    if as_json:
        print_json({**report.counts(), "skipped": list(map(asdict, report.skipped))})
        return
    for row in report.skipped:
        say_skipped(row)
    say("\n".join([report.summary, *report.notes]))


def _passphrase(file: BinaryIO | None, *, new: bool) -> str:
    if file is None:
        return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True))
    return passphrase_in(file.read(MAX_PASSPHRASE_BYTES + 1))


def _describe(found: KeyStatus) -> None:
    say(found.account)
    made = _day(found.recovery.made) if found.recovery else "none made"
    say(f"\nStore id       {found.store}")
    say(f"Keys           {'looked for in ' if found.problem else ''}{found.location}")
    say(f"Review key     {found.own_key or 'none on this account'}")
    say(f"Anchor         {found.anchor}")
    say(f"Ledger         {found.ledger if found.has_ledger else 'none on this account'}")
    if found.roles:
        say(f"Recovery file  {made}")
    if keys := found.write_keys:
        say()
        rows = ((key.key, _day(key.since), "current" if key is keys[-1] else "retired") for key in keys)
        print_table(("WRITE KEY", "SINCE", "STATE"), rows)
    if people := found.reviewers:
        say()
        print_table(
            ("REVIEW KEY", "SINCE", "ROLES", "NAME"), ((p.key, _day(p.since), p.powers, p.title) for p in people)
        )
    if found.recovery_warning:
        say(f"\n{found.recovery_warning} Use `ebbing key export`.")


def _document(found: KeyStatus) -> dict[str, object]:
    recovery = found.recovery
    return {
        "store": found.store,
        "location": found.location,
        "problem": found.problem,
        "key": found.own_key,
        "roles": found.roles,
        "write_keys": [
            {"key": key.key, "since": _iso(key.since), "current": key is found.write_keys[-1]}
            for key in found.write_keys
        ],
        "reviewers": [{**person._asdict(), "since": _iso(person.since)} for person in found.reviewers],
        "anchor": str(found.anchor),
        "ledger": str(found.ledger) if found.has_ledger else None,
        "recovery": {"made": _iso(recovery.made), "missing_entries": recovery.missing} if recovery else None,
    }


def _iso(moment: Moment | None) -> str | None:
    return None if moment is None else moment_iso(moment)


def _day(moment: Moment | None) -> str:
    return (_iso(moment) or "")[:10]


COMMANDS = (key, adopt)
