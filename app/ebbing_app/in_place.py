"""What `ebbing erase` does when PATH is another product's store."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Selector
from ebbing.formats.foreign import Rows, Source
from ebbing.formats.naming import DEFAULT_SCOPE
from ebbing.in_place import erasing
from ebbing.in_place.planning import Plan, Trace
from ebbing.in_place.signing import account_key
from ebbing.inspection.listing import each_memory
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.memory import memory_json
from ebbing.transfer.locating import Location, locate
from ebbing.transfer.visiting import Visit
from ebbing.trust.keys import review_key_id
from ebbing_app.previews import PREVIEW_LINES
from ebbing_app.tables import print_table
from ebbing_app.terminal import print_json, progress_bar, say


def refuse_to_finish(source: Source) -> InvalidInputError:
    return InvalidInputError(
        f"The {source.title} keeps no record of an unfinished erasure. Run the same erasure again, which is safe."
    )


def preview(source: Source, selector: Selector, history: Path | None, as_json: bool) -> None:
    with progress_bar() as progress:
        plan = erasing.preview(source, selector, history=history, progress=progress)
    if as_json:
        print_json(_document(source, plan))
        return
    lines = [(format_id(taken.id), taken.why, taken.memory.text) for taken in plan.memories]
    lines += [(row.what, why, row.text or row.where) for row, why in plan.traces]
    lines += [(row.what, f"offered: {why}", row.text or row.where) for row, why in plan.offered]
    print_table(("ROW", "WHY", "TEXT"), ((name, why, one_line(text)) for name, why, text in lines[:PREVIEW_LINES]))
    if len(lines) > PREVIEW_LINES:
        say(f"... and {len(lines) - PREVIEW_LINES:,} more; --json lists them all.")
    say(plan.summary + (" Add --with-offered to take those too." if plan.offered else ""))
    for sentence in (*plan.notes, *plan.warnings):
        say(sentence)
    if not plan.is_empty:
        say("Nothing was erased. Add --yes to erase for good.")


def erase(source: Source, selector: Selector, history: Path | None, reviewer: str, reference: str | None) -> Receipt:
    with progress_bar() as progress:
        return erasing.erase(source, reviewer, selector, history=history, reference=reference, progress=progress)


def public_key(location: Location | None, key_id: str | None) -> Ed25519PublicKey:
    if location is not None:
        locate(location)  # a damaged Ebbing store must not be answered with another key
    key = account_key().public_key()
    if key_id and key_id.strip().lower() != review_key_id(key):
        raise InvalidInputError("That is not this account's key. Ask whoever signed the receipt for theirs.")
    return key


def _document(source: Source, plan: Plan) -> dict[str, Any]:
    def taken_rows() -> Rows:
        yield from (taken.memory for taken in plan.memories)

    with closing(Visit(replace(source, rows=taken_rows))) as visit:
        listed = {memory.id: memory_json(memory) for memory in each_memory(visit, None, None)}
    memories = []
    for number, memory, why in plan.memories:
        # `list` skips a row that is past Ebbing's limits, but it is erased like any other.
        bare = {"id": format_id(number), "text": memory.text, "scope": DEFAULT_SCOPE, "subjects": memory.owners}
        others = [owner for owner in memory.owners if plan.selector.names and not plan.selector.is_mentioned_in(owner)]
        memories.append({**listed.get(format_id(number), bare), "why": why, "also_concerns": others})
    return {
        "status": "preview",
        "count": len(memories),
        "derived": 0,
        "memories": memories,
        "other_rows": list(map(_trace_json, plan.traces)),
        "offered": list(map(_trace_json, plan.offered)),
        **{key: [] for key in ("held", "spared", "redacted", "possible_aliases", "notify")},
        "cautions": plan.warnings,
        "notes": plan.notes,
    }


def _trace_json(trace: Trace) -> dict[str, str]:
    return {"kind": trace.row.what, "place": trace.row.where, "text": trace.row.text, "why": trace.why}
