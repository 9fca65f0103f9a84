"""dateutil's parser, with the months of more languages, and with no time zone that it would have to guess."""

import re
from datetime import UTC, datetime, timedelta, timezone

from dateutil import parser

from ebbing.model.words import fold

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre setiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
# Each by its name, and by any start of three letters or more. "Jui" could be either of two.
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(4 if name.startswith("jui") else 3, len(name) + 1)
}
_ZONES = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7}
_PASSED_OVER = re.compile(
    r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*"
    r"| \([A-Z ]+\)"  # the zone's long name, as JavaScript adds it
    rf"|(?:{'|'.join(_ZONES)})(?= ?[+-]\d)"  # dateutil would take GMT+1 for an hour behind, as POSIX does
    r"|(?<=[AP])\.(?=M\b)"
)
_NEEDLESS_PM = re.compile(r"(?<![\d:])((?:1[3-9]|2\d):[\d:.,]+) ?PM\b")


class _Vocabulary(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "_", "er", "de", "the"]  # noqa: RUF012
    HMS = []  # noqa: RUF012
    PERTAIN = []  # noqa: RUF012

    def month(self, name: str) -> int | None:
        return _MONTH_NUMBERS.get(fold(name))


_PARSER = parser.parser(_Vocabulary())


def names_month(text: str) -> bool:
    return sum(word in _MONTH_NUMBERS for word in re.findall(r"[^\W\d_]+", fold(text))) == 1


def parse(text: str, *, day_first: bool) -> datetime:
    """`text` is in capitals. Raises ValueError."""
    text = _NEEDLESS_PM.sub(r"\1", _PASSED_OVER.sub("", text))
    return _PARSER.parse(text, datetime.min, dayfirst=day_first, tzinfos=_zone)  # noqa: DTZ901


def _zone(name: str | None, offset: int | None) -> timezone:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in _ZONES:
        raise ValueError
    return timezone(timedelta(hours=_ZONES[name])) if name else UTC
