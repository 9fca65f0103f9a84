"""Commands that put memories in a store."""

from contextlib import closing
from pathlib import Path

import click

from ebbing.demo.building import DEFAULT_MEMORIES, build_demo
from ebbing.engine.engine import Engine
from ebbing.formats.importing import DEFAULT_SCOPE, detect, import_memories
from ebbing.model.checks import checked_name
from ebbing.model.display import memories_counted, one_line
from ebbing_app.terminal import FILE, progress_bar, say


@click.command()
@click.argument("store", type=FILE)
@click.option("--memories", metavar="N", type=int, default=DEFAULT_MEMORIES, show_default=True, help="How many.")
@click.option("--seed", metavar="S", type=int, default=0, show_default=True, help="The same seed gives the same texts.")
def demo(store: Path, memories: int, seed: int) -> None:
    """Write the demo store: six months of three agents, all invented."""
    with progress_bar() as progress:
        build_demo(store, memories, seed, progress)
    say(f"Wrote {memories_counted(memories)} to {store}. All people, firms and events in them are invented.")
    say(f"Open it with: ebbing {store}")


@click.command("import")
@click.argument("store", type=FILE)
@click.argument("path", type=FILE)
@click.option("--scope", default=DEFAULT_SCOPE, show_default=True, help="The scope to put them in.")
def import_store(store: Path, path: Path, scope: str) -> None:
    """Import a LangGraph SQLite store or an MCP memory.jsonl.

    Creates STORE if need be and never changes PATH. Repeating it adds only what is new.
    """
    source, scope = detect(path), checked_name(scope, "The scope")
    with closing(Engine.open(store, create=True)) as engine, progress_bar() as progress:
        report = import_memories(engine, path, source, scope, progress)
    for row in report.skipped:
        say(f"Skipped {one_line(row.where)}: {row.reason}")
    say(report.summary)


COMMANDS = (demo, import_store)
