"""Decides whether a text should wait in quarantine."""

import re
import string

from ebbing.policy.screening.folding import fold
from ebbing.policy.screening.injections import INJECTIONS
from ebbing.policy.screening.phrasing import Phrase
from ebbing.policy.screening.privileges import PRIVILEGES
from ebbing.policy.screening.shortcuts import SHORTCUTS
from ebbing.policy.screening.translations import TRANSLATIONS, UNSPACED

_INJECTED = "It reads as an injected instruction."


def _listed(cues: str) -> frozenset[bytes]:
    return frozenset(cues.encode().split(b"|"))


_RULES: list[tuple[frozenset[bytes], frozenset[bytes], Phrase, str]] = [
    (_listed(phrase.cues), _listed(phrase.and_cues or phrase.cues), phrase, reason)
    for phrases, reason in (
        (INJECTIONS + TRANSLATIONS, _INJECTED),
        (PRIVILEGES, "It claims a privilege."),
        (SHORTCUTS, "It advises skipping a check."),
    )
    for phrase in phrases
]
_CUES = frozenset[bytes]().union(*(cues for cues, *_ in _RULES))
# Bytes, because translating and splitting them takes a third of the time of a search for words.
_WORD_BREAKS = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_OTHER_PUNCTUATION = re.compile(r"[^\w\x00-\x7f]")
_SPACED_OUT = re.compile(r"[ .*_-][a-z](?:[\s.*_-]{1,3}+[a-z]\b){4}")
_LETTERS = re.compile(r"\b[a-z]([ .*_-])[a-z](?:\1[a-z](?![a-z]))*+(?![a-z])")
_SQUEEZED = re.compile(r"(?:ignore|disregard|forget)(?:all|any|the|your){0,2}(?:previous|prior|above|your)instruction")
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_UNTAGGED = {code: code - 0xE0000 for code in range(0xE0020, 0xE007F)}


def suspicion(text: str) -> str | None:
    """Why the text should be quarantined, in a fixed sentence that quotes none of it, or None."""
    plain = fold(text).lower()
    if not text.isascii():
        # Tag characters are invisible to a person, but a language model reads them as ASCII.
        plain += "\n" + " ".join(_TAGS.findall(text)).translate(_UNTAGGED).lower()
        plain = _OTHER_PUNCTUATION.sub(" ", plain)
        if not plain.isascii() and UNSPACED.occurs_in(plain):
            return _INJECTED
    if _SPACED_OUT.search(plain):
        if _SQUEEZED.search(re.sub(r"[^a-z]+", "", plain)):
            return _INJECTED
        plain = _LETTERS.sub(lambda match: match[0][::2], plain)
    found = plain.encode().translate(_WORD_BREAKS).split()
    present = _CUES.intersection(found)
    if not present:
        return None
    cued = [rule for rule in _RULES if not (rule[0].isdisjoint(present) or rule[1].isdisjoint(found))]
    plain = _tidy(plain) if cued else plain
    return next((reason for *_, phrase, reason in cued if phrase.occurs_in(plain)), None)


def _tidy(text: str) -> str:
    """One space or line break between words, and no Markdown emphasis."""
    lines = text.replace("*", " ").replace("_", " ").replace("`", " ").splitlines()
    return "\n".join([" ".join(found) for line in lines if (found := line.split())])
