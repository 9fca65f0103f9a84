"""E-mail addresses, also when spaced out or written with [at] and [dot]."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.findings import Span

_AT = r"[\[({] ?at ?[\])}]"
_DOT = r"(?:\.| ?[\[({] ?dot ?[\])}] ?)"
_LABEL = r"[a-z0-9][a-z0-9-]{0,62}+"
_SIGN = re.compile(_AT, re.IGNORECASE)
_ADDRESS = re.compile(
    rf"""(?<![a-z0-9_%+-])[a-z0-9_%+-]{{1,64}}+(?:(?:{_DOT}|')[a-z0-9_%+-]{{1,64}}+){{0,6}}+
    (?:@\n?|\s{{1,3}}@\s{{1,3}}|\s{{0,3}}{_AT}\s{{0,3}})
    (?:{_LABEL}{_DOT}){{1,8}}(?P<ending>[a-z]{{2,24}}+)(?![a-z0-9])""".replace(" ?", r"\ ?"),
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_FILE_ENDINGS = frozenset(("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "tgz"))
_URL_LOGIN = re.compile(r"://[^\s/@]*$")


def find_emails(text: str) -> Iterator[Span]:
    if "@" not in text and not _SIGN.search(text):
        return
    for match in _ADDRESS.finditer(text):
        start = match.start()
        if match["ending"].lower() in _FILE_ENDINGS or match[0].startswith("git@"):
            continue
        if not _URL_LOGIN.search(text, max(0, start - 80), start):
            yield match.span()
