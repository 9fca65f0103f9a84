"""Timestamping receipts from the command line. The authority is asked last, once every receipt is printed and saved."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import wraps
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult

import click

from ebbing.engine.engine import Engine
from ebbing.erasure.receipt import Receipt
from ebbing.external.own_store import is_ebbing_store
from ebbing.home import account_name
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.privacy import timestamps
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say

_NOTED = "ebbing.receipts"

certificate_option = click.option(
    "--certificate",
    metavar="ROOT.pem",
    type=FILE,
    help="Check its timestamp against this certificate, which you trust.",
)


def note_receipt(receipt: Receipt, file: Path | None) -> None:
    """Tells `timestamp_option` of a receipt that the running command gives out."""
    click.get_current_context().meta.setdefault(_NOTED, []).append((receipt, file))


def timestamp_option(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that takes a `store` or a `path`, and a `receipt_file`."""

    @click.option("--timestamp", "url", metavar="URL", help="Then have this RFC 3161 authority timestamp the receipt.")
    @wraps(command)
    def run(url: str | None, **arguments: Any) -> None:
        authority = None if url is None else timestamps.authority_url(url)
        place = arguments.get("store") or arguments["path"]
        store = place if not arguments.get("keys_lost") and is_ebbing_store(place) else None
        if authority and not (store or arguments["receipt_file"]) and (arguments.get("yes") or arguments.get("finish")):
            raise InvalidInputError("This store cannot keep a timestamp. Add --receipt FILE, and it goes beside that.")
        status: object = 0
        try:
            command(**arguments)
        except SystemExit as stop:  # an erasure that is not complete has a receipt all the same
            status = stop.code
        noted = click.get_current_context().meta.get(_NOTED, [])
        if authority and not noted:
            say("There is no receipt to timestamp, so nothing was sent.", error=True)
        signer = arguments.get("reviewer") or account_name()
        done = [_stamp(receipt, file, store, signer, authority) for receipt, file in noted]
        if status or not all(done):
            sys.exit(status if isinstance(status, int) and status else 1)

    return run


def print_timestamp_check(receipt: Receipt, file: Path, certificate: Path | None) -> bool:
    """False if it failed."""
    check = timestamps.check_timestamp(receipt, file, certificate)
    say(check.text)
    return check.passed is not False


def _stamp(receipt: Receipt, file: Path | None, store: Path | None, signer: str, authority: SplitResult | None) -> bool:
    """With no authority, it only saves a timestamp that the store already has."""
    try:
        if store and (authority or file):
            with closing(Engine.open(store)) as engine:
                if authority:
                    timestamps.timestamp_in_store(engine, signer, receipt, authority)
                stamp = timestamps.stored_timestamp(engine, receipt)
            if stamp and file:
                timestamps.save_timestamp(stamp, file)
        else:
            stamp = timestamps.timestamp_beside(receipt, file, authority) if authority and file else None
    except EbbingError as error:
        again = (
            f"ebbing receipts {terminal.quoted(store)} {receipt.document['erasure']} --timestamp URL"
            if store
            else f"ebbing timestamp {terminal.quoted(file)} URL"
        )
        say(f"{error}\nThe receipt itself stands. To try again, run: {again}", error=True)
        return False
    if stamp:
        say(f"Its timestamp of {stamp.when} is in {timestamps.timestamp_file(file) if file else store}.", error=True)
    return True
