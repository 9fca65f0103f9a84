"""The register of privacy requests, and access reports, on the command line."""

import json
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import click

from ebbing.compliance import answering, register
from ebbing.compliance.access import access_report
from ebbing.compliance.pages import access_page
from ebbing.compliance.previewing import preview_of
from ebbing.compliance.request_lists import read_requests
from ebbing.engine.engine import Engine
from ebbing.erasure.planning import check_choices
from ebbing.erasure.selector import Choices, Selector, checked_names
from ebbing.formats.outputs import write_output
from ebbing.model.checks import checked_name
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.requests import Request, RequestKind
from ebbing_app import aiming, terminal
from ebbing_app.outputs import check_outputs, prepare_outputs, write_pdf
from ebbing_app.previews import preview_json, preview_lines
from ebbing_app.receipts import report_receipts
from ebbing_app.tables import print_table
from ebbing_app.terminal import DAY, FILE, say

_store = click.argument("store", type=FILE)
_reference = click.argument("reference")
_mask = click.option("--mask", metavar="NAME", multiple=True, help="Someone else to mask in an access report.")
_report = click.option("--report", metavar="FILE", type=FILE, multiple=True, help="Save it as .pdf, .html or .json.")
_REPORTS = (".pdf", ".html", ".json")


@click.group()
def request() -> None:
    """Keep the register of privacy requests, and answer them."""


@request.command()
@_store
@click.argument("kind", type=click.Choice([str(kind) for kind in RequestKind]))
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--reference", help="Made up if you give none. It must not hold the name.")
@click.option("--received", type=DAY, help="Today, if you give none.")
@click.option("--note", help="Kept until the name goes.")
@click.option("--store", "others", metavar="OTHER", type=FILE, multiple=True, help="Another store that it covers.")
@terminal.reviewer_option
def add(
    store: Path,
    kind: str,
    names: tuple[str, ...],
    reference: str | None,
    received: date | None,
    note: str | None,
    others: tuple[Path, ...],
    reviewer: str,
) -> None:
    """Enter a request, with each NAME, address, phone number and id that the person goes by."""
    with closing(Engine.open(store)) as engine:
        today = register.day_of(engine.now())
        entered = register.enter(
            engine, reviewer, [register.drafted(kind, names, reference, received or today, note, others)]
        )
    _show(entered, today) if entered else say("The register has that request already.")


@request.command("import")
@_store
@click.argument("file", type=FILE)
@click.option("--day-first/--month-first", default=None, help="How to read dates such as 03/04/2026.")
@terminal.encoding_option
@terminal.reviewer_option
def import_requests(store: Path, file: Path, day_first: bool | None, encoding: str | None, reviewer: str) -> None:
    """Enter the requests of a CSV file, all or none. Repeating it adds only what is new."""
    with closing(Engine.open(store)) as engine:
        today = register.day_of(engine.now())
        listed = read_requests(file, today, day_first, encoding)
        entered = register.enter(engine, reviewer, listed.requests)
    _show(entered, today)
    say(f"Entered {counted(len(entered), 'request')}; {len(listed.requests) - len(entered):,} already there.")
    if listed.unused:
        say(listed.unused_notice)


@request.command("list")
@_store
@click.option("--overdue", is_flag=True, help="Only those past their deadline.")
@click.option("--find", metavar="TEXT", help="By reference or name. An erased name must be given whole.")
@terminal.json_option
def list_requests(store: Path, overdue: bool, find: str | None, as_json: bool) -> None:
    """List requests, the most pressing first."""
    with closing(Engine.open(store)) as engine, engine.browse() as reading:
        today, listed = register.day_of(reading.now), register.register(reading)
        listed = register.matching(listed, checked_name(find, "--find"), engine.ledger) if find else listed
        listed = [entry for entry in listed if entry.is_overdue(today) or not overdue]
        since = {entry.number: answering.written_since(reading, engine.ledger, entry) for entry in listed if find}
    if as_json:
        terminal.print_json_array(_json(entry, today) for entry in listed)
        return
    _show(listed, today)
    for entry in listed:
        for line in entry.notify if find else ():
            say(f"To notify for {one_line(entry.reference, 40)}: {one_line(line, 2_000)}")
        if newer := since.get(entry.number):
            say(
                f"{memories_counted(len(newer))} written about them since {one_line(entry.reference, 40)} was answered."
            )
    say(f"{counted(len(listed), 'request')}, {sum(entry.is_overdue(today) for entry in listed):,} overdue.")


@request.command()
@_store
@_reference
@click.option("--reason", required=True, help="The person must be told this within the first month.")
@terminal.reviewer_option
def extend(store: Path, reference: str, reason: str, reviewer: str) -> None:
    """Extend a request's deadline by two months."""
    with closing(Engine.open(store)) as engine:
        _show([register.extend(engine, reviewer, reference, reason)], register.day_of(engine.now()))


@request.command()
@_store
@_reference
@click.option("--outcome", required=True, help="What was done, or why not.")
@click.option("--declined", is_flag=True, help="It was refused or withdrawn.")
@terminal.reviewer_option
def close(store: Path, reference: str, outcome: str, declined: bool, reviewer: str) -> None:
    """Close a request without Ebbing acting on it."""
    with closing(Engine.open(store)) as engine:
        _show([register.close(engine, reviewer, reference, outcome, declined=declined)], register.day_of(engine.now()))


