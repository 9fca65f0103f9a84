"""E-mail addresses, also when spaced out or written with [at] and [dot]."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.findings import Span

# Latin, Greek and Cyrillic. Scripts without spaces would draw the whole sentence into the address.
_LETTER = r"a-zß\u0370-\u052f"
_AT = r"[\[({]\s?at\s?[\])}]"
_DOT = r"(?:\.|\s?[\[({]\s?dot\s?[\])}]\s?)"
_LOCAL = rf"[{_LETTER}0-9_%+-]"
_SIGN = re.compile(_AT, re.IGNORECASE)
_ADDRESS = re.compile(
    rf"(?<!{_LOCAL}){_LOCAL}{{1,64}}+(?:(?:{_DOT}|'){_LOCAL}{{1,64}}+){{0,6}}+"
    rf"(?:@\n?|\s{{1,3}}@\s{{1,3}}|\s{{0,3}}{_AT}\s{{0,3}})"
    rf"(?:[{_LETTER}0-9-]{{1,63}}+{_DOT}){{1,8}}(?P<ending>[{_LETTER}]{{2,24}}+)(?![0-9])",
    re.IGNORECASE,
)
_FILE_ENDINGS = frozenset(("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "tgz"))
_URL_LOGIN = re.compile(r"://[^\s/?#,;]*$")


def may_hold_email(text: str) -> bool:
    return "@" in text or (("[" in text or "(" in text or "{" in text) and bool(_SIGN.search(text)))


def find_emails(text: str) -> Iterator[Span]:
    if not may_hold_email(text):
        return
    for match in _ADDRESS.finditer(text):
        start = match.start()
        if match["ending"].lower() in _FILE_ENDINGS or match[0].startswith("git@"):
            continue
        if not _URL_LOGIN.search(text, max(0, start - 80), start):
            yield match.span()
