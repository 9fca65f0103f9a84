"""Finding a person's name, address, phone number or id in a text, however it is written there."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from ebbing.model.escapes import decoded_forms, decoded_forms_with_offsets
from ebbing.model.name_words import LETTERS, is_given_name, names_beside, word_list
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
_BETWEEN = r"((?:, ?|\s{1,3}|[_.+/'’-])?(?:(?<![^\W_])[^\W\d_](?:\. ?|[ _+-])){0,3})"  # with any initials
ELIDED = re.compile(rf"(?<![^\W_])([^\W\d_])['’]({LETTERS})")
_RUN_TOGETHER = 10  # letters; a shorter name without its spaces may be an ordinary word
_MOST_PARTS = 6
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z]|\d{4})|(?<=\d{4})(?=[A-Za-z])")
_LABEL = re.compile(r"[\w%+'-]+@[\w-]+_[\w-]+")
_FILE_TYPES = "pdf|txt|csv|json|jsonl|eml|vcf|html|docx?|xlsx?|png|jpe?g"


class Name:
    """Matches as whole words, whatever the case and accents; as a substring in scripts without spaces.

    A whole name also matches in another order, run together, and with or without middle initials.
    """

    def __init__(self, given: str) -> None:
        self.given = given

    @cached_property
    def key(self) -> str:
        """The same for every spelling of it. `keys_in` finds it without knowing the name."""
        return " ".join(words(self.given, query=True)) or self.given

    @cached_property
    def word_starts(self) -> list[str]:
        """Each of these starts a word in any text that has it as it was given."""
        return self._characters or words(self.given, query=True)

    @property
    def pieces(self) -> list[str]:
        """Each of these is within a word of any text that mentions it, unless its letters are escaped."""
        return [self._parts[0], self._parts[-1]] if self._parts else self.word_starts

    @property
    def unspaced_forms(self) -> list[str]:
        """For what may be split anywhere: one of these is in the words of a text that mentions it, run together."""
        return []

    def is_tag(self, subject: str) -> bool:
        return fold(subject).split() == self._tag

    def is_in(self, text: str) -> bool:
        return any(map(self._is_in, decoded_forms(text)))

    def spans(self, text: str) -> Iterator[Span]:
        """Where `text` has it. They may overlap."""
        for reading, places in decoded_forms_with_offsets(text):
            folded, origins = _placed(reading)
            found = [(origins[start], origins[end]) for start, end in self._spans_in(folded)]
            found += (span for span, _ in self._rearranged(reading))
            yield from ((places[start], places[end]) for start, end in found)

    def initials_in(self, text: str) -> set[str]:
        """The middle initials with which the text writes it."""
        return {initials for reading in decoded_forms(text) for _, initials in self._rearranged(reading) if initials}

    def _is_in(self, text: str) -> bool:
        if self._parts and text.isascii() and self._parts[-1] not in text.lower():
            return False
        if self._characters and "".join(self._characters) in fold(text).replace(" ", ""):
            return True
        if self._among_words and self._among_words.search(f" {' '.join(words(text))} "):
            return True
        return next(self._rearranged(text), None) is not None

    def _spans_in(self, folded: str) -> Iterator[Span]:
        return (match.span() for match in self._pattern.finditer(folded))

    def _rearranged(self, text: str) -> Iterator[tuple[Span, str]]:
        """Each place where the whole name stands in any of its forms, with the initials that it has there."""
        if not self._parts or not all(map(fold(text).__contains__, self.pieces)):
            return
        folded, origins = _placed(text)
        for in_order, pattern in self._forms:
            for match in pattern.finditer(folded):
                start, end = origins[match.start()], origins[match.end()]
                gaps = [text[origins[match.start(n)] : origins[match.end(n)]] for n in range(1, pattern.groups + 1)]
                initials = "".join(re.findall(LETTERS, "".join(gaps)))
                if not (_is_edge(text, start) and _is_edge(text, end)):
                    continue
                # "a" and "y" are words, and "annex" is not Ann Ex.
                if initials.islower() and not re.search(r"[._]", "".join(gaps)):
                    continue
                if not any(gaps) and len(match[0]) < _RUN_TOGETHER and not re.search(".[A-Z]", text[start:end]):
                    continue
                if initials and self._initials and fold(initials)[0] not in self._initials:
                    continue
                if in_order or " " not in "".join(gaps) or _stands_alone(text, start, end):
                    yield (start, end), fold(initials)

    @cached_property
    def _tag(self) -> list[str]:
        return fold(self.given).split()

    @cached_property
    def _spelled(self) -> list[str]:
        """First name first, without titles."""
        last, comma, first = self.given.partition(",")
        found = words(f"{first} {last}" if comma else last)
        untitled = [word for word in found if word not in word_list("titles")]
        return untitled if len(untitled) > 1 else found

    @cached_property
    def _parts(self) -> list[str]:
        """Of what reads as a whole name, without its initials. Empty for anything else."""
        if type(self) is not Name or not 1 < len(self._spelled) <= _MOST_PARTS:
            return []
        if any(is_unspaced(word) or not re.fullmatch(LETTERS, word) for word in self._spelled):
            return []
        parts = [word for word in self._spelled if len(word) > 1]
        return parts if len(parts) > 1 and len(self._spelled[-1]) > 1 else []

    @cached_property
    def _initials(self) -> set[str]:
        return {word[0] for word in self._spelled[1:-1] if word not in self._elided.values()}

    @cached_property
    def _elided(self) -> dict[str, str]:
        """The O of O'Brien and the D of D'Angelo, by the word that follows. They are no initials."""
        return {word: letter for letter, word in ELIDED.findall(fold(self.given))}

    def _written(self, part: str) -> str:
        return (f"(?:{self._elided[part]}['’]?)?" if part in self._elided else "") + re.escape(part)

    @cached_property
    def _forms(self) -> list[tuple[bool, re.Pattern[str]]]:
        parts = self._parts
        turns = [parts[turn:] + parts[:turn] for turn in range(len(parts))]
        forms = [(order == parts, _BETWEEN.join(map(self._written, order))) for order in turns]
        if len(parts) > 2:  # a middle name may be cut to its initial
            forms.append((True, rf"{re.escape(parts[0])}([ _.+-]{parts[1][0]}\.?[ _+-]?){re.escape(parts[-1])}"))
        # After "Kowalska, Maria" an initial belongs to the name too.
        return [(in_order, re.compile(form if in_order else rf"{form}( [^\W\d_]\.|)")) for in_order, form in forms]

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
    def _is_in(self, text: str) -> bool:
        return next(self._spans_in(_plain(text)), None) is not None


class BareName(Name):
    """A first name or a surname alone, which does not match within someone's longer name."""

    def is_in(self, text: str) -> bool:
        return super().is_in(text) and next(self.spans(text), None) is not None

    def spans(self, text: str) -> Iterator[Span]:
        return (span for span in super().spans(text) if not any(names_beside(text, *span)))


