"""Whether two statements say the same in other words, or contradict each other.

It errs towards "different": a wrong merge would lend one claim the support given to another.
"""

import re
import threading
from dataclasses import dataclass
from itertools import count, pairwise

from Stemmer import Stemmer

from ebbing.model.words import words

_LONGEST_COMPARED = 2_000  # characters; longer texts are alike only if their words are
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
_NUMBERS = {
    word: str(number)
    for first, step, spelled in (
        (1, 1, "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"),
        (20, 10, "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for number, word in zip(count(first, step), spelled.split())
}
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
_PRICE = re.compile(r"([$€£]) ?(\d(?:[\d.,]*\d)?)")
# Splitting into words drops these, yet "> 5" is not "< 5", "-5" is not "5" and "1.5" is not "1-5".
_SIGN = re.compile(r"[<>=≤≥≠±+¥₹$€£]|!(?==)|(?<=\w)#|(?<!\w)[-−.](?=\d)|(?<=\d)[-–.,/:](?=\d)")
_JOINTS = frozenset(words("is are be been being has have had of in on at for s"))
_stemming = threading.Lock()  # the stemmer keeps state between steps
_STEMMER = Stemmer("english", 0)  # no cache, which would hold erased words


def stems(found: list[str]) -> list[str]:
    with _stemming:
        return list(_STEMMER.stemWords(found))


@dataclass(frozen=True)
class Claim:
    topic: tuple[str, ...]  # what it is about, leaving out amounts and negation
    amounts: tuple[str, ...]
    negated: bool
    order: tuple[str, ...]
    names: frozenset[str]
    signs: tuple[str, ...]
    joints: tuple[str, ...]  # the small words that a rewording changes when it moves the others

    @classmethod
    def of(cls, text: str) -> "Claim":
        if len(text) > _LONGEST_COMPARED:
            return cls(tuple(words(text)), (), False, (), frozenset(), tuple(_SIGN.findall(text)), ())
        spelled_out = re.sub("n['’]t\\b", " not", text).replace("%", " percent")
        spelled_out = re.sub(r"(?i)\bnot always\b", "sometimes", spelled_out)
        spelled_out = _PRICE.sub(lambda price: f" {price[2]} {_CURRENCIES[price[1]]} ", spelled_out)
        plain = [_NUMBERS.get(word, _SYNONYMS.get(word, word)) for word in words(spelled_out)]
        order = stems([word for word in plain if word not in _FILLER and word not in _NEGATIONS])
        amounts, rest = _split_amounts(order)
        roles = {f"{first}>{second}" for first, second in pairwise(rest) if first in _DIRECTIONAL}
        references = [word for word in rest if word.isdigit()]
        names = stems(words(" ".join(re.findall(r"(?<=\s)[A-Z]\w+", text))))
        negated = sum(word in _NEGATIONS for word in plain) % 2 == 1
        topic, signs = (*sorted({*rest, *roles}), *references), tuple(_SIGN.findall(spelled_out))
        joints = tuple("is" if word == "are" else word for word in plain if word in _JOINTS)
        return cls(topic, amounts, negated, tuple(rest), frozenset(names), signs, joints)

    def restates(self, other: "Claim") -> bool:
        same = (self.amounts, self.negated, self.signs) == (other.amounts, other.negated, other.signs)
        return same and self._shares_topic(other)

    def contradicts(self, other: "Claim") -> bool:
        if not self._shares_topic(other):
            return False
        if self.amounts == other.amounts:
            return self.negated != other.negated and self.signs == other.signs
        return not (self.negated or other.negated) and len(self.amounts) == len(other.amounts)

    def _shares_topic(self, other: "Claim") -> bool:
        # "Acme owes Beta" has the words of "Beta owes Acme".
        names = self.names | other.names
        mine, theirs = ([word for word in claim.order if word in names] for claim in (self, other))
        return bool(self.topic) and self.topic == other.topic and mine == theirs and not self._swaps_roles(other)

    def _swaps_roles(self, other: "Claim") -> bool:
        """As "the client pays the broker" does with "the broker pays the client". A phrase may move to the front."""
        mine, theirs = self.order, other.order
        if mine == theirs or self.joints != other.joints:
            return False
        return len(mine) < 3 or all(mine[cut:] + mine[:cut] != theirs for cut in range(len(mine)))


def _split_amounts(order: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """A number before a unit is an amount. Any other, as in "claim 4410", names a thing."""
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
