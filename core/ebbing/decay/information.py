"""How much each of a scope's texts adds to those before it."""

import re
from array import array
from collections.abc import Iterable

import numpy as np

from ebbing.decay.history import Floats
from ebbing.model.words import content_words, words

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


def information(texts: Iterable[str]) -> Floats:
    """Oldest first; about 0 to 6. Rare words count, less each time they return, and not at all in a question.

    Saying when something happened, or speaking of oneself, adds. Those cues are English.
    """
    vocabulary: dict[str, int] = {}
    mentions: list[int] = []
    said, said_before, sizes, cues = array("i"), array("i"), array("i"), array("d")
    for text in texts:
        start = text[:_LONGEST_READ]
        found, stated = set(words(start)), content_words(_QUESTION.sub("", start))
        cues.append(1.4 * bool(found & _WHEN) + 0.6 * bool(found & _ONESELF) - 0.5 * bool(found & _THE_LISTENER))
        sizes.append(len(stated))
        for word in stated:
            if (place := vocabulary.setdefault(word, len(vocabulary))) == len(mentions):
                mentions.append(0)
            said.append(place)
            said_before.append(mentions[place])
            mentions[place] += 1
    total = len(sizes)
    rarity = np.log((total + 1) / np.array(mentions)) / np.log(max(total, 1) + 1)
    news = np.bincount(np.repeat(np.arange(total), sizes), rarity[said] / (1 + np.asarray(said_before)), total)
    return np.add(1.4 * np.log1p(news), cues)
