"""Telling text from other bytes, and reading it in whichever encoding it was saved."""

import codecs
import re
from pathlib import Path
from typing import TextIO

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet workbook or another zip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel or Office file",
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "a gzip archive",
    b"SQLite format 3\0": "an SQLite database",
}
# Windows-1252 decodes nearly anything. These show UTF-8 with a flaw in it, or another script's encoding.
_NOT_WESTERN = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]|([\xa1-\xff])(?!\1)[\xa1-\xff]{3}")
_WESTERN = "cp1252"
_WIDE = ("utf-16", "utf-32")
_CHUNK_BYTES = 1 << 20


def binary_kind(data: bytes) -> str:
    return next((kind for signature, kind in _SIGNATURES.items() if data.startswith(signature)), "")


def encodings_of(data: bytes) -> tuple[str, ...]:
    """What to try, in order, judging by the first bytes. Nothing, for a known binary format."""
    if binary_kind(data):
        return ()
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows in the zero halves of its Latin letters.
    even, odd = data[:4096:2], data[1:4096:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) * 2 > len(zeros) and others.count(0) * 10 < len(others):
            return (encoding,)
    return ("utf-8", _WESTERN)


def encoding_of(path: Path) -> str:
    """The first encoding that fits the whole file. If none does, the likeliest, in which the flaws can be found."""
    with path.open("rb") as file:
        encodings = encodings_of(file.read(4096)) or ("utf-8",)
        for encoding in encodings if len(encodings) > 1 else ():
            file.seek(0)
            decoder = codecs.getincrementaldecoder(encoding)()
            try:
                while chunk := file.read(_CHUNK_BYTES):
                    decoder.decode(chunk)
                    if would_garble(chunk, encoding) or (encoding == _WESTERN and _is_mostly_utf8(chunk)):
                        break
                else:
                    decoder.decode(b"", final=True)
                    return encoding
            except UnicodeDecodeError:
                continue
    return encodings[0]


def _is_mostly_utf8(data: bytes) -> bool:
    valid = len(data.decode(errors="ignore").encode())
    return valid - len(data.decode("ascii", errors="ignore")) > 2 * (len(data) - valid)


def opened_text(path: Path, encoding: str) -> TextIO:
    """Every line end reads as a line feed. Bytes that do not fit the encoding read as lone surrogates."""
    return path.open(encoding=encoding, errors="surrogatepass" if encoding[:6] in _WIDE else "surrogateescape")


def is_decoded(text: str) -> bool:
    return text.isascii() or not _SURROGATE.search(text)


def would_garble(data: bytes, encoding: str) -> bool:
    return encoding == _WESTERN and bool(_NOT_WESTERN.search(data))


def first_control(text: str) -> re.Match[str] | None:
    """A character that text files do not hold."""
    return _CONTROL.search(text)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
