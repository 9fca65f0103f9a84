"""Commands that look. They reinforce nothing."""

from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.inspection.listing import each_memory
from ebbing.model.display import memories_counted
from ebbing.model.memory import memory_json
from ebbing.model.moments import Moment
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say


@click.command("list")
@click.argument("path", type=FILE)
@click.option("--scope", help="Only this scope.")
@terminal.at_option
@terminal.json_option
def list_memories(path: Path, scope: str | None, at: Moment | None, as_json: bool) -> None:
    """List every memory, whatever its status."""
    with closing(Engine.open(path)) as engine:
        memories = each_memory(engine, scope, at)
        if as_json:
            terminal.print_json_array(map(memory_json, memories))
        else:
            count = 0
            for count, memory in enumerate(memories, 1):
                if count == 1:
                    say(terminal.MEMORY_HEADINGS)
                say(terminal.memory_line(memory))
            say(f"{memories_counted(count)}.")
        if engine.keys_problem:
            say(f"These are unverified. {engine.keys_problem}", error=True)


COMMANDS = (list_memories,)
