"""Reading users' text files: as UTF-8, unless a byte-order mark or the user names another encoding."""

import io
import json
import re
from pathlib import Path
from typing import TextIO

from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError

# What the window offers. The command line takes any name that Python knows.
ENCODINGS = {
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese, simplified (GB 18030)",
    "cp950": "Chinese, traditional (Big5)",
    "cp949": "Korean (Windows-949)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "iso8859-2": "Central European (ISO 8859-2)",
    "utf-16-le": "Unicode (UTF-16 LE)",
    "utf-16-be": "Unicode (UTF-16 BE)",
}
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet workbook or another zip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel or Office file",
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "a gzip archive",
    b"SQLite format 3\0": "an SQLite database",
}
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_CHUNK_CHARACTERS = 1 << 20
_SAMPLE_BYTES, _SAMPLE_LINES = 4_000_000, 8


class EncodingError(InvalidInputError):
    """The window answers it by asking for the encoding."""

    def __init__(self, path: Path, encoding: str, line: int | None = None) -> None:
        name = "UTF-8" if encoding.startswith("utf-8") else encoding
        super().__init__(
            f"{one_line(str(path))}: {f'Line {line}' if line else 'It'} is not {name} text, so the file is in another "
            "encoding or damaged. Save it as UTF-8, or name its encoding, as in --encoding windows-1252."
        )
        self.path = path


def binary_kind(data: bytes) -> str:
    return next((kind for signature, kind in _SIGNATURES.items() if data.startswith(signature)), "")


def encoding_for(start: bytes, chosen: str | None = None) -> str:
    """The encoding that a byte-order mark states, or else the one chosen, or else UTF-8."""
    if chosen:
        try:
            io.TextIOWrapper(io.BytesIO(b"    "), chosen, "surrogateescape").read()
        except (LookupError, ValueError):
            raise InvalidInputError(
                f"{one_line(chosen, 40)!r} is not an encoding that can be read. Try windows-1252, or utf-16-le."
            ) from None
    marked = json.detect_encoding(start)
    return marked if marked in _MARKED else chosen or "utf-8"


def encoding_of(path: Path, chosen: str | None = None) -> str:
    with path.open("rb") as file:
        return encoding_for(file.read(4), chosen)


def check_encoding(path: Path, encoding: str) -> None:
    """Raises unless the whole file is text in that encoding."""
    line = 1
    try:
        with opened_text(path, encoding) as file:
            while text := file.read(_CHUNK_CHARACTERS):
                if flaw := None if text.isascii() else _SURROGATE.search(text):
                    raise EncodingError(path, encoding, line + text.count("\n", 0, flaw.start()))
                line += text.count("\n")
    except UnicodeError:
        raise EncodingError(path, encoding) from None


def sample_lines(path: Path, encoding: str) -> list[str]:
    """For a person to judge an encoding by: the first line, and the first few that are not plain ASCII."""
    try:
        with path.open("rb") as file:
            lines = with_plain_line_ends(file.read(_SAMPLE_BYTES).decode(encoding, errors="replace")).split("\n")
    except OSError as error:
        raise InvalidInputError(f"{one_line(str(path))} cannot be read: {error.strerror}.") from error
    telling = [line for line in lines[1:] if not line.isascii()] or lines[1:]
    # A long line is shown from just before its first telling character.
    starts = ((line, re.search("[^\0-\x7f]|$", line)) for line in (lines[0], *telling[:_SAMPLE_LINES]))
    return [one_line(line[max(found.start() - 60, 0) :], 120) for line, found in starts if found]


def opened_text(path: Path, encoding: str) -> TextIO:
    """Every line end reads as a line feed. Bytes that do not fit the encoding read as lone surrogates."""
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    return path.open(encoding=encoding, errors="surrogatepass" if is_wide else "surrogateescape")


def first_control(text: str) -> re.Match[str] | None:
    """A character that text files do not hold."""
    return _CONTROL.search(text)


def is_decoded(text: str) -> bool:
    return text.isascii() or not _SURROGATE.search(text)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
