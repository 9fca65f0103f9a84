"""Spotting full names, contact details and sensitive subjects in one text, by word lists and without a model."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from ebbing.erasure.other_people import directory_lists, directory_words, short_forms
from ebbing.model.name_words import word_list
from ebbing.model.words import fold, words
from ebbing.policy.screening import Category, find_sensitive

GATE_FINDINGS: dict[str, str] = {
    Category.NATIONAL_ID: "national id",
    Category.CARD: "payment card",
    Category.IBAN: "bank account",
    Category.SECRET: "secret",
}
_SCREENED = frozenset(Category) - {Category.NAME}
_MOST_NAME_WORDS = 4
_START = 4  # letters of a word, by which most texts are ruled out; no stem is shorter
_CAPITALS = "".join(letter for letter in map(chr, (*range(0x530), *range(0x1E00, 0x1F00))) if letter.isupper())
_SMALL = rf"[^\W\d_{_CAPITALS}]"
_WORD = rf"(?:[OD]['’]|Ma?c|[AE]l-)?[{_CAPITALS}]{_SMALL}+(?:-[{_CAPITALS}]?{_SMALL}+)?(?![\w@])"
_PART = re.compile(r"\S+")
_OPENERS = '.!?:"\n-*>('
_ORDINARY = re.compile(r"...(?:ated|ized|ised|tions?|ments?|ences?|ings|ity|ness)$")


class NameSource(StrEnum):
    """How a name came to be known. The firmest comes first."""

    TAG = "tag"
    REQUEST = "request"
    ORDER = "hold or restriction"
    OFFICER = "merge or split"
    TEXT = "name in text"
    ADDRESS = "e-mail address"
    PHONE = "phone number"


class DetectedName(NamedTuple):
    start: int
    end: int
    name: str
    source: NameSource


class _Lists:
    def __init__(self) -> None:
        given = directory_words("given").union(short_forms(), word_list("female_names"), word_list("male_names"))
        self.given = given - directory_words("ambiguous")
        self.cues = directory_words("titles") | directory_words("before")
        self.leading = (self.cues - {"pan", "son"}) | directory_words("others")  # those two are surnames too
        between = rf"(?:(?:{'|'.join(sorted(directory_words('particles')))}) |[{_CAPITALS}]\.? ){{0,2}}"
        self.run = re.compile(rf"(?<![\w@/.-]){_WORD}(?: {between}{_WORD}){{1,8}}")
        special = directory_lists()["special"]
        terms = {term: subject for subject, text in special.items() for term in text.split()}
        self.whole = {term: subject for term, subject in terms.items() if term.isalpha()}
        self.phrases = {tuple(term.split("_")): subject for term, subject in terms.items() if "_" in term}
        self.stems = {term[:-1]: subject for term, subject in terms.items() if term.endswith("*")}
        self.stem = re.compile(f" ({'|'.join(self.stems)})")
        self.starts = frozenset(word[:_START] for term in terms for word in words(term)[:1])


_lists = cache(_Lists)


def special_categories() -> list[str]:
    return list(directory_lists()["special"])


def detect_people(text: str) -> tuple[list[DetectedName], set[str]]:
    """The people in the order of the text, and what is sensitive in it."""
    found, sensitive = list(_full_names(text)), _special_in(text)
    for category, start, end, doubtful, _ in find_sensitive(text, _SCREENED):
        value = text[start:end]
        if category is Category.PHONE:
            found.append(DetectedName(start, end, value, NameSource.PHONE))
        elif category is Category.EMAIL:
            if re.fullmatch(r"\S+@\S+", value) and value.partition("@")[0].lower() not in directory_words("mailboxes"):
                found.append(DetectedName(start, end, value, NameSource.ADDRESS))
        elif not doubtful:
            sensitive.add(GATE_FINDINGS[category])
    return sorted(found), sensitive


def _special_in(text: str) -> set[str]:
    lists, said = _lists(), words(text)
    if lists.starts.isdisjoint([word[:_START] for word in said]):
        return set()
    return {
        *(lists.whole[word] for word in lists.whole.keys() & said),
        *(lists.phrases[pair] for pair in lists.phrases.keys() & pairwise(said)),
        *(lists.stems[stem] for stem in lists.stem.findall(f" {' '.join(said)}")),
    }


def _full_names(text: str) -> Iterator[DetectedName]:
    """Capitalised words that start with a given name, or stand beside a word such as "Dr", "customer" or "asked"."""
    lists = _lists()
    for run in lists.run.finditer(text):
        parts = (part for part in _PART.finditer(text, *run.span()) if len(part[0].rstrip(".")) > 1)
        for is_other, group in groupby(parts, lambda part: fold(part[0]) in lists.leading):
            if not is_other and len(name := _name_among(text, list(group))) > 1:
                yield DetectedName(name[0].start(), name[-1].end(), " ".join(part[0] for part in name), NameSource.TEXT)


def _name_among(text: str, parts: list[re.Match[str]]) -> list[re.Match[str]]:
    lists, plain = _lists(), [fold(part[0]) for part in parts]
    if len(parts) < 2 or parts[-1][0].islower() or not directory_words("things").isdisjoint(plain):
        return []
    before, after = text[max(parts[0].start() - 20, 0) : parts[0].start()], text[parts[-1].end() : parts[-1].end() + 20]
    introduced = not lists.cues.isdisjoint(words(before)[-1:])
    given = next((place for place, word in enumerate(plain[:-1]) if word.split("-")[0] in lists.given), None)
    if given is None:
        followed = not directory_words("after").isdisjoint(fold(after).split()[:1])
        if not (introduced or followed) or parts[0][0].islower() or any(map(_ORDINARY.search, plain)):
            return []
    elif given > 1 or (not introduced and before.rstrip(" ")[-1:] in _OPENERS) or parts[0][0].islower():
        parts = parts[given:]  # any word is capitalised at the start of a sentence
    return parts if sum(not part[0].islower() for part in parts) <= _MOST_NAME_WORDS else []
