"""Building and signing every receipt: for an Ebbing store, for another product's, and for a request with several."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing.erasure.fragments import FRAGMENT_BYTES
from ebbing.erasure.receipt import RECEIPT, ProofCheck, Receipt
from ebbing.model.moments import Moment, moment_iso

Steps = list[Mapping[str, Any]]  # one store's receipts, oldest first

OUTSIDE_THE_PROOF = "Freed disk blocks, backups, snapshots and copies made by other programs are outside the proof."
SHORT_PIECES = f"The byte search cannot tell pieces shorter than {FRAGMENT_BYTES} bytes from chance."
ONLY_NAMES_GIVEN = (
    "It finds the names that were given, and lists their variants and what stands near them for a person to decide. "
    "A text that only describes the person is not found."
)
ONLY_A_COPY = "This file is a copy of the store. The erasure does not reach the original or the original's backups."
_FROM_THE_FIRST = ("store", "erasure", "erased_at", "erased_by", "selected_by", "searched")
_SEVERITY = ("complete", "unsearched", "partial", "incomplete")


def build_receipt(
    key: Ed25519PrivateKey,
    *,
    store: str,
    product: str | None = None,
    erasure: int,
    continues: int | None = None,
    reference: str,
    erased_at: Moment,
    erased_by: str | None,
    issued_at: Moment,
    selected_by: str,
    searched: str,
    counts: Mapping[str, int],
    possible: Mapping[str, int] | None,
    checks: Sequence[ProofCheck],
    withheld: Iterable[Mapping[str, Any]],
    copies: Iterable[Mapping[str, str]] = (),
    recalled_by_agents: int | None = None,
    limits: Sequence[str],
    is_partial: bool = False,
    is_unsearched: bool = False,
    keys_are_lost: bool = False,
) -> Receipt:
    """The receipt of one erasure. It is complete only if every check passed and nothing is undecided or left."""
    shortfalls = {
        "incomplete": not all(check.passed for check in checks) or (possible and possible["undecided"]),
        "partial": is_partial,
        "unsearched": is_unsearched,
    }
    body = {
        "status": next((status for status, applies in shortfalls.items() if applies), "complete"),
        "store": store,
        **({"product": product} if product else {}),
        "erasure": erasure,
        **({} if continues is None else {"continues": continues}),
        "reference": reference or None,
        "erased_at": moment_iso(erased_at),
        "erased_by": erased_by,
        "issued_at": moment_iso(issued_at),
        "selected_by": selected_by,
        "searched": searched,
        "counts": counts,
        **({"possible": possible} if possible else {}),
        "checks": [check._asdict() for check in checks],
        "withheld": [entry for entry in withheld if entry["count"]],
        "copies": list(copies),
        **({} if recalled_by_agents is None else {"recalled_by_agents": recalled_by_agents}),
        "limits": limits,
        **({"store_keys": "lost"} if keys_are_lost else {}),
    }
    return Receipt(RECEIPT.signed(body, key))


def combined_receipt(reference: str, stores: list[Steps], key: Ed25519PrivateKey) -> Receipt:
    """Sums up the receipts of one request, and holds each with its own signature."""
    parts, latest = [step for steps in stores for step in steps], [steps[-1] for steps in stores]
    counts = Counter[str]()
    for part in parts:
        counts.update(part["counts"])
    label = {part["store"]: f"Store {part['store'][:8]}: " if len(stores) > 1 else "" for part in parts}
    body = {
        **{name: parts[0][name] for name in _FROM_THE_FIRST},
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
    return Receipt(RECEIPT.signed(body, key))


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
