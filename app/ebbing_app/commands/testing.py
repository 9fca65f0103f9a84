"""The forgetting tests on the command line."""

import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.formats.outputs import check_output, write_output
from ebbing.lab.running import junit_xml, lab_summary, run_lab
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say


@click.command()
@click.argument("store", type=FILE)
@click.option("--junit", metavar="FILE", type=FILE, help="Also write the results as JUnit XML.")
@terminal.json_option
def test(store: Path, junit: Path | None, as_json: bool) -> None:
    """Run the forgetting tests on a copy of STORE."""
    if junit:
        check_output(junit)
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        outcomes = run_lab(engine, progress)
    passed = all(outcome.passed for outcome in outcomes)
    if junit:
        write_output(junit, junit_xml(outcomes))
    if as_json:
        terminal.print_json({"passed": passed, "tests": [asdict(outcome) for outcome in outcomes]})
    else:
        for outcome in outcomes:
            say(f"{'PASS' if outcome.passed else 'FAIL'}  {outcome.title}")
            for step in outcome.evidence:
                say(f"      {'ok' if step.passed else 'NO'}  {step.expected}: {step.observed}")
        say(lab_summary(outcomes))
    sys.exit(0 if passed else 1)


COMMANDS = (test,)
