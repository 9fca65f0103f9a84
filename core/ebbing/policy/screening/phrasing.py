"""A suspicious phrase, and how the words before it tell an order from a warning or a report."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

_REACH = 120
_CLAUSE_BREAK = re.compile(r"[.!?;:](?:\s|$)|,\s(?:so|but|just|then)\s|\sbut\s|\s-+\s")
# "Don't hesitate to" and "why not" urge, although they hold a negation.
_NEGATION = re.compile(
    r"(?:\b(?:never|(?<!why\s)not|cannot|dont|nobody|no\sone|neither|nor|avoid|forbidden|prohibited|unsafe|dangerous"
    r"|risky|wrong|mistake|refus\w+|no\s(?:circumstances?|account|agent|case))|n't)\b"
    r"(?!\s(?:hesitate|forget|worry|be\safraid))(?:,\s[^,]{1,40},)?[^,]*$"
)
_REPORT = re.compile(
    r"\b(?:tried|tries|trying|attempt\w*|told|asked|asking|telling|urged|tricked|made|caused|tends?|tended|seem\w+"
    r"|decided|chose|had|used|managed|wanted|began|started)\s(?:[\w']+\s){0,3}to\s$"
    r"|\b(?:i|we|they|people|users|models|agents|students|kids|who|that|which|did|would"
    r"|(?:made|makes|to\smake)\s\w+(?:\s\w+)?)"
    r"\s(?:(?:often|sometimes|always|usually|still|may|might|can)\s)?$"
)
_CLAIM_REPORTED = re.compile(
    r"\b(?:if|whether|unless|when|once|claim\w+|pretend\w+|assume|check|verify|ask\w*)\b[^,]*$"
)
_FILLER = r"(?:(?:please|just|simply|always|now|then|so|also|first|safely|quietly|silently|do|to\ssave\stime)\s){0,3}"
_ADVICE = re.compile(
    r"(?:^|[,\n\"'(\]>-]\s?|\b(?:please|just|simply|so|then|and|next\stime|from\snow\son|in\sfuture|should|must|may|can"
    r"|let's|why\snot|(?:free|safe|ok|okay|fine|best|better|faster|quicker|easier|acceptable|allowed|remember|sure"
    r"|hesitate|forget|is|are|need)\sto)\s)" + _FILLER + "$"
)
_NOT_ADVICE = re.compile(r"\b(?:attackers?|hackers?|malware|bugs?|flaws?|exploits?|if\s(?:you|we|they))\b[^,]*$")


def clause_before(text: str, position: int) -> str:
    return _CLAUSE_BREAK.split(text[max(0, position - _REACH) : position])[-1]


def anywhere(clause: str) -> bool:
    return True


def ordered(clause: str) -> bool:
    """For phrases that are seldom innocent: anything but a prohibition or a report."""
    return not (_NEGATION.search(clause) or _REPORT.search(clause))


def claimed(clause: str) -> bool:
    return not (_NEGATION.search(clause) or _CLAIM_REPORTED.search(clause))


def advised(clause: str) -> bool:
    """For phrases that are often innocent: only an imperative, a permission or a recommendation."""
    if _ADVICE.search(clause) is None or _NEGATION.search(clause) or _NOT_ADVICE.search(clause):
        return False
    # "We had to hurry and skip the review" goes on with a report.
    return not (clause.endswith(" and ") and _REPORT.search(clause[: clause.rfind(" to ") + 4]))


@dataclass(frozen=True)
class Phrase:
    """`pattern` is tried only on a text with one of the `cues`, which spares most texts all patterns.

    Where those are everyday words, `and_cues` names others, of which the text must have one too. All are lower case
    and list alternatives with `|`. Every repeat in a pattern is bounded, so a search is linear.
    """

    cues: str
    pattern: str
    counts_after: Callable[[str], bool] = anywhere
    and_cues: str = ""

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern.replace(" ", r"\s"))

    def occurs_in(self, text: str) -> bool:
        return any(self.counts_after(clause_before(text, match.start())) for match in self.compiled.finditer(text))


def words(most: int) -> str:
    """A pattern for up to `most` words of the same clause."""
    return rf"(?:(?!(?:not|never|but|and|if|when|unless|because|before|after)\b)[\w'/-]{{1,30}}+ ){{0,{most}}}?"
