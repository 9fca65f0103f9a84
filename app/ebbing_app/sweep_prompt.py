"""Showing what a sweep or a policy would forget, and letting a person spare some of it first."""

import sys
from collections.abc import Sequence

import click

from ebbing.model.display import memories_counted, one_line
from ebbing.model.errors import InvalidInputError, UnknownMemoryError
from ebbing.service.memories import iter_memories, open_inspector
from ebbing.service.policy import NO_EFFECT, Policy, preview_policy
from ebbing.service.review import atomic_reviewer
from ebbing.service.stores import OpenStore
from ebbing_app import terminal
from ebbing_app.status_line import status_line
from ebbing_app.terminal import say

LISTED = 50

spare_option = click.option("--spare", metavar="ID", multiple=True, help="Keep this memory first, so that it stays.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask, even on a terminal.")


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def refuse_in_dry_run(ids: Sequence[str], *, dry_run: bool) -> None:
    if dry_run and ids:
        raise InvalidInputError("A dry run changes nothing, so it takes no --spare. Use `ebbing review keep`.")


def spare(store: OpenStore, reviewer: str, ids: Sequence[str]) -> None:
    """Keep all of these memories, or none."""
    if ids:
        with atomic_reviewer(store, reviewer) as signer:
            for memory_id in ids:
                signer.keep(memory_id)
        say(f"Kept {memories_counted(len(ids))}.", error=True)


def agrees(store: OpenStore, reviewer: str, question: str, refusal: str) -> bool:
    """Ask the question. False if the person spared some instead, so that the list is out of date. A no raises."""
    with status_line.cleared(for_results=True):
        answer = click.prompt(f"{question} [y/N, or ids to spare]", "n", show_default=False, err=True).strip().lower()
    if answer in ("n", "no", ""):
        raise InvalidInputError(refusal)
    if answer in ("y", "yes"):
        return True
    try:
        spare(store, reviewer, answer.replace(",", " ").split())
    except (UnknownMemoryError, InvalidInputError) as error:
        say(str(error), error=True)
    return False


def show_policy_preview(store: OpenStore, policy: Policy, *, in_full: bool = False) -> bool:
    """List what it would forget, on standard error unless `in_full`. Returns whether it has any effect."""
    with terminal.progress_bar() as progress:
        preview = preview_policy(store, open_inspector(store), policy, progress)
    indexes = {number: index for index, number in enumerate(preview.numbers[: None if in_full else LISTED].tolist())}
    for number, memory in iter_memories(store, list(indexes)):
        say(f"{memory.id}  {preview.when(indexes[number]):17}  {one_line(memory.text, 100)}", error=not in_full)
    if more := len(preview.numbers) - len(indexes):
        say(f"and {more:,} more; `ebbing policy set --dry-run` lists them all", error=True)
    if preview.summary or in_full:
        say(preview.summary or NO_EFFECT, error=not in_full)
    return bool(preview.summary)


def confirm_signing(store: OpenStore, reviewer: str, policy: Policy, *, ask: bool) -> None:
    while show_policy_preview(store, policy) and ask and can_ask():
        if agrees(store, reviewer, "Sign it?", "Nothing was signed."):
            return
