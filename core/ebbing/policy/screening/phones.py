"""Phone numbers: valid with a country code, in a telling national layout, or announced by a word like "call"."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.findings import Span, words_after, words_before

_RUN = re.compile(r"(?:\(?\+ ?)?\(?[0-9](?:[\s()./-]{0,4}+[0-9]){6,}+")
_GROUP = re.compile(r"[0-9]+")
_BETWEEN_NUMBERS = re.compile(r"[\s.)]*\n\s*|\)?\.\s+|\s/\s|\s{2,}")
_INTERNATIONAL = re.compile(r"\(?\+|00[1-9]")
_AMERICAN = re.compile(
    r"(?<![0-9A-Za-z])(?<![0-9A-Za-z][.-])(?:1[ .-])?"
    r"(?:\([2-9]\d\d\)\s?[2-9]\d\d[\s.-]|[2-9]\d\d([.-])[2-9]\d\d\1)\d{4}(?![0-9A-Za-z]|[.-][0-9])"
)
_TRUNK = re.compile(r"\(?0[1-9]\d{0,3}\)?(?:[ ./-]{1,3}\d{2,8}){1,4}")
_TRUNK_COUNTRIES = (44, 33, 49, 31, 41, 61, 91, 81)  # GB, FR, DE, NL, CH, AU, IN, JP
_NOT_A_PHONE = re.compile(
    r"""(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d(?!\d) | [0-3]?\d[./-][0-3]?\d[./-](?:(?:19|20)\d\d(?!\d)|\d\d(?:$|\s))
    | (?:19|20)\d\d\s?[/-]\s?(?:19|20)\d\d$ | \d{1,3}(?:\.\d{1,3}){3}$ | \d+\.\d+$ | \d{1,3}(?:[.\s]\d{3})*[.\s]000$
    | [01]\d[.]?[0-5]\d\s?-\s?[0-2]\d[.]?[0-5]\d$""",
    re.VERBOSE,
)
_ANNOUNCED = re.compile(
    r"(?:(?:\b|_)(?:(?:tele|cell)?phone|tel|mobile?|cell|fax|landline|hotline|helpline|whatsapp|telefon\w*|handy\w*"
    r"|movil|portable|celular|(?:my|his|her|their|your|contact|home|work) number|direct line)"
    r"(?:[ _](?:number|no|nr|is|was|changed|now|to|at|on|est?|ist))*"
    r"|\b(?:call|ring|text|dial|sms|contact|(?:called|calls|reach(?:ed|able)?|contacted)(?= [a-z]))"
    r"(?: (?:me|us|him|her|them|back))*(?:(?: [a-z]+){0,3} (?:at|on|from))?)[\s.:=\"'#-]*$"
)
_NAMED_AFTER = re.compile(r" (?:is (?:\w+ ){1,2}|\()(?:phone|mobile|cell|fax)\b")
_GLUED_BEFORE = re.compile(r"(?:[0-9A-Za-z][-_/]?|[$€£#])$")
_GLUED_AFTER = re.compile(r"[A-Za-wyz%]|[-_][A-Za-z]|[,:][0-9]")


def find_phones(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        start, end = run.span()
        yield from (match.span() for match in _AMERICAN.finditer(text, start, end + 2))
        # A run of digits is one number that was wrapped, or several in a list.
        cuts = [start, *(edge for cut in _BETWEEN_NUMBERS.finditer(text, start, end) for edge in cut.span()), end]
        pieces = zip(cuts[::2], cuts[1::2], strict=True)
        found = [span for piece in pieces if (span := _phone_in(text, *piece))]
        if len(cuts) > 2 and len(found) < 2 and (span := _phone_in(text, start, end)):
            found.append(span)
        yield from found


def _phone_in(text: str, start: int, end: int) -> Span | None:
    if end - start < 7:
        return None
    run = text[start:end]
    if _INTERNATIONAL.match(run) and (length := _international_length(run[:60])):
        return start, start + length
    if _is_national(text, start, end):
        return start + (run[0] == "(" and ")" not in run), end
    return None


def _international_length(run: str) -> int:
    """How much of the run is a number. A date or an amount may follow it."""
    prefixed = "+" in run
    if run.count(".") == 1 and not re.search(r"[\s-]", run) and not re.match(r"\+\d{1,3}\.\d{9,}", run):
        return 0  # a signed decimal
    if not prefixed and run.isdigit():
        return 0  # a padded serial number
    digits, candidates = "", []
    for group in _GROUP.finditer(run, 0 if prefixed else 2):
        if run[group.start() - 1 : group.end() + 1] != "(0)":
            digits += group[0]
        if 8 <= len(digits) <= 15:
            candidates.append((digits, group.end()))
    # Parsing is slow, and few numbers are followed by more than two further groups.
    return next((end for digits, end in candidates[:-4:-1] if _is_dialable(digits, prefixed=prefixed)), 0)


def _is_national(text: str, start: int, end: int) -> bool:
    run = text[start:end]
    digits = "".join(_GROUP.findall(run))
    if not 7 <= len(digits) <= 15 or _NOT_A_PHONE.match(run):
        return False
    if _GLUED_BEFORE.search(text, max(0, start - 2), start) or _GLUED_AFTER.match(text, end):
        return False
    if _ANNOUNCED.search(words_before(text, start)) or _NAMED_AFTER.match(words_after(text, end)):
        return True
    if not 10 <= len(digits) <= 12 or not _TRUNK.fullmatch(run):
        return False
    import phonenumbers

    return any(phonenumbers.is_valid_number(phonenumbers.PhoneNumber(code, int(digits))) for code in _TRUNK_COUNTRIES)


def _is_dialable(digits: str, *, prefixed: bool) -> bool:
    import phonenumbers

    try:
        number = phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return False
    # Ranges are assigned faster than the library is updated, so a plus and a fitting length do for a long number.
    if prefixed and len(digits) >= 11:
        return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    return phonenumbers.is_valid_number(number)
