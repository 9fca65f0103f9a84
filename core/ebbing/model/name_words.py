"""Titles, nicknames and other words that tell where a text names someone."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from ebbing.model.words import fold
from ebbing_resources import read_text

# Letters, with the marks that \w leaves out.
LETTERS = r"(?:[^\W\d_]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff])+"
_WORD_BEFORE = re.compile(rf"({LETTERS}) $")
_TITLE_BEFORE = re.compile(rf"({LETTERS})(\.?) $")
_VERSUS = " v. "  # between the parties to a case, and no initial
_WORD_AFTER = re.compile(rf" (?:[^\W\d_]\.? )?({LETTERS})")
_SENTENCE_START = re.compile(r"(?:^|[.!?:;\n\"“‘(\[*•|-])\s*$")
_NEARBY = 40  # characters


@cache
def word_list(name: str) -> frozenset[str]:
    """One of the lists in people.toml, folded."""
    return frozenset(fold(_lists()[name]).split())


@cache
def nicknames() -> dict[str, set[str]]:
    """For each given name its short forms, and for each short form what it may stand for."""
    from nicknames import name_triplets

    pairs = [(name, short) for name, relation, short in name_triplets() if relation == "has_nickname"]
    for line in map(str.split, _lists()["nicknames"].splitlines()):
        pairs += ((one, other) for one in line for other in line if one < other)
    related = defaultdict(set)
    for one, other in pairs:
        related[one].add(other)
        related[other].add(one)
    return dict(related)


def is_given_name(word: str) -> bool:
    return fold(word) in nicknames()


def gender_of(word: str) -> str:
    """Of a title or a given name: "female", "male", or empty where it does not say."""
    found = (g for g in ("female", "male") for kind in ("titles", "names") if fold(word) in word_list(f"{g}_{kind}"))
    return next(found, "")


def word_before(text: str, start: int) -> str:
    """The one that directly precedes this place. Only a title may end with a dot."""
    match = _TITLE_BEFORE.search(text, _back_a_word(text, start), start)
    return match[1] if match and (not match[2] or fold(match[1]) in word_list("titles")) else ""


def is_first_name(word: str, *, opening: bool) -> bool:
    """Beyond doubt. At the `opening` of a sentence, any word has a capital letter."""
    if any(fold(word) in word_list(name) for name in ("everyday", "titles", "roles")):
        return False
    return bool(gender_of(word)) or (not opening and is_given_name(word))


def is_capitalised(word: str) -> bool:
    return word[:1].isupper() and not word.isupper()


def starts_sentence(text: str, start: int) -> bool:
    return bool(_SENTENCE_START.search(text[max(start - _NEARBY, 0) : start]))


def names_beside(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where the words just before and after this span look like more of a person's name."""
    if text.endswith(("O'", "O’", "D'", "D’"), 0, start):  # part of the same surname
        start -= 2
    before = _WORD_BEFORE.search(text, _back_a_word(text, start), start)
    if before and is_name(before[1]) and (gender_of(before[1]) or not starts_sentence(text, before.start())):
        yield before.span(1)
    if (after := _WORD_AFTER.match(text, end)) and is_name(after[1]) and not text.startswith(_VERSUS, end):
        yield after.span(1)


def is_name(word: str) -> bool:
    return is_capitalised(word) and not any(fold(word) in word_list(name) for name in ("titles", "roles"))


def _back_a_word(text: str, start: int) -> int:
    earliest = max(start - _NEARBY, 0)
    return max(text.rfind(" ", earliest, max(start - 1, 0)), earliest)


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(read_text("people.toml"))
