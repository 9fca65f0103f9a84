"""The one receipt of a request that took several erasures, in several stores."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.receipt_builder import orders, receipts_of
from ebbing.model.requests import Request

Steps = list[Mapping[str, Any]]  # one store's receipts, oldest first

_SEVERITY = ("complete", "unsearched", "partial", "incomplete")


def receipts_by_store(tx: ReadTransaction, request: Request) -> list[Steps]:
    """The receipts of each store, oldest first. This store's come first."""
    return [receipts_under(tx, request.reference, request.erasure), *request.receipts.values()]


def receipts_under(tx: ReadTransaction, reference: str, erasure: int = 0) -> Steps:
    """The newest receipt of each erasure made under that reference, and of `erasure`, oldest first."""
    notes = tx.tables.decisions.notes([order.seq for order in orders(tx)])
    own = {erasure, *(seq for seq, note in notes.items() if note.reason == reference)} - {0}
    steps = {r.document["erasure"]: r.document for seq in own for r in receipts_of(tx, seq)}
    return [steps[seq] for seq in sorted(steps)]


def combined_receipt(reference: str, stores: list[Steps]) -> dict[str, Any]:
    """The unsigned document that sums them up, and holds each with its own signature."""
    parts, latest = [step for steps in stores for step in steps], [steps[-1] for steps in stores]
    counts = Counter[str]()
    for part in parts:
        counts.update(part["counts"])
    label = {part["store"]: f"Store {part['store'][:8]}: " if len(stores) > 1 else "" for part in parts}
    return {
        **{
            name: stores[0][0][name]
            for name in ("store", "erasure", "erased_at", "erased_by", "selected_by", "searched")
        },
        "status": max((part["status"] for part in latest), key=_SEVERITY.index),
        "reference": reference,
        "issued_at": max(part["issued_at"] for part in parts),
        "counts": dict(counts),
        **_mention_counts(stores),
        "checks": [
            {**check, "name": label[part["store"]] + check["name"]} for part in latest for check in part["checks"]
        ],
        "withheld": [entry for steps in stores for entry in _still_withheld(steps)],
        "copies": list({str(copy): copy for part in parts for copy in part["copies"]}.values()),
        "recalled_by_agents": sum(max(step.get("recalled_by_agents", 0) for step in steps) for steps in stores),
        "limits": list(
            dict.fromkeys(limit.replace("this store's", "each store's") for p in parts for limit in p["limits"])
        ),
        "parts": parts,
    }


def _mention_counts(stores: list[Steps]) -> dict[str, Any]:
    """What one step left undecided, the next lists again."""
    tallies = [found for steps in stores if (found := [step["possible"] for step in steps if "possible" in step])]
    total = {
        "taken": sum(map(_taken_count, stores)),
        "spared": sum(max(tally["spared"] for tally in steps) for steps in tallies),
        "undecided": sum(steps[-1]["undecided"] for steps in tallies),
    }
    return {"possible": total} if tallies else {}


def _taken_count(steps: Steps) -> int:
    """A step's count includes that of the step which it continues."""
    first, counts = dict[object, object](), Counter[object]()
    for step in steps:
        origin = first[step["erasure"]] = first.get(step.get("continues"), step["erasure"])
        counts[origin] = max(counts[origin], step.get("possible", {}).get("taken", 0))
    return counts.total()


def _still_withheld(steps: Steps) -> list[Any]:
    """The last step says what is held now. Only one that the officer previewed knows what they spared."""
    previewed = next((step for step in reversed(steps) if _is_previewed(step, steps)), steps[0])
    earlier = [entry for entry in previewed["withheld"] if not _can_end(entry)]
    return [*earlier, *filter(_can_end, steps[-1]["withheld"])]


def _is_previewed(step: Mapping[str, Any], steps: Steps) -> bool:
    """As against one that only took what a hold had kept."""
    before = next((other for other in steps if other["erasure"] == step.get("continues")), None)
    return before is None or bool(before.get("possible", {}).get("undecided"))


def _can_end(withheld: Mapping[str, Any]) -> bool:
    return bool(withheld.get("hold") or withheld.get("named"))
