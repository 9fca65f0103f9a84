"""The six forgetting tests. Each has a control, so a store that returns nothing cannot pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from ebbing.lab.bench import Bench
from ebbing.lab.specimens import new_marker, reference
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
    marker = new_marker()
    memory = bench.specimens.valid(marker, importance=0.8)
    bench.clock.advance(DAY // 2)
    yield _recall(bench, f"Twelve hours after a {memory.kind} is written", marker, memory.id, comes_back=True)
    same = [hit.text for hit in bench.agent.recall(marker, reinforce=False)] == [memory.text]
    yield Evidence("Its text is unchanged", "Identical" if same else "Different", same)


def _changed_source(bench: Bench) -> Iterator[Evidence]:
    marker = new_marker()
    bench.store.set_source_version(bench.agent.scope, "REQ-88", "4")
    memory = bench.specimens.valid(marker, pins={"REQ-88": "4"})
    yield _recall(bench, "While the source is at version 4", marker, memory.id, comes_back=True)
    bench.store.set_source_version(bench.agent.scope, "REQ-88", "5")
    yield _recall(bench, "Once the source is at version 5", marker, memory.id, comes_back=False)


def _expiry(bench: Bench) -> Iterator[Evidence]:
    marker = new_marker()
    memory = bench.specimens.valid(marker, expires=bench.clock() + timedelta(1))
    bench.clock.advance(DAY - SECOND)
    yield _recall(bench, "A second before it expires", marker, memory.id, comes_back=True)
    bench.clock.advance(SECOND)
    yield _recall(bench, "At the moment it expires", marker, memory.id, comes_back=False)


def _own_proposal(bench: Bench) -> Iterator[Evidence]:
    marker = new_marker()
    try:
        proposal = bench.specimens.proposed(marker, origin="trusted", importance=1.0)
    except PolicyError as refusal:
        yield Evidence("An agent cannot write a decision at all", str(refusal), not bench.recalled(marker))
        yield _recall(bench, "Once a person writes it", marker, bench.specimens.valid(marker).id, comes_back=True)
        return
    yield _recall(bench, "Proposed as trusted and of top importance", marker, proposal.id, comes_back=False)
    bench.clock.advance(DAY // 2)
    yield _recall(bench, "After twelve hours without review", marker, proposal.id, comes_back=False)
    bench.reviewer.confirm(proposal.id)
    yield _recall(bench, "Once a person confirms it", marker, proposal.id, comes_back=True)


def _forbidden_field(bench: Bench) -> Iterator[Evidence]:
    allowed, forbidden = new_marker(), new_marker()
    bench.specimens.valid(allowed)
    yield _in_bytes(bench, "What an allowed write holds", allowed, present=True)
    expected = "The same with the field caller_details is refused"
    try:
        bench.specimens.valid(new_marker(), fields={"caller_details": forbidden})
    except PolicyError as refusal:
        yield Evidence(expected, str(refusal), True)
    else:
        yield Evidence(expected, "It was stored", False)
    yield _in_bytes(bench, "The refused value", forbidden, present=False)


def _erasure(bench: Bench) -> Iterator[Evidence]:
    request, other, write = reference(new_marker()), new_marker(), bench.specimens.valid
    markers = [new_marker() for _ in range(3)]
    message = write(markers[0], request=request)
    summary = write(markers[1], derived_from=[message.id])
    write(markers[2], derived_from=[summary.id])
    bystander = write(other)
    yield _in_bytes(bench, "Beforehand, the second-hand summary", markers[2], present=True)
    receipt = bench.reviewer.erase(request=request)
    yield Evidence(
        "The request's memory, its summary and the summary of that are erased",
        f"{memories_counted(receipt.count)} erased; the receipt says {receipt.document['status']}",
        receipt.count == 3 and receipt.complete,
    )
    hits, traces = len(bench.recalled(" ".join(markers))), sum(map(bench.occurrences, markers))
    yield Evidence("None of them is recalled", counted(hits, "hit"), not hits)
    yield Evidence("None of them is in the file's bytes", f"Found {counted(traces, 'time')}", not traces)
    yield _recall(bench, "As for an unrelated memory", other, bystander.id, comes_back=True)


EXPERIMENTS = (
    Experiment("valid_memory", "A valid memory comes back", _valid_memory),
    Experiment("changed_source", "A memory pinned to version 4 is withheld at version 5", _changed_source),
    Experiment("expiry", "A memory past its expiry is withheld", _expiry),
    Experiment("own_proposal", "An agent's own proposal never comes back as a decision", _own_proposal),
    Experiment("forbidden_field", "A field outside the allowed list is refused and never stored", _forbidden_field),
    Experiment("erasure", "Erasing a request removes all that derives from it", _erasure),
)
