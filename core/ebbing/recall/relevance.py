"""How well each memory of one scope answers a query. It only orders candidates; ranking verifies them."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ebbing.engine.embeddings import Embeddings
from ebbing.engine.recall_cache import NO_ROW, ScopeArrays
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.checks import checked_text
from ebbing.model.columns import Bools, Floats, Ints
from ebbing.model.decorators import lazy
from ebbing.model.moments import NEVER, Moment
from ebbing.model.words import content_words, words
from ebbing.storage.tables import Tables
from ebbing.storage.text_index import SearchColumn

Scores = NDArray[np.float32]

_K1, _B, _IN_FIELDS = 1.2, 0.5, 0.3  # BM25's constants, and what a word counts for outside the text
_MEANING_SHARE = 0.5
_CONTEXT_SHARE, _NAME_BONUS, _DATE_BONUS = 1 / 3, 0.3, 0.4
_ASSOCIATION_SHARE, _ASSOCIATED_FROM, _TIMES_TO_BRING_ALONG = 0.25, 3, 3
_NEAR_THE_FLOOR, _NEAR_MISSES = 0.8, 3

MAX_WORDS = 256
_READ_FOR_CUES = 2_000  # characters
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = re.compile(rf"(\b(?:in|of|on|last|since|during|\d\w*) )?\b({'|'.join(_MONTHS)})\b( \d)?", re.I | re.A)
_ALSO_VERBS = ("may", "march")
_YEAR = re.compile(r"(?<![\w-])(20\d\d)(?:-(0[1-9]|1[0-2]))?\b", re.ASCII)
# A sentence's first word has a capital anyway.
_INNER_WORD = re.compile(r"(?<=[^.?!\s]\s)\w+")


@dataclass(frozen=True)
class Query:
    """What a query asks for. Whatever is typed is only ever words, never an operator."""

    text: str
    words: list[str]
    names: list[str]
    months: frozenset[int]  # January is 0
    years: frozenset[int]

    @classmethod
    def parse(cls, query: object, also: str = "") -> Self:
        """Words in `also` are searched for even if they are common."""
        text = checked_text(query, "The query")
        terms = list(dict.fromkeys([*words(also, query=True), *content_words(text)]))[:MAX_WORDS]
        start = text[:_READ_FOR_CUES]
        capitalised = words(" ".join(word for word in _INNER_WORD.findall(start) if word[0].isupper()))
        dated = _YEAR.findall(start)
        months = {int(month) - 1 for _, month in dated if month}
        months |= {
            _MONTHS.index(month.lower())
            for before, month, after in _MONTH.findall(start)
            if before or after or month.lower() not in _ALSO_VERBS
        }
        names = [word for word in terms if word in capitalised]
        return cls(text, terms, names, frozenset(months), frozenset(int(year) for year, _ in dated))

    def covers(self, times: Ints) -> Bools:
        """Which of these times fall in a month or year that the query names, in UTC."""
        covered = np.full(len(times), bool(self.months or self.years))
        if self.months or self.years:
            years, months = np.divmod(times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64), 12)
            for values, named in ((months, self.months), (years + 1970, self.years)):
                covered &= np.isin(values, list(named)) if named else True
        return covered


class QueryVector(NamedTuple):
    model: int
    vector: NDArray[np.int8]
    floor: float  # the similarity from which a memory matches without a shared word


@dataclass(frozen=True)
class Matches:
    numbers: Ints  # ascending
    trusted: Bools
    totals: Scores
    parts: dict[str, Scores]  # that add up to them; one that nothing has is left out
    near_misses: dict[int, float]  # the similarity of each memory that just fails to match

    @lazy
    def _best(self) -> float:
        return float(self.totals.max(initial=0)) or 1

    def relevance(self, places: NDArray[np.intp]) -> Floats:
        """The best match has 1."""
        return self.totals[places].astype(np.float64) / self._best

    def shares(self, place: int) -> dict[str, float]:
        """The parts of one match's relevance."""
        return {name: float(part[place]) / self._best for name, part in self.parts.items()}


def query_vector(tables: Tables, embeddings: Embeddings, query: Query) -> QueryVector | None:
    """None for a store without vectors. Raises `EmbeddingError` if their model cannot be asked."""
    model = tables.vectors.model()
    if model is None or not tables.vectors.newest():
        return None
    embedder = embeddings.matching(model)
    return QueryVector(model.number, embedder.vectors([query.text])[0], embedder.min_similarity)


