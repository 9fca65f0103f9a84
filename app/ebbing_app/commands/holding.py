"""Commands for legal holds and restrictions."""

from contextlib import closing
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import click

from ebbing.compliance import holds
from ebbing.compliance.register import day_of
from ebbing.engine.engine import Engine
from ebbing.erasure.selector import Selector
from ebbing.model.checks import checked_name
from ebbing.model.display import memories_counted, one_line
from ebbing.model.holds import GROUND_TEXT, Ground, Order
from ebbing.model.moments import to_iso
from ebbing_app import aiming, terminal
from ebbing_app.outputs import prepare_outputs
from ebbing_app.receipts import report_receipts
from ebbing_app.terminal import DAY, FILE, say

_store = click.argument("store", type=FILE)
_note = click.option("--note", help="Kept with the decision.")


@click.group()
def hold() -> None:
    """Place, list and release legal holds and restrictions."""


@hold.command()
@_store
@aiming.aim_options
@click.option("--ground", type=click.Choice([str(g) for g in Ground]), required=True, help="Under GDPR Article 17(3).")
@click.option("--owner", required=True, help="Who answers for it.")
@click.option("--review", "review_on", type=DAY, required=True, help="When to look at it again.")
@_note
@terminal.reviewer_option
def place(store: Path, ground: str, owner: str, review_on: date, note: str | None, reviewer: str, **aim: Any) -> None:
    """Keep memories from erasures and sweeps. Agents go on using them."""
    selector, reviewer = Selector.of(**aim), checked_name(reviewer, "The reviewer's name")
    with closing(Engine.open(store)) as engine:
        say(_line(holds.place_hold(engine, reviewer, selector, ground, owner, review_on, note), day_of(engine.now())))


@hold.command()
@_store
@aiming.aim_options
@_note
@terminal.reviewer_option
def restrict(store: Path, note: str | None, reviewer: str, **aim: Any) -> None:
    """Keep memories stored, but from agents (GDPR Article 18)."""
    selector, reviewer = Selector.of(**aim), checked_name(reviewer, "The reviewer's name")
    with closing(Engine.open(store)) as engine:
        say(_line(holds.restrict(engine, reviewer, selector, note), day_of(engine.now())))


@hold.command("list")
@_store
@terminal.json_option
def list_orders(store: Path, as_json: bool) -> None:
    """List the holds and restrictions in force."""
    with closing(Engine.open(store)) as engine, engine.browse() as reading:
        orders, today = holds.orders_in_force(reading), day_of(reading.now)
    if as_json:
        terminal.print_json_array(
            {
                **asdict(order),
                "kind": "hold" if order.is_hold else "restriction",
                "placed": to_iso(order.placed),
                "review_on": order.review_on and str(order.review_on),
            }
            for order in orders
        )
    else:
        say("\n".join([*(_line(order, today) for order in orders), f"{len(orders):,} in force."]))


@hold.command()
@_store
@click.argument("number", type=int)
@aiming.receipt_options
@terminal.reviewer_option
def release(store: Path, number: int, receipt_file: Path | None, pdf: Path | None, reviewer: str) -> None:
    """End a hold or a restriction. Erasures that were waiting for the hold are finished, for good."""
    prepare_outputs(receipt_file, pdf)
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        order, receipts = holds.release(engine, checked_name(reviewer, "The reviewer's name"), number, progress)
    say(f"{'Hold' if order.is_hold else 'Restriction'} {number} has ended.")
    report_receipts(receipts, receipt_file, pdf, f"ebbing erase {terminal.quoted(store)} --finish", as_json=False)


def _line(order: Order, today: date) -> str:
    covers = f"{order.number} covers {memories_counted(len(order.memory_ids))}."
    if order.review_on is None:
        return one_line(f"Restriction {covers} {order.note}".strip(), 2_000)
    review = f"review {'OVERDUE since' if order.review_on < today else 'on'} {order.review_on}"
    return one_line(
        f"Hold {covers} {GROUND_TEXT[order.ground]}; owner {order.owner}; {review}. {order.note}".strip(), 2_000
    )


COMMANDS = (hold,)
