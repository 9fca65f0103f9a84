"""The options that say whom or what a command is about, and printing an erasure's preview and receipt."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from ebbing.compliance.pages import copy_lines, receipt_page, withheld_lines
from ebbing.compliance.previewing import Preview
from ebbing.engine.engine import Engine
from ebbing.erasure.planning import Fate
from ebbing.erasure.receipt import Receipt
from ebbing.formats.outputs import check_output, write_output
from ebbing.inspection.listing import memories_numbered
from ebbing.model.display import memories_counted, one_line
from ebbing.model.memory import memory_json
from ebbing_app import terminal
from ebbing_app.qt_start import start_qt
from ebbing_app.terminal import FILE, say

Command = TypeVar("Command", bound=Callable[..., Any])
_PREVIEW_LINES = 50


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _wordings(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    return {id_: wording for id_, _, wording in (entry.partition("=") for entry in given)}


alias_option = click.option(
    "--alias", "aliases", metavar="X", multiple=True, help="Another name, address, phone number or id of theirs."
)
spare_option = click.option("--spare", metavar="ID", multiple=True, help="Leave this memory out.")
# Their names are those of `Selector.of`.
aim_options = _together(
    click.option("--subject", metavar="X", help="Memories tagged with X or mentioning it as whole words."),
    alias_option,
    click.option("--request", metavar="X", help="Memories written for the request X."),
    click.option("--run", metavar="X", help="Memories written in the run X."),
    click.option("--source", metavar="X", help="Memories pinned to the source X."),
    click.option("--scope", metavar="X", help="A whole scope. With another of these, only look in that scope."),
    click.option("--id", metavar="X", help="One memory."),
    spare_option,
)
erasure_options = _together(
    click.option(
        "--redact",
        metavar="ID[=WORDING]",
        multiple=True,
        callback=_wordings,
        help="Keep this memory without the person's names, or with only the words given.",
    ),
    click.option("--with-offered", is_flag=True, help="Also take what was written by runs that had recalled them."),
    click.option("--yes", is_flag=True, help="Do it, for good. Without it, only preview."),
)
receipt_options = _together(
    click.option("--receipt", "receipt_file", metavar="FILE", type=FILE, help="Save the signed receipt here, as JSON."),
    click.option("--pdf", metavar="FILE", type=FILE, help="Save it as a PDF here."),
)


def prepare_outputs(file: Path | None, pdf: Path | None) -> None:
    """Before work that cannot be repeated."""
    for path in filter(None, (file, pdf)):
        check_output(path)
    if pdf:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        start_qt()


def write_pdf(page: str, path: Path, footer: str) -> None:
    from ebbing_ui.erasure.saving import save_pdf

    save_pdf(page, path, footer)


def preview_json(engine: Engine, preview: Preview) -> dict[str, Any]:
    plan, company = preview.plan, preview.company
    with engine.browse() as reading:
        memories = memories_numbered(reading, list(plan.ids))
    listed = {
        "memories" if fate is Fate.ERASED else fate: [
            {**memory_json(memories[number]), "why": why, "also_concerns": company.others.get(number, [])}
            for number, why in part.items()
            if number in memories
        ]
        for fate, part in plan.by_fate.items()
    }
    extras = {"possible_aliases": company.possible_aliases, "cautions": preview.cautions, "notify": preview.notify}
    return {"status": "preview", "count": len(plan.reasons), "derived": plan.derived, **listed, **extras}


def preview_lines(engine: Engine, preview: Preview, *, erasing: bool = True) -> Iterator[str]:
    plan, company = preview.plan, preview.company
    with engine.browse() as reading:
        memories = memories_numbered(reading, list(plan.ids)[:_PREVIEW_LINES])
    for number, memory in memories.items():
        why = plan.why(number) if number in plan.reasons else f"{plan.fate(number)}: {plan.why(number)}"
        yield f"{memory.id}  {one_line(memory.scope, 40):14}  {why:25}  {one_line(memory.text)}"
        if number in company.others:
            yield f"{'':18}also concerns {one_line(', '.join(company.others[number]))}"
    if len(plan.ids) > len(memories):
        yield f"... and {len(plan.ids) - len(memories):,} more; --json lists them all."
    if company.possible_aliases:
        yield f"If any of these is theirs, add it with --alias: {one_line(', '.join(company.possible_aliases), 600)}"
    if not erasing:
        yield f"Found {memories_counted(plan.found)}."
        return
    if preview.shared_warning:
        yield f"{preview.shared_warning} To keep one, use --spare ID or --redact ID."
    yield from map(one_line, preview.cautions)
    yield from (f"To notify: {one_line(line)}" for line in preview.notify)
    yield plan.summary + (" Add --with-offered to take those too." if plan.offered else "")


def print_receipt(receipt: Receipt) -> None:
    say(receipt.summary)
    for check in receipt.document["checks"]:
        say(f"  {'ok' if check['passed'] else 'NO'}  {check['name']}: {check['detail']}")
    for lead, lines in (("Withheld", withheld_lines(receipt)), ("Remaining copy", copy_lines(receipt))):
        for line in lines:
            say(f"{lead}: {one_line(line, 2_000)}")


def save_receipt(receipt: Receipt, file: Path | None, pdf: Path | None, *, quietly: bool = False) -> None:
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
    if receipts:
        save_receipt(receipts[-1], file, pdf, quietly=as_json)
    if any(copy["kind"] == "backup" for receipt in receipts for copy in receipt.document.get("copies", ())):
        say("To erase it from the backups too, run `ebbing backups` with --scrub.", error=True)
    statuses = {receipt.document["status"] for receipt in receipts}
    if "incomplete" in statuses:
        say(f"To finish, run: {finish}", error=True)
    elif "partial" in statuses:
        say("The rest is erased when the hold is released, with `ebbing hold release`.", error=True)
    if statuses - {"complete"}:
        sys.exit(1)
