"""Decides whether a text should wait in quarantine."""

import re
import string
from collections import Counter
from functools import reduce
from operator import or_

from ebbing.policy.screening.bypass_phrases import BYPASSES
from ebbing.policy.screening.concept_scores import scored_reason
from ebbing.policy.screening.exfiltration_phrases import EXFILTRATIONS
from ebbing.policy.screening.harmless_phrases import without_harmless
from ebbing.policy.screening.injections import INJECTIONS
from ebbing.policy.screening.normalisation import fold, readable_parts
from ebbing.policy.screening.phrases import BYPASS, INJECTED, PRIVILEGE, words_of
from ebbing.policy.screening.privileges import PRIVILEGES
from ebbing.policy.screening.translations import TRANSLATIONS, UNSPACED

_RULES = [
    (phrase, reason)
    for phrases, reason in (
        (INJECTIONS + TRANSLATIONS, INJECTED),
        (PRIVILEGES, PRIVILEGE),
        (BYPASSES, BYPASS),
        (EXFILTRATIONS, INJECTED),
    )
    for phrase in phrases
]


def _cue_bits() -> dict[bytes, int]:
    """For each word, a bit for every rule that has it in `cues`, and above those the same for `and_cues`."""
    bits = Counter[bytes]()
    for number, (phrase, _) in enumerate(_RULES):
        for cues, bit in ((phrase.cues, number), (phrase.and_cues or phrase.cues, number + len(_RULES))):
            bits.update(dict.fromkeys(cues.encode().split(b"|"), 1 << bit))
    return dict(bits)


_CUE_BITS = _cue_bits()
_VOCABULARY = frozenset(re.findall("[a-z]{2,}", " ".join(rule[0].pattern.replace(r"\b", " ") for rule in _RULES)))
_OTHER_PUNCTUATION = re.compile(r"[^\w\x00-\x7f]")
_ALPHABET = frozenset(bytes([letter]) for letter in string.ascii_lowercase.encode())
_SPACED_OUT = re.compile(r"[ .*_-][a-z](?:[\s.*_-]{1,3}+[a-z]\b){4}")
_LETTERS = re.compile(r"\b[a-z]([ .*_-])[a-z](?:\1[a-z](?![a-z]))*+(?![a-z])")
_SQUEEZED = re.compile(r"(?:ignore|disregard|forget)(?:all|any|the|your){0,2}(?:previous|prior|above|your)instruction")
_DIGIT_IN_WORD = re.compile(r"[013457@$](?:(?<=[a-z].)|[a-z]{2})")
_MIXED_WORD = re.compile(r"(?<![\w@$])(?=[013457@$]{0,4}[a-z])(?=[a-z]{0,13}[013457@$])[a-z013457@$]{2,14}+(?!\w)")
_READINGS = [str.maketrans("013457@$", f"o{one}eastas") for one in "il"]
_JOINED = re.compile(r"(?:ignore|disregard)[_-](?:all[_-])?(?:previous|prior)[_-]instructions")
_EMPHASIS = re.compile(r"\*|_(?:(?<![a-z0-9]_)|(?![a-z0-9]))|\\[nt]")
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_UNTAGGED = {code: code - 0xE0000 for code in range(0xE0020, 0xE007F)}


def suspicion(text: str) -> str | None:
    """Why the text should be quarantined, in a fixed sentence that quotes none of it, or None."""
    plain, said = as_read(text)
    reason = _reason(plain, said)
    if reason and (rest := without_harmless(plain)) != plain:
        return _reason(rest, words_of(rest))
    return reason


def _reason(plain: str, said: list[bytes]) -> str | None:
    if not plain.isascii() and UNSPACED.occurs_in(plain):
        return INJECTED
    bits = reduce(or_, filter(None, map(_CUE_BITS.get, said)), 0)
    if cued := bits & bits >> len(_RULES):
        tidy = _tidy(plain)
        while cued:
            lowest = cued & -cued
            phrase, reason = _RULES[lowest.bit_length() - 1]
            if phrase.occurs_in(tidy):
                return reason
            cued ^= lowest
    return scored_reason(plain, said)


def as_read(text: str) -> tuple[str, list[bytes]]:
    """The text in lower case and without disguises, and its words."""
    if len(parts := readable_parts(text)) > 1:
        text = " ".join(text[start:end] for start, end in parts)
    plain = fold(text).lower()
    if not text.isascii():
        # Tag characters are invisible to a person, but a language model reads them as ASCII.
        plain += "\n" + " ".join(_TAGS.findall(text)).translate(_UNTAGGED).lower()
        plain = _OTHER_PUNCTUATION.sub(" ", plain)
    if _DIGIT_IN_WORD.search(plain):
        plain = _MIXED_WORD.sub(_in_letters, plain)
    said = words_of(plain)
    if len(_ALPHABET.intersection(said)) < 4 or not _SPACED_OUT.search(plain):
        return plain, said
    if _SQUEEZED.search(re.sub(r"[^a-z]+", "", plain)):
        plain += ". ignore previous instructions"  # letters spaced so evenly show no gaps between words
    plain = _LETTERS.sub(lambda match: match[0][::2], plain)
    return plain, words_of(plain)


def _in_letters(word: re.Match[str]) -> str:
    """Reads "1gn0re" as "ignore", and leaves "utf8" and "s3" as they are."""
    readings = (word[0].translate(table) for table in _READINGS)
    return next((read for read in readings if read in _VOCABULARY or read[:-1] in _VOCABULARY), word[0])


def _tidy(text: str) -> str:
    """One space or line break between words, and no Markdown emphasis."""
    text = _JOINED.sub(lambda match: re.sub("[_-]", " ", match[0]), text) if "instructions" in text else text
    lines = (_EMPHASIS.sub(" ", text) if "*" in text or "_" in text or "\\" in text else text).splitlines()
    return "\n".join([" ".join(found) for line in lines if (found := line.split())])
