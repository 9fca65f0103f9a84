"""The register of privacy requests on the command line."""

import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

import click

from ebbing.engine.engine import Engine
from ebbing.erasure.plan import check_choices
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector, checked_names
from ebbing.external.location import Location
from ebbing.model.checks import checked_name
from ebbing.model.display import counted, listed, memories_counted, one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.progress import Progress
from ebbing.model.requests import IdentityMethod, Request, RequestKind, Resolution
from ebbing.output_files import write_output
from ebbing.privacy import external_requests, register, responses
from ebbing.privacy.access.release import close_unmatched, draft_report, release
from ebbing.privacy.letters import letter_for
from ebbing.privacy.preview import preview_of
from ebbing.privacy.register_export import export_register, request_json
from ebbing.privacy.request_lists import read_requests
from ebbing_app import selector_options, terminal
from ebbing_app.commands import access
from ebbing_app.outputs import prepare_outputs, write_pdf
from ebbing_app.path_options import LOCATION
from ebbing_app.previews import PREVIEW_LINES, preview_json, preview_lines
from ebbing_app.receipts import report_receipts
from ebbing_app.tables import print_table
from ebbing_app.terminal import DAY, FILE, say

_store = click.argument("store", type=FILE)
_reference = click.argument("reference")
_FATES = {"memories": "theirs", "possible": "undecided", "spared": "left out"}
_KIND = click.Choice([str(kind) for kind in RequestKind])
_assignee = click.option("--assignee", metavar="NAME", help="Who is to handle it.")
_others = click.option(
    "--store", "others", metavar="OTHER", type=LOCATION, multiple=True, help="Another store, of any product, to cover."
)


