"""What `ebbing erase` does when PATH is another product's store."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Selector
from ebbing.external.eraser import THREAD
from ebbing.external.erasure import pipeline
from ebbing.external.erasure.plan import ExternalMatch, ExternalPlan, HiddenRow
from ebbing.external.erasure.receipts import account_key
from ebbing.external.erasure.search import Subject
from ebbing.external.location import Location, locate
from ebbing.external.source import DEFAULT_SCOPE, ExternalSource, Rows
from ebbing.external.store import ExternalStore
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.memory import memory_json
from ebbing.queries.memory_list import each_memory
from ebbing.signing.keys import review_key_id
from ebbing_app.previews import PREVIEW_LINES
from ebbing_app.tables import print_table
from ebbing_app.terminal import print_json, progress_bar, say


def refuse_to_finish(source: ExternalSource) -> InvalidInputError:
    return InvalidInputError(
        f"The {source.title} keeps no record of an unfinished erasure. Run the same erasure again, which is safe."
    )


def preview(source: ExternalSource, selector: Selector, history: Path | None, as_json: bool) -> None:
    with progress_bar() as progress:
        plan = pipeline.preview(source, selector, history=history, progress=progress)
    pipeline.check_choices(plan)
    if as_json:
        print_json(_document(source, plan))
        return
    lines = [(format_id(taken.id), taken.why, taken.memory.text) for taken in plan.memories]
    lines += [_line(found) for found in plan.matches if found.what == THREAD or not found.taken]
    lines += [(row.what, why, row.text or row.where) for row, why in plan.other_rows if row.what != THREAD]
    lines += [(row.what, f"offered: {why}", row.text or row.where) for row, why in plan.offered]
    print_table(("ROW", "WHY", "TEXT"), ((name, why, one_line(text)) for name, why, text in lines[:PREVIEW_LINES]))
    if len(lines) > PREVIEW_LINES:
        say(f"... and {len(lines) - PREVIEW_LINES:,} more; --json lists them all.")
    say(plan.summary + (" Add --with-offered to take those too." if plan.offered else ""))
    if plan.undecided:
        say("Decide each with --take ID or --spare ID, or all with --take-possible or --spare-possible.")
    for sentence in (*plan.notes, *plan.warnings):
        say(sentence)
    if not plan.is_empty:
        say("Nothing was erased. Add --yes to erase for good.")


def erase(
    source: ExternalSource, selector: Selector, history: Path | None, reviewer: str, reference: str | None
) -> Receipt:
    with progress_bar() as progress:
        return pipeline.erase(
            source, reviewer, selector, history=history, reference=reference, only_store=True, progress=progress
        )


def public_key(location: Location | None, key_id: str | None) -> Ed25519PublicKey:
    if location is not None:
        locate(location)  # a damaged Ebbing store must not be answered with another key
    key = account_key().public_key()
    if key_id and key_id.strip().lower() != review_key_id(key):
        raise InvalidInputError("That is not this account's key. Ask whoever signed the receipt for theirs.")
    return key


def _document(source: ExternalSource, plan: ExternalPlan) -> dict[str, Any]:
    def taken_rows() -> Rows:
        yield from (taken.memory for taken in plan.memories)

    with closing(ExternalStore(replace(source, rows=taken_rows))) as visit:
        listed = {memory.id: memory_json(memory) for memory in each_memory(visit.engine, None, None)}
    memories, subject = [], Subject(plan.selector)
    for number, memory, why in plan.memories:
        # `list` skips a row that is past Ebbing's limits, but it is erased like any other.
        bare = {"id": format_id(number), "text": memory.text, "scope": DEFAULT_SCOPE, "subjects": memory.owners}
        others = [owner for owner in memory.owners if plan.selector.names and not subject.is_named_in(owner)]
        memories.append({**listed.get(format_id(number), bare), "why": why, "also_concerns": others})
    return {
        "status": "preview",
        "count": len(memories),
        "derived": 0,
        "memories": memories,
        "other_rows": [_trace_json(trace) for trace in plan.other_rows if trace.row.what != THREAD],
        "offered": list(map(_trace_json, plan.offered)),
        "threads": [_found_json(found) for found in plan.matches if found.what == THREAD and found.taken],
        "possible": list(map(_found_json, plan.undecided)),
        "spared": [_found_json(found) for found in plan.matches if found.taken is False],
        **{key: [] for key in ("held", "entries", "redacted", "possible_aliases", "notify")},
        "cautions": plan.warnings,
        "notes": plan.notes,
    }


def _line(found: ExternalMatch) -> tuple[str, str, str]:
    fate = {True: "", False: "spared: ", None: "possible: "}[found.taken]
    place = "" if found.what == "memory" else f"[{found.where}] "
    return format_id(found.id), fate + found.why, place + found.text


def _found_json(found: ExternalMatch) -> dict[str, Any]:
    named = {"id": format_id(found.id), "kind": found.what, "place": found.where, "subjects": found.owners}
    return {**named, "text": found.text, "why": found.why, "group": found.why}


def _trace_json(trace: HiddenRow) -> dict[str, str]:
    return {"kind": trace.row.what, "place": trace.row.where, "text": trace.row.text, "why": trace.why}
