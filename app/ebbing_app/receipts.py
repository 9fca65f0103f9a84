"""Printing and saving erasure receipts."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ebbing.erasure.receipt import Receipt
from ebbing.erasure.receipt_builder import ONLY_A_COPY
from ebbing.model.display import one_line
from ebbing.output_files import write_output
from ebbing.privacy.pages import copy_lines, receipt_page, withheld_lines
from ebbing_app import terminal
from ebbing_app.outputs import write_pdf
from ebbing_app.terminal import say
from ebbing_app.timestamps import note_receipt


def print_receipt(receipt: Receipt) -> None:
    say(receipt.summary)
    for check in receipt.document["checks"]:
        say(f"  {'ok' if check['passed'] else 'NO'}  {check['name']}: {check['detail']}")
    if ONLY_A_COPY in receipt.document.get("limits", ()):
        say(ONLY_A_COPY)
    for lead, lines in (("Withheld", withheld_lines(receipt)), ("Remaining copy", copy_lines(receipt))):
        for line in lines:
            say(f"{lead}: {one_line(line, 2_000)}")


def save_receipt(receipt: Receipt, file: Path | None, pdf: Path | None, *, quietly: bool = False) -> None:
    note_receipt(receipt, file)
    if file:
        write_output(file, receipt.to_json())
        say(f"The receipt is in {file}.", error=quietly)
    if pdf:
        write_pdf(receipt_page(receipt), pdf, receipt.document["reference"] or "Erasure receipt")
        say(f"Its PDF is in {pdf}.", error=quietly)


def report_receipts(
    receipts: Sequence[Receipt], file: Path | None, pdf: Path | None, finish: str, *, as_json: bool, many: bool = False
) -> None:
    """Exits with 1 unless they are all complete. `finish` is the command that would finish them."""
    if as_json:
        terminal.print_json([receipt.document for receipt in receipts] if many else receipts[0].document)
    else:
        for receipt in receipts:
            print_receipt(receipt)
    for earlier in receipts[:-1]:
        note_receipt(earlier, None)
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