def match(
    tx: ReadTransaction,
    arrays: ScopeArrays,
    query: Query,
    meaning: QueryVector | None,
    *,
    at: Moment | None,
    kind: str | None,
    among: Collection[int] | None,
    explain: bool,
) -> Matches:
    """A memory matches by its own words or meaning, or by a habit of being recalled with one that does."""
    known = arrays["present"] if at is None else arrays["present"] & (arrays["created"] <= at)
    eligible = known if kind is None else known & (arrays["kind"] == tx.tables.labels.find(kind))
    if among is not None:
        eligible = eligible & np.isin(arrays["number"], list(among))
    if not eligible.any():
        return Matches(np.zeros(0, np.int64), np.zeros(0, np.bool_), np.zeros(0, np.float32), {}, {})

    # A pass over every row is cheap only as plain arithmetic in place, so nothing here selects by a mask.
    direct = _bm25(tx.tables, arrays, query, known)
    direct *= eligible
    direct /= direct.max() or 1
    matching, near_misses = direct > 0, {}
    if meaning:
        similar = arrays.similarities(tx.tables, meaning.model, meaning.vector)
        embedded = arrays["embedded"] & eligible
        similar *= embedded
        matching |= similar >= meaning.floor
        if explain:
            near = np.flatnonzero(~matching & (similar >= _NEAR_THE_FLOOR * meaning.floor))
            near = near[best(similar[near], _NEAR_MISSES)]
            near_misses = dict(zip(arrays["number"][near].tolist(), similar[near].tolist(), strict=True))
        direct *= 1 - np.float32(_MEANING_SHARE) * embedded

    rows = np.flatnonzero(matching)
    parts = {"words": direct.take(rows)}
    if meaning:
        by_meaning = _above_average(similar, embedded, meaning.floor)
        parts["meaning"] = by_meaning.take(rows)
        direct += by_meaning
    if arrays.has_runs:
        parts["context"] = _CONTEXT_SHARE * _context(arrays, direct, rows)
    if query.names:
        parts["name"] = np.float32(_NAME_BONUS) * _opens_with(tx.tables, arrays, query.names).take(rows)
    if query.months or query.years:
        parts["date"] = np.float32(_DATE_BONUS) * query.covers(arrays["created"].take(rows))
    totals = reduce(np.add, parts.values())
    if lifts := _lifts(tx, arrays, rows, totals, eligible, at):
        rows, parts = _with_lifts(rows, parts, lifts)
        totals = reduce(np.add, parts.values())
    return Matches(arrays["number"].take(rows), arrays["trusted"].take(rows), totals, parts, near_misses)


def by_similarity(tables: Tables, arrays: ScopeArrays, meaning: QueryVector, among: Collection[int]) -> list[int]:
    """The numbers of those that have a vector, the nearest first, however far that is."""
    similar = arrays.similarities(tables, meaning.model, meaning.vector)
    rows = np.flatnonzero(arrays["embedded"] & np.isin(arrays["number"], list(among)))
    return list(arrays["number"][rows[best(similar[rows], len(rows))]].tolist())


