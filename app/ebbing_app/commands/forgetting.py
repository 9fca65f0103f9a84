"""Commands that forget, and that say what would be forgotten."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import click

from ebbing.engine.engine import Engine
from ebbing.engine.policies import policy_versions
from ebbing.engine.transaction import Reading
from ebbing.forgetting import sweeping
from ebbing.forgetting.what_if import EXPIRY_NOTE, LOOKS_AHEAD, Comparison, Replay, changes_expiry
from ebbing.inspection.inspector import Inspector
from ebbing.inspection.listing import memories_numbered
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import Moment, to_datetime, to_iso
from ebbing.policy.editing import Settings, with_settings
from ebbing.policy.reading import PRESETS, parse_policy, policy_text
from ebbing.policy.rules import ModelName, Strategy
from ebbing.review.custody import set_policy
from ebbing_app import terminal
from ebbing_app.terminal import FILE, say

_LISTED = 10
_BATCH = 2_000
_TITLES = {
    "forgotten": "Forgotten by then, under the policy in force",
    "lost": "Lost by the change",
    "saved": "Saved by the change",
}


@click.command()
@click.argument("store", type=FILE)
@click.option("--scope", help="Only this scope.")
@click.option("--dry-run", is_flag=True, help="List what would go, and change nothing.")
@terminal.json_option
def sweep(store: Path, scope: str | None, dry_run: bool, as_json: bool) -> None:
    """Delete what the policy's retention and budget no longer allow.

    Prints nothing when there is nothing to do. Exits with 1 if a memory failed verification or the files could not be
    scrubbed.
    """
    with closing(Engine.open(store)) as engine:
        with terminal.progress_bar() as progress:
            done = sweeping.sweep(engine, scope, dry_run=dry_run, progress=progress)
        if as_json:
            terminal.print_json({"ok": done.ok, "counts": done.counts, **asdict(done)})
        elif dry_run:
            for id_, reason, text in sweeping.listed(engine, done):
                say(f"{id_}  {reason:11}  {one_line(text)}")
            say(done.summary)
        elif done.swept or done.over_budget or not done.ok:
            say(done.summary)
    sys.exit(0 if done.ok else 1)


@click.command("what-if")
@click.argument("store", type=FILE)
@click.option("--scope", help="Look at this scope only. A policy governs every scope.")
@terminal.at_option
@click.option("--policy", "source", type=FILE, help="Start from this preset or TOML file.")
@click.option("--kind", help="The kind to change. By default, the first that fades.")
@click.option("--model", type=click.Choice(get_args(ModelName)), help="The kind's decay model.")
@click.option("--threshold", type=float, help="The strength under which that model fades, such as 0.1.")
@click.option("--term", type=int, metavar="DAYS", help="The ttl model's term; 0 to go by importance.")
@click.option("--expiry", type=int, metavar="DAYS", help="When the kind expires; 0 for never.")
@click.option("--budget", type=int, metavar="N", help="Memories in each scope; 0 for no limit.")
@click.option("--strategy", type=click.Choice(get_args(Strategy)), help="What goes first over budget.")
@click.option("--apply", is_flag=True, help="Sign the changed policy.")
@terminal.reviewer_option
@terminal.json_option
def what_if(
    store: Path,
    scope: str | None,
    at: Moment | None,
    source: Path | None,
    apply: bool,
    reviewer: str,
    as_json: bool,
    **settings: Any,
) -> None:
    """Show what will be forgotten by a date (90 days on, unless given), and what another policy would do."""
    with closing(Engine.open(store)) as engine:
        snapshot = Inspector(engine).present(None).snapshot
        with engine.read() as reading:
            signed = policy_versions(reading.connection, reading.chain)[-1]
            start = policy_text(str(source) if str(source) in PRESETS else source) if source else signed.text
            text = with_settings(start, Settings(**settings))
            if apply and text == signed.text:
                raise InvalidInputError("There is nothing to apply: that is the policy in force.")
            shown, at = sweeping.rows_in(snapshot, scope), reading.now + LOOKS_AHEAD if at is None else at
            replays = [Replay(reading, snapshot, policy, shown) for policy in (snapshot.policy, parse_policy(text))]
            comparison = Comparison.of(replays[0], replays[1], min(reading.now, at), at)
            report: dict[str, Any] = {
                "at": to_iso(to_datetime(at)),
                "in_force": _totals(replays[0], comparison.in_force[1].counts),
                "changed": _totals(replays[1], comparison.trial[1].counts) if text != signed.text else None,
                **{name: list(_entries(reading, comparison, name, None if as_json else _LISTED)) for name in _TITLES},
                "note": EXPIRY_NOTE if changes_expiry(snapshot.policy, parse_policy(text)) else None,
            }
        report["signed_version"] = set_policy(engine, reviewer, text, signed.version) if apply else None
    if as_json:
        terminal.print_json(report)
    else:
        _print(report, comparison)


def _totals(replay: Replay, counts: tuple[int, int]) -> dict[str, int]:
    return dict(zip(("stored", "active", "missed_recalls", "recalls"), counts + replay.missed_recalls(), strict=True))


def _entries(reading: Reading, comparison: Comparison, name: str, most: int | None) -> Iterator[dict[str, str]]:
    rows = comparison.lists[name][:most]
    for start in range(0, len(rows), _BATCH):
        numbers = comparison.numbers[rows[start : start + _BATCH]].tolist()
        found = memories_numbered(reading, numbers)
        for row, memory in zip(rows[start:], map(found.get, numbers), strict=False):
            if memory:
                fates = {"in_force": comparison.in_force[1].fate(row), "changed": comparison.trial[1].fate(row)}
                yield {"id": memory.id, "scope": memory.scope, "kind": memory.kind, "text": memory.text, **fates}


def _print(report: dict[str, Any], comparison: Comparison) -> None:
    say(f"On {report['at'][:10]}, with regular sweeps, if nothing more is written or recalled:")
    for key, title in (("in_force", "In force"), ("changed", "Changed")):
        if totals := report[key]:
            missed = f"{totals['missed_recalls']:,} of {counted(totals['recalls'], 'past recall')} would have missed"
            say(f"  {title:8}  {totals['stored']:,} stored, {totals['active']:,} active; {missed}")
    for name in ("lost", "saved") if report["changed"] else ("forgotten",):
        count = len(comparison.lists[name])
        say(f"\n{_TITLES[name]}: {memories_counted(count)}")
        for entry in report[name]:
            fate = entry["in_force"] + ("" if name == "forgotten" else f" -> {entry['changed']}")
            say(f"  {entry['id']}  {fate:24}  {one_line(entry['text'], 100)}")
        if count > _LISTED:
            say(f"  and {count - _LISTED:,} more; --json lists them all")
    if report["note"]:
        say(f"\n{report['note']}")
    if report["signed_version"]:
        say(f"\nSigned version {report['signed_version']} of the policy.")


COMMANDS = (sweep, what_if)
