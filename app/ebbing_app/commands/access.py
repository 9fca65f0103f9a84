"""Access reports and the organisation's details, on the command line."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ebbing.model.display import counted, listed, one_line, visible
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import parse_id
from ebbing.model.organisation import DETAILS
from ebbing.service import access_reports
from ebbing.service.access_reports import AccessDraft, DraftItem
from ebbing.service.erasure import Selector
from ebbing.service.stores import OpenStore, open_store
from ebbing_app import selector_options, terminal
from ebbing_app.qt_start import prepare_output, write_pdf
from ebbing_app.terminal import say

_ENDINGS = (".pdf", ".html", ".json", ".csv")
_DETAIL_OPTIONS = (
    click.option(f"--{detail.replace('_', '-')}", metavar="TEXT", help=f"{title}. {hint}.")
    for detail, (title, hint) in DETAILS.items()
)


@click.command()
@terminal.store_argument
@click.option("--subject", metavar="X", required=True, help="The person.")
@selector_options.alias_option
@click.option("--scope", metavar="X", help="Only look in this scope.")
@click.option("--draft", "in_full", is_flag=True, help="List what is withheld too, and why. For your eyes only.")
@selector_options.spare_option
@selector_options.possible_options
@selector_options.striking_option
@selector_options.report_options
@terminal.json_option
def access(
    path: Path,
    in_full: bool,
    mask: tuple[str, ...],
    report: tuple[Path, ...],
    previewed: str | None,
    as_json: bool,
    **target: Any,
) -> None:
    """Report what is held about a person, with sources, retention and recipients.

    Possible mentions, and whatever also concerns someone else, are withheld until you --take them.
    """
    prepare_reports(report)
    selector = Selector.of(**target)
    with open_store(path) as store:
        draft = access_reports.draft_report(store, selector, mask=mask).with_choices(selector.choices)
    draft.require_previewed(previewed)
    if as_json:
        terminal.print_json(draft_json(draft) if in_full else draft.report())
    else:
        say("\n".join(draft_lines(draft, in_full=in_full)))
        if draft.withheld and not in_full:
            say(f"Add --draft to read the {counted(len(draft.withheld), 'item')} withheld, and decide on each.")
    say_warnings(draft)
    save_reports(draft.report(), report, as_json)
    if not (report or as_json):
        say(f"To save exactly this, repeat the command with --report FILE --previewed {draft.code}")


@click.command()
@terminal.pass_store
@selector_options.together(*_DETAIL_OPTIONS)
@terminal.reviewer_option
@terminal.json_option
def organisation(store: OpenStore, reviewer: str, as_json: bool, **details: str | None) -> None:
    """Show or sign the details that go into every access report and reply letter. An empty TEXT clears one."""
    if any(text is not None for text in details.values()):
        store.reviewer(reviewer).set_organisation(**details)
    ours = access_reports.get_organisation(store)
    if as_json:
        terminal.print_json(asdict(ours))
        return
    for detail, (title, _) in DETAILS.items():
        say(f"{title + ':':25}{one_line(getattr(ours, detail), 10_000) or '(not set)'}")
    if ours.missing:
        say(f"An access report needs the {listed(ours.missing)}.")


def draft_lines(draft: AccessDraft, *, in_full: bool = True) -> Iterator[str]:
    """Whole texts, since an officer must read all that goes out."""
    items = draft.items
    several = len({item.store for item in items} - {""}) > 1

    def lines(item: DraftItem) -> Iterator[str]:
        about = (item.id, item.kind, f"in {item.store}" if several and item.store else "", item.why * in_full)
        yield "  " + one_line("  ".join(filter(None, about)), 1_000)
        text = access_reports.item_lines(draft, parse_id(item.id)) if item.included else item.text.splitlines()
        yield from (f"      {visible(line)}" for line in text)

    for title, included in (("In the report:", True), ("Withheld:", False))[: 1 + in_full]:
        if listed_items := [item for item in items if item.included is included]:
            yield title
            for item in listed_items:
                yield from lines(item)
    yield draft.summary
    if draft.withheld and in_full:
        yield "--take ID ticks an item, with other people masked. --redact ID=WORDING ticks it with only those words."


def draft_json(draft: AccessDraft) -> dict[str, Any]:
    return {"code": draft.code, "items": list(map(asdict, draft.items)), "warnings": draft.warnings}


def say_warnings(draft: AccessDraft) -> None:
    for warning in draft.warnings:
        say(one_line(warning, 2_000), error=True)
    if draft.organisation.missing:
        say("Set them once, with `ebbing organisation`.", error=True)


def prepare_reports(files: tuple[Path, ...]) -> None:
    for file in files:
        if file.suffix.lower() not in _ENDINGS:
            raise InvalidInputError(f"{file} must end in {', '.join(_ENDINGS[:-1])} or {_ENDINGS[-1]}.")
        prepare_output(file)


def save_reports(report: dict[str, Any], files: tuple[Path, ...], as_json: bool) -> None:
    for file in files:
        access_reports.save_report(report, file, write_pdf)
        if file.suffix.lower() == ".pdf":
            from ebbing_ui.privacy.documents import font_warning  # it needs Qt

            if warning := font_warning(report):
                say(warning, error=True)
        say(f"The report is in {file}.", error=as_json)


COMMANDS = (access, organisation)
