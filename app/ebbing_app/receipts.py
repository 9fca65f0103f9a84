"""Printing, saving and timestamping erasure receipts."""

import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ebbing import Receipt
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.service import receipts as service
from ebbing.service.files import account_name, write_output
from ebbing.service.stores import open_store
from ebbing_app import terminal
from ebbing_app.terminal import say


def save_receipt(receipt: Receipt, file: Path | None, pdf: Path | None, *, quietly: bool = False) -> None:
    _issued().append((receipt, file))
    if file:
        write_output(file, receipt.to_json())
        say(f"The receipt is in {file}.", error=quietly)
    if pdf:
        from ebbing_ui.privacy.documents import save_receipt_pdf  # it needs Qt

        save_receipt_pdf(receipt, pdf)
        say(f"Its PDF is in {pdf}.", error=quietly)


def report_receipts(
    receipts: Sequence[Receipt], file: Path | None, pdf: Path | None, finish: str, *, as_json: bool, many: bool = False
) -> None:
    """Exits with 1 unless they are all complete. `finish` is the command that would finish them."""
    if as_json:
        terminal.print_json([receipt.document for receipt in receipts] if many else receipts[0].document)
    else:
        for receipt in receipts:
            say(service.receipt_text(receipt))
    _issued().extend((earlier, None) for earlier in receipts[:-1])
    if receipts:
        save_receipt(receipts[-1], file, pdf, quietly=as_json)
    if (file or pdf) and (others := ", ".join(str(receipt.document["erasure"]) for receipt in receipts[:-1])):
        say(f"That is the last erasure's. Save the others with `ebbing receipts STORE NUMBER`: {others}.", error=True)
    if any(copy["kind"] == "backup" for receipt in receipts for copy in receipt.document.get("copies", ())):
        say("To erase it from the backups too, run `ebbing backups` with --scrub.", error=True)
    statuses = {receipt.document["status"] for receipt in receipts}
    if any(receipt.undecided for receipt in receipts):
        say("To complete it, run it again with --take ID, --spare ID, --take-possible or --spare-possible.", error=True)
    elif "incomplete" in statuses:
        say(f"To finish, run: {finish}", error=True)
    elif any(receipt.waits_on_names for receipt in receipts):
        say(f"Erase what bears the name, with --scope or --id. Then run: {finish}", error=True)
    elif "partial" in statuses:
        say("The rest is erased when the hold is released, with `ebbing hold release`.", error=True)
    if statuses - {"complete"}:
        sys.exit(1)


def timestamp_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add --timestamp to a command that takes a `path` and a `receipt_file`.

    The authority is asked last, once every receipt is printed and saved.
    """

    @click.option("--timestamp", "url", metavar="URL", help="Then have this RFC 3161 authority timestamp the receipt.")
    @wraps(command)
    def run(url: str | None, **arguments: Any) -> None:
        if url is not None:
            service.authority_url(url)  # so that a bad one stops the command before it erases
        place = arguments["path"]
        store = place if not arguments.get("keys_lost") and service.can_record_timestamps(place) else None
        if url and not (store or arguments["receipt_file"]) and (arguments.get("yes") or arguments.get("finish")):
            raise InvalidInputError("This store cannot keep a timestamp. Add --receipt FILE, and it goes beside that.")
        status: object = 0
        try:
            command(**arguments)
        except SystemExit as stop:  # an erasure that is not complete has a receipt all the same
            status = stop.code
        if url and not _issued():
            say("There is no receipt to timestamp, so nothing was sent.", error=True)
        signer = arguments.get("reviewer") or account_name()
        done = [_stamp(receipt, file, store, signer, url) for receipt, file in _issued()]
        if status or not all(done):
            sys.exit(status if isinstance(status, int) and status else 1)

    return run


def _issued() -> list[tuple[Receipt, Path | None]]:
    """The receipts that the running command has given out, each with its file."""
    return click.get_current_context().meta.setdefault("ebbing.receipts", [])  # type: ignore[no-any-return]


def _stamp(receipt: Receipt, file: Path | None, store: Path | None, signer: str, url: str | None) -> bool:
    """Returns False if it failed. With no URL, it only saves a timestamp that the store already has."""
    try:
        if store and (url or file):
            with open_store(store) as opened:
                if url:
                    service.timestamp_receipt(opened, signer, receipt, url)
                stamp = service.stored_timestamp(opened, receipt)
            if stamp and file:
                service.save_timestamp(stamp, file)
        else:
            stamp = service.timestamp_receipt_file(receipt, file, url) if url and file else None
    except EbbingError as error:
        if store:
            again = f"ebbing receipts {terminal.quoted(store)} {receipt.document['erasure']} --timestamp URL"
        else:
            again = f"ebbing timestamp {terminal.quoted(file)} URL"
        say(f"{error}\nThe receipt itself stands. To try again, run: {again}", error=True)
        return False
    if stamp:
        say(f"Its timestamp of {stamp.when} is in {service.timestamp_file(file) if file else store}.", error=True)
    return True
