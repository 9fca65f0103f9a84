"""Printing what an erasure or a request would reach."""

from collections.abc import Iterator
from typing import Any

from ebbing.compliance.previewing import Preview
from ebbing.engine.engine import Engine
from ebbing.erasure.planning import Fate, Why
from ebbing.inspection.listing import each_numbered
from ebbing.model.display import memories_counted, one_line
from ebbing.model.memory import memory_json

PREVIEW_LINES = 50


def preview_json(engine: Engine, preview: Preview) -> dict[str, Any]:
    """Its lists are iterators, since their texts may not fit in memory. Print it while the store is open."""
    plan, company = preview.plan, preview.company

    def entries(part: dict[int, Why]) -> Iterator[dict[str, Any]]:
        for number, memory in each_numbered(engine, list(part)):
            yield {**memory_json(memory), "why": part[number], "also_concerns": company.others.get(number, [])}

    listed = {"memories" if fate is Fate.ERASED else fate: entries(part) for fate, part in plan.by_fate.items()}
    extras = {"possible_aliases": company.possible_aliases, "cautions": preview.cautions, "notify": preview.notify}
    return {"status": "preview", "count": len(plan.reasons), "derived": plan.derived, **listed, **extras}


def preview_lines(engine: Engine, preview: Preview, *, erasing: bool = True) -> Iterator[str]:
    plan, company = preview.plan, preview.company
    for number, memory in each_numbered(engine, list(plan.ids)[:PREVIEW_LINES]):
        why = plan.why(number) if number in plan.reasons else f"{plan.fate(number)}: {plan.why(number)}"
        yield f"{memory.id}  {one_line(memory.scope, 40):14}  {why:25}  {one_line(memory.text)}"
        if number in company.others:
            yield f"{'':18}also concerns {one_line(', '.join(company.others[number]))}"
    if len(plan.ids) > PREVIEW_LINES:
        yield f"... and {len(plan.ids) - PREVIEW_LINES:,} more; --json lists them all."
    if company.possible_aliases:
        yield f"If any of these is theirs, add it with --alias: {one_line(', '.join(company.possible_aliases), 600)}"
    if not erasing:
        yield f"Found {memories_counted(plan.found)}."
        return
    if preview.shared_warning:
        yield f"{preview.shared_warning} To keep one, use --spare ID or --redact ID."
    yield from map(one_line, preview.cautions)
    yield from (f"To notify: {one_line(line)}" for line in preview.notify)
    yield plan.summary + (" Add --with-offered to take those too." if plan.offered else "")
