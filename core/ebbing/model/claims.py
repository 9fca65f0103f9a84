"""Whether one statement resembles or contradicts another.

It is loose enough to find candidates, conflicts and echoes. Only `equivalence` may say that two texts are one.
"""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import count, pairwise

from Stemmer import Stemmer

from ebbing.model.decorators import lazy
from ebbing.model.words import fold, words

LONGEST_COMPARED = 2_000  # characters; longer texts are alike only if their words are
_FILLER = frozenset(
    words(
        "a an the is are be been being am has have had do does did of in on at for that which it its their s there "
        "always usually normally generally typically currently really actually also just please fact note "
        "lasts last takes take gets get goes standard"
    )
)
_NEGATIONS = frozenset({"not", "no", "never", "cannot", "without"})
# What follows these has a role, so "tea over coffee" is not "coffee over tea".
_DIRECTIONAL = frozenset({"over", "than", "before", "after", "from", "to", "instead", "into", "by"})
_UNITS = frozenset(words("second minute hour day week month year euro dollar pound percent"))
_SYNONYMS = {
    synonym: group.split()[0]
    for group in (
        "start starts begin begins commence commences",
        "end ends finish finishes",
        "need needs require requires required",
        "prefer prefers favour favours favor favors",
        "purchase buying",
        "customer customers client clients",
        "period window",
        "allow allows allowed permit permits permitted",
        "close closes shut shuts",
        "after following",
        "before prior",
        "in within",
        "work works employed",
        "live lives reside resides",
        "over above",
        "under below",
    )
    for synonym in group.split()
}
NUMBERS = {
    word: str(number)
    for first, step, spelled in (
        (1, 1, "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"),
        (20, 10, "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for number, word in zip(count(first, step), spelled.split())
}
CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
_PRICE = re.compile(r"([$€£]) ?(\d(?:[\d.,]*\d)?)")
# Splitting into words drops these, yet "> 5" is not "< 5", "-5" is not "5" and "1.5" is not "1-5".
_SIGN = re.compile(r"[<>=≤≥≠±+¥₹$€£]|!(?==)|(?<=\w)#|(?<!\w)[-−.](?=\d)|(?<=\d)[-–.,/:](?=\d)")
# What folding and stemming blur, though it tells things apart: loadOrders, -V, MB, accents and emoji.
_MARK = re.compile(r"\b[A-Za-z][a-z]*[A-Z]\w*|(?<!\S)--?[A-Za-z]\w*|[^\0-\x7f\s‘’“”–—€£。]")
_JOINTS = frozenset(words("is are be been being has have had of in on at for s"))
_COMPOUND = re.compile(r"\w+(?:[-/.]\w+)*")
_UNIT_NAMES = {
    spelling: group.split()[0]
    for group in (
        "euro eur €",
        "dollar usd $",
        "pound gbp £",
        "franc chf",
        "yen jpy ¥",
        "rupee inr ₹",
        "percent %",
        "second s sec secs",
        "minute m min mins",
        "hour h hr hrs",
        "day d",
    )
    for spelling in group.split()
}
_UNIT = "|".join([*sorted(_UNITS), *words("franc yen rupee cent ms kg km kb mb gb")])
_CURRENCY = r"[$€£¥₹]|(?<![a-z])(?:eur|usd|gbp|chf|jpy|inr|cny|cad|aud|nzd|sgd|hkd|sek|nok|dkk|pln|czk|brl|mxn|zar)"
_SPELLED = "|".join(NUMBERS)
_INSIDE = "[-–.,:/'’\u00a0\u202f]"  # a number
_VERB = r"\b(?:is|are|was|were|be|has|have|had|costs?|takes?|took|lasts?|lasted|gets?|got|equals?)\b|="
# A number that is no part of a name such as "INV-7". After a small word, spaces may group its thousands.
_QUANTITY = re.compile(
    rf"""(?P<currency>{_CURRENCY})?(?(currency)\ ?|(?<![\w\#])(?<!\w[-/]))
    (?P<number>(?(currency)|(?:(?<=\bis\ )|(?<=\bwas\ )|(?<=\bfor\ )|(?<=\bcosts\ )|(?<=:\ )))
        \d{{1,3}}(?:\ \d{{3}}\b)+(?:[.,]\d+)?
        |\d+(?:{_INSIDE}\d+)*(?!{_INSIDE}?\d)|(?:{_SPELLED})\b(?:[ -](?:{_SPELLED})\b)?)
    (?:(?(currency)(?!))[\s-]*(?P<unit>(?:{_UNIT})(?=s?\b)|%|(?:{_CURRENCY})(?![a-z]|\ ?\d))s?
        |(?P<suffix>[a-z]{{1,4}}|\ s)?(?![-/]?\w))""",
    re.IGNORECASE | re.VERBOSE,
)
_FIRST_VERB = re.compile(_VERB, re.IGNORECASE)
_AFTER_VERB = re.compile(rf"(?:{_VERB}) *[-−]?$", re.IGNORECASE)
_AS_CONDITION = re.compile(r"(?<!\bis )(?<!\bare )\b(?:for|per|over|above|under|below|after|the) +$", re.IGNORECASE)
_NUMERO = re.compile(r"\bno\.? ?(?=#?\d)(?<!no )", re.IGNORECASE)  # as in "invoice no. 7", which denies nothing
_GROUPING = re.compile(r"[.,'’\s](?=\d{3}\b)|[.,]00?$")


def stems(found: list[str]) -> list[str]:
    # A new one each time, since it keeps state between steps. No cache, which would hold erased words.
    return list(Stemmer("english", 0).stemWords(found))


# Stems that can stand for other words or signs.
_SUBSTITUTED = frozenset(stems([*_SYNONYMS.values(), *NUMBERS.values(), *_UNITS, "sometimes"]))


@dataclass(frozen=True)
class Claim:
    """Stored digests cover `topic`, `amounts`, `negated`, `order` and `signs`, so how they are found cannot change."""

    topic: tuple[str, ...]  # what it is about, leaving out amounts and negation
    amounts: tuple[str, ...]
    negated: bool
    order: tuple[str, ...]
    names: frozenset[str]
    signs: tuple[str, ...]
    joints: tuple[str, ...]  # the small words that a rewording changes when it moves the others
    text: str = field(default="", compare=False)  # empty if it is too long to compare by parts

    @classmethod
    def of(cls, text: str) -> "Claim":
        if len(text) > LONGEST_COMPARED:
            return cls(tuple(words(text)), (), False, (), frozenset(), tuple(_SIGN.findall(text)), ())
        spelled_out = re.sub("n['’]t\\b", " not", text).replace("%", " percent")
        spelled_out = re.sub(r"(?i)\bnot always\b", "sometimes", spelled_out)
        spelled_out = _PRICE.sub(lambda price: f" {price[2]} {CURRENCIES[price[1]]} ", spelled_out)
        plain = [NUMBERS.get(word, _SYNONYMS.get(word, word)) for word in words(spelled_out)]
        order = stems([word for word in plain if word not in _FILLER and word not in _NEGATIONS])
        amounts, rest = _split_amounts(order)
        roles = {f"{first}>{second}" for first, second in pairwise(rest) if first in _DIRECTIONAL}
        references = [word for word in rest if word.isdigit()]
        names = stems(words(" ".join(re.findall(r"(?<=\s)[A-Z]\w+", text))))
        negated = sum(word in _NEGATIONS for word in plain) % 2 == 1
        topic, signs = (*sorted({*rest, *roles}), *references), tuple(_SIGN.findall(spelled_out))
        joints = tuple("is" if word == "are" else word for word in plain if word in _JOINTS)
        return cls(topic, amounts, negated, tuple(rest), frozenset(names), signs, joints, text)

    @lazy
    def codes(self) -> tuple[str, ...]:
        """The parts of names such as "IN-5", "7fed" or "plan A" that `topic` drops or shortens."""
        named = [name for name in _COMPOUND.findall(self.text) if any(map(str.isdigit, name))]
        parts = [part for part in words(" ".join(named)) if part.removesuffix("s") not in _UNITS]
        lost = [part for part, stem in zip(parts, stems(parts), strict=True) if part != stem or part in _FILLER]
        letters = [] if self.text.isupper() else re.findall(r"(?<=\w )(?:A|S|IT)\b(?![-/])", self.text)
        return (*lost, *letters)

    @lazy
    def marks(self) -> frozenset[str]:
        found = _MARK.findall(unicodedata.normalize("NFC", self.text))
        return frozenset(mark for mark in found if mark.lower() not in _NEGATIONS)

    @property
    def question(self) -> "Claim | None":
        """The claim without its values, such as "Invoice 7 is for". None if it gives no value, or denies one."""
        return self._parts[0]

    @lazy
    def _parts(self) -> "tuple[Claim | None, tuple[str, ...]]":
        text = _NUMERO.sub("", self.text)
        values = _values(text)
        for value in reversed(values):
            text = f"{text[: value.start()]} {text[value.end() :]}"
        rest = Claim.of(text) if values else None
        question = rest if rest and rest.topic and not rest.negated else None
        return question, tuple(map(_spelling, values))

    def may_be_stated_in(self, text: str) -> bool:
        """A quick test that spares parsing. Stemming changes no more than a word's last two letters."""
        folded = fold(text)
        return all(stem in _SUBSTITUTED or stem[:-2] in folded for stem in self.order)

    def resembles(self, other: "Claim") -> bool:
        same = (self.amounts, self.negated, self.signs) == (other.amounts, other.negated, other.signs)
        return same and self._shares_topic(other)

    def contradicts(self, other: "Claim") -> bool:
        if (self.amounts, self.signs) == (other.amounts, other.signs) and self._shares_topic(other):
            return self.negated != other.negated
        (question, values), (other_question, other_values) = self._parts, other._parts
        differ = values != other_values and len(values) == len(other_values)
        return differ and question is not None and other_question is not None and question.resembles(other_question)

    def _shares_topic(self, other: "Claim") -> bool:
        # "Acme owes Beta" has the words of "Beta owes Acme".
        names = self.names | other.names
        mine, theirs = ([word for word in claim.order if word in names] for claim in (self, other))
        same = bool(self.topic) and self.topic == other.topic and mine == theirs
        return same and (self.codes, self.marks) == (other.codes, other.marks) and not self._swaps_roles(other)

    def _swaps_roles(self, other: "Claim") -> bool:
        """As "the client pays the broker" does with "the broker pays the client". A phrase may move to the front."""
        mine, theirs = self.order, other.order
        if mine == theirs or self.joints != other.joints:
            return False
        return len(mine) < 3 or all(mine[cut:] + mine[:cut] != theirs for cut in range(len(mine)))


def _values(text: str) -> list[re.Match[str]]:
    """The numbers that a text asserts. Others, as in "invoice 7" or "orders over 50 euros", say what it is about."""
    numbers = list(_QUANTITY.finditer(text))
    amounts = [number for number in numbers if number["currency"] or number["unit"]]
    bare = [n for n in numbers if n not in amounts and _follows(_AFTER_VERB, n)]
    verb = _FIRST_VERB.search(text)
    stated = [amount for amount in amounts if verb and amount.start() > verb.start()]
    if not stated and bare:
        return bare[-1:]
    found = stated or amounts
    values = [amount for amount in found if not _follows(_AS_CONDITION, amount)] or found
    # With no verb to show where the subject ends, earlier amounts may be part of it, as in "11 GB plan: 15 euros".
    return values if stated else values[-1:]


def _follows(pattern: re.Pattern[str], number: re.Match[str]) -> bool:
    return bool(pattern.search(number.string, max(number.start() - 20, 0), number.start()))


def _spelling(value: re.Match[str]) -> str:
    """The same for "€1,000.00" and "1000 euros"."""
    number = [NUMBERS.get(word, word) for word in words(_GROUPING.sub("", value["number"]))]
    units = [part.strip().lower() for part in value.group("currency", "unit", "suffix") if part]
    return " ".join([*number, *(_UNIT_NAMES.get(unit, unit) for unit in units)])


def _split_amounts(order: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """The numbers before each unit, and the other words."""
    amounts: list[str] = []
    rest: list[str] = []
    for word in order:
        digits: list[str] = []
        while word in _UNITS and rest and rest[-1].isdigit():
            digits.insert(0, rest.pop())
        if digits:
            amounts.append(" ".join([*digits, word]))
        else:
            rest.append(word)
    return tuple(amounts), rest
