"""Commands that check a store, and exit with 1 if it fails."""

import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from ebbing.audit import verifying
from ebbing.engine.engine import Engine
from ebbing.formats.outputs import check_output, write_output
from ebbing.lab.running import junit_xml, lab_summary, run_lab
from ebbing.model.display import one_line
from ebbing.reviewer import Reviewer
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say


@click.command()
@click.argument("store", type=FILE)
@click.option("--accept", is_flag=True, help="Accept a cut or rolled-back history, so that agents can go on.")
@terminal.reviewer_option
@terminal.json_option
def verify(store: Path, accept: bool, reviewer: str, as_json: bool) -> None:
    """Check every signature and the audit chain, and name each bad row."""
    with closing(Engine.open(store)) as engine, terminal.progress_bar() as progress:
        result = verifying.verify(engine, progress)
        if accept and result.needs_acceptance:
            Reviewer(engine, reviewer).accept_history()
            say("The history is accepted as it now stands.", error=True)
            result = verifying.verify(engine, progress)
    if as_json:
        terminal.print_json({"ok": result.ok, **asdict(result)})
    else:
        for problem in result.problems:
            say(one_line(str(problem)))
        say(result.summary)
        if result.anchor_note:
            say(result.anchor_note)
        if result.needs_acceptance:
            say("Agents are stopped. If you know why the history changed, accept it with --accept.")
    sys.exit(0 if result.ok else 1)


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
