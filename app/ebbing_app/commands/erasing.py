"""Commands that erase, and that check the proof."""

import sys
from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.erasure import erasing
from ebbing.erasure.planning import plan_erasure
from ebbing.erasure.receipt import Receipt, is_genuine, read_public_key, read_receipt
from ebbing.erasure.selector import Selector
from ebbing.formats.outputs import check_output, write_output
from ebbing.inspection.listing import memories_numbered
from ebbing.model.checks import checked_name
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import memory_json
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say

_PREVIEW_LINES = 50


@click.command()
@click.argument("path", type=FILE)
@click.option("--subject", metavar="X", help="Memories tagged with X or mentioning it as whole words.")
@click.option("--request", metavar="X", help="Memories written for the request X.")
@click.option("--scope", metavar="X", help="A whole scope. With another of these, only look in that scope.")
@click.option("--id", "memory_id", metavar="X", help="One memory.")
@click.option("--with-offered", is_flag=True, help="Also take what was written by runs that had recalled them.")
@click.option("--yes", is_flag=True, help="Erase for good. Without it, only preview.")
@click.option("--receipt", "receipt_file", metavar="FILE", type=FILE, help="Save the signed receipt here.")
@click.option("--reference", help="Your own reference for the request, printed on the receipt.")
@click.option("--finish", is_flag=True, help="Finish erasures that a crash or an open reader left incomplete.")
@terminal.reviewer_option
@terminal.json_option
def erase(
    path: Path,
    subject: str | None,
    request: str | None,
    scope: str | None,
    memory_id: str | None,
    with_offered: bool,
    yes: bool,
    receipt_file: Path | None,
    reference: str | None,
    finish: bool,
    reviewer: str,
    as_json: bool,
) -> None:
    """Preview an erasure or, with --yes, carry it out.

    Whatever derives from an erased memory is erased with it.
    """
    if finish and (subject, request, scope, memory_id) != (None,) * 4:
        raise InvalidInputError("--finish takes no subject, request, scope or id.")
    selector = (
        None
        if finish
        else Selector.of(subject=subject, request=request, scope=scope, id=memory_id, with_offered=with_offered)
    )
    reviewer = checked_name(reviewer, "The reviewer's name")
    if receipt_file:
        check_output(receipt_file)
    with closing(Engine.open(path)) as engine:
        if selector and not yes:
            _preview(engine, selector, as_json)
            return
        with terminal.progress_bar() as progress:
            if selector:
                receipts = [erasing.erase(engine, reviewer, selector, reference=reference, progress=progress)]
            else:
                receipts = erasing.finish_erasures(engine, reviewer, progress)
    if as_json:
        terminal.print_json(receipts[0].document if selector else [receipt.document for receipt in receipts])
    else:
        for receipt in receipts:
            _print_receipt(receipt)
        if not receipts:
            say("No erasure is unfinished.")
    if receipt_file and receipts:
        write_output(receipt_file, receipts[-1].to_json())
        say(f"The receipt is in {receipt_file}.", error=as_json)
    if not all(receipt.complete for receipt in receipts):
        say(f"To finish, run: ebbing erase {path} --finish", error=True)
        sys.exit(1)


def _preview(engine: Engine, selector: Selector, as_json: bool) -> None:
    with engine.browse() as reading:
        plan = plan_erasure(reading, selector)
        reasons = {**plan.reasons, **plan.offered}
        memories = memories_numbered(reading, list(reasons) if as_json else list(reasons)[:_PREVIEW_LINES])
    if as_json:
        taken, offered = (
            [{**memory_json(memories[number]), "why": why} for number, why in part.items()]
            for part in (plan.reasons, plan.offered)
        )
        preview = {"count": len(taken), "derived": plan.derived, "memories": taken, "offered": offered}
        terminal.print_json({"status": "preview", **preview})
        return
    for number, memory in memories.items():
        why = f"offered: {reasons[number]}" if number in plan.offered else reasons[number]
        say(f"{memory.id}  {one_line(memory.scope, 40):14}  {why:25}  {one_line(memory.text)}")
    if len(reasons) > len(memories):
        say(f"... and {len(reasons) - len(memories):,} more; --json lists them all.")
    say(plan.summary + (" Add --with-offered to take those too." if plan.offered else ""))
    if not plan.is_empty:
        say("Nothing was erased. Add --yes to erase for good.")


def _print_receipt(receipt: Receipt) -> None:
    say(receipt.summary)
    for check in receipt.document["checks"]:
        say(f"  {'ok' if check['passed'] else 'NO'}  {check['name']}: {check['detail']}")


@click.command("check-receipt")
@click.argument("file", type=FILE)
@click.option("--key", "key_file", metavar="PUBLIC.pem", type=FILE, required=True, help="From `ebbing key public`.")
def check_receipt(file: Path, key_file: Path) -> None:
    """Check a receipt's signature, without the store."""
    receipt = read_receipt(file)
    if not is_genuine(receipt, read_public_key(key_file)):
        say("The signature is NOT valid: the receipt was altered, or another key signed it.")
        sys.exit(1)
    say("The signature is valid.")
    _print_receipt(receipt)
    sys.exit(0 if receipt.complete else 1)


COMMANDS = (erase, check_receipt)
