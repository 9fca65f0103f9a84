"""How well each memory of one scope answers a query. Nothing here is verified: it orders, and admits nothing."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebbing.decay.standing import Bools, Ints
from ebbing.engine.catalogue import NO_ROW, Catalogue
from ebbing.engine.embeddings import Embeddings
from ebbing.engine.transaction import Reading
from ebbing.model.moments import NEVER, Moment
from ebbing.recall.query import Query
from ebbing.storage import associations, labels, vectors
from ebbing.storage.search import Place

Scores = NDArray[np.float32]

_K1, _B, _IN_FIELDS = 1.2, 0.5, 0.3  # BM25's constants, and what a word counts for outside the text
_MEANING_SHARE = 0.5
_CONTEXT_SHARE, _NAME_BONUS, _DATE_BONUS = 1 / 3, 0.3, 0.4
_ASSOCIATION_SHARE, _ASSOCIATED_FROM, _TIMES_TO_BRING_ALONG = 0.25, 3, 3
_NEAR_THE_FLOOR, _NEAR_MISSES = 0.8, 3


class Meaning(NamedTuple):
    model: int
    vector: NDArray[np.int8]
    floor: float  # the similarity from which a memory matches without a shared word


@dataclass(frozen=True)
class Matches:
    numbers: Ints  # ascending
    trusted: Bools
    relevance: Scores  # the best is 1
    parts: dict[str, Scores]  # that add up to it
    near_misses: dict[int, float]  # the similarity of each memory that just fails to match


def meaning_of(connection: Connection, embeddings: Embeddings, query: Query) -> Meaning | None:
    """None for a store without vectors. Raises `EmbeddingError` if their model cannot be asked."""
    model = vectors.model(connection)
    if model is None or not vectors.newest(connection):
        return None
    embedder = embeddings.matching(model)
    return Meaning(model.number, embedder.vectors([query.text])[0], embedder.min_similarity)


def match(
    reading: Reading,
    catalogue: Catalogue,
    query: Query,
    meaning: Meaning | None,
    *,
    at: Moment | None,
    kind: str | None,
    among: Collection[int] | None,
) -> Matches:
    """A memory matches by its own words or meaning, or by a habit of being recalled with one that does."""
    known = catalogue["present"] & (catalogue["created"] <= (NEVER if at is None else at))
    eligible = known if kind is None else known & (catalogue["kind"] == labels.find(reading.connection, kind))
    if among is not None:
        eligible = eligible & np.isin(catalogue["number"], list(among))
    if not eligible.any():
        return Matches(np.zeros(0, np.int64), np.zeros(0, np.bool_), np.zeros(0, np.float32), {}, {})

    by_words = _scaled(_bm25(reading.connection, catalogue, query, known) * eligible)
    by_meaning, matching, near_misses = np.zeros_like(by_words), by_words > 0, {}
    if meaning:
        similar = catalogue.similarities(reading.connection, meaning.model, meaning.vector)
        embedded = catalogue["embedded"] & eligible
        by_meaning = _MEANING_SHARE * _above_average(similar, embedded, meaning.floor)
        by_words[embedded] *= 1 - _MEANING_SHARE
        matching |= embedded & (similar >= meaning.floor)
        near = np.flatnonzero(embedded & ~matching & (similar >= _NEAR_THE_FLOOR * meaning.floor))
        near_misses = {
            int(catalogue["number"][row]): float(similar[row]) for row in near[best(similar[near], _NEAR_MISSES)]
        }

    rows = np.flatnonzero(matching)
    parts = {
        "words": by_words[rows],
        "meaning": by_meaning[rows],
        "context": _CONTEXT_SHARE * _context(catalogue, by_words + by_meaning, rows),
        "name": np.float32(_NAME_BONUS) * _opens_with(reading.connection, catalogue, query.names)[rows],
        "date": np.float32(_DATE_BONUS) * query.covers(catalogue["created"][rows]),
    }
    relevance = np.zeros_like(by_words)
    relevance[rows] = np.sum(list(parts.values()), axis=0)
    lifts = _lifts(reading, catalogue, relevance, rows[best(relevance[rows], _ASSOCIATED_FROM)], eligible, at)
    rows, parts = _with_lifts(rows, parts, lifts)
    total = np.sum(list(parts.values()), axis=0)
    top = total.max(initial=0) or 1
    shares = {name: part / top for name, part in parts.items()}
    return Matches(catalogue["number"][rows], catalogue["trusted"][rows], total / top, shares, near_misses)


def best(scores: Scores, count: int) -> NDArray[np.intp]:
    """The places of the highest, in order. Ties go to the last."""
    places = np.arange(len(scores))
    if count < len(scores):
        least = np.sort(scores)[-count]
        above = np.flatnonzero(scores > least)
        places = np.concatenate([np.flatnonzero(scores == least)[len(above) - count :], above])
    return places[np.argsort(scores[places], kind="stable")[::-1]]


def _bm25(connection: Connection, catalogue: Catalogue, query: Query, known: Bools) -> Scores:
    """Rarity and length are measured within the scope. A word counts once, so repeating it gains nothing."""
    scores, total = np.zeros(len(catalogue), np.float32), np.count_nonzero(known)
    for word in query.words:
        in_text, in_fields = (catalogue.holding(connection, word, place) for place in (Place.TEXT, Place.FIELDS))
        in_text, in_fields = in_text[known[in_text]], np.setdiff1d(in_fields[known[in_fields]], in_text, True)
        holders = len(in_text) + len(in_fields)
        rarity = math.log1p((total - holders + 0.5) / (holders + 0.5))
        scores[in_text] += rarity
        scores[in_fields] += _IN_FIELDS * rarity
    lengths = catalogue["length"] / max(float(catalogue["length"][known].mean()), 1.0)
    return np.asarray(scores / (1 + _K1 * (1 - _B + _B * lengths)), np.float32)


def _scaled(scores: Scores) -> Scores:
    return np.divide(scores, scores.max() or 1, dtype=np.float32)


def _above_average(similar: Scores, embedded: Bools, floor: float) -> Scores:
    """From 0, for what is no nearer than the scope's usual memory, to 1 for the nearest."""
    if not embedded.any():
        return np.zeros_like(similar)
    own = similar[embedded]
    usual, nearest = min(float(own.mean()), _NEAR_THE_FLOOR * floor), max(float(own.max()), floor)
    return np.asarray(np.maximum(similar - usual, 0) * embedded / (nearest - usual), np.float32)


