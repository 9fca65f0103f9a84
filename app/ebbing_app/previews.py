"""Printing what an erasure, a request or a replay of the ledger would reach."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

from ebbing.model.display import memories_counted, one_line
from ebbing.model.ids import format_id
from ebbing.model.memory import memory_json
from ebbing.model.moments import moment_iso
from ebbing.service.backups import MissingEntry, ReplayPlan
from ebbing.service.erasure import ErasurePreview, Fate, MatchReason, previewed_memories
from ebbing.service.stores import OpenStore

PREVIEW_LINES = 50
HOW_TO_DECIDE = "Decide each with --take ID or --spare ID, or all with --take-possible or --spare-possible."
HOW_TO_TAKE_OFFERED = " Add --with-offered to take those too."


def more_line(count: int, more: str = "more") -> list[str]:
    """The line that ends a list of `count` items, if it was cut."""
    return [f"... and {count - PREVIEW_LINES:,} {more}; --json lists them all."] if count > PREVIEW_LINES else []


def preview_json(store: OpenStore, preview: ErasurePreview, *, erasing: bool = True) -> dict[str, Any]:
    """Its lists are iterators, since their texts may not fit in memory. Print it while the store is open."""
    plan, people = preview.plan, preview.other_people

    def entries(part: dict[int, MatchReason]) -> Iterator[dict[str, Any]]:
        for number, memory in previewed_memories(store, preview, list(part)):
            group = {"group": plan.possible[number].group} if number in plan.possible else {}
            others = people.others.get(number, [])
            yield {**memory_json(memory), "why": plan.reason(number), **group, "also_concerns": others}

    listed = {"memories" if fate is Fate.ERASED else fate: entries(part) for fate, part in plan.by_fate.items()}
    undecided = (entry for entry in preview.entries if entry.is_undecided and erasing)
    shown = ({**asdict(entry), "group": entry.why, "also_concerns": []} for entry in undecided)
    listed[Fate.POSSIBLE] = chain(listed[Fate.POSSIBLE], shown)
    extras = {"possible_aliases": people.possible_aliases, "cautions": preview.cautions, "notify": preview.notify}
    return {
        "status": "preview",
        "count": len(plan.erased),
        "derived": plan.derived,
        **listed,
        "entries": map(asdict, preview.entries),
        **extras,
    }


def preview_lines(store: OpenStore, preview: ErasurePreview, *, erasing: bool = True) -> Iterator[str]:
    plan, people = preview.plan, preview.other_people
    for number, memory in previewed_memories(store, preview, list(plan.ids)[:PREVIEW_LINES]):
        why = plan.reason(number) if number in plan.erased else f"{plan.fate(number)}: {plan.reason(number)}"
        yield f"{memory.id}  {one_line(memory.scope, 40):14}  {why:25}  {one_line(memory.text)}"
        if number in people.others:
            yield f"{'':18}also concerns {one_line(', '.join(people.others[number]))}"
    yield from more_line(len(plan.ids))
    if people.possible_aliases:
        yield f"If any of these is theirs, add it with --alias: {one_line(', '.join(people.possible_aliases), 600)}"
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
    yield from more_line(len(preview.entries), "more entries")
    if preview.entries:
        yield "--spare, --redact and --take also accept the id of one of these entries."
    if preview.shared_warning:
        yield f"{preview.shared_warning} To keep one, use --spare ID or --redact ID."
    yield from map(one_line, preview.cautions)
    yield from (f"To notify: {one_line(line)}" for line in preview.notify)
    yield plan.summary + (HOW_TO_TAKE_OFFERED if plan.offered else "")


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
    for change in sorted(changes, key=lambda change: not change.erases)[:PREVIEW_LINES]:
        yield f"{change.id}  {one_line(change.summary, 2_000)}"
        for memory in change.memories[:PREVIEW_LINES]:
            yield f"    {memory.id}  {one_line(memory.scope, 40):14}  {one_line(memory.text)}"
        yield from (f"    {line}" for line in more_line(len(change.memories)))
    yield from more_line(len(changes), "more changes")


def replay_json(plan: ReplayPlan) -> dict[str, Any]:
    changes, left_out = (list(map(change_json, part)) for part in (plan.changes, plan.left_out))
    return {"count": len(plan.erases), "changes": changes, "left_out": left_out}


def replay_lines(plan: ReplayPlan) -> Iterator[str]:
    yield from change_lines(plan.changes)
    yield from (f"Left out: {one_line(change.summary, 2_000)}" for change in plan.left_out[:PREVIEW_LINES])
    yield plan.summary
    if plan.unsure:
        yield "If so, the owner can disown that with `ebbing disown`."
