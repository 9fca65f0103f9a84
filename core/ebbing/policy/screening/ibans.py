"""International bank account numbers, checked against their country's layout and their check digits."""

import re
from collections.abc import Iterator
from functools import cache

from ebbing.policy.screening.findings import Span

_START = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=IBAN))([A-Za-z] ?[A-Za-z])[ -]?[0-9] ?[0-9]")
_GAP = r"[\s.-]{0,8}+"


def find_ibans(text: str) -> Iterator[Span]:
    for start in _START.finditer(text):
        shape = _shape(start[1].replace(" ", "").upper())
        if shape and (match := shape.match(text, start.start())):
            from stdnum import iban

            if iban.is_valid(re.sub(r"[\s.-]", "", match[0]), check_country=False):
                yield match.span()


@cache
def _shape(country: str) -> re.Pattern[str] | None:
    """The country fixes the length, which tells where a spaced number ends and the sentence goes on."""
    from stdnum import numdb

    layout = numdb.get("iban").info(country)[0][1].get("bban")
    if not layout:
        return None
    length = 4 + sum(map(int, re.findall(r"[0-9]+", layout)))
    return re.compile(rf"[A-Za-z](?:{_GAP}[A-Za-z0-9]){{{length - 1}}}(?![A-Za-z0-9])")
