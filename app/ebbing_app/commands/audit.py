"""Commands that give an auditor evidence."""

import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import click

from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import Period, moment_iso
from ebbing.service.audit import EVENT_KINDS, EventFilter, event_seqs, export_log, log_entries
from ebbing.service.auditor_report import audit_report, findings, period_text, report_rows, save_audit_report, summary
from ebbing.service.files import check_outputs
from ebbing.service.receipts import TimestampError, read_receipt, timestamp_file, timestamp_receipt_file
from ebbing.service.stores import OpenStore, open_store
from ebbing_app import terminal
from ebbing_app.notices import note_if_empty
from ebbing_app.qt_start import prepare_outputs, write_pdf
from ebbing_app.terminal import DAY, FILE, print_table, say

_LISTED = 100
_MISSING = ("", "", "", "", "", "missing")
_first = click.option("--from", "first", type=DAY, help="The period's first day, in this machine's time zone.")
_last = click.option("--to", "last", type=DAY, help="Its last day.")


@click.group()
def audit() -> None:
    """Report on a period for an auditor, and read the audit log."""


@audit.command()
@terminal.store_argument
@_first
@_last
@click.option("--pdf", metavar="FILE", type=FILE, help="Save the report here, to be read.")
@click.option("--csv", metavar="FILE", type=FILE, help="Save all its rows here.")
@terminal.json_option
def report(
    path: Path, first: date | None, last: date | None, pdf: Path | None, csv: Path | None, as_json: bool
) -> None:
    """Verify STORE, and report its requests, erasures, holds, decisions and retention.

    It names no data subject. It exits with 1 if the store does not verify.
    """
    period = Period(first, last)
    prepare_outputs(csv, pdf)
    with open_store(path) as store, terminal.progress_bar() as progress:
        made = audit_report(store, period, progress)
    save_audit_report(made, csv, pdf, write_pdf)
    if as_json:
        terminal.print_json_array(report_rows(made))
    else:
        print_table(("PERIOD", period_text(made)), summary(made))
        for finding in findings(made):
            say(finding)
    if saved := " and ".join(str(file) for file in (pdf, csv) if file):
        say(f"The report is in {saved}.", error=as_json)
    elif not as_json:
        say("To save the whole report, add --pdf FILE or --csv FILE.")
    sys.exit(0 if made.verification.ok else 1)


@audit.command()
@terminal.store_argument
@_first
@_last
@click.option("--kind", "kinds", type=click.Choice(list(EVENT_KINDS)), multiple=True, help="Only events of this kind.")
@click.option("--who", metavar="NAME", default="", help="Only by reviewers and agents with this in their name.")
@click.option("--scope", metavar="S", help="Only about this scope's memories, sources and approvals.")
@click.option("--decisions", "only_decisions", is_flag=True, help="Only what people decided.")
@click.option("--limit", type=click.IntRange(1), help=f"How many to list.  [default: {_LISTED}]")
@click.option("--csv", metavar="FILE", type=FILE, help="Save all that match here instead, without memories' text.")
@terminal.json_option
def log(
    path: Path,
    first: date | None,
    last: date | None,
    limit: int | None,
    csv: Path | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """List the audit log's events, newest first, or export them."""
    if csv and (limit or as_json):
        raise InvalidInputError("--csv saves every event that matches, so it takes no --limit or --json.")
    wanted = EventFilter(Period(first, last), **filters)
    check_outputs(csv)
    with open_store(path) as store:
        note_if_empty(store, wanted.scope)
        if csv:
            with terminal.progress_bar() as progress:
                count = export_log(store, wanted, csv, progress)
            say(f"Saved {counted(count, 'event')} to {csv}.")
            return
        seqs = event_seqs(store, wanted)
        entries = _entries(store, seqs[: limit or _LISTED].tolist())
        if as_json:
            terminal.print_json_array(entries)
            return
        shown = print_table(("EVENT", "WHEN (UTC)", "WHAT", "WHO", "SIGNATURE", "ABOUT"), map(_row, entries))
    say(f"{shown:,} of {counted(len(seqs), 'event')}.")


def _entries(store: OpenStore, seqs: list[int]) -> Iterator[dict[str, Any]]:
    for start in range(0, len(seqs), _LISTED):
        found = log_entries(store, batch := seqs[start : start + _LISTED])
        for seq in batch:
            e = found.get(seq)
            values = (moment_iso(e.at), e.what, e.who, e.reason, e.about, e.integrity.value) if e else _MISSING
            yield dict(zip(("event", "at", "what", "who", "reason", "about", "signature"), (seq, *values), strict=True))


def _row(entry: dict[str, Any]) -> tuple[object, ...]:
    signature = entry["signature"].upper() if entry["signature"] in ("tampered", "missing") else entry["signature"]
    return entry["event"], terminal.minute(entry["at"]), entry["what"], entry["who"], signature, entry["about"]


@click.command()
@click.argument("file", type=FILE)
@click.argument("url")
def timestamp(file: Path, url: str) -> None:
    """Have the RFC 3161 authority at URL timestamp the receipt in FILE.

    Only a hash is sent. The timestamp is saved as FILE.tsr.
    """
    try:
        stamp = timestamp_receipt_file(read_receipt(file), file, url)
    except TimestampError as error:
        say(str(error), error=True)
        sys.exit(1)
    say(f"Its timestamp of {stamp.when} is in {timestamp_file(file)}.")


COMMANDS = (audit, timestamp)
