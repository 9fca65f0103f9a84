"""Dates and numbers, as people and spreadsheets spell them."""

import math
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from ebbing.external.fields.values import time_of
from ebbing.model.errors import InvalidInputError

_BLANKS = {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "nat", "null", "(null)", "none", "nil", "\\n", "never"}
_CLOCK = re.compile(r"(?:T|\bAT )?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:[ A-Z.]*[+-]\d\d?(?::?\d\d)?\b)?")
_NUMERIC = re.compile(r"(?<![\d:])(\d{1,4}) ?[-/. 年년] ?(\d\d?) ?[-/. 月월] ?(\d{1,4})(?![\d:])[.日일]?")
_SERIAL_START = datetime(1899, 12, 30, tzinfo=UTC)
_SERIALS = (25_569, 73_051)  # 1970 to 2100, as a spreadsheet counts days
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_LEVELS = {"low": 0.25, "medium": 0.5, "normal": 0.5, "high": 0.75, "critical": 1.0}
_SPANS = {"seconds": ("s", "sec"), "minutes": ("min",), "hours": ("h",), "days": ("d",), "weeks": ("w",)}


class OrderUnknownError(InvalidInputError):
    """The value reads in two ways, and nothing has said which is meant."""


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in _BLANKS
    return value is None or (isinstance(value, float) and math.isnan(value))


def cell_text(value: object) -> str:
    """A spreadsheet is made to keep a value as it is by a leading apostrophe, or by a formula."""
    text = str(value).strip()
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def read_time(value: object, day_first: bool | None) -> datetime:
    if isinstance(value, date) and (moment := time_of(value)):
        return moment
    text = cell_text(value)
    try:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text) and _SERIALS[0] <= (days := number(text, None)) < _SERIALS[1]:
            return _SERIAL_START + timedelta(seconds=round(days * 86_400))
        try:
            return time_of(text) or _written_time(text, day_first)
        except InvalidInputError:
            return _written_time(text, day_first)
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{text[:40]!r} is not a date.") from None


def day_comes_first(value: object) -> bool | None:
    """What this value alone proves about the order of day and month."""
    possible = []
    for day_first in (True, False):
        try:
            read_time(value, day_first)
            possible.append(day_first)
        except InvalidInputError:
            continue
    return possible[0] if len(possible) == 1 else None


def _written_time(text: str, day_first: bool | None) -> datetime:
    """dateutil fills gaps and swaps day and month at will, so it gets only a whole date in a known order."""
    words = " ".join(text.upper().split()) if len(text) < 100 else ""
    numbers = re.findall(r"\d+", day_text := _CLOCK.sub(" ", words))
    if len(numbers) not in (2, 3):
        raise ValueError
    from ebbing.external.fields import dateutil_adapter  # dateutil is slow to load

    if len(numbers) == 3 and (found := _NUMERIC.search(day_text)):
        year, month, day = _numeric_date(found, day_first)
        words = words.replace(found[0], f"{date(year, month, day)} ")
    elif len(numbers) == 2 and dateutil_adapter.names_month(day_text):
        day_digits, year_digits = reversed(numbers) if len(numbers[0]) == 4 else numbers
        year, day = _year(year_digits), int(day_digits)
    else:
        raise ValueError
    moment = dateutil_adapter.parse(words, day_first=len(numbers) == 2)
    if (moment.year % 100, moment.day) != (year % 100, day):
        raise ValueError
    return moment.replace(year=year)  # dateutil's century moves with the years


def _numeric_date(found: re.Match[str], day_first: bool | None) -> tuple[int, int, int]:
    first, second, last = map(int, found.groups())
    if len(found[1]) == 4:
        return first, second, last
    # With dots, the day is first wherever they are used.
    if day_first is None and first != second and max(first, second) <= 12 and "." not in found[0]:
        raise OrderUnknownError(f"{found[0]!r} can have the day or the month first.")
    month_first = second > 12 if day_first is None else not day_first
    return (_year(found[3]), first, second) if month_first else (_year(found[3]), second, first)


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError
    return int(digits) if len(digits) == 4 else 1970 + (int(digits) - 70) % 100


def number(value: object, decimal_comma: bool | None, *, grouped: bool = False) -> float:
    """Only a value that can be in the thousands is taken to be `grouped` by a lone point or comma."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        text = str(value)
    else:
        text = re.sub(r"[ '’_]", "", cell_text(value))
        if grouped and (found := _GROUPED.fullmatch(text)):
            if decimal_comma is None:
                raise OrderUnknownError(f"{text!r} can have a decimal mark or a thousands mark.")
            text = text if (found[1] == ",") == decimal_comma else text.replace(found[1], "")
        marks = re.findall("[.,]", text)
        if len(marks) > 1:
            text = text.replace(marks[0], "")
    try:
        result = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise InvalidInputError(f"{str(value)[:40]!r} is not a number.")
    return result


def has_decimal_comma(value: object) -> bool | None:
    """What this value alone proves."""
    text = cell_text(value) if isinstance(value, str) else ""
    found = re.fullmatch(r"\d*([.,])\d+ ?%?", text)
    return found[1] == "," if found and not _GROUPED.fullmatch(text) else None


def importance(value: object, scale: int) -> float:
    if (level := _LEVELS.get(cell_text(value).lower())) is not None:
        return level
    share = round(number(value, None) / (1 if cell_text(value).endswith("%") else scale), 15)
    if not 0 <= share <= 1:
        raise InvalidInputError(f"{str(value)[:40]!r} is not from 0 to {scale}.")
    return share


def count(value: object, decimal_comma: bool | None) -> int:
    found = number(value, decimal_comma, grouped=True)
    if not 0 <= found < 2**31 or found != int(found):
        raise InvalidInputError(f"{str(value)[:40]!r} is not a count.")
    return int(found)


def duration(cell: object, unit: str) -> timedelta | None:
    """A span such as `30 days` or `12h`. A bare number has the unit of its heading, if that names one."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?(?:e[+-]?\d+)?) ?([a-z]*)", str(cell).strip().lower())
    word = found and (found[2] or unit)
    name = next((name for name, spellings in _SPANS.items() if word in (name, name[:-1], *spellings)), None)
    # A larger number is a time since 1970.
    return timedelta(**{name: float(found[1])}) if found and name and float(found[1]) < 1e8 else None


def time_or_none(value: object) -> datetime | None:
    """For a value that is only perhaps a time. Here a small number is a duration, not a spreadsheet's date."""
    try:
        return read_time(value, None) if isinstance(value, str) and len(value) > 5 else time_of(value)
    except InvalidInputError:
        return None


def fraction_or_none(value: object) -> float | None:
    try:
        return importance(value, 1) if isinstance(value, int | float | str) else None
    except InvalidInputError:
        return None


def count_or_none(value: object) -> int | None:
    try:
        return count(value, None) if isinstance(value, int | float | str) else None
    except InvalidInputError:
        return None
