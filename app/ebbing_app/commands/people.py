"""Commands that list the people in a store, and merge or split them."""

import click

from ebbing.model.display import counted, one_line
from ebbing.service import people as service
from ebbing.service.locations import Location, TableChoices
from ebbing.service.people import IdentityChange, KnownPerson
from ebbing.service.stores import OpenStore
from ebbing_app import terminal
from ebbing_app.path_options import LOCATION, open_path, table_options
from ebbing_app.terminal import print_table, say

_HEADINGS = ("PERSON", "MEMORIES", "KNOWN FROM", "SENSITIVE", "NOTES")


class _DefaultListGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["list", *args])


@click.group(cls=_DefaultListGroup)
def people() -> None:
    """List the people that a store knows about, and say which names are one person's."""


@people.command("list")
@click.argument("path", type=LOCATION)
@click.option("--name", default="", help="Only those who have this in one of their names.")
@terminal.json_option
@table_options
def list_people(path: Location, name: str, as_json: bool, choices: TableChoices | None) -> None:
    """List them, with their names and what is held. PATH may be another product's store, which is only read."""
    with open_path(path, choices) as store, terminal.progress_bar() as progress:
        found = service.filter_people(service.PeopleDirectory().people(store, progress), name)
    if as_json:
        terminal.print_json_array(map(_as_json, found))
        return
    say(f"{counted(print_table(_HEADINGS, map(_row, found)), 'person', 'people')}.")
    if any(person.has_special_category for person in found):
        say(service.SENSITIVITY_NOTE, error=True)


@people.command()
@terminal.pass_store
@click.argument("names", nargs=-1, required=True)
@terminal.reviewer_option
def merge(store: OpenStore, names: tuple[str, ...], reviewer: str) -> None:
    """Say that these names, addresses, numbers or ids are one person's. An action on one then covers them all."""
    say(_line(service.merge_names(store, reviewer, names)))


@people.command()
@terminal.pass_store
@click.argument("person")
@click.argument("names", nargs=-1, required=True)
@click.option("--namesake", is_flag=True, help="They belong to someone else who has the same name.")
@click.option("--memory", "ids", metavar="ID", multiple=True, help="This memory is the namesake's too.")
@terminal.reviewer_option
def split(
    store: OpenStore, person: str, names: tuple[str, ...], namesake: bool, ids: tuple[str, ...], reviewer: str
) -> None:
    """Say that NAMES are not those of PERSON."""
    say(_line(service.split_names(store, reviewer, person, names, namesake=namesake, memory_ids=ids)))


@people.command()
@terminal.pass_store
@click.argument("number", type=int)
@terminal.reviewer_option
def undo(store: OpenStore, number: int, reviewer: str) -> None:
    """Take back a merge or a split."""
    say(f"{service.undo_identity_change(store, reviewer, number).title} is taken back.")


def _line(change: IdentityChange) -> str:
    return one_line(f"{change.title}: {change.summary}.", 2_000)


def _row(person: KnownPerson) -> tuple[object, ...]:
    notes = [
        *([f"also {', '.join(person.aliases)}"] if person.aliases else []),
        *person.privacy_notes,
        *(change.title.lower() for change in person.changes),
        *(f"perhaps {suggestion.name}" for suggestion in person.suggestions),
    ]
    known, sensitive = ", ".join(person.sources), ", ".join(person.sensitivity)
    return one_line(person.name, 40), f"{len(person.numbers):8,}", known, sensitive, "; ".join(notes)


def _as_json(person: KnownPerson) -> dict[str, object]:
    return {
        "name": person.name,
        "names": [{"name": name, "sources": sources} for name, sources in person.names.items()],
        "memories": len(person.numbers),
        "sensitivity": person.sensitivity,
        "requests": [request.reference for request in person.requests],
        "holds": [order.number for order in person.orders if order.is_hold],
        "restrictions": [order.number for order in person.orders if not order.is_hold],
        "changes": [{"number": each.number, "kind": each.kind, "summary": each.summary} for each in person.changes],
        "suggestions": [suggestion._asdict() for suggestion in person.suggestions],
    }


COMMANDS = (people,)
