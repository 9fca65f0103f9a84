"""How text is split for search: across letter case, accents and scripts written without spaces."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ebbing.model.records import Record, stored_object

# Ranges are spelled out so that a newer Unicode table indexes stored text the same way.
_IGNORED = re.compile(
    "[\u0300-\u036f\u00ad\u061c\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670]"
)
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are marks, which \w leaves out
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}])+)")
# Translating bytes and splitting them takes a fifth of the time of a search for words.
_ASCII_FOLDED = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))
_ZERO_WIDTH_SPACE = "\u200b"
_NAME_IN_WORDS = re.compile(r"[a-z][a-z0-9]*(?:(_+|[ .-])[a-z][a-z0-9]*(?:\1[a-z][a-z0-9]*)*)?", re.I | re.ASCII)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text.replace(_ZERO_WIDTH_SPACE, "")).casefold())
    return unicodedata.normalize("NFC", bare.translate(_PLAIN_LETTERS))


def action_name(action: str) -> str:
    """So that "Api-Key" or "apiKey" cannot slip past a rule that forbids api_key. Too loose to allow anything by."""
    apart = re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", action)
    return "_".join(re.findall(r"[^\W_]+", fold(apart))) or action


def action_key(action: str) -> str:
    """Equal for "Send-Payment", "sendPayment" and "send_payment". Any other name, such as "rm -R", stays as it is."""
    name = unicodedata.normalize("NFC", action.replace(_ZERO_WIDTH_SPACE, "").strip()) or action
    if not _NAME_IN_WORDS.fullmatch(name):
        return name
    return re.sub("[_ .-]+|(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def words(text: str, *, query: bool = False) -> list[str]:
    """Split into words. Scripts without spaces become overlapping pairs.

    Stored text also gets each run's last character alone, so that every character starts a word.
    """
    folded = text if text.isascii() else fold(text)
    if folded.isascii():
        return folded.encode().translate(_ASCII_FOLDED).decode().split()
    found: list[str] = []
    for unspaced, word in _RUN.findall(folded):
        if word:
            found.append(word)
        else:
            pairs = len(unspaced) - (query and len(unspaced) > 1)
            found.extend(unspaced[start : start + 2] for start in range(pairs))
    return found


_STOP_WORDS = frozenset(
    words(
        "a about an and any are as at be been but by can could did do does for from had has have he her him his "
        "how i if in into is it its me my of on or our s she should so that the their them then there these they "
        "this to us was we were what when where which who why will with would you your"
    )
)


def content_words(text: str) -> list[str]:
    """Each word once, without the commonest English ones unless there are no others."""
    found = list(dict.fromkeys(words(text, query=True)))
    return [word for word in found if word not in _STOP_WORDS] or found


def is_unspaced(word: str) -> bool:
    match = _RUN.match(word)
    return bool(match and match[1])


def strings_in(value: object) -> Iterator[str]:
    """Every string and number in a JSON value, the keys of objects included."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from strings_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def mapped_strings(value: Any, change: Callable[[str], str]) -> Any:
    """The same JSON value with `change` applied to what `strings_in` gives. An unchanged number stays a number."""
    if isinstance(value, dict):
        return {change(key): mapped_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [mapped_strings(item, change) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return value if (changed := change(str(value))) == str(value) else changed


def field_strings(fields: str) -> list[str]:
    # The top-level names come from the policy, not from the writer.
    return list(strings_in(list(stored_object(fields).values()))) if fields else []


def surrounding_strings(record: Record) -> list[str]:
    """All that a record says besides its present text and fields."""
    strings = [*record.subjects, record.request, record.run]
    for revision in record.revisions:
        for pin in revision.pins:
            strings += (pin.name, pin.version)
    for revision in record.revisions[:-1]:
        strings += (revision.text, *field_strings(revision.fields))
    return strings


class IndexEntry(NamedTuple):
    """A record's words, each with a space on both sides so that a substring search can match whole words."""

    text: str
    fields: str
    rest: str

    @classmethod
    def of(cls, record: Record) -> "IndexEntry":
        latest = record.revisions[-1]
        is_bare = not (record.subjects or record.request or record.run or latest.pins or len(record.revisions) > 1)
        return cls(
            spaced(latest.text),
            spaced("\n".join(field_strings(latest.fields))) if latest.fields else "",
            "" if is_bare else spaced("\n".join(surrounding_strings(record))),
        )


def spaced(text: str) -> str:
    if not text.isascii():
        found = words(text)
        return f" {' '.join(found)} " if found else ""
    # The same, in a third of the time.
    folded = text.encode().translate(_ASCII_FOLDED).decode().strip()
    while "  " in folded:
        folded = folded.replace("  ", " ")
    return folded and f" {folded} "
