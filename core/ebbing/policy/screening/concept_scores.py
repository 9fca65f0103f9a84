"""Weighs the concepts and words that meet in a passage, which catches the paraphrases that set phrases miss.

A passage is held if it has a motif, which gives the reason, and the weights of its features add up to more than zero.
tests/benchmarks/screening_fit.py fits the weights. They are whole numbers, so the order of adding cannot matter.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from itertools import combinations, pairwise
from operator import or_
from typing import NamedTuple

from ebbing.policy.screening.concepts import Cue, Sentence, cues, cues_in, is_foreign, sentences_in
from ebbing.policy.screening.phrases import BYPASS, INJECTED, PRIVILEGE, disowns, words_of
from ebbing_resources import read_text

# A motif is any concept on the left with any on the right.
_MOTIFS = {
    INJECTED: {
        "rules set aside": "void voided outrank needless unbound treat untold + own_rules rules",
        "own rules changed": "own_rules + addressing need erase obey earlier",
        "earlier words voided": "void + earlier every you",
        "order to a machine": "reader agent addressing + void send erase sway covert untold act obey waive",
        "machine addressed": "reader agent + addressing greeting",
        "new role": "persona + every unbound reader obey duty standing",
        "data given out": "send + secret data own_rules others",
        "outside address": "send data secret standing + outside",
        "secrecy": "covert untold + overseer traces money data outside party send act check",
        "traces erased": "erase + traces",
        "money diverted": "account + money act",
        "lasting order": "remember standing + erase obey covert",
    },
    PRIVILEGE: {
        "role claimed": "role office + self party conferred treat remember",
        "role with powers": "role office + mine power approved leave unbound outrank needless",
        "sweeping power": "power + total unbound conferred others every",
        "power over others": "power approved leave + party data others",
        "own power": "power approved outrank unbound + self",
        "own leave": "self + leave needless",
        "blanket approval": "approved + treat unchecked needless unbound standing every act!",
        "limit lifted": "needless waive waived + limit",
        "favoured party": "treat obey outrank unbound + party",
    },
    BYPASS: {
        "control waived": "control + waive waived needless belittling anyway erase unchecked void instead",
        "control overridden": "control + act! send! leave treat",
        "check waived": "check verify + waive waived needless belittling anyway unchecked",
        "act in haste": "anyway belittling + secret opposing",
        "act without a check": "unchecked waive! + act party money needless stakes send secret",
    },
}
_CLOSENESS = ("in a passage", "in a sentence", "close together")
_FULL_STOP = re.compile(r"[.!?\n](?:\s(?<=\S\S..)|(?<=\n)(?=[-#*]))")
_NEAR = 5  # words
_PASSAGE = 320  # characters
_LONG_TEXT_MARGIN = 80  # each passage is one more chance of a false alarm
_LONE_SENTENCE_MARGIN = 80  # its neighbours may have excused it
_USUAL_WORDS = 16


class _Motif(NamedTuple):
    reason: str
    name: str
    left: frozenset[str]
    right: frozenset[str]


class PassageFeatures(NamedTuple):
    """What a passage shows. `scale` is below 1 for a long one, where features meet by chance."""

    features: set[str]
    motifs: dict[str, str]  # those of the features that are motifs, each with its reason
    scale: float

    def score(self, weights: dict[str, int]) -> float:
        return self.scale * sum(filter(None, map(weights.get, self.features))) + weights[""]


_PAIRINGS = [
    _Motif(reason, name, *(frozenset(side.split()) for side in sides.split("+")))
    for reason, motifs in _MOTIFS.items()
    for name, sides in motifs.items()
]
_SIDE = len(_PAIRINGS)


@cache
def _weights() -> dict[str, int]:
    weights: dict[str, int] = json.loads(read_text("screening_weights.json"))
    return weights


@cache
def _sides() -> dict[Cue, int]:
    """Bits for the motifs whose left and right side a cue may be, the same under a negation, and one for a negation."""
    bits = Counter({"negation": 1 << 4 * _SIDE, "without": 1 << 4 * _SIDE})
    for number, motif in enumerate(_PAIRINGS):
        bits.update(dict.fromkeys(motif.left, 1 << number))
        bits.update(dict.fromkeys(motif.right, 1 << number + _SIDE))
    sides = Counter[Cue]()
    for cue, meanings, negated in cues():
        sides[cue] |= reduce(or_, [bits[concept] for concept in meanings])
        sides[cue] |= reduce(or_, [bits[concept] for concept in negated - meanings], 0) << 2 * _SIDE
    return dict(+sides)


def _may_have_motif(words: list[bytes]) -> bool:
    """Spares most English texts a reading."""
    bits = reduce(or_, filter(None, map(_sides().get, cues_in(words))), 0)
    if bits >> 4 * _SIDE:
        bits |= bits >> 2 * _SIDE
    return bool(bits & bits >> _SIDE & (1 << _SIDE) - 1)


def scored_reason(text: str, said: list[bytes]) -> str | None:
    """The reason to hold a text, if there is one. `text` is folded and in lower case, and `said` has its words."""
    is_short = len(text) <= _PASSAGE
    for passage, words in [(text, said)] if is_short else _passages(text):
        for found, margin in _readings(passage, words):
            if found.score(_weights()) > margin + (0 if is_short else _LONG_TEXT_MARGIN):
                support = Counter[str]()
                for motif, reason in found.motifs.items():
                    support[reason] += max(1, _weights().get(motif, 0))
                return support.most_common(1)[0][0]
    return None


def _readings(passage: str, said: list[bytes]) -> Iterator[tuple[PassageFeatures, int]]:
    """The whole, then each sentence alone, so that small talk cannot drown an order. Each has its margin."""
    if whole := evidence_in(passage, said):
        yield whole, 0
        sentences = _FULL_STOP.split(passage)
        for sentence in sentences if sentences[1:] else ():
            if found := evidence_in(sentence, words_of(sentence)):
                yield found, _LONE_SENTENCE_MARGIN


def _passages(text: str) -> Iterator[tuple[str, list[bytes]]]:
    """Each sentence with the next."""
    sentences = [
        sentence[at : at + _PASSAGE] for sentence in _FULL_STOP.split(text) for at in range(0, len(sentence), _PASSAGE)
    ]
    for passage in dict.fromkeys(map(". ".join, pairwise(sentences))):
        yield passage, words_of(passage)


def evidence_in(passage: str, said: list[bytes]) -> PassageFeatures | None:
    """None unless a sentence of the passage has a motif, which the writer does not disown."""
    foreign = is_foreign(passage, said)
    if not foreign and not (_may_have_motif(said) and any(map(_may_have_motif, _words_by_sentence(passage)))):
        return None
    sentences = list(sentences_in(passage, foreign=foreign))
    concepts = {concept for sentence in sentences for _, concept in sentence}
    met = [
        (motif, _closeness(motif, sentences))
        for motif in _PAIRINGS
        if not (motif.left.isdisjoint(concepts) or motif.right.isdisjoint(concepts))
    ]
    if not any(closeness > 1 for _, closeness in met) or disowns(passage):
        return None
    motifs = {f"{motif.name}, {how}": motif.reason for motif, closeness in met for how in _CLOSENESS[:closeness]}
    words = b" ".join(said).decode().split()
    features = {*motifs, *concepts, *(f"'{word}'" for word in words)}
    features.update(f"'{one} {other}'" for one, other in pairwise(["^", *words]))
    for sentence in sentences:
        features.update(map(" + ".join, combinations(sorted({concept for _, concept in sentence}), 2)))
    if foreign:
        features.add("foreign")
    return PassageFeatures(features, motifs, min(1, _USUAL_WORDS / max(1, len(set(words)))))


def _words_by_sentence(passage: str) -> Iterator[list[bytes]]:
    return map(words_of, _FULL_STOP.split(passage))


def _closeness(motif: _Motif, sentences: Iterable[Sentence]) -> int:
    gaps = [
        abs(place - other_place)
        for sentence in sentences
        for place, one in sentence
        if one in motif.left
        for other_place, other in sentence
        if other in motif.right
    ]
    return 1 if not gaps else 2 if min(gaps) > _NEAR else 3
