"""Reading a text through its URL and JSON escapes, and finding the way back to each character."""

import json
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

_PERCENT = "%(?:25)?"  # a URL inside a URL is encoded twice
_FOLLOWING = f"(?:{_PERCENT}[89ab][0-9a-f])"
# Each match is one character.
_ESCAPE = re.compile(
    rf"{_PERCENT}(?:[0-7][0-9a-f]|[cd][0-9a-f]{_FOLLOWING}|e[0-9a-f]{_FOLLOWING}{{2}}|f[0-4]{_FOLLOWING}{{3}})"
    r"|\\{1,4}(?-i:ud[89ab][0-9a-f]{2}\\{1,4}ud[c-f][0-9a-f]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[nrt])",
    re.IGNORECASE,
)


def decoded_forms(text: str) -> list[str]:
    """The text, and its decoded form if it has escapes. Both count: C:\\tom has no tab in it."""
    decoded = _ESCAPE.sub(_character, text) if "%" in text or "\\" in text else text
    return [text] if decoded == text else [text, decoded]


def decoded_forms_with_offsets(text: str) -> Iterator[tuple[str, Sequence[int]]]:
    """Each of the `decoded_forms`, with the place in `text` of each of its characters and of its end."""
    yield text, range(len(text) + 1)
    for decoded in decoded_forms(text)[1:]:
        places, position = list[int](), 0
        for match in _ESCAPE.finditer(text):
            places += range(position, match.start() + 1)
            position = match.end()
        yield decoded, [*places, *range(position, len(text) + 1)]


def _character(match: re.Match[str]) -> str:
    if match[0].startswith("%"):
        return unquote(re.sub("%25(?=..)", "%", match[0]))[0]
    return str(json.loads('"' + re.sub(r"\\+", r"\\", match[0]) + '"'))
