"""Payment card numbers: an issuer's prefix and length, and the Luhn checksum."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.context import words_before
from ebbing.policy.screening.findings import Span

_RUN = re.compile(r"[0-9](?:[\s._-]{0,8}+[0-9]){12,}+")
_GROUP = re.compile(r"[0-9]+")
_ISSUED = re.compile(
    r"""4\d{12}(?:\d{3}){0,2}                                        # Visa
    | (?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}  # Mastercard
    | 3[47]\d{13}                                                    # American Express
    | 3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?                             # Diners Club
    | (?:6011|64[4-9]\d|6[25]\d\d|35[2-8]\d|220[0-4])\d{12}(?:\d{3})?   # Discover, UnionPay, JCB, Mir
    | (?:50(?:18|20|38)|5893|6304|6759|676[1-3])\d{12}(?:\d{3})?        # Maestro
    """,
    re.VERBOSE,
)
# Longest first, so that the last group of a 19-digit number is not left behind.
_PRINTED = ((4, 4, 4, 4, 3), (4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3))
_CARD_WORD = re.compile(r"card|visa|amex|karte|carte|tarjeta|\b(?:cc|pan)\b")
_OTHER_LABEL = re.compile(
    r"(?:\b|_)(?:id|order|invoice|tracking|serial|imei|ean|gtin|barcode|hash|commit|trace|memory|ticket)"
    r"(?: number| no\.?)?(?: is)?[\s:#=\"']*$"
)
_DOUBLED = str.maketrans("0123456789", "0246813579")


def find_cards(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        groups = [group.span() for group in _GROUP.finditer(text, *run.span())]
        before = words_before(text, run.start())
        announced = _CARD_WORD.search(before) is not None
        if not announced and run[0][:13].isdigit() and _OTHER_LABEL.search(before):
            del groups[0]
        sizes = tuple(end - start for start, end in groups)
        # Any other grouping counts only as a whole: some stretch of a long list of numbers always passes Luhn.
        whole = 13 <= sum(sizes) <= 19 and (announced or max(sizes) == 1 or (min(sizes) > 2 and "." not in run[0]))
        for first, size in enumerate(sizes):
            counts = [len(shape) for shape in _PRINTED if sizes[first : first + len(shape)] == shape] * (size == 4)
            if 13 <= size <= 19:
                counts.append(1)
            if whole and first == 0:
                counts.append(len(sizes))
            for count in counts:
                chosen = groups[first : first + count]
                span = chosen[0][0], chosen[-1][1]
                if _is_card("".join([text[a:b] for a, b in chosen])) and _stands_alone(text, *span, announced):
                    yield span
                    break


def _is_card(digits: str) -> bool:
    if not _ISSUED.fullmatch(digits):
        return False
    return sum(map(int, digits[-1::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def _stands_alone(text: str, start: int, end: int, announced: bool) -> bool:
    """Not a stretch of a hash, of a path's id or of a decimal fraction."""
    before, after = text[max(0, start - 2) : start], text[end : end + 1]
    if re.search(r"[0-9]\.$", before):
        return False
    return announced or not re.search(r"[A-Za-z]", before[-1:] + after)
