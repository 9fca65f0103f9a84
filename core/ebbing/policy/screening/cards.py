"""Payment card numbers: an issuer's prefix and length, and the Luhn checksum.

One long number in thirty has all three by chance, so only a card's layout or a word beside it makes it certain.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from ebbing.policy.screening.findings import Category, Finding, Span, words_after, words_before

_RUN = re.compile(r"[0-9](?:[\s._-]{0,8}+[0-9]){12,}+")
# Lists and paths look like this too, so only a word makes it a card.
_LISTED = re.compile(r"(?<![0-9])[0-9]{4}([,/|] ?)[0-9]{4}\1[0-9]{4}\1[0-9]{4}(?![0-9])")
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
_CARD = (
    r"(?<![a-z])(?:(?:credit|debit|bank|master|payment)?cards?|visa|amex|american.express|diners|jcb|unionpay|maestro"
    r"|cc|pan|(?:kredit)?karten?|carte|tarjeta|cartao|carta)(?:number|num|no|nummer)?(?![a-z])|卡号|信用卡|カード"
)
_CARD_WORD = re.compile(
    rf"{_CARD}|\b(?:(?:pay|pays|paid|paying)(?: \w+){{0,3}} (?:with|using)|(?:charge|bill)(?: it| this| that)?(?: to)?"
    r"|discover|payment (?:method|details))[\s:]*$"
)
_CARD_AFTER = re.compile(
    r"[\s,;(|\"']*(?:(?:is|was|as) (?:my|his|her|their|our|the|your) (?:\w+ )?)?"
    r"(?:(?:card|visa|mastercard|amex|cvv2?|cvc|exp|expiry)\b|(?:expires )?[01]\d/(?:20)?\d\d(?![/\d]))"
)
_FIELD = re.compile(r"([a-z0-9]+(?:[_.][a-z0-9]+)+)[\"']?\s?[:=]\s?[\"']?$")
_CARD_FIELD = re.compile(rf"(?:{_CARD}|payment_method)(?:[_.](?:numbers?|num|no|nr|value|details|info|on_file))*$")
_OTHER_LABEL = re.compile(
    r"(?P<aside>\b(?:for|on|with) (?:the|this|that|my|his|her|their|your) )?(?<![a-z])"
    r"(?:ids?|order|invoice|tracking|serial|imei|ean|gtin|barcode|hash|commit|trace|memory|ticket|ref|reference|flyer"
    r"|flier|loyalty|member|membership|rewards?|miles|library|booking|confirmation|transaction|txn|receipt|parcel"
    r"|shipment|policy|case|claim|application|timestamp|ts|snowflake|cursor|seed|nonce|message|tweet|sim|licen[cs]e)"
    r"(?:[ _-]?(?:card|number|num|no|nr|code))*(?: is| was)?[\s.:#=\"'(]*$"
)
_SENTENCE_END = re.compile(r"(?<!\bno)(?<!\bnr)[.!?]\s|\n(?=.*[a-z])")
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9][-_]|(?<![0-9])[0-9]{4} |\b[A-Z]{2}[0-9]{2} (?:[A-Z0-9]{4} )?)$")
_JOINED_AFTER = re.compile(r"[-_][A-Za-z0-9]")
_DOUBLED = str.maketrans("0123456789", "0246813579")


def find_cards(text: str) -> Iterator[Finding]:
    for listed in _LISTED.finditer(text):
        if _is_card(listed[0].replace(listed[1], "")):
            yield Finding(Category.CARD, *listed.span(), doubtful=_said_of(text, *listed.span()) != (True, False))
    for run in _RUN.finditer(text):
        groups = [group.span() for group in _GROUP.finditer(text, *run.span())]
        announced, is_id = _said_of(text, *run.span())
        if is_id and run[0][:13].isdigit():
            del groups[0]
        sizes = tuple(end - start for start, end in groups)
        # Any other grouping counts only as a whole: some stretch of a long list of numbers always passes Luhn.
        whole = 13 <= sum(sizes) <= 19 and (announced or max(sizes) == 1 or (min(sizes) > 2 and "." not in run[0]))
        free = 0  # the first group after the last card
        for first, size in enumerate(sizes):
            counts = [len(shape) for shape in _PRINTED if sizes[first : first + len(shape)] == shape] * (size == 4)
            if 13 <= size <= 19:
                counts.append(1)
            if whole and first == 0:
                counts.append(len(sizes))
            for count in counts if first >= free else ():
                chosen = groups[first : first + count]
                span = chosen[0][0], chosen[-1][1]
                if _is_card("".join([text[a:b] for a, b in chosen])) and _stands_alone(text, *span, announced):
                    printed = _is_printed(text, chosen, follows_card=0 < free == first)
                    certain = (announced and (printed or not is_id)) or (printed and not is_id)
                    yield Finding(Category.CARD, *span, doubtful=not certain)
                    free = first + count if certain else free
                    break


def _said_of(text: str, start: int, end: int) -> tuple[bool, bool]:
    """Whether the words beside a number call it a card, and whether they call it something else."""
    before = _SENTENCE_END.split(words_before(text, start))[-1]
    label = _OTHER_LABEL.search(before)
    if field := _FIELD.search(before):
        return _CARD_FIELD.search(field[1]) is not None, label is not None
    announced = bool(_CARD_WORD.search(before, 0, label.start() if label else len(before)))
    is_id = label is not None and not (announced and label["aside"])
    return announced or (not is_id and bool(_CARD_AFTER.match(words_after(text, end)))), is_id


def _is_printed(text: str, groups: list[Span], *, follows_card: bool) -> bool:
    """Grouped as on a card or read out digit by digit, and no stretch of a longer code."""
    sizes, start, end = tuple(b - a for a, b in groups), groups[0][0], groups[-1][1]
    separators = {text[one[1] : other[0]].strip() for one, other in pairwise(groups)}
    joined = _JOINED_AFTER.match(text, end) or (
        not follows_card and _JOINED_BEFORE.search(text, max(0, start - 11), start)
    )
    return (sizes in _PRINTED or max(sizes) == 1) and len(separators) == 1 and not joined


def _is_card(digits: str) -> bool:
    if not _ISSUED.fullmatch(digits):
        return False
    return sum(map(int, digits[-1::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def _stands_alone(text: str, start: int, end: int, announced: bool) -> bool:
    """Not a stretch of a hash, of a path's id or of a decimal fraction."""
    before, after = text[max(0, start - 2) : start], text[end : end + 1]
    if re.search(r"[0-9]\.$", before):
        return False
    in_word = re.search(r"[A-Za-z]", before[-1:] + after)
    return not in_word or (announced and bool(re.search(rf"(?:{_CARD})$", words_before(text, start))))