@request.command()
@_store
@_reference
@aiming.alias_option
@aiming.spare_option
@aiming.erasure_options
@aiming.receipt_options
@_mask
@_report
@terminal.reviewer_option
@terminal.json_option
def answer(
    store: Path,
    reference: str,
    aliases: tuple[str, ...],
    spare: tuple[str, ...],
    redact: dict[str, str],
    with_offered: bool,
    yes: bool,
    receipt_file: Path | None,
    pdf: Path | None,
    mask: tuple[str, ...],
    report: tuple[Path, ...],
    reviewer: str,
    as_json: bool,
) -> None:
    """Preview what a request reaches in all its stores or, with --yes, answer and close it.

    For an erasure that has been carried out, it finishes what is left and gives the receipt.
    """
    prepare_outputs(receipt_file, pdf)
    _prepare_reports(report)
    choices, again = (
        Choices.of(spare, redact),
        f"ebbing request answer {terminal.quoted(store)} {terminal.quoted(reference)}",
    )
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        with engine.browse() as reading:
            asked = register.request_with(reading, reference)
            asked = asked if asked.erasure else register.open_request(reading, reference)
        if asked.erasure:
            receipt = answering.finish_for(engine, reviewer, reference, progress)
            report_receipts([receipt], receipt_file, pdf, again, as_json=as_json)
            return
        wider = replace(asked, names=checked_names([*asked.names, *aliases]))
        selector = answering.selector_of(wider, with_offered=with_offered, choices=choices)
        if not yes:
            _preview(engine, asked, selector, as_json)
            return
        if asked.kind is RequestKind.ACCESS and not report:
            raise InvalidInputError("Say where to save the report, with --report FILE.")
        register.add_names(engine, reviewer, reference, aliases)
        if asked.kind is RequestKind.ERASURE:
            receipt = answering.erase_for(
                engine, reviewer, reference, with_offered=with_offered, choices=choices, progress=progress
            )
            with engine.browse() as reading:
                for line in register.request_with(reading, reference).notify:
                    say(f"To notify: {one_line(line, 2_000)}", error=as_json)
            report_receipts([receipt], receipt_file, pdf, again, as_json=as_json)
            return
        if asked.kind is RequestKind.RESTRICTION:
            done = answering.restrict_for(engine, reviewer, reference, choices)
        else:
            done = answering.report_for(
                engine, reviewer, reference, lambda made: _save(made, report, as_json), choices, mask
            )
        today = register.day_of(engine.now())
    terminal.print_json(_json(done, today)) if as_json else _show([done], today)


@click.command()
@_store
@click.option("--subject", metavar="X", required=True, help="The person.")
@aiming.alias_option
@aiming.spare_option
@click.option("--scope", metavar="X", help="Only look in this scope.")
@_mask
@_report
@terminal.json_option
def access(store: Path, mask: tuple[str, ...], report: tuple[Path, ...], as_json: bool, **aim: Any) -> None:
    """Report what is held about a person, with sources, retention and recipients."""
    _prepare_reports(report)
    with closing(Engine.open(store)) as engine:
        made = access_report([engine], Selector.of(**aim), mask=checked_names(mask))
    if as_json:
        terminal.print_json(made)
    else:
        for entry in [] if report else made["memories"]:
            say(
                f"{entry['created'][:10]}  {entry['status']:11}  {one_line(entry['text'])}\n{'':25}{entry['retention']}"
            )
        say(f"{memories_counted(len(made['memories']))}, {counted(len(made['recipients']), 'recipient')}.")
        say("Read it before it goes out: a name that no memory is tagged with is masked only by --mask.")
    _save(made, report, as_json)


def _preview(engine: Engine, asked: Request, selector: Selector, as_json: bool) -> None:
    with answering.other_stores(engine, asked) as others:
        previews = {each: preview_of(each, selector, asked) for each in (engine, *others)}
        check_choices(selector, (preview.plan for preview in previews.values()))
        if as_json:
            stores = [{"store": str(each.path), **preview_json(each, seen)} for each, seen in previews.items()]
            terminal.print_json({"status": "preview", "stores": stores})
            return
        for each, preview in previews.items():
            lines = preview_lines(each, preview, erasing=asked.kind is RequestKind.ERASURE)
            say("\n".join([*([f"In {each.path}:"] if others else []), *lines]))
    say(f"Nothing was changed. Add --yes to answer this {asked.kind} request.")


def _prepare_reports(files: tuple[Path, ...]) -> None:
    for file in files:
        if file.suffix.lower() not in _REPORTS:
            raise InvalidInputError(f"{file} must end in {', '.join(_REPORTS[:-1])} or {_REPORTS[-1]}.")
        if file.suffix.lower() == ".pdf":
            prepare_outputs(None, file)
        else:
            check_outputs(file)


def _save(made: dict[str, Any], files: tuple[Path, ...], quietly: bool) -> None:
    for file in files:
        match file.suffix.lower():
            case ".pdf":
                write_pdf(access_page(made), file, made["reference"] or "Access report", private=True)
            case ".html":
                write_output(file, access_page(made), private=True)
            case _:
                write_output(file, json.dumps(made, indent=2, ensure_ascii=False) + "\n", private=True)
        say(f"The report is in {file}.", error=quietly)


def _show(entries: Iterable[Request], today: date) -> None:
    rows = (
        (
            one_line(entry.reference, 40),
            entry.kind,
            entry.received,
            entry.deadline,
            "OVERDUE" if entry.is_overdue(today) else f"{entry.status} {entry.closed or ''}".strip(),
            ", ".join(entry.names) or "(name erased)",
        )
        for entry in entries
    )
    print_table(("REFERENCE", "KIND", "RECEIVED", "DUE", "STATUS", "WHO"), rows)


def _json(entry: Request, today: date) -> dict[str, Any]:
    shown = {name: value for name, value in entry.to_body().items() if name not in ("name_hashes", "receipts")}
    return {**shown, "deadline": str(entry.deadline), "overdue": entry.is_overdue(today)}


COMMANDS = (request, access)
