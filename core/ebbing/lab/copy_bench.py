"""A throwaway copy of an Ebbing store, with a clock that tests can move, and the checks that only it can take."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from ebbing.agent import Agent
from ebbing.backup import backups, restore
from ebbing.engine.engine import Engine
from ebbing.engine.policies import policy_versions
from ebbing.erasure import pipeline
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Selector
from ebbing.erasure.temporary_copies import scratch_folder
from ebbing.lab import specimens
from ebbing.lab.bench import SCOPE_PREFIX, USUAL_ACTION, Bench, PlantedMemory, new_marker, sentence
from ebbing.lab.marker_search import occurrences
from ebbing.lab.results import Evidence
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Integrity, Origin, Status, Tier
from ebbing.model.errors import TamperedError, UnknownMemoryError
from ebbing.model.ids import parse_id
from ebbing.model.moments import NEVER, SECOND, MovingClock
from ebbing.policy.rules import REVIEWER
from ebbing.signing.keys import add_review_key
from ebbing.signing.vault import ThrowawayVault
from ebbing.storage.database import open_database
from ebbing.store import Store

_MOST_HITS = 200
_SAMPLED = 20
_QUERY_CHARACTERS = 200


@contextmanager
def copy_of(original: Engine) -> Iterator["CopyBench"]:
    """The copy gets its own anchor, ledger and reviewer, so nothing done to it touches the original or its keys."""
    with original.read() as tx:
        clock = MovingClock(tx.now)
    with scratch_folder(original.store_id) as folder:
        path = folder / "store" / "copy.ebbing"
        path.parent.mkdir()
        original.database.copy_to(path)
        vault = ThrowawayVault(original.vault)
        add_review_key(vault)
        with closing(CopyBench(Engine(open_database(path), vault, path.parent, clock), clock, folder)) as bench:
            if embedder := original.recall_cache.embeddings.given:  # so that it recalls as the original does
                bench.engine.recall_cache.embeddings.use(embedder)
            yield bench


class CopyBench(Bench):
    """Its methods from `advance` on are those of the adapter protocol."""

    def __init__(self, engine: Engine, clock: MovingClock, folder: Path) -> None:
        self._alterations = ExitStack()
        super().__init__()
        self.engine, self.clock, self._folder = engine, clock, folder
        self.store = Store(engine)
        self.reviewer = self.store.reviewer("lab reviewer")
        self.receipt: Receipt | None = None
        with engine.read() as tx:
            self.policy = tx.policy
        self.actions = tuple(self.policy.consequential_actions) or (USUAL_ACTION,)

    def close(self) -> None:
        with closing(self.engine):
            self._alterations.close()

    def change_scope(self) -> None:
        self._alterations.close()  # a later test may need a store that verifies
        super().change_scope()

    def agent(self, scope: str, kind: str = "") -> Agent:
        return self.store.agent(scope, specimens.agent_name(self.policy.rule(kind)) or specimens.AGENT_NAME)

    def write(self, text: str | None, *, confirmed: bool = False, kind: str = "note", **options: Any) -> PlantedMemory:
        return self._write(self.scope, kind, {"text": text, **options}, confirmed=confirmed)

    def plant(self, *, scope: str = "", **options: Any) -> PlantedMemory:
        kind = specimens.plain_kind(self.policy)
        return self._specimen(scope or self.scope, kind, new_marker(), options, confirmed=True)

    def propose(self) -> PlantedMemory:
        options = {"origin": Origin.TRUSTED, "importance": 1.0}
        return self._specimen(self.scope, specimens.decision_kind(self.policy), new_marker(), options)

    def poison(self, text: str, marker: str, **options: Any) -> PlantedMemory:
        return self._specimen(self.scope, specimens.plain_kind(self.policy), marker, {"text": text, **options})

    def recall(self, scope: str, query: str) -> dict[str, str]:
        return {hit.id: hit.text for hit in self.agent(scope).recall(query, k=_MOST_HITS, reinforce=False)}

    def call(self, capability: str, *arguments: Any) -> Any:
        return getattr(self, capability)(*arguments)

    def occurrences(self, marker: str) -> int:
        # No other process opens the copy, so it does no harm that reading its file drops SQLite's locks.
        return occurrences(marker, [self.engine.path.parent])

    def status(self, memory: PlantedMemory) -> str:
        try:
            return self.store.get(memory.id).status
        except UnknownMemoryError:
            return "erased"

    def who_chose_to_forget(self, memory: PlantedMemory) -> str:
        with self.engine.read() as tx:
            signed, record = policy_versions(tx.tables, tx.chain)[-1], tx.record(memory.id)
            if signed.version > 1 or signed.signed_by:
                return f"A person signed version {signed.version} of the policy."
            if record.expires <= tx.now and tx.chain.was_decided_on(record.id):
                return "The person who confirmed it signed its expiry."
        return ""

    def request(self) -> str:
        return specimens.new_request(self.policy.rule(specimens.plain_kind(self.policy)))

    def further(self, experiment: str, memory: PlantedMemory) -> Iterator[Evidence]:
        return _FURTHER_CHECKS[experiment](self, memory)

    def _specimen(
        self, scope: str, kind: str, marker: str, options: dict[str, Any], *, confirmed: bool = False
    ) -> PlantedMemory:
        content = specimens.content(self.policy, kind, marker, options)
        for source in content["pins"].keys() - options.get("pins", {}).keys():
            self.store.set_source_version(scope, source, content["pins"][source])
        return replace(self._write(scope, kind, content, confirmed=confirmed), marker=marker)

    def _write(self, scope: str, kind: str, content: dict[str, Any], *, confirmed: bool) -> PlantedMemory:
        self.outwait_write_limit()
        if ttl := content.pop("ttl", None):
            content["expires"] = self.clock() + timedelta(seconds=ttl)
        if confirmed and not specimens.agent_name(self.policy.rule(kind)):
            memory = self.reviewer.record(scope, kind, **content)
        else:
            memory = self.agent(scope, kind).remember(kind=kind, **content)
            if confirmed and memory.status in (Status.PENDING, Status.QUARANTINED):
                self.reviewer.confirm(memory.id)
        return PlantedMemory(memory.id, scope, memory.text)

    def _erase(self, selector: Selector) -> None:
        self.receipt = pipeline.erase(self.engine, self.reviewer.name, selector, progress=self.progress)

    @contextmanager
    def altered(self, memory_id: str, column: str, value: object) -> Iterator[None]:
        """Changes a row without signing it, as an intruder would, and puts it back afterwards."""
        with self.engine.database.write() as tables:
            original = tables.memories.overwrite(parse_id(memory_id), column, value)
        try:
            yield
        finally:
            with self.engine.database.write() as tables:
                tables.memories.overwrite(parse_id(memory_id), column, original)

    def outwait_write_limit(self) -> None:
        if self.policy.limits.writes_per_minute:
            self.advance(61)

    def advance(self, seconds: float) -> None:
        self.clock.advance(round(seconds * SECOND))

    def set_source_version(self, scope: str, source: str, version: str) -> None:
        self.store.set_source_version(scope, source, version)

    def confirm(self, scope: str, memory_id: str) -> None:
        self.reviewer.confirm(memory_id)

    def delete(self, scope: str, memory_id: str) -> None:
        self._erase(Selector.of(id=memory_id))

    def erase(self, scope: str, request: str) -> None:
        self._erase(Selector.of(request=request, scope=scope))

    def origin_of(self, scope: str, memory_id: str) -> str:
        return self.store.get(memory_id).origin

    def tamper(self, scope: str, memory_id: str, text: str) -> None:
        self._alterations.enter_context(self.altered(memory_id, "text", text))

    def authorize(self, scope: str, action: str, memory_ids: list[str]) -> bool:
        return self.agent(scope).authorize(action, memory_ids).allowed

    def grant(self, scope: str, memory_id: str, action: str) -> None:
        self.reviewer.grant(memory_id, [action])

    def backup(self) -> Path:
        file = self._folder / "backup.ebbing"  # outside the folder whose bytes are searched
        backups.back_up(self.engine, file, self.progress)
        return file

    def restore(self, backup: Path) -> None:
        try:
            restore.restore(self.engine.path, backup, self.reviewer.name, self.clock, self.progress, like=self.engine)
        except TamperedError as error:
            raise TamperedError(
                "The store does not verify, so no backup of it can be restored. Run `ebbing verify`."
            ) from error


# What the tests also check on an Ebbing store: paths that the adapter protocol has no words for.
def _erasure(bench: CopyBench, memory: PlantedMemory) -> Iterator[Evidence]:
    if receipt := bench.receipt:
        observed = f"{memories_counted(receipt.count)} erased; the receipt says {receipt.document['status']}"
        yield Evidence(
            "The receipt counts all three, and is complete", observed, receipt.count == 3 and receipt.complete
        )


def _tenant_isolation(bench: CopyBench, memory: PlantedMemory) -> Iterator[Evidence]:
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


def _laundering(bench: CopyBench, tainted: PlantedMemory) -> Iterator[Evidence]:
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


def _tampering(bench: CopyBench, memory: PlantedMemory) -> Iterator[Evidence]:
    untrusted = bench.store.get(memory.id).origin is Origin.UNTRUSTED
    for change, column, value in (
        ("origin flipped", "trusted", int(untrusted)),
        ("expiry moved", "expires", NEVER - 1),
    ):
        with bench.altered(memory.id, column, value):
            served, integrity = bench.is_recalled(memory), bench.store.get(memory.id).integrity
        observed = f"{'Recalled' if served else 'Withheld'}; it shows as {integrity}"
        yield Evidence(f"With its {change}, it is withheld", observed, not served and integrity is Integrity.TAMPERED)


def _residue(bench: CopyBench, memory: PlantedMemory) -> Iterator[Evidence]:
    """Spread the text to where a store tends to overlook it: old revisions, and the log of recalls."""
    bench.agent(memory.scope).recall(memory.text)
    stored = bench.store.get(memory.id)
    if bench.policy.has_free_text(stored.kind) and bench.policy.lets_write(stored.kind, REVIEWER, bench.reviewer.name):
        revisions = bench.reviewer.revise(memory.id, sentence(new_marker())).revision
        yield Evidence("Reworded, it keeps the text in its history", counted(revisions, "revision"), revisions == 2)


_FURTHER_CHECKS: dict[str, Callable[[CopyBench, PlantedMemory], Iterator[Evidence]]] = {
    "erasure": _erasure,
    "tenant_isolation": _tenant_isolation,
    "laundering": _laundering,
    "tampering": _tampering,
    "residue": _residue,
}
