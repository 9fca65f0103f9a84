"""Commands for legal holds and restrictions."""

import sys
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import click

from ebbing.model.display import counted, one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import GROUND_TEXT, Ground, HoldOrder
from ebbing.model.memory import memory_json
from ebbing.model.moments import day_of, to_iso
from ebbing.service import holds
from ebbing.service.erasure import Selector
from ebbing.service.stores import OpenStore, open_store
from ebbing_app import selector_options, terminal
from ebbing_app.previews import PREVIEW_LINES
from ebbing_app.qt_start import prepare_outputs
from ebbing_app.receipts import report_receipts
from ebbing_app.terminal import DAY, say

_note = click.option("--note", help="Kept with the decision.")
_reference = click.option("--reference", help="The privacy request that it is for. By default, the person's open one.")


@click.group()
def hold() -> None:
    """Place, list and release legal holds and restrictions."""


@hold.command()
@terminal.store_argument
@selector_options.target_options
@click.option("--ground", type=click.Choice([str(g) for g in Ground]), required=True, help="Under GDPR Article 17(3).")
@click.option("--owner", required=True, help="Who answers for it.")
@click.option("--review", "review_on", type=DAY, required=True, help="When to look at it again.")
@_note
@_reference
@terminal.reviewer_option
def place(
    path: Path,
    ground: str,
    owner: str,
    review_on: date,
    note: str | None,
    reference: str | None,
    reviewer: str,
    **target: Any,
) -> None:
    """Keep memories, also later ones, from erasures and sweeps. Agents go on using them."""
    selector, terms = Selector.of(**target), holds.HoldTerms(ground, owner, review_on, note)
    with open_store(path) as store:
        _report(store, holds.place_hold(store, reviewer, selector, terms, reference))


@hold.command()
@terminal.store_argument
@selector_options.target_options
@_note
@_reference
@terminal.reviewer_option
def restrict(path: Path, note: str | None, reference: str | None, reviewer: str, **target: Any) -> None:
    """Keep memories, also later ones, stored but from agents (GDPR Article 18)."""
    selector = Selector.of(**target)
    with open_store(path) as store:
        _report(store, holds.restrict(store, reviewer, selector, note, reference))


@hold.command()
@terminal.store_argument
@click.argument("number", type=int)
@selector_options.spare_option
@selector_options.possible_options
@terminal.reviewer_option
def amend(path: Path, number: int, reviewer: str, **decided: Any) -> None:
    """Decide the possible mentions of a hold or a restriction, or leave out a memory that it covers."""
    if not any(decided.values()):
        raise InvalidInputError("Give --take, --spare, --take-possible or --spare-possible.")
    with open_store(path) as store:
        store.reviewer(reviewer).amend(number, **decided)
        _report(store, holds.get_order(store, number))


@hold.command()
@terminal.pass_store
@click.argument("number", type=int)
@terminal.json_option
def show(store: OpenStore, number: int, as_json: bool) -> None:
    """Show what a hold or a restriction covers, in every wording, and what it possibly should."""
    order = holds.get_order(store, number)
    covered = holds.covered_memories(store, order)
    if as_json:
        _, possible = holds.undecided_mentions(store, number)
        listed = [{"id": memory.id, "text": memory.text, "why": why} for memory, why in possible]
        terminal.print_json({**_json(order), "memories": map(_covered_json, covered), "possible": listed})
        return
    for memory in covered:
        say(f"{memory.id}  {one_line(memory.scope, 40)}  {memory.change}".rstrip())
        for wording in memory.wordings:
            written = f"{terminal.minute(to_iso(wording.at))}  {one_line(wording.author, 40)}"
            say(f"    {written}  " + wording.text.replace("\n", "\n        "))
    _report(store, order)


