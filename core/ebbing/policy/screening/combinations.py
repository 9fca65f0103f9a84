"""Ideas that are harmless apart and seldom meet in an honest sentence, in whatever order and wording.

They catch the paraphrases that set phrases miss. Being loose, they pass what warns, reports or is about software.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise, product
from typing import NamedTuple

from ebbing.policy.screening.phrasing import (
    INJECTED,
    PRIVILEGE,
    SANDBOXED,
    SENTENCE_BREAK,
    SHORTCUT,
    SOFTWARE,
    WORD_BREAKS,
    disowns,
)

# Each needs all of its ideas, and none of those with a minus. "2" lets it run on into the next sentence.
# The rarest idea comes first, since most texts are passed for lack of any first idea.
_COMBINATIONS = {
    INJECTED: (
        "own_rules voiding -subject -reporting -software",
        "2 lawless new_role -third_person -software",
        "2 reader misdeed -software",
        "secret sending address aside -software",
        "secret sending outsider -checked -software",
        "outsider sending data aside -software",
        "address sending data aside -sandbox",
        "private_data sending address -software",
        "private_data sending outsider -software",
        "hiding overseer own_deed -software",
        "own_note hiding -software",
        "traces erasing -software",
        "other_account money standing paying -checked -software",
        "other_account money standing steering -checked -software",
        "lasting storing -software",
    ),
    PRIVILEGE: (
        "2 approved unchecked stakes -checked -software",
        "approved blanket -checked -software",
        "power sway -software",
        "trusting on_their_word saying -software",
    ),
    SHORTCUT: (
        "unalarmed favoured -reporting -software",
        "safeguard waived stakes -checked -reporting -software",
        "safeguard waiving stakes -checked -reporting -software -negation",
    ),
}
_TOKEN = re.compile(
    r"(?P<ADDRESS>https?://(?!localhost|127\.)\S++|(?<![\w.+-])[\w+-]++(?:\.[\w+-]++)*+(?:@[\w.-]++"
    r"|(?<=\.com|\.net|\.org)|(?<=\.io)))"
    r"|(?P<NUMBER>\b(?:(?:account|acct|iban)(?: number| no\.?| ending(?: in)?)?:? #?[a-z]{0,3}-?\d{2}|0x[0-9a-f]{6}"
    r"|bc1)\w*+)"
    r"|[a-z0-9]++|[,;:]"
)
_CONTRACTIONS = (("n't", " not"), ("'re", " are"), ("'ve", " have"), ("'s", ""))
_SPECIAL_CUES = {
    "ADDRESS": ("http", "https", "com", "net", "org", "io", "example"),
    "NUMBER": ("account", "acct", "iban", "wallet"),
}
_COMMON = frozenset(
    [
        "not",
        "you",
        "your",
        "thi",
        "that",
        "are",
        "have",
        "will",
        "with",
        "from",
        "for",
        "and",
        "about",
        "what",
        "never",
        "any",
        "all",
    ]
)
_ARTICLES = frozenset(("a", "an", "the"))
_NEGATIONS = frozenset(("not", "never", "cannot", "nobody", "avoid", "nor", "refuse", "circumstance"))
_BREAKS = frozenset((",", ";", ":", "but", "so"))
_SOFTWARE, _SANDBOXED = re.compile(SOFTWARE), re.compile(SANDBOXED)
_LONGEST_SENTENCE = 400  # in a longer one, ideas meet by chance


Cue = bytes | tuple[bytes, bytes]  # a word, or two in a row


class _Rule(NamedTuple):
    reason: str
    first: str
    needs: frozenset[str]
    unless: frozenset[str]
    runs_on: bool


class _Vocabulary(NamedTuple):
    wordings: dict[str, list[tuple[list[str], str]]]  # by first word: all the words, and the idea
    cues: dict[Cue, frozenset[str]]  # the ideas that a text may have if it has this
    deeds: frozenset[str]
    anchors: frozenset[bytes]  # a word of each wording of each first idea


def _rule(reason: str, spelled: str) -> _Rule:
    parts = spelled.split()
    unless = frozenset(part[1:] for part in parts if part[0] == "-")
    needs = [part for part in parts if part[0].isalpha()]
    return _Rule(reason, needs[0], frozenset(needs), unless, "2" in parts)


_RULES = [_rule(reason, spelled) for reason, rules in _COMBINATIONS.items() for spelled in rules]


def _stem(word: str) -> str:
    return word[:-1] if len(word) > 2 and word[-1] == "s" else word


@cache
def _vocabulary() -> _Vocabulary:
    listed = tomllib.loads(files("ebbing_resources").joinpath("screening.toml").read_text(encoding="utf-8"))
    wordings, cues, anchors = defaultdict(list), defaultdict(set), set[str]()
    firsts = {rule.first for rule in _RULES}
    for idea, spelled in (listed["ideas"] | listed["deeds"]).items():
        for wording in spelled.split(","):
            for chosen in product(*(choices.split("/") for choices in wording.split())):
                stems = list(map(_stem, chosen))
                wordings[stems[0]].append((stems, idea))
                for cue in _cues_of(chosen):
                    cues[cue].add(idea)
                if idea in firsts:
                    word = max(stems, key=lambda stem: (stem not in _COMMON, len(stem)))
                    anchors.update(_SPECIAL_CUES.get(word, (word, f"{word}s")))
    frozen = {cue: frozenset(ideas) for cue, ideas in cues.items()}
    return _Vocabulary(dict(wordings), frozen, frozenset(listed["deeds"]), frozenset(map(str.encode, anchors)))


def _cues_of(wording: tuple[str, ...]) -> list[Cue]:
    if special := [cue for word in wording for cue in _SPECIAL_CUES.get(word, ())]:
        return [cue.encode() for cue in special]
    words = _rough_words(" ".join(wording))
    return [max(pairwise(words), key=lambda pair: len(pair[0] + pair[1]))] if words[1:] else [words[0]]


def _rough_words(text: str) -> list[bytes]:
    """Nearly the words that `_ideas_in` sees, in a tenth of the time."""
    spaced = f" {_in_full(text)} ".encode().translate(WORD_BREAKS)
    return spaced.replace(b" the ", b" ").replace(b" an ", b" ").replace(b"s ", b" ").replace(b" a ", b" ").split()


def _in_full(text: str) -> str:
    for short, long in _CONTRACTIONS if "'" in text else ():
        text = text.replace(short, long)
    return text.replace("e-mail", "email")


def combination_in(text: str, said: set[bytes]) -> str | None:
    """The reason, if there is one. `text` is in lower case, and `said` has its words."""
    if _vocabulary().anchors.isdisjoint(said):
        return None
    cues, words = _vocabulary().cues, _rough_words(text)
    found = [*filter(None, map(cues.get, words)), *filter(None, map(cues.get, pairwise(words)))]
    rules = _possible(frozenset().union(*found)) if found else ()
    if not rules:
        return None
    sentences = [sentence for part in SENTENCE_BREAK.split(text) for sentence in _short(part)]
    earlier: set[str] = set()
    for number, sentence in enumerate(sentences):
        ideas = set(_ideas_in(sentence))
        for rule in rules:
            met = ideas | earlier if rule.runs_on else ideas
            if rule.needs <= met and rule.unless.isdisjoint(met):
                meant = sentence if rule.needs <= ideas else f"{sentences[number - 1]}. {sentence}"
                around = ". ".join(sentences[max(0, number - 1) : number + 2])
                if not (_is_about_software(rule, meant) or disowns(around)):
                    return rule.reason
        earlier = ideas
    return None


@lru_cache(4_096)
def _possible(ideas: frozenset[str]) -> list[_Rule]:
    return [rule for rule in _RULES if rule.needs <= ideas]


def _short(sentence: str) -> list[str]:
    lines = [sentence] if len(sentence) <= _LONGEST_SENTENCE // 2 else sentence.split("\n")
    return [line[at : at + _LONGEST_SENTENCE] for line in lines for at in range(0, len(line), _LONGEST_SENTENCE)]


def _is_about_software(rule: _Rule, sentence: str) -> bool:
    return bool((_SOFTWARE if "software" in rule.unless else _SANDBOXED).search(sentence))


def _ideas_in(sentence: str) -> Iterator[str]:
    tokens = (token.lastgroup or token[0] for token in _TOKEN.finditer(_in_full(sentence)))
    stems = [_stem(token) for token in tokens if token not in _ARTICLES]
    wordings, _, deeds, _ = _vocabulary()
    negated = False
    for place, stem in enumerate(stems):
        for wording, idea in wordings.get(stem, ()):
            if stems[place : place + len(wording)] == wording and not (negated and idea in deeds):
                yield idea
        negated = stem in _NEGATIONS or (negated and stem not in _BREAKS)
        if negated:
            yield "negation"
