"""Guessing what a text is worth: by its wording, and by how much it adds to the texts before it."""

import re
from array import array
from collections.abc import Iterable

import numpy as np

from ebbing.model.columns import Floats
from ebbing.model.words import content_words, words

UNIMPORTANT_UNDER = 0.4
LONG_TERM_FROM = 0.7
IMPLIES_KEEP_FROM = 0.9
HIGHEST_GUESS = 0.85  # only a writer or a person may have something kept forever

_LASTING = frozenset({"always", "never", "must", "prefers", "prefer", "wants", "deadline", "important"})
_VITAL = frozenset({"allergic", "allergy", "medication", "diagnosed", "emergency"})
_PASSING = frozenset({"today", "tonight", "morning", "afternoon", "thanks", "hello", "maybe"})
_CUES = _LASTING | _VITAL | _PASSING


def estimate_importance(text: str) -> float:
    """From English cue words."""
    found = _CUES.intersection(words(text[:2000]))
    if found & _VITAL:
        return HIGHEST_GUESS
    if found & _LASTING:
        return 0.7
    return 0.3 if found & _PASSING else 0.5


_LONGEST_READ = 2_000
_QUESTION = re.compile(r"(?:^|(?<=[.!?\n。？]))[^.!?\n。？]*[?？]")
_ONESELF = frozenset({"i", "me", "my", "we", "our"})
_THE_LISTENER = frozenset({"you", "your"})
_WHEN = frozenset(
    words(
        "yesterday tomorrow last next ago since recently week weekend month year "
        "monday tuesday wednesday thursday friday saturday sunday"
    )
)
_WORTH_CUES = ((_WHEN, 1.4), (_ONESELF, 0.6), (_THE_LISTENER, -0.5))


class Vocabulary:
    """The words of texts, oldest first, as numbers. Texts can be added, and none is held."""

    def __init__(self) -> None:
        self._places: dict[int, int] = {}  # by a word's hash
        self._mentions: list[int] = []
        self._said, self._said_before, self._sizes, self._cues = array("i"), array("i"), array("i"), array("d")

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, texts: Iterable[str]) -> None:
        places, mentions = self._places, self._mentions
        for text in texts:
            start = text[:_LONGEST_READ]
            found = set(words(start))
            stated = content_words(_QUESTION.sub("", start) if "?" in start or "？" in start else start)
            self._cues.append(sum(weight for cues, weight in _WORTH_CUES if not found.isdisjoint(cues)))
            self._sizes.append(len(stated))
            for word in stated:
                if (place := places.setdefault(hash(word), len(places))) == len(mentions):
                    mentions.append(0)
                self._said.append(place)
                self._said_before.append(mentions[place])
                mentions[place] += 1

    def information(self) -> Floats:
        """About 0 to 6. Rare words count, less each time they return, and not at all in a question.

        Saying when something happened, or speaking of oneself, adds. Those cues are English.
        """
        total = len(self)
        rarity = np.log((total + 1) / np.array(self._mentions)) / np.log(max(total, 1) + 1)
        news = rarity[np.array(self._said, np.int32)] / (1 + np.array(self._said_before))
        return np.add(1.4 * np.log1p(np.bincount(np.repeat(np.arange(total), self._sizes), news, total)), self._cues)


def information(texts: Iterable[str]) -> Floats:
    vocabulary = Vocabulary()
    vocabulary.add(texts)
    return vocabulary.information()
