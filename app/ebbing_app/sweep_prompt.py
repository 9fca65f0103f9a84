"""Showing what a sweep or a policy would forget, and letting a person spare some of it first."""

import sys
from collections.abc import Iterable

import click

from ebbing.engine.engine import Engine
from ebbing.model.display import memories_counted, one_line
from ebbing.model.errors import InvalidInputError, UnknownMemoryError
from ebbing.policy.rules import Policy
from ebbing.queries.inspector import Inspector
from ebbing.queries.memory_list import each_numbered
from ebbing.reviewer import Reviewer
from ebbing.service.policy import preview_policy
from ebbing_app import terminal
from ebbing_app.status_line import status_line
from ebbing_app.terminal import say

LISTED = 50

spare_option = click.option("--spare", metavar="ID", multiple=True, help="Keep this memory first, so that it stays.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask, even on a terminal.")


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def refuse_in_dry_run(spare: Iterable[str], *, dry_run: bool) -> None:
    if dry_run and spare:
        raise InvalidInputError("A dry run changes nothing, so it takes no --spare. Use `ebbing review keep`.")


def keep(reviewer: Reviewer, engine: Engine, ids: Iterable[str]) -> None:
    """All of them, or none."""
    if ids := list(ids):
        with engine.write():
            for memory_id in ids:
                reviewer.keep(memory_id)
        say(f"Kept {memories_counted(len(ids))}.", error=True)


def agrees(reviewer: Reviewer, engine: Engine, question: str, refusal: str) -> bool:
    """False if the person spared some instead, so that the list is out of date. A no raises."""
    with status_line.cleared(for_results=True):
        answer = click.prompt(f"{question} [y/N, or ids to spare]", "n", show_default=False, err=True).strip().lower()
    if answer in ("n", "no", ""):
        raise InvalidInputError(refusal)
    if answer in ("y", "yes"):
        return True
    try:
        keep(reviewer, engine, answer.replace(",", " ").split())
    except (UnknownMemoryError, InvalidInputError) as error:
        say(str(error), error=True)
    return False


def show_policy_preview(engine: Engine, policy: Policy, *, in_full: bool = False) -> bool:
    """Whether it costs anything. Unless `in_full`, it is a notice, on standard error."""
    with terminal.progress_bar() as progress:
        preview = preview_policy(Inspector(engine), policy, progress)
    places = {number: place for place, number in enumerate(preview.numbers[: None if in_full else LISTED].tolist())}
    for number, memory in each_numbered(engine, list(places)):
        say(f"{memory.id}  {preview.when(places[number]):17}  {one_line(memory.text, 100)}", error=not in_full)
    if more := len(preview.numbers) - len(places):
        say(f"and {more:,} more; `ebbing policy set --dry-run` lists them all", error=True)
    if preview.summary or in_full:
        say(preview.summary or "It forgets and withholds nothing more.", error=not in_full)
    return bool(preview.summary)


def before_signing(reviewer: Reviewer, engine: Engine, policy: Policy, *, ask: bool) -> None:
    while show_policy_preview(engine, policy) and ask and can_ask():
        if agrees(reviewer, engine, "Sign it?", "Nothing was signed."):
            return
