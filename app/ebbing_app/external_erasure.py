"""What `ebbing erase` does when PATH is another product's store. Importing it loads every reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing import Receipt
from ebbing.external.detection import locate
from ebbing.external.erasure.receipts import account_key
from ebbing.external.location import Location
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.service import external_erasure
from ebbing.service.erasure import Selector
from ebbing.service.external_erasure import THREAD, ExternalMatch, ExternalPlan, HiddenRow
from ebbing.service.locations import ExternalSource
from ebbing.signing.keys import review_key_id
from ebbing_app.previews import HOW_TO_DECIDE, HOW_TO_TAKE_OFFERED, NOTHING_ERASED, PREVIEW_LINES, more_line
from ebbing_app.tables import print_table
from ebbing_app.terminal import print_json, progress_bar, say


def run(
    source: ExternalSource,
    selector: Selector | None,
    history: Path | None,
    reviewer: str,
    reference: str | None,
    *,
    yes: bool,
    as_json: bool,
) -> Receipt | None:
    """Without `yes`, it prints the preview and returns None."""
    if selector is None:
        raise InvalidInputError(
            f"The {source.title} keeps no record of an unfinished erasure. Run the same erasure again, which is safe."
        )
    with progress_bar() as progress:
        if yes:
            return external_erasure.erase(
                source, reviewer, selector, history=history, reference=reference, only_store=True, progress=progress
            )
        plan = external_erasure.preview(source, selector, history=history, progress=progress)
    external_erasure.check_choices(plan)
    print_json(_plan_json(source, plan)) if as_json else _print_plan(plan)
    return None


def _print_plan(plan: ExternalPlan) -> None:
    rows = list(_rows(plan))
    print_table(("ROW", "WHY", "TEXT"), ((name, why, one_line(text)) for name, why, text in rows[:PREVIEW_LINES]))
    lines = [*more_line(len(rows)), plan.summary + (HOW_TO_TAKE_OFFERED if plan.offered else "")]
    lines += [HOW_TO_DECIDE] if plan.undecided else []
    say("\n".join([*lines, *plan.notes, *plan.warnings]))
    if not plan.is_empty:
        say(NOTHING_ERASED)


def _rows(plan: ExternalPlan) -> Iterator[tuple[str, str, str]]:
    yield from ((format_id(erased.id), erased.why, erased.memory.text) for erased in plan.memories)
    for match in plan.matches:
        if match.what == THREAD or not match.taken:
            fate = {True: "", False: "spared: ", None: "possible: "}[match.taken]
            place = "" if match.what == "memory" else f"[{match.where}] "
            yield format_id(match.id), fate + match.why, place + match.text
    yield from ((row.what, why, row.text or row.where) for row, why in plan.other_rows if row.what != THREAD)
    yield from ((row.what, f"offered: {why}", row.text or row.where) for row, why in plan.offered)


def _plan_json(source: ExternalSource, plan: ExternalPlan) -> dict[str, Any]:
    return {
        "status": "preview",
        "count": len(plan.memories),
        "derived": 0,
        "memories": external_erasure.describe_memories(source, plan),
        "other_rows": [_row_json(other) for other in plan.other_rows if other.row.what != THREAD],
        "offered": list(map(_row_json, plan.offered)),
        "threads": [_match_json(match) for match in plan.matches if match.what == THREAD and match.taken],
        "possible": list(map(_match_json, plan.undecided)),
        "spared": [_match_json(match) for match in plan.matches if match.taken is False],
        **{key: [] for key in ("held", "entries", "redacted", "possible_aliases", "notify")},
        "cautions": plan.warnings,
        "notes": plan.notes,
    }


def _match_json(match: ExternalMatch) -> dict[str, Any]:
    named = {"id": format_id(match.id), "kind": match.what, "place": match.where, "subjects": match.owners}
    return {**named, "text": match.text, "why": match.why, "group": match.why}


def _row_json(other: HiddenRow) -> dict[str, str]:
    return {"kind": other.row.what, "place": other.row.where, "text": other.row.text, "why": other.why}


def public_key(location: Location | None, key_id: str | None) -> Ed25519PublicKey:
    if location is not None:
        locate(location)  # a damaged Ebbing store must not be answered with another key
    key = account_key().public_key()
    if key_id and key_id.strip().lower() != review_key_id(key):
        raise InvalidInputError("That is not this account's key. Ask whoever signed the receipt for theirs.")
    return key
