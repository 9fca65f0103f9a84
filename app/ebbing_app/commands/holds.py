"""Commands for legal holds and restrictions."""

import sys
from contextlib import closing
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import click

from ebbing.engine.descriptions import describe
from ebbing.engine.engine import Engine
from ebbing.erasure.selector import Selector
from ebbing.model.checks import checked_name
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import GROUND_TEXT, Ground, HoldOrder
from ebbing.model.ids import parse_id
from ebbing.model.memory import Memory, memory_json
from ebbing.model.moments import day_of, to_iso
from ebbing.privacy import holds, reappearances
from ebbing.queries.memory_list import each_numbered
from ebbing_app import selector_options, terminal
from ebbing_app.outputs import prepare_outputs
from ebbing_app.previews import PREVIEW_LINES
from ebbing_app.receipts import report_receipts
from ebbing_app.terminal import DAY, FILE, say

_store = click.argument("store", type=FILE)
_note = click.option("--note", help="Kept with the decision.")
_reference = click.option("--reference", help="The privacy request that it is for. By default, the person's open one.")


@click.group()
def hold() -> None:
    """Place, list and release legal holds and restrictions."""


@hold.command()
@_store
@selector_options.target_options
@click.option("--ground", type=click.Choice([str(g) for g in Ground]), required=True, help="Under GDPR Article 17(3).")
@click.option("--owner", required=True, help="Who answers for it.")
@click.option("--review", "review_on", type=DAY, required=True, help="When to look at it again.")
@_note
@_reference
@terminal.reviewer_option
def place(
    store: Path,
    ground: str,
    owner: str,
    review_on: date,
    note: str | None,
    reference: str | None,
    reviewer: str,
    **aim: Any,
) -> None:
    """Keep memories, also later ones, from erasures and sweeps. Agents go on using them."""
    selector, reviewer = Selector.of(**aim), checked_name(reviewer, "The reviewer's name")
    with closing(Engine.open(store)) as engine:
        _report(engine, holds.place_hold(engine, reviewer, selector, ground, owner, review_on, note, reference))


@hold.command()
@_store
@selector_options.target_options
@_note
@_reference
@terminal.reviewer_option
def restrict(store: Path, note: str | None, reference: str | None, reviewer: str, **aim: Any) -> None:
    """Keep memories, also later ones, stored but from agents (GDPR Article 18)."""
    selector, reviewer = Selector.of(**aim), checked_name(reviewer, "The reviewer's name")
    with closing(Engine.open(store)) as engine:
        _report(engine, holds.restrict(engine, reviewer, selector, note, reference))


@hold.command()
@_store
@click.argument("number", type=int)
@selector_options.spare_option
@selector_options.possible_options
@terminal.reviewer_option
def amend(store: Path, number: int, reviewer: str, **decided: Any) -> None:
    """Decide the possible mentions of a hold or a restriction, or leave out a memory that it covers."""
    if not any(decided.values()):
        raise InvalidInputError("Give --take, --spare, --take-possible or --spare-possible.")
    with closing(Engine.open(store)) as engine:
        _report(engine, holds.amend(engine, checked_name(reviewer, "The reviewer's name"), number, **decided))


@hold.command()
@_store
@click.argument("number", type=int)
@terminal.json_option
def show(store: Path, number: int, as_json: bool) -> None:
    """Show what a hold or a restriction covers, in every wording, and what it possibly should."""
    with closing(Engine.open(store)) as engine:
        with engine.browse() as tx:
            order, possible = holds.order_numbered(tx, number), holds.undecided(tx, number)
        undecided = [{"id": m.id, "text": m.text, "why": possible[n]} for n, m in each_numbered(engine, list(possible))]
        with engine.browse() as tx:
            covered = holds.covered_by(tx, order)
            if as_json:
                terminal.print_json({**_json(order), "memories": map(_covered_json, covered), "possible": undecided})
                return
            for memory in covered:
                say(f"{memory.id}  {one_line(memory.scope, 40)}  {memory.change}".rstrip())
                for wording in memory.wordings:
                    written = f"{terminal.minute(to_iso(wording.at))}  {one_line(wording.author, 40)}"
                    say(f"    {written}  " + wording.text.replace("\n", "\n        "))
        _report(engine, order)


