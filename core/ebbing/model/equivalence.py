"""Whether two texts say the same. They do only if a rule here says so; every other difference counts.

Swept rejections are kept as hashes of `gist`, so a change to these rules needs a new tag in `write/tombstones.py`.
"""

import re
import unicodedata

from ebbing.model.claims import CURRENCIES, LONGEST_COMPARED, NUMBERS

_QUOTED = re.compile(r"""["`“„«「]|(?<!\w)['‘]""")
_FULL_STOP = re.compile(r"(?<=[^\s./\\*])[.。]$", re.MULTILINE)
# Of the text, or of a numbered step. Few words have under three letters, and many symbols do, such as "Mb".
_FIRST_WORD = re.compile(
    r"(?:\A|(?<=\n\d\. )|(?<=\n\d\d\. ))"
    r"(?:[A-Z][a-z]{2,}|A[nst]?|I[fnt]|On|To|We|Do|No|My|By)(?=,? [\w$€£])"
)
_CHANGED_BY_A_CAPITAL = re.compile("Polish|Turkey|China|May|March|August|Bill|Mark|Will|Make|Apple|Python|Windows")

_UNIT = r"(?:second|minute|hour|day|week|month|year|euro|dollar|pound|percent)s?\b"
_AMOUNT = rf"\d+(?:[.,]\d+)* {_UNIT}"
_NOUN = r"[a-z]{3,}(?: [a-z]{3,})?"
_SPELLED_NUMBER = re.compile(rf"(?<!\S)(?:{'|'.join(NUMBERS)})(?= {_UNIT})")
_PRICE = re.compile(r"(?<!\S)([$€£])(\d+(?:[.,]\d+)*)(?!\S)")
# Each turns one English phrasing into another that means the same. They apply in this order.
_REPHRASINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<!\S)(do|does|did|is|are|was|were|has|have|should|must)n['’]t(?= )", r"\1 not"),
        (r"(?<!\S)can['’]t(?= )", "cannot"),
        (r"(?<=\d)%(?!\S)", " percent"),
        (rf"^for ({_NOUN}), ([a-z ]+)$", r"\2 for \1"),
        (rf"^({_AMOUNT}) is (the [a-z ]+)$", r"\2 is \1"),
        (r"^the (?=[a-z]{3})", ""),
        (rf"^([a-z ]+): (?={_AMOUNT}$)", r"\1 is "),
        (r"^(window|period|fee|limit|deadline) for ([a-z]+)s(?= is \d)", r"\2 \1"),
        (r" (?:window|period) (?:is|lasts) (?=\d+ (?:day|week|month|year)s?$)", " period is "),
        (r" require(s?)(?= (?:an?|the) )", r" need\1"),
        (r" begin(s?)(?= (?:at|on) )", r" start\1"),
        (r" is employed at ", " works at "),
        (rf"^(an? {_NOUN}) is (?:required|needed) for ({_NOUN}s)$", r"\2 need \1"),
        (rf"^an? ({_NOUN}) (need|take|cost|last)s(?= an? | the | \d)", r"\1s \2"),
    )
]


def normal_spelling(text: str) -> str:
    """The same for texts that differ only in spacing, a full stop at the end, or the capital that starts them."""
    text = unicodedata.normalize("NFC", text).strip().replace("\r\n", "\n")
    if _is_prose(text):
        text = re.sub(" {2,}", " ", text)
    return _FIRST_WORD.sub(_without_capital, _FULL_STOP.sub("", text))


def gist(text: str) -> str:
    """The same for one spelling, and for a few English rephrasings of a statement."""
    text = normal_spelling(text)
    if len(text) > LONGEST_COMPARED or not _is_prose(text):
        return text
    text = _PRICE.sub(lambda price: f"{price[2]} {CURRENCIES[price[1]]}s", text)
    text = _SPELLED_NUMBER.sub(lambda number: NUMBERS[number[0]], text)
    for phrasing, replacement in _REPHRASINGS:
        text = phrasing.sub(replacement, text)
    return text


def _is_prose(text: str) -> bool:
    """In code and in quotations, every character may matter."""
    return "\n" not in text and not _QUOTED.search(text)


def _without_capital(word: re.Match[str]) -> str:
    return word[0] if _CHANGED_BY_A_CAPITAL.fullmatch(word[0]) else word[0].lower()
