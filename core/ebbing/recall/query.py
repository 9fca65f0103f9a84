"""What a query asks for. Whatever is typed is only ever words, never an operator."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from ebbing.model.checks import checked_text
from ebbing.model.columns import Bools, Ints
from ebbing.model.words import content_words, words

MAX_WORDS = 256
_READ_FOR_CUES = 2_000  # characters
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = re.compile(rf"(\b(?:in|of|on|last|since|during|\d\w*) )?\b({'|'.join(_MONTHS)})\b( \d)?", re.I | re.A)
_ALSO_VERBS = ("may", "march")
_YEAR = re.compile(r"(?<![\w-])(20\d\d)(?:-(0[1-9]|1[0-2]))?\b", re.ASCII)
# A sentence's first word has a capital anyway.
_INNER_WORD = re.compile(r"(?<=[^.?!\s]\s)\w+")


@dataclass(frozen=True)
class Query:
    text: str
    words: list[str]
    names: list[str]
    months: frozenset[int]  # January is 0
    years: frozenset[int]

    @classmethod
    def parse(cls, query: object, also: str = "") -> Self:
        """Words in `also` are searched for even if they are common."""
        text = checked_text(query, "The query")
        terms = list(dict.fromkeys([*words(also, query=True), *content_words(text)]))[:MAX_WORDS]
        start = text[:_READ_FOR_CUES]
        capitalised = words(" ".join(word for word in _INNER_WORD.findall(start) if word[0].isupper()))
        dated = _YEAR.findall(start)
        months = {int(month) - 1 for _, month in dated if month}
        months |= {
            _MONTHS.index(month.lower())
            for before, month, after in _MONTH.findall(start)
            if before or after or month.lower() not in _ALSO_VERBS
        }
        names = [word for word in terms if word in capitalised]
        return cls(text, terms, names, frozenset(months), frozenset(int(year) for year, _ in dated))

    def covers(self, times: Ints) -> Bools:
        """Which of these times fall in a month or year that the query names, in UTC."""
        covered = np.full(len(times), bool(self.months or self.years))
        if self.months or self.years:
            years, months = np.divmod(times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64), 12)
            for values, named in ((months, self.months), (years + 1970, self.years)):
                covered &= np.isin(values, list(named)) if named else True
        return covered
