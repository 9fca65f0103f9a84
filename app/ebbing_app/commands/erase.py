"""Commands that erase, and that check the proof."""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import click

from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import number_of
from ebbing.erasure import pipeline
from ebbing.erasure.plan import check_choices
from ebbing.erasure.receipt import Receipt, is_genuine, read_public_key, read_receipt
from ebbing.erasure.receipt_builder import issued_receipts
from ebbing.erasure.selector import Choices, Selector
from ebbing.erasure.undecided import open_entries, stored_ids
from ebbing.external.location import Location, check_outside, locate
from ebbing.external.own_store import is_ebbing_store
from ebbing.keys import keyless_erasure
from ebbing.model.checks import checked_name
from ebbing.model.display import counted, one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.privacy.preview import preview_of
from ebbing_app import selector_options, terminal
from ebbing_app.outputs import prepare_outputs
from ebbing_app.path_options import LOCATION
from ebbing_app.previews import HOW_TO_DECIDE, PREVIEW_LINES, preview_json, preview_lines
from ebbing_app.receipts import print_receipt, report_receipts, save_receipt
from ebbing_app.tables import print_table
from ebbing_app.terminal import FILE, say
from ebbing_app.timestamps import certificate_option, print_timestamp_check


@click.command()
@click.argument("path", type=LOCATION)
@selector_options.target_options
@selector_options.erasure_options
@selector_options.receipt_options
@click.option("--reference", help="Your own reference for the request, printed on the receipt.")
@click.option("--finish", is_flag=True, help="Finish erasures that a crash, a hold or undecided mentions stopped.")
@click.option("--keys-lost", is_flag=True, help="Erase though the store's keys are lost. Your account signs instead.")
@click.option("--history", metavar="FILE", type=FILE, help="For mem0: its history.db, if that is kept elsewhere.")
@terminal.reviewer_option
@terminal.json_option
def erase(
    path: Location,
    yes: bool,
    receipt_file: Path | None,
    pdf: Path | None,
    reference: str | None,
    finish: bool,
    keys_lost: bool,
    history: Path | None,
    reviewer: str,
    as_json: bool,
    **aim: Any,
) -> None:
    """Preview an erasure or, with --yes, carry it out.

    Whatever derives from an erased memory is erased with it.
    """
    deciding = {name: aim[name] for name in ("take", "spare", "take_possible", "spare_possible")}
    if finish and any(aim[name] not in (None, (), {}, False, True) for name in aim.keys() - deciding.keys()):
        raise InvalidInputError("--finish takes no subject, request, scope or id.")
    selector = None if finish else Selector.of(**aim)
    reviewer = checked_name(reviewer, "The reviewer's name")
    prepare_outputs(receipt_file, pdf)
    if not is_ebbing_store(path):
        from ebbing_app import external_erasure  # loads every reader

        source = locate(path)
        if keys_lost:
            raise InvalidInputError("--keys-lost is for Ebbing's own stores only.")
        check_outside(source, receipt_file, pdf)
        if selector is None:
            raise external_erasure.refuse_to_finish(source)
        if not yes:
            external_erasure.preview(source, selector, history, as_json)
            return
        receipt = external_erasure.erase(source, selector, history, reviewer, reference)
        again = "the same erasure, once you have mended what the receipt names"
        report_receipts([receipt], receipt_file, pdf, again, as_json=as_json)
        return
    if history:
        raise InvalidInputError("--history is for mem0's stores only.")
    with closing(Engine.open(path)) as opened:
        if keys_lost:
            keyless_erasure.check_erasable(opened, selector)
            say(keyless_erasure.CAUTION, error=True)
        if selector and not yes:
            _preview(opened, selector, as_json)
            return
        eraser = keyless_erasure.keyless(opened, selector) if keys_lost else nullcontext(opened)
        with eraser as engine, terminal.progress_bar() as progress:
            if selector:
                receipts = [pipeline.erase(engine, reviewer, selector, reference=reference, progress=progress)]
            else:
                receipts = pipeline.decide_mentions(engine, reviewer, Choices.of(**deciding), progress)
                receipts += pipeline.finish_erasures(engine, reviewer, progress)
        waiting = finish and _list_undecided(opened, as_json)
    if keys_lost and any(r.document["status"] == "partial" and not r.waits_on_names for r in receipts):
        say("No hold can be released without the keys. To go on, use `ebbing adopt` and delete this file.", error=True)
    if not (receipts or as_json or waiting):
        say("No erasure is unfinished.")
    again = f"ebbing erase {terminal.quoted(path)} --finish{' --keys-lost' if keys_lost else ''}"
    report_receipts(receipts, receipt_file, pdf, again, as_json=as_json, many=finish)
    if waiting:
        sys.exit(1)


