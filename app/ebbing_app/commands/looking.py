"""Commands that look. They reinforce nothing."""

from contextlib import closing
from typing import Any

import click

from ebbing.formats.table_guess import TableChoices
from ebbing.inspection.listing import each_memory
from ebbing.model.display import memories_counted
from ebbing.model.memory import Memory, memory_json
from ebbing.model.moments import Moment
from ebbing.transfer.copying import is_undated
from ebbing.transfer.locating import Location
from ebbing.transfer.visiting import Visit
from ebbing_app import terminal
from ebbing_app.locations import LOCATION, opened_to_look, table_options
from ebbing_app.terminal import say


@click.command("list")
@click.argument("path", type=LOCATION)
@click.option("--scope", help="Only this scope.")
@terminal.at_option
@terminal.json_option
@table_options
def list_memories(
    path: Location, scope: str | None, at: Moment | None, as_json: bool, choices: TableChoices | None
) -> None:
    """List every memory, whatever its status. PATH may be another product's store, which is only read."""
    with closing(opened_to_look(path, choices)) as engine:
        memories = each_memory(engine, scope, at)
        if as_json:
            terminal.print_json_array(map(_undated_json if isinstance(engine, Visit) else memory_json, memories))
        else:
            count = 0
            for count, memory in enumerate(memories, 1):
                if count == 1:
                    say(terminal.MEMORY_HEADINGS)
                say(terminal.memory_line(memory))
            say(f"{memories_counted(count)}.")
        if engine.keys_problem:
            say(f"These are unverified. {engine.keys_problem}", error=True)
        if isinstance(engine, Visit):
            said = (f"Read as the {engine.source.title}. Nothing in it is signed.", *engine.source.caveats)
            say(" ".join([*said, *engine.copied.assumptions]), error=True)


def _undated_json(memory: Memory) -> dict[str, Any]:
    return memory_json(memory) | ({"created": None} if is_undated(memory) else {})


COMMANDS = (list_memories,)