def _corrections(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    wordings = {id_: wording for id_, _, wording in (entry.partition("=") for entry in given)}
    if len(wordings) < len(given) or not all(map(str.strip, wordings.values())):
        raise click.BadParameter("write ID=WORDING, once for each memory.")
    return wordings


@click.group()
def request() -> None:
    """Keep the register of privacy requests, and answer them."""


@request.command()
@_store
@click.argument("kind", type=_KIND)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--reference", help="Made up if you give none. It must not hold the name.")
@click.option("--received", type=DAY, help="Today, if you give none.")
@click.option("--note", help="Kept until the name goes.")
@_assignee
@_others
@terminal.reviewer_option
def add(
    store: Path,
    kind: str,
    names: tuple[str, ...],
    reference: str | None,
    received: date | None,
    note: str | None,
    assignee: str | None,
    others: tuple[Location, ...],
    reviewer: str,
) -> None:
    """Enter a request, with each NAME, address, phone number and id that the person goes by."""
    with closing(Engine.open(store)) as engine:
        today = register.day_of(engine.now())
        places = external_requests.sort_locations(others)
        draft = register.drafted(kind, names, reference, received or today, note, assignee=assignee, **places)
        entered = register.enter(engine, reviewer, [draft])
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
        found = read_requests(file, today, day_first, encoding)
        entered = register.enter(engine, reviewer, found.requests)
    _show(entered, today)
    say(f"Entered {counted(len(entered), 'request')}; {len(found.requests) - len(entered):,} already there.")
    if found.unused:
        say(found.unused_notice)


@request.command("list")
@_store
@click.option("--overdue", is_flag=True, help="Only those past their deadline.")
@click.option("--find", metavar="TEXT", help="By reference, name or assignee. An erased name must be given whole.")
@terminal.json_option
def list_requests(store: Path, overdue: bool, find: str | None, as_json: bool) -> None:
    """List requests, the most pressing first."""
    with closing(Engine.open(store)) as engine, engine.browse() as tx:
        today, found = register.day_of(tx.now), register.register(tx)
        found = register.matching(found, checked_name(find, "--find"), engine.ledger) if find else found
        found = [entry for entry in found if entry.is_overdue(today) or not overdue]
        since = {entry.number: responses.written_since(engine, entry) for entry in found if find}
    if as_json:
        terminal.print_json_array(request_json(entry, today) for entry in found)
        return
    _show(found, today)
    for entry in found:
        if find and entry.next_step:
            say(f"{one_line(entry.reference, 40)}: {entry.next_step}")
        for line in entry.notify if find else ():
            say(f"To notify for {one_line(entry.reference, 40)}: {one_line(line, 2_000)}")
        if newer := since.get(entry.number):
            say(f"{memories_counted(newer)} written about them since {one_line(entry.reference, 40)} was answered.")
    say(f"{counted(len(found), 'request')}, {sum(entry.is_overdue(today) for entry in found):,} overdue.")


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
@click.option("--kind", type=_KIND, help="What it asks for.")
@click.option("--name", "names", metavar="NAME", multiple=True, help="All the names, in place of those it has.")
@selector_options.alias_option
@click.option("--received", type=DAY, help="The deadline follows it.")
@click.option("--note", help="In place of the note it has.")
@_assignee
@_others
@click.option("--no-stores", is_flag=True, help="Drop the other stores that it covered.")
@terminal.reviewer_option
def edit(
    store: Path,
    reference: str,
    names: tuple[str, ...],
    aliases: tuple[str, ...],
    others: tuple[Location, ...],
    no_stores: bool,
    reviewer: str,
    **given: Any,
) -> None:
    """Change an open request. --alias and --store add to what it has."""
    changes = {name: value for name, value in given.items() if value is not None}
    if not (changes or names or aliases or others or no_stores):
        raise InvalidInputError("Say what to change, for example with --assignee NAME.")
    with closing(Engine.open(store)) as engine:
        with engine.browse() as tx:
            old = register.open_request(tx, reference)
        for field, added in external_requests.sort_locations(others).items():
            changes[field] = [*(() if no_stores else getattr(old, field)), *added]
        edited = register.edit(engine, reviewer, reference, names=[*(names or old.names), *aliases], **changes)
        _show([edited], register.day_of(engine.now()))


@request.command()
@_store
@_reference
@click.option("--method", type=click.Choice([str(method) for method in IdentityMethod]), help="How it was checked.")
@click.option("--by", metavar="NAME", help="Who checked. By default, the signer.")
@click.option("--on", type=DAY, help="When. By default, today.")
@click.option("--note", help="Kept until the name goes.")
@click.option("--waive", is_flag=True, help="It was not checked, and data may be disclosed all the same.")
@click.option("--clear", is_flag=True, help="Take back a check or a waiver.")
@terminal.reviewer_option
def identity(
    store: Path, reference: str, method: str | None, waive: bool, clear: bool, reviewer: str, **check: Any
) -> None:
    """Record that the requester is who they say. Nothing is disclosed to them before."""
    if bool(method) + waive + clear != 1 or (any(check.values()) and not method):
        raise InvalidInputError("Give one of --method, --waive and --clear. --by, --on and --note go with --method.")
    with closing(Engine.open(store)) as engine:
        if method:
            checked = register.check_identity(engine, reviewer, reference, method, **check)
        else:
            checked = register.clear_identity(engine, reviewer, reference, waived=waive)
    say(f"{one_line(checked.reference, 40)}: {one_line(checked.identity_text, 300)}")


@request.command()
@_store
@_reference
@click.option("--outcome", help="What was done, or why not. Optional once Ebbing has done its part.")
@click.option("--declined", is_flag=True, help="It was refused. The outcome gives the requester your reasons.")
@click.option("--withdrawn", is_flag=True, help="The requester took it back.")
@terminal.reviewer_option
def close(store: Path, reference: str, outcome: str | None, declined: bool, withdrawn: bool, reviewer: str) -> None:
    """Close a request: once its report has been sent, or without Ebbing acting on it."""
    resolution = Resolution.WITHDRAWN if withdrawn else None
    with closing(Engine.open(store)) as engine:
        closed = register.close(engine, reviewer, reference, outcome, declined=declined, resolution=resolution)
        _show([closed], register.day_of(engine.now()))


@request.command()
@_store
@_reference
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--reason", required=True, help="Why it is reopened.")
@terminal.reviewer_option
def reopen(store: Path, reference: str, names: tuple[str, ...], reason: str, reviewer: str) -> None:
    """Reopen a request, with its old deadline. If its names were erased, give each NAME again."""
    with closing(Engine.open(store)) as engine:
        _show([register.reopen(engine, reviewer, reference, reason, names)], register.day_of(engine.now()))


@request.command()
@_store
@_reference
@click.option("--to", metavar="NAME", help="The name to greet them by. It is not kept.")
@click.option("--output", metavar="FILE", type=FILE, help="Save it as .txt or .pdf instead of printing it.")
def letter(store: Path, reference: str, to: str | None, output: Path | None) -> None:
    """Write the reply that fits how far a request has got."""
    if output and output.suffix.lower() not in (".txt", ".pdf"):
        raise InvalidInputError(f"{output} must end in .txt or .pdf.")
    is_pdf = bool(output and output.suffix.lower() == ".pdf")
    prepare_outputs(*((None, output) if is_pdf else (output, None)))
    with closing(Engine.open(store)) as engine:
        written = letter_for(engine, reference, to)
    if output and is_pdf:
        write_pdf(written.page, output, reference, private=True)
    elif output:
        write_output(output, written.text, private=True)
    say(f"The letter is in {output}." if output else written.text.rstrip())
    if written.gaps:
        say(f"Fill in {listed(written.gaps)}, or set them once with `ebbing organisation`.", error=True)


@request.command()
@_store
@click.argument("file", type=FILE)
def export(store: Path, file: Path) -> None:
    """Save the whole register as FILE, which ends in .csv or .json."""
    with closing(Engine.open(store)) as engine, engine.browse() as tx:
        today, entries = register.day_of(tx.now), register.register(tx)
    export_register(entries, today, file)
    say(f"Exported {counted(len(entries), 'request')} to {file}.")


@request.command()
@_store
@_reference
@selector_options.alias_option
@selector_options.spare_option
@selector_options.possible_options
@selector_options.erasure_options
@selector_options.receipt_options
@click.option(
    "--correct",
    "corrections",
    metavar="ID=WORDING",
    multiple=True,
    callback=_corrections,
    help="For a rectification: the right wording of a memory.",
)
@click.option("--withdraw", metavar="ID", multiple=True, help="For a rectification: this memory is simply untrue.")
@click.option("--by", type=click.Choice(["restricting", "erasing"]), help="For an objection: how to uphold it.")
@click.option("--nothing-found", is_flag=True, help="If nothing matches, close it: nothing is held about the person.")
@selector_options.report_options
@terminal.reviewer_option
@terminal.json_option
def answer(store: Path, reference: str, aliases: tuple[str, ...], yes: bool, **options: Any) -> None:
    """Preview what a request reaches in all its stores or, with --yes, answer it.

    An access or portability request stays open until you close it. For an erasure that has been carried out, this
    finishes what is left and gives the receipt.
    """
    choices = Choices.of(
        *(options.pop(name) for name in ("spare", "redact", "take", "take_possible", "spare_possible"))
    )
    how = _Answer(f"ebbing request answer {terminal.quoted(store)} {terminal.quoted(reference)}", choices, **options)
    prepare_outputs(how.receipt_file, how.pdf)
    access.prepare_reports(how.report)
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        with engine.browse() as tx:
            asked = register.request_with(tx, reference)
            asked = asked if asked.erasure else register.open_request(tx, reference)
        if asked.erasure:
            how.report_receipt(responses.finish_for(engine, how.reviewer, reference, progress))
            return
        how.check_fits(asked.kind, yes)
        if not yes:
            wider = replace(asked, names=checked_names([*asked.names, *aliases]))
            selector = responses.selector_of(wider, with_offered=how.with_offered, choices=choices)
            (_preview_draft if asked.kind.discloses else _preview)(engine, asked, selector, how)
            return
        asked = register.add_names(engine, how.reviewer, reference, aliases)
        if how.erases(asked.kind):
            _erase(engine, asked, how, progress)
            return
        done = _answer_otherwise(engine, asked, how)
        today = register.day_of(engine.now())
    terminal.print_json(request_json(done, today)) if how.as_json else _show([done], today)
    for line in (done.summary, *(f"To notify: {told}" for told in done.notify)):
        say(one_line(line, 2_000), error=how.as_json)
    if done.is_open and not done.kind.discloses:
        sys.exit(1)


@dataclass(frozen=True)
class _Answer:
    """The options of `answer`."""

    command: str
    choices: Choices
    with_offered: bool
    receipt_file: Path | None
    pdf: Path | None
    corrections: dict[str, str]
    withdraw: tuple[str, ...]
    by: str | None
    nothing_found: bool
    mask: tuple[str, ...]
    report: tuple[Path, ...]
    previewed: str | None
    reviewer: str
    as_json: bool

    def erases(self, kind: RequestKind) -> bool:
        return kind is RequestKind.ERASURE or self.by == "erasing"

    def check_fits(self, kind: RequestKind, yes: bool) -> None:
        if (self.corrections or self.withdraw) and kind is not RequestKind.RECTIFICATION:
            raise InvalidInputError(f"--correct and --withdraw are for a rectification, and this asks for {kind}.")
        if self.by and kind is not RequestKind.OBJECTION:
            raise InvalidInputError(f"--by is for an objection, and this asks for {kind}.")
        if self.corrections.keys() & set(self.withdraw):
            raise InvalidInputError("A memory can be corrected or withdrawn, not both.")
        if yes and kind is RequestKind.OBJECTION and not self.by:
            raise InvalidInputError(
                "Uphold the objection with --by restricting or --by erasing. "
                "To decline it, give your grounds to `ebbing request close --declined`."
            )
        if yes and kind.discloses and not (self.report or self.nothing_found):
            raise InvalidInputError("Say where to save it, with --report FILE.")
        is_portable = any(file.suffix.lower() in (".json", ".csv") for file in self.report)
        if kind is RequestKind.PORTABILITY and self.report and not is_portable:
            raise InvalidInputError("Programs must be able to read it, so give a --report that ends in .json or .csv.")

    def report_receipt(self, receipt: Receipt) -> None:
        report_receipts([receipt], self.receipt_file, self.pdf, self.command, as_json=self.as_json)


def _erase(engine: Engine, asked: Request, how: _Answer, progress: Progress) -> None:
    receipt = external_requests.erase_everywhere(
        engine,
        how.reviewer,
        asked.reference,
        with_offered=how.with_offered,
        choices=how.choices,
        nothing_found=how.nothing_found,
        progress=progress,
    )
    with engine.browse() as tx:
        for line in register.request_with(tx, asked.reference).notify:
            say(f"To notify: {one_line(line, 2_000)}", error=how.as_json)
    how.report_receipt(receipt)


def _answer_otherwise(engine: Engine, asked: Request, how: _Answer) -> Request:
    said = (engine, how.reviewer, asked.reference)
    if asked.kind.can_restrict:
        return responses.restrict_for(*said, how.choices, nothing_found=how.nothing_found)
    if asked.kind is RequestKind.RECTIFICATION:
        corrections = {**how.corrections, **dict.fromkeys(how.withdraw, "")}
        return responses.correct_for(*said, corrections, how.choices, nothing_found=how.nothing_found)
    return _disclose(engine, asked, how)


def _disclose(engine: Engine, asked: Request, how: _Answer) -> Request:
    selector = responses.selector_of(asked, with_offered=how.with_offered, choices=how.choices)
    draft = draft_report(engine, selector, asked.reference, how.mask).choosing(how.choices)
    if how.nothing_found and not (how.report and draft.holds_anything):
        return close_unmatched(engine, how.reviewer, draft)
    draft.require_previewed(how.previewed)
    say("\n".join(access.draft_lines(draft, in_full=False)), error=how.as_json)
    access.warn_of(draft)
    return release(engine, how.reviewer, draft, (), lambda made: access.save_report(made, how.report, how.as_json))


def _preview_draft(engine: Engine, asked: Request, selector: Selector, how: _Answer) -> None:
    draft = draft_report(engine, selector, asked.reference, how.mask).choosing(how.choices)
    if how.as_json:
        aim = replace(selector, choices=Choices())
        with responses.other_stores(engine, asked) as others:
            previews = {each: preview_of(each, aim, asked) for each in (engine, *others)}
            stores = [{"store": str(e.path), **preview_json(e, seen, erasing=False)} for e, seen in previews.items()]
        terminal.print_json({"status": "preview", "stores": stores, **access.draft_json(draft)})
        return
    say("\n".join(access.draft_lines(draft)))
    access.warn_of(draft)
    say(f"Nothing was changed. To save exactly this, add --yes --report FILE --previewed {draft.code}")


def _preview(engine: Engine, asked: Request, selector: Selector, how: _Answer) -> None:
    erasing = how.erases(asked.kind)
    products = {
        place: external_requests.findings_in_product(place, selector, to_erase=erasing) for place in asked.products
    }
    with responses.other_stores(engine, asked) as others:
        previews = {
            each: preview_of(each, replace(selector, home=engine.store_id), asked) for each in (engine, *others)
        }
        plans = [preview.plan for preview in previews.values()]
        own = external_requests.own_choices(selector.choices, chain.from_iterable(products.values()), plans)
        check_choices(replace(selector, choices=own), plans)
        if how.as_json:
            stores = [
                {"store": str(each.path), **preview_json(each, seen, erasing=erasing)}
                for each, seen in previews.items()
            ]
            stores += [{"store": place, **_product_json(found, selector.choices)} for place, found in products.items()]
            terminal.print_json({"status": "preview", "stores": stores})
            return
        for each, preview in previews.items():
            lines = preview_lines(each, preview, erasing=erasing)
            say("\n".join([*([f"In {each.path}:"] if others or products else []), *lines]))
    for place, found in products.items():
        say(f"In {one_line(place, 300)}:")
        parts = _product_json(found, selector.choices).items()
        rows = [(row["id"] or "-", _FATES[part], row["why"], row["text"]) for part, some in parts for row in some]
        print_table(("ID", "FATE", "WHY", "TEXT"), (tuple(map(one_line, row)) for row in rows[:PREVIEW_LINES]))
        if len(rows) > PREVIEW_LINES:
            say(f"... and {len(rows) - PREVIEW_LINES:,} more; --json lists them all.")
    say(f"Nothing was changed. Add --yes to answer this {asked.kind} request.")


def _product_json(found: list[external_requests.RequestMatch], choices: Choices) -> dict[str, list[dict[str, Any]]]:
    parts: dict[str, list[dict[str, Any]]] = {part: [] for part in _FATES}
    for id_, _, text, why, is_certain in found:
        taken = True if id_ is None or (is_certain and id_ not in choices.spared) else choices.takes(id_)
        part = "possible" if taken is None else "memories" if taken else "spared"
        parts[part].append({"id": id_ and format_id(id_), "text": text, "why": why})
    return parts


def _show(entries: Iterable[Request], today: date) -> None:
    rows = (
        (
            one_line(entry.reference, 40),
            entry.kind,
            entry.received,
            entry.deadline,
            "OVERDUE" if entry.is_overdue(today) else f"{entry.status} {entry.closed or ''}".strip(),
            one_line(entry.assignee, 20) or "-",
            ", ".join(entry.names) or "(name erased)",
        )
        for entry in entries
    )
    print_table(("REFERENCE", "KIND", "RECEIVED", "DUE", "STATUS", "ASSIGNEE", "WHO"), rows)


COMMANDS = (request,)