@hold.command("list")
@_store
@terminal.json_option
def list_orders(store: Path, as_json: bool) -> None:
    """List the holds and restrictions in force."""
    with closing(Engine.open(store)) as engine, engine.browse() as tx:
        orders, today = holds.orders_in_force(tx), day_of(tx.now)
        left = {order.number: len(holds.undecided(tx, order.number)) for order in orders}
    if as_json:
        terminal.print_json_array({**_json(order), "undecided": left[order.number]} for order in orders)
        return
    for order in orders:
        count = left[order.number]
        say(_line(order, today) + (f" {counted(count, 'possible mention')} to decide." if count else ""))
    say(f"{len(orders):,} in force.")


@hold.command()
@_store
@click.argument("number", type=int)
@selector_options.receipt_options
@terminal.reviewer_option
def release(store: Path, number: int, receipt_file: Path | None, pdf: Path | None, reviewer: str) -> None:
    """End a hold or a restriction. Erasures that were waiting for the hold are finished, for good."""
    prepare_outputs(receipt_file, pdf)
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        order, receipts = holds.release(engine, checked_name(reviewer, "The reviewer's name"), number, progress)
    say(f"{'Hold' if order.is_hold else 'Restriction'} {number} has ended.")
    report_receipts(receipts, receipt_file, pdf, f"ebbing erase {terminal.quoted(store)} --finish", as_json=False)


@click.command()
@_store
@click.option("--dismiss", metavar="ID", multiple=True, help="This memory is about someone else, or may be kept.")
@terminal.reviewer_option
@terminal.json_option
def erased(store: Path, dismiss: tuple[str, ...], reviewer: str, as_json: bool) -> None:
    """List what has been written about erased people since. Exits with 1 if there is any."""
    with closing(Engine.open(store)) as engine:
        with engine.browse() as tx:
            tx.require_role(Action.RETURNS_DISMISSED)  # or an empty list would say nothing
        reappearances.dismiss_reappearances(engine, checked_name(reviewer, "The reviewer's name"), dismiss)
        found = reappearances.find_reappearances(engine)
        rows = [(each, memory) for each in found for memory in _memories(engine, each.memory_ids)]
    if as_json:
        terminal.print_json_array(
            {**memory_json(memory), "erasure": each.erasure, "reference": each.reference or None}
            for each, memory in rows
        )
    else:
        for each, memory in rows:
            erasure = one_line(each.reference or f"erasure {each.erasure}", 40)
            say(f"{memory.id}  {one_line(memory.scope, 40):14}  {erasure:14}  {one_line(memory.text)}")
        advice = f"{reappearances.reappearance_notice(found)} Erase again, or let one stay with --dismiss ID."
        say(advice if rows else "Nothing new names an erased person.")
    sys.exit(1 if rows else 0)


def _memories(engine: Engine, ids: tuple[str, ...]) -> list[Memory]:
    with engine.browse() as tx:
        return describe(tx, tx.records(map(parse_id, ids)))


def _report(engine: Engine, order: HoldOrder) -> None:
    with engine.browse() as tx:
        possible = holds.undecided(tx, order.number)
    for number, memory in each_numbered(engine, list(possible)[:PREVIEW_LINES]):
        say(f"{memory.id}  possible: {one_line(possible[number])}  {one_line(memory.text)}")
    say(_line(order, day_of(engine.now())))
    if possible:
        command = f"ebbing hold amend {terminal.quoted(engine.path)} {order.number}"
        say(
            f"It leaves out {counted(len(possible), 'possible mention')} until you decide. Run `{command}` with "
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
    covers = f"{order.number} covers {memories_counted(len(order.memory_ids))}."
    covers += f" It is about {order.about}." if order.about else ""
    if order.review_on is None:
        return one_line(f"Restriction {covers} {order.note}".strip(), 2_000)
    review = f"review {'OVERDUE since' if order.review_on < today else 'on'} {order.review_on}"
    return one_line(
        f"Hold {covers} {GROUND_TEXT[order.ground]}; owner {order.owner}; {review}. {order.note}".strip(), 2_000
    )


COMMANDS = (hold, erased)