class _Address(_ByPattern):
    @cached_property
    def key(self) -> str:
        return _address_key(fold(self.given.strip()))

    def is_tag(self, subject: str) -> bool:
        return any(self._pattern.fullmatch(fold(reading).strip()) for reading in decoded_forms(subject))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # ana@example.com is not part of mary.ana@example.com, nor of ana@example.com.au.
        plain = rf"(?<![a-z0-9_])(?<![a-z0-9][.+-]){re.escape(self.key)}(?![a-z0-9_]|[.-][a-z0-9])"
        # LangGraph's labels cannot have dots. Before a dot, such a label is part of a namespace.
        local, _, domain = self.key.rpartition("@")
        label = re.escape(f"{local}@{domain.replace('.', '_')}").replace(r"\.", "[._]")
        in_file = rf"{re.escape(self.key)}(?=_|\.(?:{_FILE_TYPES})\b)"
        return re.compile(rf"{plain}|(?<![a-z0-9_])(?<![a-z0-9][+-])(?:{label}(?![a-z0-9_-])|(?<![a-z0-9]\.){in_file})")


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

    def _spans_in(self, folded: str) -> Iterator[Span]:
        for start, end in super()._spans_in(folded):
            country = _COUNTRY_BEFORE.search(folded[max(start - 8, 0) : start])
            if not (country and self._country and country[1] != self._country):
                yield start, end

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        abroad = rf"(?:\+|00|011)?{_GAP}{self._country}" if self._country else r"(?:\+|00)\d{1,3}"
        lead = rf"(?:(?=[+\d]){abroad}{_GAP})?(?:\((?=\d+\)))?(?:(?:0|{self._trunk}){_GAP})?"
        return re.compile(rf"(?<!\d){lead}{_GAP.join(self._national)}(?!\d)")


