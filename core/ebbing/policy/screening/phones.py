"""Phone numbers: valid with a country code, in a telling national layout, or announced by a word like "call"."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.context import words_after, words_before
from ebbing.policy.screening.findings import Span

_RUN = re.compile(r"(?:\(?\+ ?)?\(?[0-9](?:[\s()./-]{0,4}+[0-9]){6,}+")
_GROUP = re.compile(r"[0-9]+")
_INTERNATIONAL = re.compile(r"\(?\+|00[1-9]")
_AMERICAN = re.compile(
    r"(?<![0-9A-Za-z])(?<![0-9A-Za-z][.-])(?:1[ .-])?"
    r"(?:\([2-9]\d\d\)\s?[2-9]\d\d[\s.-]|[2-9]\d\d([.-])[2-9]\d\d\1)\d{4}(?![0-9A-Za-z]|[.-][0-9])"
)
_TRUNK = re.compile(r"\(?0[1-9]\d{0,3}\)?(?:[ ./-]{1,3}\d{2,8}){1,4}")
_TRUNK_REGIONS = ("GB", "FR", "DE", "NL", "CH", "AU", "IN", "JP")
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
    r"|\b(?:call(?:ed|s)?|ring|text|dial|sms|reach(?:ed|able)?|contact(?:ed)?)"
    r"(?: (?:me|us|him|her|them|back))*(?:(?: [a-z]+){0,3} (?:at|on|from))?)[\s.:=\"'#-]*$"
)
_NAMED_AFTER = re.compile(r" (?:is (?:\w+ ){1,2}|\()(?:phone|mobile|cell|fax)\b")
_GLUED_BEFORE = re.compile(r"(?:[0-9A-Za-z][-_/]?|[$€£#])$")
_GLUED_AFTER = re.compile(r"[A-Za-wyz%]|[-_][A-Za-z]|[,:][0-9]")


def find_phones(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        start, end = run.span()
        if _INTERNATIONAL.match(run[0]) and (length := _international_length(run[0][:60])):
            yield start, start + length
        elif _is_national(text, start, end):
            yield start + (run[0][0] == "(" and ")" not in run[0]), end
            continue
        for match in _AMERICAN.finditer(text, start, end + 2):
            yield match.span()


def _international_length(run: str) -> int:
    """How much of the run is a number. A date or an amount may follow it."""
    prefixed = "+" in run
    if run.count(".") == 1 and not re.search(r"[\s-]", run) and not re.match(r"\+\d{1,3}\.\d{9,}", run):
        return 0  # a signed decimal
    if not prefixed and run.isdigit():
        return 0  # a padded serial number
    for group in reversed(list(_GROUP.finditer(run))):
        digits = "".join(_GROUP.findall(run[: group.end()].replace("(0)", "")))[0 if prefixed else 2 :]
        if 8 <= len(digits) <= 15 and _is_dialable("+" + digits, None, assigned=not prefixed or len(digits) < 11):
            return group.end()
    return 0


def _is_national(text: str, start: int, end: int) -> bool:
    run = text[start:end]
    digits = "".join(_GROUP.findall(run))
    if len(digits) > 15 or _NOT_A_PHONE.match(run):
        return False
    if _GLUED_BEFORE.search(text, max(0, start - 2), start) or _GLUED_AFTER.match(text, end):
        return False
    if _ANNOUNCED.search(words_before(text, start)) or _NAMED_AFTER.match(words_after(text, end)):
        return True
    if not 10 <= len(digits) <= 12 or not _TRUNK.fullmatch(run):
        return False
    return any(_is_dialable(digits, region, assigned=True) for region in _TRUNK_REGIONS)


def _is_dialable(number: str, region: str | None, *, assigned: bool) -> bool:
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return False
    if assigned:
        return phonenumbers.is_valid_number(parsed)
    return phonenumbers.is_possible_number_with_reason(parsed) == phonenumbers.ValidationResult.IS_POSSIBLE