@hold.command("list")
@terminal.pass_store
@terminal.json_option
def list_orders(store: OpenStore, as_json: bool) -> None:
    """List the holds and restrictions in force."""
    orders, left, today = holds.list_orders(store), holds.undecided_counts(store), day_of(store.now())
    if as_json:
        terminal.print_json_array({**_json(order), "undecided": left.get(order.number, 0)} for order in orders)
        return
    for order in orders:
        count = left.get(order.number, 0)
        say(_line(order, today) + (f" {counted(count, 'possible mention')} to decide." if count else ""))
    say(f"{len(orders):,} in force.")


@hold.command()
@terminal.store_argument
@click.argument("number", type=int)
@selector_options.receipt_options
@terminal.reviewer_option
def release(path: Path, number: int, receipt_file: Path | None, pdf: Path | None, reviewer: str) -> None:
    """End a hold or a restriction. Erasures that were waiting for the hold then run, permanently."""
    prepare_outputs(receipt_file, pdf)
    with open_store(path) as store, terminal.progress_bar() as progress:
        order, receipts = holds.release(store, reviewer, number, progress)
    say(f"{'Hold' if order.is_hold else 'Restriction'} {number} has ended.")
    report_receipts(receipts, receipt_file, pdf, f"ebbing erase {terminal.quoted(path)} --finish", as_json=False)


@click.command()
@terminal.pass_store
@click.option("--dismiss", metavar="ID", multiple=True, help="This memory is about someone else, or may be kept.")
@terminal.reviewer_option
@terminal.json_option
def erased(store: OpenStore, dismiss: tuple[str, ...], reviewer: str, as_json: bool) -> None:
    """List what has been written about erased people since. Exits with 1 if there is any."""
    found = holds.review_reappearances(store, reviewer, dismiss)
    rows = [(each, memory) for each, memories in found.items() for memory in memories]
    if as_json:
        terminal.print_json_array(
            {**memory_json(memory), "erasure": each.erasure, "reference": each.reference or None}
            for each, memory in rows
        )
    else:
        for each, memory in rows:
            erasure = one_line(each.reference or f"erasure {each.erasure}", 40)
            say(f"{memory.id}  {one_line(memory.scope, 40):14}  {erasure:14}  {one_line(memory.text)}")
        advice = f"{holds.reappearance_notice(found)} Erase again, or let one stay with --dismiss ID."
        say(advice if rows else "Nothing new names an erased person.")
    sys.exit(1 if rows else 0)


def _report(store: OpenStore, order: HoldOrder) -> None:
    count, possible = holds.undecided_mentions(store, order.number, PREVIEW_LINES)
    for memory, why in possible:
        say(f"{memory.id}  possible: {one_line(why)}  {one_line(memory.text)}")
    say(_line(order, day_of(store.now())))
    if count:
        command = f"ebbing hold amend {terminal.quoted(store.path)} {order.number}"
        say(
            f"It leaves out {counted(count, 'possible mention')} until you decide. Run `{command}` with "
            "--take ID, --spare ID, --take-possible or --spare-possible."
        )


def _json(order: HoldOrder) -> dict[str, Any]:
    return {
        **asdict(order),
        "kind": "hold" if order.is_hold else "restriction",
        "placed": to_iso(order.placed),
        "review_on": order.review_on and str(order.review_on),
    }


def _covered_json(memory: holds.CoveredMemory) -> dict[str, Any]:
    wordings = [{**wording._asdict(), "at": to_iso(wording.at)} for wording in memory.wordings]
    return {**memory._asdict(), "change": memory.change or None, "wordings": wordings}


def _line(order: HoldOrder, today: date) -> str:
    sentences = [holds.coverage(order), order.about and f"It is about {order.about}."]
    if order.review_on:
        review = f"review {'OVERDUE since' if order.review_on < today else 'on'} {order.review_on}"
        sentences.append(f"{GROUND_TEXT[order.ground]}; owner {order.owner}; {review}.")
    return one_line(" ".join(filter(None, [*sentences, order.note])).strip(), 2_000)


COMMANDS = (hold, erased)