def name_of(given: str) -> Name:
    if given.replace(" ", "").isalpha():
        return Name(given)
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
    spared = [span for name in sparing for span in name.spans(text)]
    spans = (span for name in present for span in name.spans(text))
    unspared = (span for span in spans if not any(first <= span[0] and span[1] <= last for first, last in spared))
    result = replace_spans(text, unspared, marker)
    left = result.replace(marker, " \0 ")
    return marker if not spared and any(name.is_in(left) for name in present) else result


def replace_spans(text: str, spans: Iterable[Span], marker: str = REDACTED) -> str:
    result, position = "", 0
    for start, end in sorted(spans):
        result += text[position:start] + (marker if start >= position else "")
        position = max(position, end)
    return result + text[position:]


def key_size(key: str) -> int:
    """Words in a name; minus the digits in a phone number; 0 for an address."""
    return 0 if "@" in key else 1 - len(key) if key.startswith("#") else len(key.split())


def keys_in(text: str, sizes: Collection[int]) -> Iterator[str]:
    """The key of every name of these sizes that the text could be mentioning."""
    for reading in decoded_forms(text):
        yield from _keys_in(reading, sizes)


def _keys_in(text: str, sizes: Collection[int]) -> Iterator[str]:
    found = words(text, query=True)
    split = words(_JOINT.sub(" ", text), query=True) if max(sizes, default=0) > 1 else []
    full = [word for word in split if len(word) > 1]
    for size in sizes:
        if size > 0:
            yield from (" ".join(found[start : start + size]) for start in range(len(found) - size + 1))
            for start in range(len(full) - size + 1) if size > 1 else ():
                parts = full[start : start + size]
                yield from (" ".join(parts[turn:] + parts[:turn]) for turn in range(size))
        elif size < 0:
            for run in _NUMBER_RUN.findall(_plain(text)):
                digits = ""
                for group in re.findall(r"\d+", run):
                    digits = (digits + group)[size:]
                    yield f"#{digits}"
        elif "@" in text:
            for address in addresses_in(fold(text)):
                yield from (address, re.sub(rf"\.(?:{_FILE_TYPES})$", "", address))
                for label in map(_address_key, _LABEL.findall(address)):
                    yield from (label, label.replace("_", "."))


def addresses_in(text: str) -> list[str]:
    return [match for part in text.split() if "@" in part for match in _ADDRESS.findall(part[:1000])]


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


def _placed(text: str) -> tuple[str, Sequence[int]]:
    """The text folded, with the place in `text` of each of its characters and of its end."""
    if text.isascii():
        return text.lower(), range(len(text) + 1)
    pieces = list(map(_plain, text))
    return "".join(pieces), [place for place, piece in enumerate(pieces) for _ in piece] + [len(text)]


def _address_key(address: str) -> str:
    local, at, domain = address.rpartition("@")
    return local + at + (domain if "." in domain else domain.replace("_", "."))


def _is_edge(text: str, place: int) -> bool:
    """Whether a word can end here, as it does in cvAnaRuiz2024."""
    pair = text[max(place - 1, 0) : place + 1]
    if not re.fullmatch(_WORD_EDGE * 2, pair):
        return True
    return (pair[0].islower() and pair[1].isupper()) or bool(re.search(r"\d{4}", text[max(place - 4, 0) : place + 4]))


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Of a name in another order. "Anna Kowalska, Maria Santos" and "Thomas, James and Ann" are lists of others."""
    found = re.findall(LETTERS, text[start:end])
    if any(names_beside(text, start, end)) or (found[0].islower() and not text.islower()):
        return False
    return not ("," in text[start:end] and is_given_name(found[0]) and re.match(r",| and | & ", text[end : end + 5]))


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
