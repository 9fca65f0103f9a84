"""The options that say whom or what a command is about, and what an erasure does and saves."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ebbing_app.receipts import timestamp_option
from ebbing_app.terminal import FILE

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _wordings(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    return {id_: wording for id_, _, wording in (entry.partition("=") for entry in given)}


alias_option = click.option(
    "--alias", "aliases", metavar="X", multiple=True, help="Another name, address, phone number or id of theirs."
)
spare_option = click.option("--spare", metavar="ID", multiple=True, help="Leave this memory out.")
possible_options = together(
    click.option("--take", metavar="ID", multiple=True, help="This possible mention is theirs."),
    click.option("--take-possible", is_flag=True, help="All possible mentions that are left are theirs."),
    click.option("--spare-possible", is_flag=True, help="All possible mentions that are left are someone else's."),
)
# Their names are those of `Selector.of`.
target_options = together(
    click.option("--subject", metavar="X", help="Memories tagged with X or mentioning it as whole words."),
    alias_option,
    click.option("--request", metavar="X", help="Memories written for the request X."),
    click.option("--run", metavar="X", help="Memories written in the run X."),
    click.option("--source", metavar="X", help="Memories pinned to the source X."),
    click.option("--scope", metavar="X", help="A whole scope. With another of these, only look in that scope."),
    click.option("--id", metavar="X", help="One memory."),
    spare_option,
    possible_options,
)
erasure_options = together(
    click.option(
        "--redact",
        metavar="ID[=WORDING]",
        multiple=True,
        callback=_wordings,
        help="Keep this memory without the person's names, or with only the words given.",
    ),
    click.option("--with-offered", is_flag=True, help="Also take what was written by runs that had recalled them."),
    click.option("--yes", is_flag=True, help="Do it, permanently. Without it, only preview."),
)
striking_option = click.option(
    "--redact", metavar="ID=WORDING", multiple=True, callback=_wordings, help="Include this item with only these words."
)
report_options = together(
    click.option("--mask", metavar="NAME", multiple=True, help="Someone else to look for in an access report."),
    click.option("--report", metavar="FILE", type=FILE, multiple=True, help="Save it as .pdf, .html, .json or .csv."),
    click.option("--previewed", metavar="CODE", help="Refuse unless the report is the draft that gave this code."),
)
receipt_options = together(
    click.option("--receipt", "receipt_file", metavar="FILE", type=FILE, help="Save the signed receipt here, as JSON."),
    click.option("--pdf", metavar="FILE", type=FILE, help="Save it as a PDF here."),
    timestamp_option,
)
