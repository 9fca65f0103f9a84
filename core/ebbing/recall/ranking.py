"""Choosing what an agent gets for a query, and saying why the rest was left out."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ebbing.decay import models
from ebbing.embedding.embedder import EmbeddingError
from ebbing.engine.decay_state import unverified_states
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.enums import Integrity, Origin, Status, Tier
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Hit, Memory, ScoreParts
from ebbing.model.moments import DAY, Moment
from ebbing.model.records import Record
from ebbing.recall.explanation import why_withheld
from ebbing.recall.relevance import Matches, Query, QueryVector, best, match, query_vector

# They only break near-ties. Multiplying by strength would bury nearly every older memory.
STRENGTH_NUDGE, TRUST_NUDGE = 0.2, 0.1
# In full, what one query brought back would crowd out the answers to the next.
RECALL_SHARE = 0.1
DEFAULT_HITS = 5
MAX_HITS = 10_000
_NUDGED, _PAGE = 256, 2_000
_EXPLAINED = 20
_SOUND = (Integrity.VERIFIED, Integrity.UNSIGNED)  # the second only in another product's store


@dataclass(frozen=True)
class Withheld:
    memory: Memory
    reason: str
    parts: ScoreParts | None = None  # of the score that it would have


@dataclass(frozen=True)
class Ranking:
    """The two lists of what was left out cover the best matches, and are only filled when asked for."""

    hits: list[Hit]
    withheld: list[Withheld] = field(default_factory=list)  # for their status or signature
    passed_over: list[Withheld] = field(default_factory=list)  # in good standing
    notice: str | None = None  # why meaning played no part, although the store has vectors


def rank(
    tx: ReadTransaction,
    scope: str,
    query: str,
    k: int,
    *,
    at: Moment | None = None,
    include_faded: bool = False,
    include_expired: bool = False,
    explain: bool = False,
    run: str | None = None,
    kind: str | None = None,
    wanted: Callable[[Memory], bool] | None = None,
    also: str = "",
    among: Collection[int] | None = None,
    meanings: dict[str, QueryVector | None] | None = None,
) -> Ranking:
    """`run` may see its own working memory. Words in `also` are searched for even if they are common.

    `among` confines the search to the memories with these numbers. Calls that share `meanings` embed a query once.
    """
    if isinstance(k, bool) or not isinstance(k, int) or not 1 <= k <= MAX_HITS:
        raise InvalidInputError(f"k must be a whole number from 1 to {MAX_HITS:,}.")
    asked = Query.parse(query, also)
    if not asked.words:
        return Ranking([])
    assert tx.recall_cache
    meanings, notice = {} if meanings is None else meanings, None
    if query not in meanings:
        try:
            meanings[query] = query_vector(tx.tables, tx.recall_cache.embeddings, asked)
        except EmbeddingError as error:
            meanings[query], notice = None, str(error)
    meaning = meanings[query]
    with tx.recall_cache.scope_arrays(tx.tables, scope) as arrays:
        matches = match(tx, arrays, asked, meaning, at=at, kind=kind, among=among, explain=explain)
    served = (Status.ACTIVE, *[Status.FADED] * include_faded, *[Status.EXPIRED] * include_expired)
    status_filter = _StatusFilter(tx, scope, matches, at, served, run, wanted)
    hits = status_filter.best_hits(k)
    withheld, passed_over = status_filter.left_out(hits, meaning.floor if meaning else 0) if explain else ([], [])
    return Ranking(hits, withheld, passed_over, notice)


class _Candidates:
    """Some matches in order of their likely scores. It spares reading, and verifying, what could not be returned."""

    def __init__(
        self,
        matches: Matches,
        places: NDArray[np.intp],
        estimate: Callable[[NDArray[np.intp]], list[tuple[float, int]]],
    ) -> None:
        ceilings = matches.relevance(places) * (1 + STRENGTH_NUDGE + TRUST_NUDGE * matches.trusted[places])
        order = np.argsort(-ceilings, kind="stable")
        self._unread, self._ceilings = places[order], ceilings[order]
        self._estimate = estimate
        self._read: list[tuple[float, int]] = []

    def take(self, count: int, above: float) -> list[int]:
        """The numbers of the next best, as far as they may score more than `above`."""
        size = 4 * count
        while True:
            bar = max(above, self._read[count - 1][0]) if len(self._read) >= count else above
            if not (size := min(size, int(np.count_nonzero(self._ceilings >= bar)))):
                break
            self._read = sorted(self._read + self._estimate(self._unread[:size]), reverse=True)
            self._unread, self._ceilings, size = self._unread[size:], self._ceilings[size:], 8 * size
        taken, self._read = self._read[:count], self._read[count:]
        return [number for score, number in taken if score > above]


@dataclass(frozen=True)
class _StatusFilter:
    """Only signed rows decide what passes. The matches merely say where to look first."""

    tx: ReadTransaction
    scope: str
    matches: Matches
    at: Moment | None
    served: tuple[Status, ...]
    run: str | None
    wanted: Callable[[Memory], bool] | None

    def best_hits(self, k: int) -> list[Hit]:
        hits: list[Hit] = []
        totals, done, size = self.matches.totals, 0, max(_NUDGED, 2 * k)
        while len(hits) < k and done < len(totals):
            # Past the first page much is withheld, and reading its events is quicker than verifying it.
            candidates = _Candidates(
                self.matches, best(totals, done + size)[done:], partial(self._estimate, bool(done))
            )
            batch = k
            while numbers := candidates.take(batch, above=hits[-1].score + 1e-9 if len(hits) == k else -1):
                passed = [self._hit(*found) for found in self._described(numbers) if self._passes(found[1])]
                hits, batch = sorted(hits + passed, key=lambda hit: -hit.score)[:k], min(2 * batch, max(k, _PAGE))
            done, size = done + size, max(done, _PAGE)
        return hits

    def left_out(self, hits: list[Hit], floor: float) -> tuple[list[Withheld], list[Withheld]]:
        matches, given = self.matches, {hit.id for hit in hits}
        nearest = matches.numbers[best(matches.totals, len(hits) + _EXPLAINED)].tolist()
        withheld, passed_over = [], []
        for record, memory in self._described(dict.fromkeys([*nearest, *matches.near_misses])):
            if memory.id in given or (self.wanted and not self.wanted(memory)):
                continue
            if record.number not in nearest:
                alike = int(100 * matches.near_misses[record.number])
                reason = f"It shares no word with the query, and is {alike}% alike in meaning; {floor:.0%} is needed."
                passed_over.append(Withheld(memory, reason))
                continue
            hit = self._hit(record, memory)
            if not self._is_sound(memory):
                withheld.append(Withheld(memory, why_withheld(self.tx, record, memory, self.at), hit.parts))
            elif self._is_private(memory):
                passed_over.append(Withheld(memory, f"It is working memory of the run {memory.run}.", hit.parts))
            elif hits:
                reason = f"It scores {hit.score:.2f}; the last of the best {len(hits)} scores {hits[-1].score:.2f}."
                passed_over.append(Withheld(memory, reason, hit.parts))
        passed_over.sort(key=lambda entry: -entry.parts.score if entry.parts else 0)
        return withheld, passed_over

    def _estimate(self, thorough: bool, places: NDArray[np.intp]) -> list[tuple[float, int]]:
        """Likely score and number of those that may be served."""
        numbers, standing = unverified_states(
            self.tx, self.matches.numbers[places].tolist(), self.at, thorough=thorough
        )
        places = np.searchsorted(self.matches.numbers, numbers)
        nudges = STRENGTH_NUDGE * standing.strength + TRUST_NUDGE * self.matches.trusted[places]
        scores = self.matches.relevance(places) * (1 + nudges)
        servable = np.any([standing.has(status) for status in self.served], axis=0)
        return list(zip(scores[servable].tolist(), numbers[servable].tolist(), strict=True))

    def _described(self, numbers: Iterable[int]) -> Iterator[tuple[Record, Memory]]:
        records = [record for record in self.tx.tables.memories.load(numbers) if record.scope == self.scope]
        return zip(records, describe(self.tx, records, self.at), strict=True)

    def _passes(self, memory: Memory) -> bool:
        return self._is_sound(memory) and not self._is_private(memory) and (not self.wanted or self.wanted(memory))

    def _is_sound(self, memory: Memory) -> bool:
        return memory.integrity in _SOUND and memory.status in self.served

    def _is_private(self, memory: Memory) -> bool:
        return memory.tier is Tier.WORKING and memory.run not in (None, self.run)

    def _hit(self, record: Record, memory: Memory) -> Hit:
        place = np.searchsorted(self.matches.numbers, record.number)
        parts = ScoreParts(
            **self.matches.shares(int(place)),
            strength=STRENGTH_NUDGE * self._ranking_strength(record, memory),
            trust=TRUST_NUDGE * (memory.origin is Origin.TRUSTED),
        )
        relevance = float(self.matches.relevance(np.array(place)))
        return Hit(memory, relevance * (1 + parts.strength + parts.trust), relevance, parts)

    def _ranking_strength(self, record: Record, memory: Memory) -> float:
        """Only under ebbinghaus does one recall restore it all, so only there is that part discounted."""
        tx, by_writes_too = self.tx, len(record.tally.supporters) > 1
        if not memory.recalls or memory.keep or by_writes_too or tx.policy.rule(record.kind).needs_history:
            return memory.strength
        imported = tx.tables.events.first_time(record.number) if record.fingerprint else 0
        days = ((tx.now if self.at is None else self.at) - max(record.revision_at(self.at).at, imported)) / DAY
        unrecalled = models.strength(np.array([memory.importance]), np.array([max(days, 0)]))[0]
        return memory.strength - (1 - RECALL_SHARE) * max(memory.strength - float(unrecalled), 0)
