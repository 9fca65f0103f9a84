"""Commands that list memories and check their health. They reinforce nothing."""

import click

from ebbing.model.display import memories_counted, one_line
from ebbing.model.enums import Integrity
from ebbing.model.memory import Memory, listed_json, shown_origin
from ebbing.model.moments import Moment
from ebbing.service.health import FINDINGS_KEPT, check_health
from ebbing.service.locations import Location, TableChoices
from ebbing.service.memories import list_memories
from ebbing_app import terminal
from ebbing_app.notices import note_if_empty
from ebbing_app.path_options import LOCATION, open_path, table_options
from ebbing_app.terminal import print_table, say

_FINDINGS_PRINTED = 20
_HEADINGS = ("ID", "SCOPE", "KIND", "LAYER", "STATUS", "STRENGTH", "ORIGIN", "TEXT")


@click.command("list")
@click.argument("path", type=LOCATION)
@terminal.scope_option
@terminal.at_option
@terminal.json_option
@table_options
def list_command(
    path: Location, scope: str | None, at: Moment | None, as_json: bool, choices: TableChoices | None
) -> None:
    """List every memory, whatever its status. PATH may be another product's store, which is only read."""
    with open_path(path, choices) as store:
        note_if_empty(store, scope)
        memories = list_memories(store, scope, at)
        if as_json:
            terminal.print_json_array(map(listed_json, memories))
        else:
            count = print_table(_HEADINGS, map(_row, memories))
            say(f"{memories_counted(count)}.")
        if store.keys_problem:
            say(f"These are unverified. {store.keys_problem}", error=True)
        if external := store.external:
            said = (f"Read as the {external.source.title}. Nothing in it is signed.", *external.source.caveats)
            say(" ".join([*said, *external.assumptions]), error=True)
            if external.warning:
                say(external.warning, error=True)


def _row(memory: Memory) -> tuple[str, ...]:
    status = "TAMPERED" if memory.integrity is Integrity.TAMPERED else memory.status
    where = (memory.id, one_line(memory.scope, 40), one_line(memory.kind, 40), memory.layer)
    return (*where, status, f"{memory.strength:8.0%}", shown_origin(memory), one_line(memory.text))


@click.command()
@click.argument("path", type=LOCATION)
@terminal.scope_option
@terminal.json_option
@table_options
def health(path: Location, scope: str | None, as_json: bool, choices: TableChoices | None) -> None:
    """Report deleted text that is still in the file, secrets, personal data, injections, expired rows and duplicates.

    PATH is an Ebbing store or another product's, and is only read.
    """
    with open_path(path, choices, quietly=True) as store, terminal.progress_bar() as progress:
        report = check_health(store, scope, progress)
    if as_json:
        terminal.print_json(report.as_json())
        return
    for check in report.checks.values():
        say(f"{check.title}: {(f'{check.count:,}' if check.count else 'none') if check.made else 'not checked'}")
        if check.count or not check.made:
            say(f"  {check.meaning}")
        for finding in check.findings[:_FINDINGS_PRINTED]:
            say(f"  - {one_line(finding.text)}")
            say(f"    {one_line(finding.detail)}{f' ({finding.id})' if finding.id else ''}")
        if check.count > _FINDINGS_PRINTED:
            say(f"  {check.count - _FINDINGS_PRINTED:,} more; --json lists up to {FINDINGS_KEPT:,}.")
    say(report.summary)


COMMANDS = (list_command, health)