def _context(catalogue: Catalogue, direct: Scores, rows: NDArray[np.intp]) -> Scores:
    """An answer often lacks the words of its question, which are in the memories around it in its run."""
    padded = np.append(direct, np.float32(0))  # so that NO_ROW reads as 0
    nearby = np.zeros(len(rows), np.float32)
    for side in ("before", "after"):
        first = catalogue[side][rows]
        second = np.where(first == NO_ROW, NO_ROW, catalogue[side][first])
        nearby = np.maximum(nearby, np.maximum(padded[first], padded[second] / 2))
    runs, best_of_run = catalogue["run"][rows], np.zeros_like(direct)
    np.maximum.at(best_of_run, runs, direct[rows])
    return np.asarray(nearby + (best_of_run[runs] - direct[rows]), np.float32)


def _opens_with(connection: Connection, catalogue: Catalogue, names: list[str]) -> Bools:
    """A memory that starts with a name is usually about, or said by, that person or thing."""
    opens = np.zeros(len(catalogue), np.bool_)
    for name in names:
        opens[catalogue.holding(connection, name, Place.OPENING)] = True
    return opens


def _lifts(
    reading: Reading,
    catalogue: Catalogue,
    relevance: Scores,
    leaders: NDArray[np.intp],
    eligible: Bools,
    at: Moment | None,
) -> dict[int, float]:
    """An associate closes part of its gap to a leading match, so it never overtakes that match."""
    pairs = associations.of(reading.connection, catalogue["number"][leaders].tolist(), NEVER if at is None else at)
    lifts: dict[int, float] = {}
    for pair in pairs:
        leader, row = catalogue.rows_of([pair.memory, pair.other]).tolist()
        # Or a planted memory could follow a trusted one into every answer.
        habit = pair.times >= _TIMES_TO_BRING_ALONG and catalogue["trusted"][row] >= catalogue["trusted"][leader]
        if row != NO_ROW and eligible[row] and (relevance[row] or habit):
            gap = float(relevance[leader] - relevance[row])
            lift = _ASSOCIATION_SHARE * pair.strength(reading.now if at is None else at) * gap
            lifts[row] = max(lifts.get(row, 0.0), lift)
    return {row: lift for row, lift in lifts.items() if lift > 0.01}


def _with_lifts(
    rows: NDArray[np.intp], parts: dict[str, Scores], lifts: dict[int, float]
) -> tuple[NDArray[np.intp], dict[str, Scores]]:
    if brought := sorted(row for row in lifts if not (rows == row).any()):
        places = np.searchsorted(rows, brought)
        rows, parts = (
            np.insert(rows, places, brought),
            {name: np.insert(part, places, 0) for name, part in parts.items()},
        )
    association = np.zeros(len(rows), np.float32)
    association[np.searchsorted(rows, list(lifts))] = list(lifts.values())
    return rows, {**parts, "association": association}
