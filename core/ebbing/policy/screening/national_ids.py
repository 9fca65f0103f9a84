"""National identity, tax and insurance numbers of people."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from ebbing.policy.screening.findings import Span, words_after, words_before


class _Scheme(NamedTuple):
    validator: str | None  # a module of stdnum
    layout: str  # a space stands for an optional separator
    words: str
    # One number in ten passes a single check digit, so only a layout that nothing else has goes without a word.
    unmistakable: str | None = None


_ANY = ".+"
_SCHEMES = (
    _Scheme("us.ssn", r"\d{3} \d\d \d{4}", r"ssn|social security", r"\d{3}-\d\d-\d{4}"),
    _Scheme("us.itin", r"9\d\d \d\d \d{4}", r"itin"),
    _Scheme("ca.sin", r"\d{3} \d{3} \d{3}", r"sin|nas|social insurance"),
    _Scheme(
        None,  # The British National Insurance number has no checksum.
        r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] \d\d \d\d \d\d [A-D]",
        r"nino?|national insurance",
        r"[A-Z]{2} \d\d \d\d \d\d [A-D]",
    ),
    _Scheme("gb.nhs", r"\d{3} \d{3} \d{4}", r"nhs"),
    _Scheme("de.idnr", r"\d\d \d{3} \d{3} \d{3}", r"steuer\w*|idnr|identifikationsnummer"),
    _Scheme("fr.nir", r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d", r"nir|insee|secu|securite sociale", r"\d .+"),
    _Scheme("es.dni", r"\d\d \d{3} \d{3} [A-Z]", r"dni|nif", r"\d{8}[G-Z]"),
    _Scheme("es.nie", r"[XYZ] \d{7} [A-Z]", r"nie|nif", _ANY),
    _Scheme("it.codicefiscale", r"[A-Z]{3} [A-Z]{3} \d\d[A-Z]\d\d [A-Z]\d{3}[A-Z]", r"codice fiscale", _ANY),
    _Scheme("nl.bsn", r"\d{4} \d\d \d{3}|\d{3} \d{3} \d{3}", r"bsn|burgerservicenummer"),
    _Scheme("be.nn", r"\d\d \d\d \d\d \d{3} \d\d", r"rijksregister\w*|niss|registre national", r"(\d\d\.){2}\d\d-.+"),
    _Scheme("ch.ssn", r"756 \d{4} \d{4} \d\d", r"ahv|avs", r"756\..+"),
    _Scheme("pl.pesel", r"\d{11}", r"pesel"),
    _Scheme("se.personnummer", r"(?:\d\d)?\d{6} \d{4}", r"personnummer"),
    _Scheme("br.cpf", r"\d{3} \d{3} \d{3} \d\d", r"cpf", r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    _Scheme("in_.aadhaar", r"\d{4} \d{4} \d{4}", r"aadhaa?r"),
    _Scheme("cn.ric", r"\d{17}[\dX]", r"resident id\w*|身份证\w*"),
    _Scheme("au.tfn", r"\d{3} \d{3} \d{3}", r"tfn|tax file"),
)
_GENERAL_WORDS = r"national[ _]id\w*|tax[ _](?:id|number)|taxpayer|identity (?:number|card)|id card|personal number"
_GAP = r"[\s.-]{0,3}+"
_REFERENCE = re.compile(r"\b(?:part|order|sku|invoice|ticket|model|serial|ref)(?: number| no\.?)?[\s:#]*$")


@cache
def _compiled() -> list[tuple[_Scheme, re.Pattern[str], re.Pattern[str]]]:
    flags = re.IGNORECASE | re.ASCII
    return [
        (
            scheme,
            re.compile(rf"\b(?<!\d[.-])(?:{scheme.layout.replace(' ', _GAP)})\b(?![.-]\d)", flags),
            re.compile(rf"(?<![a-z])(?:{scheme.words}|{_GENERAL_WORDS})(?![a-z])"),
        )
        for scheme in _SCHEMES
    ]


def find_national_ids(text: str) -> Iterator[Span]:
    for scheme, layout, words in _compiled():
        for match in layout.finditer(text):
            before, after = words_before(text, match.start()), words_after(text, match.end())
            meant = _is_evident(scheme, match[0], before) or words.search(before) or words.search(after)
            if meant and _is_valid(scheme, match[0]):
                yield match.span()


def _is_evident(scheme: _Scheme, number: str, before: str) -> bool:
    if scheme.unmistakable is None or not re.fullmatch(scheme.unmistakable, number):
        return False
    return not before.endswith("-") and not _REFERENCE.search(before)


def _is_valid(scheme: _Scheme, number: str) -> bool:
    if scheme.validator is None:
        return True
    return bool(import_module(f"stdnum.{scheme.validator}").is_valid(re.sub(r"[\s.-]", "", number).upper()))
