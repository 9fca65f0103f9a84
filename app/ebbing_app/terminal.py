"""What the commands share: their common options, and printing that users' text cannot take over."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ebbing.home import account_name
from ebbing.model.display import one_line, visible
from ebbing.model.memory import Memory
from ebbing.model.moments import Moment, parse_time, to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.model.terms import Integrity


class _File(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # As the engine does, so that a command checks the very file that it goes on to open.
        return super().convert(os.path.expanduser(value), param, ctx)  # noqa: PTH111


# Existence is left to the engine, which words the error for people.
FILE = _File(path_type=Path, readable=False)


class _Day(click.DateTime):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value, param, ctx).date()

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "YYYY-MM-DD"


DAY = _Day(["%Y-%m-%d"])


def _moment(context: click.Context, parameter: click.Parameter, value: str | None) -> Moment | None:
    return None if value is None else to_moment(parse_time(value))


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead.")
at_option = click.option(
    "--at", metavar="TIME", callback=_moment, help="As of this ISO 8601 time, past or future. UTC unless it has a zone."
)
reviewer_option = click.option(
    "--reviewer", metavar="NAME", default=account_name, help="Who signs. By default, this account's name."
)


def say(text: str = "", *, error: bool = False) -> None:
    click.echo(visible(text), err=error)


def print_json(document: object) -> None:
    # ASCII only, so no control character reaches a terminal as itself.
    click.echo(json.dumps(document, indent=2))


def print_json_array(items: Iterable[object]) -> None:
    """An item a line, without holding them all."""
    opening = "["
    for item in items:
        sys.stdout.write(f"{opening}\n  {json.dumps(item)}")
        opening = ","
    click.echo("[]" if opening == "[" else "\n]")


MEMORY_HEADINGS = f"{'ID':16}  {'SCOPE':14}  {'KIND':9}  {'LAYER':5}  {'STATUS':11}  {'STRENGTH':8}  {'ORIGIN':9}  TEXT"


def memory_line(memory: Memory) -> str:
    status = "TAMPERED" if memory.integrity is Integrity.TAMPERED else memory.status
    return (
        f"{memory.id}  {one_line(memory.scope, 40):14}  {one_line(memory.kind, 40):9}  {memory.layer:5}  {status:11}  "
        f"{memory.strength:8.0%}  {memory.origin:9}  {one_line(memory.text)}"
    )


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total or None)
