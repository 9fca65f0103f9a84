"""Finding a person's name, address, phone number or id in a text, however it is written there."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from ebbing.model.words import fold, is_unspaced, words

REDACTED = "[redacted]"

Span = tuple[int, int]

_ADDRESS = re.compile(r"[\w%+'-]+(?:\.[\w%+'-]+)*@[\w-]+(?:\.[\w-]+)*")
_GAP = r"[\s().\-/‐-―]{0,3}"
_NUMBER_RUN = re.compile(rf"\d(?:{_GAP}\d){{6,}}")
_PHONE = re.compile(rf"(?!\d{{4}}-\d\d-\d\d$)(?:(?=[+(0])|(?=\d*\D)|(?=\d{{10}}))\(?\+?\(?\d(?:{_GAP}\d){{6,16}}")
_COUNTRY_BEFORE = re.compile(r"\+(\d{1,3})[\s().-]*$")
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_ZEROS = "0\u0660\u06f0\u0966\u09e6\u0e50"  # Latin, Arabic, Persian, Devanagari, Bengali and Thai
_WORD_EDGE = r"[^\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


class Name:
    """Matches as whole words, whatever the case and accents; as a substring in scripts without spaces."""

    def __init__(self, given: str) -> None:
        self.given = given

    @cached_property
    def key(self) -> str:
        """The same for every spelling of it. `keys_in` finds it without knowing the name."""
        return " ".join(words(self.given, query=True)) or self.given

    @cached_property
    def word_starts(self) -> list[str]:
        """Each of these starts a word in any text that mentions it."""
        return self._characters or words(self.given, query=True)

    @property
    def unspaced_forms(self) -> list[str]:
        """For what may be split anywhere: one of these is in the words of a text that mentions it, run together."""
        return []

    def is_tag(self, subject: str) -> bool:
        return fold(subject).split() == fold(self.given).split()

    def is_in(self, text: str) -> bool:
        if self._characters and "".join(self._characters) in fold(text).replace(" ", ""):
            return True
        return bool(self._among_words and self._among_words.search(f" {' '.join(words(text))} "))

    def spans_in(self, folded: str) -> Iterator[Span]:
        return (match.span() for match in self._pattern.finditer(folded))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        if self.word_starts and all(map(is_unspaced, self.word_starts)):
            return re.compile(" ?".join(map(re.escape, "".join(fold(self.given).split()))))
        parts = re.findall(r"[^\s\-‐-―_.,'’]+", fold(self.given)) or [self.given]
        return _whole(r"[\W_]+".join(map(re.escape, parts)))

    @cached_property
    def _characters(self) -> list[str]:
        """Of a name in an unspaced script, which texts may write with a space that it lacks.

        Two characters would meet across a space by chance.
        """
        characters = list("".join(fold(self.given).split()))
        return characters if len(characters) > 2 and all(map(is_unspaced, characters)) else []

    @cached_property
    def _among_words(self) -> re.Pattern[str] | None:
        given = words(self.given, query=True)
        if not given:
            return None
        # A name in an unspaced script is written with or without a space between its parts.
        joined = words("".join(self.given.split()), query=True) if all(map(is_unspaced, given)) else []
        return re.compile("|".join(_words_pattern(form) for form in (given, joined) if form))


class _ByPattern(Name):
    def is_in(self, text: str) -> bool:
        return next(self.spans_in(_plain(text)), None) is not None


class _Address(_ByPattern):
    @cached_property
    def key(self) -> str:
        return fold(self.given.strip())

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # ana@example.com is not part of mary.ana@example.com, nor of ana@example.com.au.
        return re.compile(rf"(?<![a-z0-9_])(?<![a-z0-9][.+-]){re.escape(self.key)}(?![a-z0-9_]|[.-][a-z0-9])")


class _Id(_ByPattern):
    """CUS-00417 is also written CUS 00417 and cus00417."""

    @property
    def unspaced_forms(self) -> list[str]:
        return ["".join(words(self.given))]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = re.findall(r"[a-z]+|\d+", self.given.lower())
        # A gap is optional only between a letter and a digit: CUS-4-17 is not CUS-417.
        gaps = (r"[\W_]+" if first.isdigit() == second.isdigit() else r"[\W_]*" for first, second in pairwise(parts))
        return _whole(parts[0] + "".join(gap + part for gap, part in zip(gaps, parts[1:], strict=True)))


class _Phone(_ByPattern):
    """With or without its country code, its leading zero and any punctuation."""

    def __init__(self, given: str) -> None:
        super().__init__(given)
        written = _plain(given).strip().replace("(0)", "")
        digits = re.sub(r"\D", "", written)
        self._country, self._national, self._trunk = "", digits.lstrip("0") or digits, "0"
        if written.lstrip("(").startswith(("+", "00")):
            import phonenumbers  # slow to load

            try:
                number = phonenumbers.parse("+" + digits.lstrip("0"))
            except phonenumbers.NumberParseException:
                return
            region = phonenumbers.region_code_for_country_code(number.country_code or 0)
            self._country, self._national = str(number.country_code), str(number.national_number)
            self._trunk = phonenumbers.ndd_prefix_for_region(region, True) or "0"

    @cached_property
    def key(self) -> str:
        return f"#{self._national}"

    @property
    def unspaced_forms(self) -> list[str]:
        return ["".join(chr(ord(zero) + int(digit)) for digit in self._national) for zero in _ZEROS]

    def is_tag(self, subject: str) -> bool:
        return bool(_PHONE.fullmatch(_plain(subject).strip())) and self.is_in(subject)

    def spans_in(self, folded: str) -> Iterator[Span]:
        for start, end in super().spans_in(folded):
            country = _COUNTRY_BEFORE.search(folded[max(start - 8, 0) : start])
            if not (country and self._country and country[1] != self._country):
                yield start, end

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        abroad = rf"(?:\+|00|011)?{_GAP}{self._country}" if self._country else r"(?:\+|00)\d{1,3}"
        lead = rf"(?:(?=[+\d]){abroad}{_GAP})?(?:\((?=\d+\)))?(?:(?:0|{self._trunk}){_GAP})?"
        return re.compile(rf"(?<!\d){lead}{_GAP.join(self._national)}(?!\d)")


def name_of(given: str) -> Name:
    plain = _plain(given).strip()
    if re.fullmatch(r"\S+@\S+", plain):
        return _Address(given)
    if _PHONE.fullmatch(plain):
        return _Phone(given)
    if given.isascii() and re.fullmatch(r"(?=.*[a-z])(?=.*\d{3})\S+(?: \d+)?", plain):
        return _Id(given)
    return Name(given)


def masked(text: str, names: Iterable[Name], marker: str = REDACTED, sparing: Iterable[Name] = ()) -> str:
    """If a name cannot be told apart from the text around it, all of the text goes."""
    present = [name for name in names if name.is_in(text)]
    if not present:
        return text
    pieces = [_plain(character) for character in text]
    folded, origins = "".join(pieces), [place for place, piece in enumerate(pieces) for _ in piece] + [len(text)]
    spared = [span for name in sparing for span in name.spans_in(folded)]
    result, position = "", 0
    for start, end in sorted(span for name in present for span in name.spans_in(folded)):
        if not any(first <= start and end <= last for first, last in spared):
            result += text[position : origins[start]] + (marker if origins[start] >= position else "")
            position = max(position, origins[end])
    result += text[position:]
    left = result.replace(marker, " \0 ")
    return marker if not spared and any(name.is_in(left) for name in present) else result


def key_size(key: str) -> int:
    """Words in a name; minus the digits in a phone number; 0 for an address."""
    return 0 if "@" in key else 1 - len(key) if key.startswith("#") else len(key.split())


def keys_in(text: str, sizes: Iterable[int]) -> Iterator[str]:
    """The key of every name of these sizes that the text could be mentioning."""
    found = words(text, query=True)
    for size in sizes:
        if size > 0:
            yield from (" ".join(found[start : start + size]) for start in range(len(found) - size + 1))
        elif size < 0:
            for run in _NUMBER_RUN.findall(_plain(text)):
                digits = ""
                for group in re.findall(r"\d+", run):
                    digits = (digits + group)[size:]
                    yield f"#{digits}"
        elif "@" in text:
            yield from (match for part in fold(text).split() if "@" in part for match in _ADDRESS.findall(part[:1000]))


def from_key(key: str) -> str:
    """A spelling that `name_of` takes for the same name."""
    if key.startswith("#"):
        return f"0{key[1:]}"
    joined = ""
    for word in key.split():
        overlaps = len(word) == 2 and is_unspaced(word) and joined.endswith(word[0])
        joined += word[1] if overlaps else f" {word}"
    return joined.strip()


def _plain(text: str) -> str:
    folded = fold(text)
    return folded if folded.isascii() else _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), folded)


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?<!{_WORD_EDGE}){pattern}(?!{_WORD_EDGE})")


def _words_pattern(found: list[str]) -> str:
    parts = []
    for word in found:
        if not is_unspaced(word):
            parts.append(f" {re.escape(word)}(?= )")
        elif len(word) == 1:
            parts.append(f" {word}\\S?")
        else:
            parts.append(f" {word}(?: {word[1]}(?= ))?")  # where a stored run ends, its last character follows
    return "".join(parts)
