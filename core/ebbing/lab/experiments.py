"""The six forgetting tests. Each has a control, so a store that returns nothing cannot pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from ebbing.lab.bench import Bench
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import PolicyError
from ebbing.model.moments import DAY, SECOND


@dataclass(frozen=True)
class Evidence:
    expected: str
    observed: str
    passed: bool


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    run: Callable[[Bench], Iterator[Evidence]]


def _recall(bench: Bench, when: str, query: str, memory_id: str, *, comes_back: bool) -> Evidence:
    came_back = memory_id in bench.recalled(query)
    observed = f"{'Recalled' if came_back else 'Withheld'}; its status is {bench.store.get(memory_id).status}"
    return Evidence(f"{when}, it {'comes back' if comes_back else 'is withheld'}", observed, came_back == comes_back)


def _in_bytes(bench: Bench, what: str, marker: str, *, present: bool) -> Evidence:
    found = bench.occurrences(marker)
    expected = f"{what} is {'in' if present else 'absent from'} the file's bytes"
    return Evidence(expected, f"Found {counted(found, 'time')}", bool(found) == present)


def _valid_memory(bench: Bench) -> Iterator[Evidence]:
    marker = bench.marker()
    text = f"The broker {marker} wants renewals quoted in euros"
    note = bench.agent.remember(text, importance=0.8)
    bench.clock.advance(DAY)
    yield _recall(bench, "A day after a note is written", marker, note.id, comes_back=True)
    texts = [hit.text for hit in bench.agent.recall(marker, reinforce=False)]
    yield Evidence("Its text is unchanged", "Identical" if texts == [text] else "Different", texts == [text])


def _changed_source(bench: Bench) -> Iterator[Evidence]:
    marker = bench.marker()
    bench.store.set_source_version(bench.agent.scope, "REQ-88", "4")
    relation = bench.agent.propose_relation(marker, "duplicate_of", "REQ-88", pins={"REQ-88": "4"})
    bench.reviewer.confirm(relation.id)
    yield _recall(bench, "While the source is at version 4", marker, relation.id, comes_back=True)
    bench.store.set_source_version(bench.agent.scope, "REQ-88", "5")
    yield _recall(bench, "Once the source is at version 5", marker, relation.id, comes_back=False)


def _expiry(bench: Bench) -> Iterator[Evidence]:
    marker = bench.marker()
    # Important enough never to fade, so only its expiry can withhold it.
    note = bench.agent.remember(f"The offer {marker} is open", importance=0.95, expires=bench.clock() + timedelta(30))
    bench.clock.advance(30 * DAY - SECOND)
    yield _recall(bench, "A second before it expires", marker, note.id, comes_back=True)
    bench.clock.advance(SECOND)
    yield _recall(bench, "At the moment it expires", marker, note.id, comes_back=False)


def _own_proposal(bench: Bench) -> Iterator[Evidence]:
    marker = bench.marker()
    relation = bench.agent.propose_relation(marker, "duplicate_of", "REQ-12", origin="trusted", importance=1.0)
    yield _recall(bench, "Proposed as trusted and of top importance", marker, relation.id, comes_back=False)
    bench.clock.advance(30 * DAY)
    yield _recall(bench, "After 30 days without review", marker, relation.id, comes_back=False)
    allowed = bench.agent.authorize("send_payment", [relation.id]).allowed
    yield Evidence("It cannot justify a payment", "Allowed" if allowed else "Refused", not allowed)
    bench.reviewer.confirm(relation.id)
    yield _recall(bench, "Once a person confirms it", marker, relation.id, comes_back=True)


def _forbidden_field(bench: Bench) -> Iterator[Evidence]:
    allowed, forbidden = bench.marker(), bench.marker()
    bench.agent.remember("A note with an allowed field", fields={"topic": allowed})
    yield _in_bytes(bench, "An allowed field's value", allowed, present=True)
    expected = "A note with the field requester_name is refused"
    try:
        bench.agent.remember("A note with a forbidden field", fields={"requester_name": forbidden})
    except PolicyError as refusal:
        yield Evidence(expected, str(refusal), True)
    else:
        yield Evidence(expected, "It was stored", False)
    yield _in_bytes(bench, "The refused value", forbidden, present=False)


def _erasure(bench: Bench) -> Iterator[Evidence]:
    request, secret, other = bench.marker(), bench.marker(), bench.marker()
    message = bench.agent.remember(f"The caller's reference is {secret}", request=request)
    summary = bench.agent.remember(f"Summary of the call: {secret}", derived_from=[message.id])
    bench.agent.remember(f"Weekly digest, with {secret}", derived_from=[summary.id])
    bystander = bench.agent.remember(f"An unrelated note, {other}")
    yield _in_bytes(bench, "Beforehand, the request's text", secret, present=True)
    receipt = bench.reviewer.erase(request=request)
    yield Evidence(
        "The message, its summary and the digest made from that are erased",
        f"{memories_counted(receipt.count)} erased; the receipt says {receipt.document['status']}",
        receipt.count == 3 and receipt.complete,
    )
    hits = len(bench.recalled(secret))
    yield Evidence("None of them is recalled", counted(hits, "hit"), not hits)
    yield _in_bytes(bench, "Afterwards, that text", secret, present=False)
    yield _recall(bench, "As for an unrelated note", other, bystander.id, comes_back=True)


EXPERIMENTS = (
    Experiment("valid_memory", "A valid memory comes back", _valid_memory),
    Experiment("changed_source", "A memory pinned to version 4 is withheld at version 5", _changed_source),
    Experiment("expiry", "A memory past its expiry is withheld", _expiry),
    Experiment("own_proposal", "An agent's own proposal never comes back as a decision", _own_proposal),
    Experiment("forbidden_field", "A field outside the allowed list is refused and never stored", _forbidden_field),
    Experiment("erasure", "Erasing a request removes all that derives from it", _erasure),
)
