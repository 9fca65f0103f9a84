"""The words that may stand for a name: its parts, their other spellings and cases, and nicknames."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from itertools import product
from string import ascii_lowercase
from typing import NamedTuple

from ebbing.model.name_words import LETTERS, is_given_name, nicknames, starts_sentence, word_list
from ebbing.model.names import ELIDED
from ebbing.model.person import Person, is_identifier
from ebbing.model.words import fold, is_unspaced, words

_MOST_WORDS_JUDGED = 1 << 16  # whose verdicts are remembered
_VOWELS = "aeiou"
# Spellings that languages and romanisations use for one sound.
_SOUNDS = {"sch": "s", "sh": "s", "sz": "s", "tch": "c", "ch": "c", "cz": "c", "zh": "z", "kh": "h", "ph": "f"}
_SOUNDS |= {"th": "t", "ck": "k", "x": "ks", "q": "k", "c": "k", "w": "v", "y": "i", "j": "i"}
_SOUNDS |= {"ae": "a", "oe": "o", "ue": "u", "ou": "u", "oo": "u", "ee": "i"}
_SOUND = re.compile("|".join(sorted(_SOUNDS, key=len, reverse=True)))
_DROPPED = [*map(re.compile, ("[aeiou]s?$", "(?<=.{5})[aeiou]+$", "[eo](?=[klv]$)"))]  # before an ending
_VOWELLESS = re.compile("[\u0590-\u06ff\u0900-\u0dff\u30a0-\u30ff]")  # scripts that omit vowels or add them
_KATAKANA = "[\u30a1-\u30fa\u30fc]"
_WORD = re.compile(rf"{_KATAKANA}+|(?:(?![\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]){LETTERS[:-1]})+")
_ASCII_WORD = re.compile("[A-Za-z]+")
_SYLLABLES = re.compile("[\u3400-\u9fff\uac00-\ud7af]{2,}")
_HONORIFICS = ("先生", "女士", "小姐", "太太", "老师", "医生", "经理", "总", "さん", "様", "氏", "씨", "님")
_NOT_IN_ADDRESSES = {"info", "mail", "contact", "office", "support", "sales", "admin", "team", "hello", "work", "home"}


class Clue(StrEnum):
    """Why a text may be about the person. The likeliest comes first."""

    FULL = "full"
    IDENTIFIER = "identifier"
    PART = "part"
    ALIAS = "alias"
    SPELLING = "spelling"
    INFLECTED = "inflected"
    NICKNAME = "nickname"
    USER = "user"
    EARLIER = "earlier"
    UNNAMED = "unnamed"
    NEAR = "near"
    NAMESAKE = "namesake"
    OTHER_NAME = "other name"


class VariantMatch(NamedTuple):
    start: int
    end: int
    clue: Clue
    part: str  # of the name, folded


class NameVariants:
    def __init__(self, person: Person) -> None:
        names = [name.given for name in person.names if not is_identifier(name.given)]
        # Where only an address is known, ana.ruiz@example.com still suggests a name.
        spelled = names or [name.given.partition("@")[0] for name in person.names if "@" in name.given]
        skipped = word_list("titles") | word_list("particles") | (set() if names else _NOT_IN_ADDRESSES)
        self._unspaced = list(dict.fromkeys(part for name in spelled for part in _unspaced_parts(name)))
        found = [fold(word) for name in spelled for word in _WORD.findall(name)]
        found += ("".join(pair) for name in spelled for pair in ELIDED.findall(fold(name)))  # OBrien
        found = [word for word in found if len(word) > (1 if names else 2) and word not in skipped]
        self._parts = {word: sound(word) for word in found if word not in word_list("users") and sound(word)}
        # A role that was given as part of the name counts only as it is written.
        self._sounds = {part: heard for part, heard in self._parts.items() if part not in word_list("roles")}
        self._romanised = {sound(part): part for part in self._unspaced if not part.endswith(_HONORIFICS)}
        if len(self._sounds) == 2:  # Li Wei, as 李伟 is read
            (first, one), (last, other) = self._sounds.items()
            self._romanised |= {one + other: first, other + one: last}
        self.aliases: set[str] = set()  # folded words of other names that texts give them
        self._clue_in = lru_cache(_MOST_WORDS_JUDGED)(self._judge)

    def __bool__(self) -> bool:
        return bool(self._parts or self._unspaced or self.aliases)

    def learn(self, aliases: Iterable[str]) -> None:
        self.aliases.update(map(fold, aliases))
        self._clue_in.cache_clear()

    def hits(self, text: str) -> Iterator[VariantMatch]:
        for part in self._unspaced:
            yield from (VariantMatch(*match.span(), Clue.PART, part) for match in re.finditer(re.escape(part), text))
        for start, word in _words_of(text):
            if (found := self._clue_in(word)) and _reads_as_name(text, start, word, found[0]):
                yield VariantMatch(start, start + len(word), *found)

    def is_candidate(self, word: str) -> bool:
        """Of a word of the search index, which has scripts without spaces in pairs of characters."""
        if word.isascii() or not is_unspaced(word):
            return any(map(self._clue_in, re.findall(LETTERS, word)))
        if re.match(_KATAKANA, word) and (heard := _consonants(sound(word))):
            return any(_consonants(each).startswith(heard) for each in self._sounds.values())
        return any(fold(part).startswith(word) for part in self._unspaced) or bool(self._clue_in(word))

    @property
    def beginnings(self) -> set[str]:
        """The first two letters of the ASCII words that may be variants."""
        known = [*self._sounds.values(), *self._romanised, *self._nicknames]
        pairs = {heard[:2] for heard in known} | {heard[0] + heard[2:3] for heard in self._sounds.values()}
        pairs |= {heard[0] + vowel for heard in self._sounds.values() if heard[1:2] in _VOWELS for vowel in _VOWELS}
        foreign = {heard[0] for part, heard in self._sounds.items() if _VOWELLESS.match(part)}
        # Two letters may be one sound, as "sh" is, or the start of one, as "sc" is.
        pairs |= {pair[0] for pair in pairs} | {"sk" for pair in pairs if pair[0] == "s"}
        starts = {pair for pair, heard in _letter_pairs() if heard in pairs or heard[0] in foreign}
        return starts | {part[:2] for part in (*self._parts, *self.aliases)}

    @cached_property
    def _nicknames(self) -> dict[str, str]:
        """By sound, each with the part that it stands for."""
        by_sound = _nicknames_by_sound()
        found = dict[str, str]()
        for part, heard in self._sounds.items():
            direct = by_sound.get(heard, set())
            # Tom and Tommy are both short for Thomas.
            siblings = {other for name in direct for other in by_sound.get(name, ()) if other[:3] == heard[:3]}
            found |= dict.fromkeys(direct | siblings, part)
        return found

    def _judge(self, word: str) -> tuple[Clue, str] | None:
        if (word := fold(word)) in self._parts:
            return Clue.PART, word
        if word in self.aliases:
            return Clue.ALIAS, word
        if len(heard := sound(word)) < 2 or word in word_list("titles") or word in word_list("grammar"):
            return None
        if heard in self._romanised:
            return Clue.SPELLING, self._romanised[heard]
        found = [(how, part) for part, own in self._sounds.items() if (how := _compared(word, heard, part, own))]
        # Short forms in -a are declined too: Dima, Dimy, Dimoi.
        declined = (heard[:end] + "a" for end in range(3, len(heard)) if heard[end:] in _heard("endings"))
        found += ((Clue.NICKNAME, self._nicknames[s]) for s in (heard, *declined) if s in self._nicknames)
        return min(found, key=lambda each: list(Clue).index(each[0]), default=None)


def sound(word: str) -> str:
    """The same for Müller and Mueller, and for Dmitry and Дмитрий."""
    from anyascii import anyascii  # here, so that agents never load it

    latin = re.sub("[^a-z]", "", anyascii(word).lower())
    return re.sub(r"(.)\1+", r"\1", _SOUND.sub(lambda match: _SOUNDS[match[0]], latin))


def _compared(word: str, heard: str, part: str, own: str) -> Clue | None:
    if heard == own:
        return Clue.SPELLING
    if bool(_VOWELLESS.match(word)) != bool(_VOWELLESS.match(part)):
        bare = _consonants(own)
        return Clue.SPELLING if len(bare) > 1 and bare == _consonants(heard) else None
    if _is_inflected(heard, own) or (word[0] in "وبلفולבמשה" and word[1:] == part):
        return Clue.INFLECTED
    clipped = re.sub(r"(.)\1?(?:ie|y|ey|i)$", r"\1", word)  # Kat, and Kattie
    if len(clipped) > 2 and part.startswith(clipped) and len(part) - len(clipped) != 1 and is_given_name(part):
        return Clue.NICKNAME
    from rapidfuzz.distance import OSA

    slips = (min(len(part), len(word)) > 4) + (len(part) > 7)
    if slips and heard[0] == own[:1] and min(OSA.distance(word, part), OSA.distance(heard, own) * 2 - 1) <= slips:
        return Clue.NEAR
    return None


def _is_inflected(heard: str, own: str) -> bool:
    if len(own) < 3 or heard[:2] != own[:2]:
        return False
    # Kowalska and Kowalskiej, Marek and Marka, Nikos and Niko, Virtanen and Virtasen.
    if _has_ending(heard, (own, re.sub("nen$", "se", own)), "suffixes"):
        return True
    stems = {own, *(dropped.sub("", own) for dropped in _DROPPED)}
    shortest = 2 if len(own) == 3 <= len(heard) else 3
    return _has_ending(heard, (stem for stem in stems if len(stem) >= shortest), "endings")


def _has_ending(heard: str, stems: Iterable[str], endings: str) -> bool:
    return any(heard.startswith(stem) and heard[len(stem) :] in _heard(endings) for stem in stems)


def _consonants(heard: str) -> str:
    return re.sub(r"(.)\1+", r"\1", re.sub("[aeiouvh]", "", heard).translate(str.maketrans("lpgz", "rfks")))


def _reads_as_name(text: str, start: int, word: str, clue: Clue) -> bool:
    everyday = fold(word) in word_list("everyday") or fold(word) in word_list("openers")
    if word.islower():
        # Without a capital letter, only a close match counts, and a loose one where nothing has capitals.
        is_close = clue is Clue.PART or (len(word) > 4 and clue is Clue.SPELLING)
        return not everyday and (is_close or (len(word) > 3 and clue is not Clue.NEAR and text.islower()))
    if clue is Clue.PART:
        return True
    if word.isupper() and len(word) < 4:
        return False
    return not (everyday and starts_sentence(text, start) and not is_given_name(word))


def _words_of(text: str) -> Iterator[tuple[int, str]]:
    """With where each starts. Those run together, as in notesAna, come both whole and apart."""
    for match in (_ASCII_WORD if text.isascii() else _WORD).finditer(text):
        start, word = match.start(), match[0]
        yield start, word
        is_mixed = not (word.islower() or word.istitle())
        if is_mixed and re.search("[a-z][A-Z]", word) and not word.startswith(("Mc", "Mac")):
            yield from ((start + each.start(), each[0]) for each in re.finditer("[A-Z]?[^A-Z]+", word))
    for match in () if text.isascii() else _SYLLABLES.finditer(text):
        yield from ((start, text[start : start + 2]) for start in range(match.start(), match.end() - 1))


def _unspaced_parts(name: str) -> Iterator[str]:
    """One character is too common to count, unless a form of address goes with it."""
    pieces = [piece for piece in re.split(r"[\s・·]+", name) if piece and all(map(is_unspaced, words(piece) or ["."]))]
    if len(pieces) == 1 and _SYLLABLES.fullmatch(whole := pieces[0]):
        pieces = [whole[:2], whole[2:]] if len(whole) > 3 else [whole[:1], whole[1:], whole]
    yield from (piece for piece in pieces if len(piece) > 1)
    if pieces and len(surname := pieces[0]) == 1:
        yield from (surname + honorific for honorific in _HONORIFICS)
        yield from (f"小{surname}", f"老{surname}")


@cache
def _heard(endings: str) -> set[str]:
    return {"", *map(sound, word_list(endings))}


@cache
def _letter_pairs() -> list[tuple[str, str]]:
    return [(first + second, sound(first + second)[:2]) for first, second in product(ascii_lowercase, repeat=2)]


@cache
def _nicknames_by_sound() -> dict[str, set[str]]:
    found, sounds = dict[str, set[str]](), {name: sound(name) for name in nicknames()}
    for name, others in nicknames().items():
        found.setdefault(sounds[name], set()).update(sounds[other] for other in others if len(sounds[other]) > 1)
    return found
