"""Dates and numbers, as people and spreadsheets spell them."""

import math
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

from ebbing.external.fields.values import time_of
from ebbing.model.errors import InvalidInputError
from ebbing.model.words import fold

_BLANKS = {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "nat", "null", "(null)", "none", "nil", "\\n", "never"}
# English, German, French, Spanish and Italian, each by the start of its names.
_MONTHS = (
    "jan ene gen", "feb fev", "mar mrz maer", "apr avr abr", "may mai mag", "jun juin giu",
    "jul juil lug", "aug aou ago", "sep set", "oct okt ott", "nov", "dec dez dic",
)  # fmt: skip
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9, "est": -5, "edt": -4, "pst": -8, "pdt": -7}
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\bat |\b)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)? ?"
    rf"({'|'.join(_ZONES)})?(?:([+-])(\d\d?):?(\d\d)?)?(?: \([a-z ]+\))?(?![a-z\d])"
)
_NUMERIC = re.compile(r"(\d{1,4}) ?[-/. 年년] ?(\d{1,2}) ?[-/. 月월] ?(\d{1,4})[.日일]?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_FILLERS = {"st", "nd", "rd", "th", "er", "of", "de", "the"}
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


def cleaned(value: object) -> str:
    """A spreadsheet is made to keep a value as it is by a leading apostrophe, or by a formula."""
    text = str(value).strip()
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def spelled_time(value: object, day_first: bool | None) -> datetime:
    if isinstance(value, date) and (moment := time_of(value)):
        return moment
    text = cleaned(value)
    try:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text) and _SERIALS[0] <= (days := number(text, None)) < _SERIALS[1]:
            return _SERIAL_START + timedelta(seconds=round(days * 86_400))
        try:
            return time_of(text) or _in_words(text, day_first)
        except InvalidInputError:
            return _in_words(text, day_first)
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{text[:40]!r} is not a date.") from None


def day_comes_first(value: object) -> bool | None:
    """What this value alone proves about the order of day and month."""
    possible = []
    for day_first in (True, False):
        try:
            spelled_time(value, day_first)
            possible.append(day_first)
        except InvalidInputError:
            continue
    return possible[0] if len(possible) == 1 else None


def _in_words(text: str, day_first: bool | None) -> datetime:
    lower = " ".join(text.lower().split()) if len(text) < 100 else ""
    clock = _CLOCK.search(lower)
    day = _WEEKDAY.sub("", f"{lower[: clock.start()]} {lower[clock.end() :]}" if clock else lower).strip(" ,")
    start = datetime(*_day(day, day_first), tzinfo=UTC)
    if not clock:
        return start
    hours, minutes, seconds, fraction, half, zone, sign, zone_hours, zone_minutes = clock.groups("")
    hour = int(hours) % 12 + 12 * (half == "p") if half and int(hours) <= 12 else int(hours)
    offset = timedelta(hours=int(zone_hours or _ZONES.get(zone, 0)), minutes=int(zone_minutes or 0))
    return start.replace(
        hour=hour,
        minute=int(minutes),
        second=int(seconds or 0),
        microsecond=int(fraction.ljust(6, "0")[:6]),
        tzinfo=timezone(-offset if sign == "-" else offset),
    )


def _day(text: str, day_first: bool | None) -> tuple[int, int, int]:
    if found := _NUMERIC.fullmatch(text):
        first, second, last = map(int, found.groups())
        if len(found[1]) == 4:
            return first, second, last
        if day_first is None and first != second and max(first, second) <= 12 and "." not in text:
            raise OrderUnknownError(f"{text!r} can have the day or the month first.")
        # With dots, the day is first wherever they are used.
        month_first = second > 12 if day_first is None else not day_first
        return (_year(found[3]), first, second) if month_first else (_year(found[3]), second, first)
    words = [word for word in re.findall(r"[^\W\d_]+", fold(text)) if word not in _FILLERS]
    numbers = re.findall(r"\d+", text)
    if len(words) != 1 or len(numbers) != 2 or len(words[0]) > len("septiembre"):
        raise ValueError
    month = [words[0].startswith(tuple(starts.split())) for starts in _MONTHS].index(True) + 1
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _year(year), month, int(day)


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError
    return int(digits) if len(digits) == 4 else 1970 + (int(digits) - 70) % 100


def number(value: object, decimal_comma: bool | None, *, grouped: bool = False) -> float:
    """Only a value that can be in the thousands is taken to be `grouped` by a lone point or comma."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        text = str(value)
    else:
        text = re.sub(r"[ '’_]", "", cleaned(value))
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
    text = cleaned(value) if isinstance(value, str) else ""
    found = re.fullmatch(r"\d*([.,])\d+ ?%?", text)
    return found[1] == "," if found and not _GROUPED.fullmatch(text) else None


def importance(value: object, scale: int) -> float:
    if (level := _LEVELS.get(cleaned(value).lower())) is not None:
        return level
    share = round(number(value, None) / (1 if cleaned(value).endswith("%") else scale), 15)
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
        return spelled_time(value, None) if isinstance(value, str) and len(value) > 5 else time_of(value)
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
