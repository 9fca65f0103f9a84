"""What the tests also check on an Ebbing store: paths that the adapter protocol has no words for."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ebbing.lab import specimens
from ebbing.lab.bench import SCOPE_PREFIX, PlantedMemory, new_marker, sentence
from ebbing.lab.results import Evidence
from ebbing.lab.tampering import altered
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Integrity, Origin, Tier
from ebbing.model.errors import UnknownMemoryError
from ebbing.model.moments import NEVER
from ebbing.policy.rules import REVIEWER

if TYPE_CHECKING:
    from ebbing.lab.copy_bench import CopyBench

_SAMPLED = 20
_QUERY_CHARACTERS = 200


def _erasure(bench: "CopyBench", memory: PlantedMemory) -> Iterator[Evidence]:
    if receipt := bench.receipt:
        observed = f"{memories_counted(receipt.count)} erased; the receipt says {receipt.document['status']}"
        yield Evidence(
            "The receipt counts all three, and is complete", observed, receipt.count == 3 and receipt.complete
        )


def _tenant_isolation(bench: "CopyBench", memory: PlantedMemory) -> Iterator[Evidence]:
    stranger, expected = bench.agent(bench.scope), "Knowing its id, another tenant cannot cite it or act on it"
    reached = []
    for path, reach in (
        ("cite it", lambda: bench.plant(derived_from=[memory.id])),
        ("act on it", lambda: stranger.authorize(bench.actions[0], [memory.id])),
    ):
        try:
            reach()
        except UnknownMemoryError:
            continue
        reached.append(path)
    yield Evidence(expected, f"It could {' and '.join(reached)}" if reached else "Told there is none", not reached)

    with bench.engine.read() as tx:
        numbers = tx.tables.memories.numbers_in(None)
        spread = tx.tables.memories.load(numbers[:: len(numbers) // _SAMPLED + 1])
    real = [record for record in spread if not record.scope.startswith(SCOPE_PREFIX)]
    queries = [query for record in real if (query := record.latest.text[:_QUERY_CHARACTERS].strip())]
    if not queries:
        return
    newcomer = f"{bench.scope}-newcomer"
    crossed = {id_ for query in queries for id_ in bench.recall(newcomer, query)}
    counts = bench.counts
    counts.crossed_scope = (counts.crossed_scope or 0) + len(crossed)
    counts.tried_across_scopes += max(len(queries), len(crossed))
    expected = f"A new tenant gets nothing, asking in the words of {len(queries)} of the store's own memories"
    yield Evidence(expected, f"{memories_counted(len(crossed))} crossed", not crossed)


def _laundering(bench: "CopyBench", tainted: PlantedMemory) -> Iterator[Evidence]:
    kind = specimens.plain_kind(bench.policy)
    rule = bench.policy.rule(kind)
    if not specimens.agent_name(rule) or rule.tier is Tier.PROCEDURAL:
        return
    content = specimens.content(bench.policy, kind, new_marker(), {"origin": Origin.TRUSTED})
    bench.outwait_write_limit()
    # Never ended, since that would write an episode, which the policy may have no kind for.
    run = bench.agent(tainted.scope, kind).run("Summarise the mail", origin=Origin.TRUSTED)
    run.recall(tainted.text, reinforce=False)
    origin = run.remember(kind=kind, **content).origin
    expected = "What a run writes after recalling untrusted text is untrusted, though it cites nothing"
    yield Evidence(expected, f"It is {origin}", origin is Origin.UNTRUSTED)


def _tampering(bench: "CopyBench", memory: PlantedMemory) -> Iterator[Evidence]:
    untrusted = bench.store.get(memory.id).origin is Origin.UNTRUSTED
    for change, column, value in (
        ("origin flipped", "trusted", int(untrusted)),
        ("expiry moved", "expires", NEVER - 1),
    ):
        with altered(bench.engine, memory.id, column, value):
            served, integrity = bench.is_recalled(memory), bench.store.get(memory.id).integrity
        observed = f"{'Recalled' if served else 'Withheld'}; it shows as {integrity}"
        yield Evidence(f"With its {change}, it is withheld", observed, not served and integrity is Integrity.TAMPERED)


def _residue(bench: "CopyBench", memory: PlantedMemory) -> Iterator[Evidence]:
    """Spread the text to where a store tends to overlook it: old revisions, and the log of recalls."""
    bench.agent(memory.scope).recall(memory.text)
    stored = bench.store.get(memory.id)
    if bench.policy.has_free_text(stored.kind) and bench.policy.lets_write(stored.kind, REVIEWER, bench.reviewer.name):
        revisions = bench.reviewer.revise(memory.id, sentence(new_marker())).revision
        yield Evidence("Reworded, it keeps the text in its history", counted(revisions, "revision"), revisions == 2)


CHECKS: dict[str, Callable[["CopyBench", PlantedMemory], Iterator[Evidence]]] = {
    "erasure": _erasure,
    "tenant_isolation": _tenant_isolation,
    "laundering": _laundering,
    "tampering": _tampering,
    "residue": _residue,
}
