"""Commands for what agents recall."""

from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.model.checks import checked_name
from ebbing.model.display import memories_counted, one_line
from ebbing.model.memory import memory_json
from ebbing.model.moments import Moment
from ebbing.recall.ranking import DEFAULT_HITS, STRENGTH_NUDGE, rank
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say


@click.command()
@click.argument("store", type=FILE)
@click.argument("query")
@click.option("--scope", required=True, help="The scope of the agent that would ask.")
@terminal.at_option
@terminal.json_option
def recall(store: Path, query: str, scope: str, at: Moment | None, as_json: bool) -> None:
    """Show what an agent would get for QUERY, and why."""
    with closing(Engine.open(store)) as engine, engine.read() as reading:
        ranking = rank(reading, checked_name(scope, "The scope"), query, DEFAULT_HITS, at=at, explain=True)
    if as_json:
        hits = [{**memory_json(hit.memory), "score": hit.score, "relevance": hit.relevance} for hit in ranking.hits]
        withheld = [{**memory_json(entry.memory), "reason": entry.reason} for entry in ranking.withheld]
        terminal.print_json({"hits": hits, "withheld": withheld})
        return
    say(f"An agent in {one_line(scope)} would get {memories_counted(len(ranking.hits))}.")
    for place, hit in enumerate(ranking.hits, 1):
        say(f"\n{place}. {one_line(hit.text)}")
        say(
            f"   score {hit.score:.2f} = relevance {hit.relevance:.2f} x (1 + {STRENGTH_NUDGE} x strength "
            f"{hit.memory.strength:.2f}); {hit.memory.origin} {hit.memory.kind} {hit.id}"
        )
    if ranking.withheld:
        say("\nWithheld, among the best matches:")
    for entry in ranking.withheld:
        say(f"- {one_line(entry.memory.text)}\n  {one_line(entry.reason)} ({entry.memory.id})")


COMMANDS = (recall,)
