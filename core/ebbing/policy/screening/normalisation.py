"""Undoes disguises: invisible characters, accents, full-width forms and look-alike letters."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate

from ebbing.policy.screening.findings import Finding, Span

_LOOK_ALIKES = {
    disguise: plain
    for disguises, plains in (
        ("АВЕКМНОРСТУХІЈЅԚԜ", "ABEKMHOPCTYXIJSQW"),  # Cyrillic
        ("авекмнорстухіјѕԛԝԁһӏ", "abekmhopctyxijsqwdhl"),
        ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧαεικνορτυχ", "ABEZHIKMNOPTYXaeikvoptux"),  # Greek
        ("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "abcdefghijklmnoprstuvwyz"),  # small capitals
        ("ıɡɑօոսłøŁØ", "igaonuloLO"),
        ("‘’ʼ“”„«»−·•。\u2800", '\'\'\'"""""-... '),
    )
    for disguise, plain in zip(disguises, plains, strict=True)
}
_HANGUL_FILLERS = "\u115f\u1160\u3164\uffa0"  # Letters to Unicode, blank on a screen.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_DATA_LENGTH = 20_000  # no token has so long a word
_DATA = re.compile(rf"(?<![A-Za-z0-9])[A-Za-z0-9]{{{_DATA_LENGTH},}}+")
_MOST_REMEMBERED = 20_000


def _plain(character: str) -> str:
    kind = unicodedata.category(character)
    if character in "\n\r\v\f\x85\u2028\u2029":
        return "\n"
    if kind == "Zs" or character == "\t":
        return " "
    if kind in ("Cc", "Cf", "Mn", "Me") or character in _HANGUL_FILLERS:
        return ""
    if kind == "Nd":
        return str(unicodedata.digit(character))
    if kind == "Pd":
        return "-"
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    parts = [part for part in unicodedata.normalize("NFKD", character) if unicodedata.category(part) != "Mn"]
    base = "".join(_LOOK_ALIKES.get(part, part) for part in parts)
    # Ligatures may grow a little. Hangul syllables stay whole, and a sign such as ™ must not join the word before it.
    return base if len(base) == 1 or (base.isascii() and len(base) <= 3 and kind[0] == "L") else character


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = _plain(chr(code))
        if len(self) < _MOST_REMEMBERED:
            self[code] = plain
        return plain


_TABLE = _Table()


def fold(text: str) -> str:
    """The text as a reader would take it. Case is kept, and `lower()` of the result keeps its length."""
    if text.isascii() and (text.isprintable() or not _CONTROL.search(text)):
        return text
    return text.translate(_TABLE)


def readable_parts(text: str) -> list[Span]:
    """What lies between encoded data, such as a picture, which would take seconds to scan for nothing."""
    if len(text) < _DATA_LENGTH:
        return [(0, len(text))]
    edges = [0, *(edge for data in _DATA.finditer(text) for edge in data.span()), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def unfold(text: str, findings: list[Finding]) -> list[Finding]:
    """Moves findings in `fold(text)` to their places in `text`."""
    ends = list(accumulate(len(_TABLE[ord(character)]) for character in text))
    # An end takes in a ligature that it splits, and the accents on its last letter.
    return [
        found._replace(
            start=bisect_right(ends, found.start),
            end=max(bisect_left(ends, found.end) + 1, bisect_right(ends, found.end)),
        )
        for found in findings
    ]