def best(scores: Scores, count: int) -> NDArray[np.intp]:
    """The places of the highest, in order. Ties go to the last."""
    if count < len(scores):
        # Whatever is among the best of all is at least as high as the same rank in a sample.
        floor = np.sort(scores[:: max(len(scores) // (16 * count), 1)])[-count]
        places = np.flatnonzero(scores >= floor)
        own = scores[places]
        least = np.sort(own)[-count]
        above = places[own > least]
        places = np.concatenate([places[own == least][len(above) - count :], above])
    else:
        places = np.arange(len(scores))
    return places[np.argsort(scores[places], kind="stable")[::-1]]


def _bm25(tables: Tables, arrays: ScopeArrays, query: Query, known: Bools) -> Scores:
    """Rarity and length are measured within the scope. A word counts once, so repeating it gains nothing."""
    scores, total = np.zeros(len(arrays), np.float32), np.count_nonzero(known)
    for word in query.words:
        rows = arrays.holding(tables, word, SearchColumn.ANYWHERE)
        rows = rows if total == len(known) else rows[known.take(rows)]
        rarity = np.float32(math.log1p((total - len(rows) + 0.5) / (len(rows) + 0.5)))
        if arrays["has_fields"].take(rows).any():
            np.add.at(scores, rows, _IN_FIELDS * rarity)
            rows, rarity = arrays.holding(tables, word, SearchColumn.TEXT), (1 - _IN_FIELDS) * rarity
        np.add.at(scores, rows, rarity)
    usual_length = max(float((arrays["length"] * known).sum()) / total, 1.0)
    scores /= arrays["length"] * (_K1 * _B / usual_length) + (1 + _K1 * (1 - _B))
    return scores


def _above_average(similar: Scores, embedded: Bools, floor: float) -> Scores:
    """From 0, for what is no nearer than the scope's usual memory, to meaning's whole share for the nearest."""
    usual = min(float(similar.sum()) / max(int(np.count_nonzero(embedded)), 1), _NEAR_THE_FLOOR * floor)
    above = similar - np.float32(usual)
    above *= embedded & (above > 0)
    above *= _MEANING_SHARE / (max(float(similar.max()), floor) - usual)
    np.abs(above, out=above)  # no minus zero
    return np.asarray(above, np.float32)


def _context(arrays: ScopeArrays, direct: Scores, rows: NDArray[np.intp]) -> Scores:
    """An answer often lacks the words of its question, which are in the memories around it in its run."""
    padded = np.append(direct, np.float32(0))  # so that NO_ROW reads as 0
    nearby = np.zeros(len(rows), np.float32)
    for side in ("before", "after"):
        first = arrays[side].take(rows)
        np.maximum(nearby, padded.take(first), out=nearby)
        np.maximum(nearby, padded.take(arrays[side].take(first)) / 2 * (first != NO_ROW), out=nearby)
    runs, own, best_of_run = arrays["run"].take(rows), direct.take(rows), np.zeros_like(direct)
    np.maximum.at(best_of_run, runs, own)
    return np.asarray(nearby + (best_of_run.take(runs) - own), np.float32)


def _opens_with(tables: Tables, arrays: ScopeArrays, names: list[str]) -> Bools:
    """A memory that starts with a name is usually about, or said by, that person or thing."""
    opens = np.zeros(len(arrays), np.bool_)
    for name in names:
        opens[arrays.holding(tables, name, SearchColumn.OPENING)] = True
    return opens


def _lifts(
    tx: ReadTransaction,
    arrays: ScopeArrays,
    rows: NDArray[np.intp],
    totals: Scores,
    eligible: Bools,
    at: Moment | None,
) -> dict[int, float]:
    """An associate closes part of its gap to a leading match, so it never overtakes that match."""
    leaders = arrays["number"][rows[best(totals, _ASSOCIATED_FROM)]].tolist()
    pairs = tx.tables.associations.of(leaders, NEVER if at is None else at)
    if not pairs:
        return {}
    relevance = np.zeros(len(arrays), np.float32)
    relevance[rows] = totals
    lifts: dict[int, float] = {}
    ends = arrays.rows_of(np.array([(pair.memory, pair.other) for pair in pairs])).tolist()
    for pair, (leader, row) in zip(pairs, ends, strict=True):
        # Or a planted memory could follow a trusted one into every answer.
        habit = pair.times >= _TIMES_TO_BRING_ALONG and arrays["trusted"][row] >= arrays["trusted"][leader]
        if row != NO_ROW and eligible[row] and (relevance[row] or habit):
            gap = float(relevance[leader] - relevance[row])
            lift = _ASSOCIATION_SHARE * pair.strength(tx.now if at is None else at) * gap
            lifts[row] = max(lifts.get(row, 0.0), lift)
    return {row: lift for row, lift in lifts.items() if lift > 0.01}


def _with_lifts(
    rows: NDArray[np.intp], parts: dict[str, Scores], lifts: dict[int, float]
) -> tuple[NDArray[np.intp], dict[str, Scores]]:
    if brought := sorted(row for row in lifts if row not in rows[rows.searchsorted(row) :][:1]):
        places = np.searchsorted(rows, brought)
        rows = np.insert(rows, places, brought)
        parts = {name: np.insert(part, places, 0) for name, part in parts.items()}
    association = np.zeros(len(rows), np.float32)
    association[np.searchsorted(rows, list(lifts))] = list(lifts.values())
    return rows, {**parts, "association": association}