def _list_undecided(engine: Engine, as_json: bool) -> bool:
    """Whether any erasure still waits for decisions."""
    with engine.browse() as tx:
        waiting = stored_ids(tx)
        for order, ids in waiting.items():
            say(f"Erasure {number_of(order)} waits for decisions on possible mentions.", error=as_json)
            for record in tx.records(ids[:PREVIEW_LINES]):
                say(f"{format_id(record.id)}  {one_line(record.latest.text)}", error=as_json)
            if len(ids) > PREVIEW_LINES:
                say(f"... and {len(ids) - PREVIEW_LINES:,} more; a preview with --subject lists them.", error=as_json)
            if entries := open_entries(order):
                say(
                    f"Entries, which a preview with --subject shows: {one_line(', '.join(entries), 600)}", error=as_json
                )
    if waiting:
        say(HOW_TO_DECIDE, error=True)
    return bool(waiting)


def _preview(engine: Engine, selector: Selector, as_json: bool) -> None:
    preview = preview_of(engine, selector)
    check_choices(selector, [preview.plan])
    if as_json:
        terminal.print_json(preview_json(engine, preview))
        return
    say("\n".join(preview_lines(engine, preview)))
    if preview.plan.has_matches or not preview.plan.is_empty:
        say("Nothing was erased. Add --yes to erase for good.")


@click.command()
@click.argument("store", type=FILE)
@click.argument("number", type=int, required=False)
@selector_options.receipt_options
@terminal.json_option
def receipts(store: Path, number: int | None, receipt_file: Path | None, pdf: Path | None, as_json: bool) -> None:
    """List STORE's receipts, or show and save the newest one of erasure NUMBER."""
    if number is None and (receipt_file or pdf):
        raise InvalidInputError("Give the NUMBER of the erasure whose receipt you want to save.")
    prepare_outputs(receipt_file, pdf)
    with closing(Engine.open(store)) as engine, engine.browse() as tx:
        issued = [receipt for receipt in issued_receipts(tx) if number in (None, receipt.document["erasure"])]
    if number is not None and not issued:
        raise InvalidInputError(f"{store} has no receipt of an erasure with the number {number}.")
    if as_json:
        terminal.print_json([receipt.document for receipt in issued] if number is None else issued[0].document)
    elif number is not None:
        print_receipt(issued[0])
    else:
        print_table(("NUMBER", "ISSUED (UTC)", "REFERENCE", "RESULT"), map(_receipt_row, issued))
        say(f"{counted(len(issued), 'receipt')}.")
    if number is not None:
        save_receipt(issued[0], receipt_file, pdf, quietly=as_json)


def _receipt_row(receipt: Receipt) -> tuple[object, ...]:
    said = receipt.document
    return said["erasure"], terminal.minute(said["issued_at"]), one_line(said["reference"] or "-", 40), receipt.summary


@click.command("check-receipt")
@click.argument("file", type=FILE)
@click.option("--key", "key_file", metavar="PUBLIC.pem", type=FILE, required=True, help="From `ebbing key public`.")
@certificate_option
def check_receipt(file: Path, key_file: Path, certificate: Path | None) -> None:
    """Check a receipt's signature and its timestamp, without the store."""
    receipt = read_receipt(file)
    if not is_genuine(receipt, read_public_key(key_file)):
        say("The signature is NOT valid: the receipt was altered, or another key signed it.")
        sys.exit(1)
    say("The signature is valid.")
    print_receipt(receipt)
    stamped = print_timestamp_check(receipt, file, certificate)
    sys.exit(0 if receipt.complete and stamped else 1)


COMMANDS = (erase, receipts, check_receipt)
