"""Opening a user's text file, as UTF-8 or in the encoding that they name, and telling it from a binary one."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ebbing.model.display import one_line
from ebbing.model.errors import EncodingError, InvalidInputError

UTF8 = "utf-8-sig"  # with or without a byte-order mark
CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")  # characters that text files do not hold
_UNDECODED = re.compile("[\ud800-\udfff]")
_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet workbook or another zip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel or Office file",
    b"\x89PNG": "a PNG picture",
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "a gzip archive",
    b"SQLite format 3\0": "an SQLite database",
}
_CHUNK_CHARACTERS = 1 << 20


def binary_kind(start: bytes) -> str:
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "")


def checked_encoding(name: str | None) -> str:
    """The encoding that the user named, or UTF-8."""
    try:
        io.TextIOWrapper(io.BytesIO(), name or UTF8, "surrogateescape").read()
    except (LookupError, ValueError):
        raise InvalidInputError(
            f"{one_line(str(name), 40)!r} is not an encoding that can be read. Try windows-1252, or utf-16."
        ) from None
    return name if name and codecs.lookup(name).name != "utf-8" else UTF8


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Every line end reads as a line feed. Bytes that do not fit read as lone surrogates: see `is_decoded`."""
    with path.open("rb") as file:
        # A code page would take UTF-8's mark, and every accent after it, for other letters.
        if encoding != UTF8 and file.peek().startswith(codecs.BOM_UTF8):
            raise EncodingError(path, encoding, 1)
        try:
            with io.TextIOWrapper(file, encoding, "surrogateescape") as text:
                yield text
        except UnicodeError:
            raise EncodingError(path, encoding) from None


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Puts the file's name in whatever goes wrong in reading it."""
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"{one_line(str(error.filename or path))} cannot be read: {error.strerror}.") from error
    except EncodingError:
        raise
    except InvalidInputError as error:
        raise InvalidInputError(f"{one_line(str(path))}: {error}") from None


def is_decoded(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def check_decodes(path: Path, encoding: str) -> None:
    """Raises unless the whole file is text in that encoding."""
    line = 1
    with open_text(path, encoding) as file:
        while text := file.read(_CHUNK_CHARACTERS):
            if flaw := None if text.isascii() else _UNDECODED.search(text):
                raise EncodingError(path, encoding, line + text.count("\n", 0, flaw.start()))
            line += text.count("\n")
