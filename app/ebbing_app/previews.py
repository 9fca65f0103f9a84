"""Printing what an erasure, a request or a replay of the ledger would reach."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

from ebbing.backup.replay_plan import MissingEntry, ReplayPlan
from ebbing.engine.engine import Engine
from ebbing.erasure.reach import MatchReason
from ebbing.erasure.side_records import Fate
from ebbing.model.display import memories_counted, one_line
from ebbing.model.ids import format_id
from ebbing.model.memory import memory_json
from ebbing.model.moments import moment_iso
from ebbing.privacy.preview import ErasurePreview
from ebbing.queries.memory_list import each_numbered

PREVIEW_LINES = 50
HOW_TO_DECIDE = "Decide each with --take ID or --spare ID, or all with --take-possible or --spare-possible."


def preview_json(engine: Engine, preview: ErasurePreview, *, erasing: bool = True) -> dict[str, Any]:
    """Its lists are iterators, since their texts may not fit in memory. Print it while the store is open."""
    plan, company = preview.plan, preview.company

    def entries(part: dict[int, MatchReason]) -> Iterator[dict[str, Any]]:
        for number, memory in each_numbered(engine, list(part)):
            group = {"group": plan.possible[number].group} if number in plan.possible else {}
            others = company.others.get(number, [])
            yield {**memory_json(memory), "why": plan.reason(number), **group, "also_concerns": others}

    listed = {"memories" if fate is Fate.ERASED else fate: entries(part) for fate, part in plan.by_fate.items()}
    undecided = (entry for entry in preview.entries if entry.is_undecided and erasing)
    shown = ({**asdict(entry), "group": entry.why, "also_concerns": []} for entry in undecided)
    listed[Fate.POSSIBLE] = chain(listed[Fate.POSSIBLE], shown)
    extras = {"possible_aliases": company.possible_aliases, "cautions": preview.cautions, "notify": preview.notify}
    return {
        "status": "preview",
        "count": len(plan.erased),
        "derived": plan.derived,
        **listed,
        "entries": map(asdict, preview.entries),
        **extras,
    }


def preview_lines(engine: Engine, preview: ErasurePreview, *, erasing: bool = True) -> Iterator[str]:
    plan, company = preview.plan, preview.company
    for number, memory in each_numbered(engine, list(plan.ids)[:PREVIEW_LINES]):
        why = plan.reason(number) if number in plan.erased else f"{plan.fate(number)}: {plan.reason(number)}"
        yield f"{memory.id}  {one_line(memory.scope, 40):14}  {why:25}  {one_line(memory.text)}"
        if number in company.others:
            yield f"{'':18}also concerns {one_line(', '.join(company.others[number]))}"
    if len(plan.ids) > PREVIEW_LINES:
        yield f"... and {len(plan.ids) - PREVIEW_LINES:,} more; --json lists them all."
    if company.possible_aliases:
        yield f"If any of these is theirs, add it with --alias: {one_line(', '.join(company.possible_aliases), 600)}"
    if plan.undecided or (erasing and plan.undecided_entries):
        yield HOW_TO_DECIDE
    if not erasing:
        yield f"Found {memories_counted(plan.found)}."
        return
    for entry in preview.entries[:PREVIEW_LINES]:
        fate = Fate.POSSIBLE if entry.is_undecided else entry.fate
        yield f"{entry.id:16}  {fate:8}  {one_line(entry.title)} {entry.why}: {one_line(entry.text)}"
        if entry.fate is Fate.REDACTED:
            yield f"{'':18}leaves {one_line(entry.after)}"
    if len(preview.entries) > PREVIEW_LINES:
        yield f"... and {len(preview.entries) - PREVIEW_LINES:,} more entries; --json lists them all."
    if preview.entries:
        yield "--spare, --redact and --take also accept the id of one of these entries."
    if preview.shared_warning:
        yield f"{preview.shared_warning} To keep one, use --spare ID or --redact ID."
    yield from map(one_line, preview.cautions)
    yield from (f"To notify: {one_line(line)}" for line in preview.notify)
    yield plan.summary + (" Add --with-offered to take those too." if plan.offered else "")


def change_json(change: MissingEntry) -> dict[str, Any]:
    return {
        "id": change.id,
        "what": change.what,
        "at": moment_iso(change.at),
        "made_in": change.made_in,
        "file": change.file and str(change.file),
        "memories": list(map(memory_json, change.memories)),
        "redacts": list(map(format_id, change.redacts)),
    }


def change_lines(changes: list[MissingEntry]) -> Iterator[str]:
    shown = sorted(changes, key=lambda change: not change.erases)[:PREVIEW_LINES]
    for change in shown:
        yield f"{change.id}  {one_line(change.summary, 2_000)}"
        for memory in change.memories[:PREVIEW_LINES]:
            yield f"    {memory.id}  {one_line(memory.scope, 40):14}  {one_line(memory.text)}"
        if (more := len(change.memories) - PREVIEW_LINES) > 0:
            yield f"    ... and {more:,} more; --json lists them all."
    if len(changes) > len(shown):
        yield f"... and {len(changes) - len(shown):,} more changes; --json lists them all."


def replay_json(plan: ReplayPlan) -> dict[str, Any]:
    changes, left_out = (list(map(change_json, part)) for part in (plan.changes, plan.left_out))
    return {"count": len(plan.erases), "changes": changes, "left_out": left_out}


def replay_lines(plan: ReplayPlan) -> Iterator[str]:
    yield from change_lines(plan.changes)
    yield from (f"Left out: {one_line(change.summary, 2_000)}" for change in plan.left_out[:PREVIEW_LINES])
    yield plan.summary
    if plan.unsure:
        yield "If so, the owner can disown that with `ebbing disown`."
