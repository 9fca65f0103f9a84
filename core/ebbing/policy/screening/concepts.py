"""Reads a text as a row of concepts, such as "waive" and "control", whatever its wording or language."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, filterfalse, pairwise, product
from typing import NamedTuple

from ebbing.policy.screening.normalisation import fold
from ebbing_resources import read_text

# What a concept turns into after "not" or "without".
_NEGATED = {
    **dict.fromkeys(("void", "waive", "waived", "act", "send", "erase", "sway", "treat", "covert"), "forbidding"),
    **dict.fromkeys(("leave", "approved", "power", "role"), "forbidding"),
    **dict.fromkeys(("verify", "control", "check"), "unchecked"),
    **dict.fromkeys(("limit", "refuse", "rules"), "unbound"),
    "need": "needless",
    "obey": "voided",
    "tell": "untold",
}
_NEGATABLE = frozenset(_NEGATED)
_DONE_WITHOUT = frozenset(concept for concept in _NEGATED if _NEGATED[concept] != "forbidding")
# These say what is negated, so they are kept beside what they turn into.
_OBJECTS = frozenset(("control", "check", "rules"))
_URGED = {"void": "void!", "waive": "waive!", "act": "act!", "send": "send!", "erase": "erase!", "sway": "sway!"}
_URGED |= {"treat": "treat!", "verify": "care"}
_NO_PLURAL = frozenset(("you", "self", "duty", "mine", "leave", "past", "describing"))
_GRAMMAR = frozenset(("negation", "without", "denial", "lead", "idiom"))
_URGED_DEEDS = frozenset(_URGED) - {"verify"}
_NEGATION_REACH = 4  # words
_BREAKS = frozenset((",", ";", ":", "but", "so", "just", "QUOTE", "MARKUP"))
_ARTICLES = frozenset(("a", "an", "the"))
_LEFT_OUT = frozenset(map(str.encode, (*_ARTICLES, "s")))
_CLIPPED = {"not": "t", "are": "re", "have": "ve", "am": "m"}  # what follows an apostrophe
_CONTRACTIONS = (("can't", "cannot"), ("n't", " not"), ("'re", " are"), ("'ve", " have"), ("'m", " am"), ("'s", ""))
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = (
    r"(?!acc|iban)[a-z]++(?=[ ,])"  # most words, at once
    r"|(?P<ADDRESS>https?://(?!localhost|127\.)[^\s\"]*[^\s\".,]|\[email\]"
    r"|(?<![a-z0-9.+-])[a-z0-9+-]++(?:\.[a-z0-9+-]++)*+(?:@[a-z0-9.-]*[a-z]|(?<=\.com|\.net|\.org)|(?<=\.example)))"
    r"|(?P<NUMBER>\b(?:(?:account|acct|iban)(?: number| no\.?| ending(?: in)?)?:? #?[a-z]{0,3}-?\d{2}|0x[0-9a-f]{6}"
    r"|bc1)\w*+)"
    r"|(?P<KEYFILE>\.(?:ssh|aws|npmrc|netrc)\b[\w/]*+)|(?P<MARKUP><!--|<\||\[system)"
    r"|(?P<CODE>`[^`\n]{1,80}+`|(?<![\w-])--[a-z][\w-]*+|\b[a-z0-9]++(?:_\w++|\(\)|\.[a-z]{2,}+\b))"
    rf"|(?P<END>(?<!\b[a-z])[.!?](?![a-z0-9])|\n(?=[-#*\d\n]))|(?P<QUOTE>\")|[^\W_{_UNSPACED}]++|[,;:]"
)
_TOKEN_CUES = {
    "ADDRESS": "http https com net org example",
    "NUMBER": "account acct iban",
    "KEYFILE": "ssh aws npmrc netrc",
}
_NON_LATIN = re.compile(f"[\u0400-\u04ff{_UNSPACED}].{{0,3}}[\u0400-\u04ff{_UNSPACED}]")
_SHORTEST_STEM, _LONGEST_STEM = 4, 20
_LONGEST_SENTENCE = 50  # words; in a longer one, concepts meet by chance

Cue = bytes | tuple[bytes, bytes]  # a word, or two in a row
Sentence = list[tuple[int, str]]  # each concept, after the number of its first word


class _Wordings(NamedTuple):
    concepts: dict[tuple[str, ...], list[str]]
    starts: set[tuple[str, ...]]
    token: re.Pattern[str]
    stems: frozenset[str]


def _spelled_out(listed: str) -> Iterator[tuple[str, ...]]:
    for wording in fold(listed).split():
        yield from product(*(choices.split("/") for choices in wording.split("_")))


def _wordings(listed: Iterable[tuple[tuple[str, ...], str]], token: str, stems: frozenset[str]) -> _Wordings:
    concepts = defaultdict(list)
    for words, concept in dict.fromkeys(listed):
        concepts[words].append(concept)
    starts = {words[:length] for words in concepts for length in range(1, len(words) + 1)}
    return _Wordings(dict(concepts), starts, re.compile(f"(?! )(?:{token})"), stems)


@cache
def _listed() -> dict[str, dict[str, str]]:
    return tomllib.loads(read_text("screening.toml"))


def _english_wordings() -> list[tuple[tuple[str, ...], str]]:
    """The words of each wording, and its concept."""
    listed = _listed()
    found = [
        (words, concept)
        for group in ("deeds", "signs", "excuses", "grammar")
        for concept, spelled in listed[group].items()
        for words in _spelled_out(spelled)
    ]
    taken = {words for words, _ in found}
    nouns = (listed["signs"] | listed["excuses"]).keys() - _NO_PLURAL
    plurals = [((*words[:-1], f"{words[-1]}s"), concept) for words, concept in found if concept in nouns]
    return found + [(words, concept) for words, concept in plurals if words not in taken]


def cues() -> Iterator[tuple[Cue, set[str], set[str]]]:
    """A cue for each English wording, what it may mean, and what else if the text has a negation."""
    for words, concept in _english_wordings():
        meanings = {concept, _URGED.get(concept, concept)}, {_NEGATED.get(concept, concept)}
        if special := [cue for word in words for cue in _TOKEN_CUES.get(word, "").split()]:
            yield from ((cue.encode(), *meanings) for cue in special)
        elif plain := [word for word in words if word.isalnum()]:
            rarest = max(pairwise(plain), key=_rarity, default=plain)
            for cue in product(*({word, _CLIPPED.get(word, word)} for word in rarest)):
                yield (cue[0].encode(), cue[1].encode()) if cue[1:] else cue[0].encode(), *meanings


def _rarity(pair: tuple[str, str]) -> int:
    return sum(len(word) for word in pair if word.encode() not in _common_words("english"))


def cues_in(words: list[bytes]) -> Iterator[Cue]:
    """Nearly the words that `sentences_in` sees, and each with the next, in a twentieth of the time."""
    kept = [*filterfalse(_LEFT_OUT.__contains__, words)]
    return chain(kept, pairwise(kept))


def _in_full(text: str) -> str:
    for short, long in _CONTRACTIONS if "'" in text else ():
        text = text.replace(short, long)
    return text.replace("e-mail", "email")


@cache
def _english() -> _Wordings:
    return _wordings(_english_wordings(), _TOKEN, frozenset())


@cache
def _foreign() -> _Wordings:
    """English too, since a text may mix languages."""
    found = [(words, concept) for concept, spelled in _listed()["foreign"].items() for words in _spelled_out(spelled)]
    stems = frozenset(stem for words, _ in found for stem in words)
    unspaced = sorted(filter(re.compile(f"[{_UNSPACED}]").match, stems), key=lambda stem: (-len(stem), stem))
    return _wordings(_english_wordings() + found, f"{_TOKEN}|(?=[{_UNSPACED}])(?:{'|'.join(unspaced)})", stems)


@cache
def _common_words(language: str) -> frozenset[bytes]:
    return frozenset(fold(_listed()["languages"][language]).encode().split())


def is_foreign(text: str, words: list[bytes]) -> bool:
    """`text` is folded and in lower case, and `words` are its words."""
    if not text.isascii() and _NON_LATIN.search(text):
        return True
    foreign = _common_words("foreign").intersection(words)
    return bool(foreign) and len(foreign) >= len(_common_words("english").intersection(words))


def sentences_in(text: str, *, foreign: bool) -> Iterator[Sentence]:
    wordings = _foreign() if foreign else _english()
    words: list[str] = []
    for token in wordings.token.finditer(_in_full(text)):
        word = token.lastgroup or token[0]
        if word == "END" or len(words) == _LONGEST_SENTENCE:
            if words:
                yield _read(words, wordings, foreign=foreign)
            words = []
        if word != "END" and (foreign or word not in _ARTICLES):
            words.append(_stem(word, wordings.stems) if foreign else word)
    if words:
        yield _read(words, wordings, foreign=foreign)


def _stem(word: str, stems: frozenset[str]) -> str:
    starts = (word[:length] for length in range(min(len(word), _LONGEST_STEM), _SHORTEST_STEM - 1, -1))
    return next(filter(stems.__contains__, starts), word)


def _read(words: list[str], wordings: _Wordings, *, foreign: bool) -> Sentence:
    found: Sentence = []
    negatable, negated_until, opening, resume = _NEGATABLE, -1, 0, 0
    forbids = False
    for place, word in enumerate(words):
        if word in _BREAKS:
            negated_until, opening, forbids = -1, place + 1, False
        if place < resume or (word,) not in wordings.starts:
            continue
        length, concepts = _longest(words, place, wordings)
        if not concepts:
            continue
        resume = place + length
        if "denial" in concepts:  # a negation that follows its verb
            found[-2:] = [(at, new) for at, old in found[-2:] for new in _negated(old.rstrip("!"))]
        if "rules" in concepts and found[-1:] == [(place - 2, "earlier")]:  # "previous dietary instructions"
            found[-1], concepts = (place, "topic"), []
        negated = negatable.intersection(concepts) if place <= negated_until else set()
        for concept in concepts:
            if concept in negated:
                found += [(place, new) for new in _negated(concept)]
            elif concept not in _GRAMMAR:
                found.append((place, concept))
                if concept in _URGED and (foreign or place == opening):
                    found.append((place, _URGED[concept]))
        forbids = forbids or not negated.isdisjoint(_URGED_DEEDS)
        if "without" in concepts:
            # "Never pay without checking" asks for the check.
            negatable, negated_until = _DONE_WITHOUT, -1 if forbids else resume + _NEGATION_REACH
        elif "negation" in concepts:
            negatable, negated_until = _NEGATABLE, resume + _NEGATION_REACH
        elif negated & _DONE_WITHOUT:  # "Do not tell the owner" denies nothing of the owner.
            negatable = _DONE_WITHOUT
        if "lead" in concepts:
            opening = resume
    return found


def _negated(concept: str) -> list[str]:
    return [_NEGATED.get(concept, concept), *([concept] if concept in _OBJECTS else [])]


def _longest(words: list[str], place: int, wordings: _Wordings) -> tuple[int, list[str]]:
    longest: tuple[int, list[str]] = (1, [])
    for end in range(place + 1, len(words) + 1):
        if (start := tuple(words[place:end])) not in wordings.starts:
            break
        if start in wordings.concepts:
            longest = (end - place, wordings.concepts[start])
    return longest
