"""The XML files inside a workbook, streamed within limits, since a small zip can unpack to nearly anything."""

import os
import zipfile
from collections.abc import Generator
from typing import BinaryIO
from xml.parsers import expat

from ebbing.model.errors import InvalidInputError
from ebbing.text_files.csv_files import MAX_ROW_CHARACTERS

MAX_PART_BYTES = 250_000_000
MAX_TAG_BYTES = 1_000_000
MAX_DEPTH = 64
# Past a free start, each byte that is read from the zip pays for so much.
FREE_BYTES, BYTES_PER_BYTE = 100_000_000, 250
FREE_NODES, NODES_PER_BYTE = 1_200_000, 15
_CHUNK_BYTES = 1 << 14

Element = tuple[str, str, dict[str, str], str]  # its parent's name, its name, its attributes, its text


class Archive:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._zip = file, zipfile.ZipFile(file)
        self._members = {member.filename.lower(): member for member in self._zip.infolist()}
        self._bytes_left, self._nodes_left = FREE_BYTES, FREE_NODES
        self._unread = os.fstat(file.fileno()).st_size  # parts can overlap, and no byte pays twice

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._members

    def elements(self, name: str, max_bytes: int = MAX_PART_BYTES) -> Generator[Element]:
        """Each as it ends, without namespace prefixes. None, if there is no such part."""
        if name not in self:
            return
        parser = _Parser()
        for chunk in self._chunks(self._members[name.lower()], max_bytes):
            yield from parser.feed(chunk)
            self.spend(len(chunk) + parser.unfinished, parser.nodes)

    def spend(self, size: int = 0, nodes: int = 0) -> None:
        self._bytes_left -= size
        self._nodes_left -= nodes
        if self._bytes_left < 0:
            raise InvalidInputError(
                f"It unpacks to more than the limit of {BYTES_PER_BYTE} times its size. Save the sheet as CSV."
            )
        if self._nodes_left < 0:
            raise InvalidInputError(
                f"It has more than the limit of {NODES_PER_BYTE} cells, rows and other XML nodes for each byte of "
                "its size. Delete unused rows and columns, or save the sheet as CSV."
            )

    def _chunks(self, member: zipfile.ZipInfo, max_bytes: int) -> Generator[bytes]:
        """The last is empty."""
        part = f"Its part {member.filename[:60]!r}"
        # zipfile stops at the declared size, so a header that lies only makes the checksum fail.
        if member.file_size > max_bytes:
            raise InvalidInputError(f"{part} unpacks to more than the limit of {max_bytes:,} bytes.")
        # Other methods cannot be unpacked a little at a time.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidInputError(f"{part} is compressed in a way that workbooks do not use.")
        with self._zip.open(member) as stream:
            position = self._file.tell()
            while chunk := stream.read(_CHUNK_BYTES):
                paid, position = min(self._file.tell() - position, self._unread), self._file.tell()
                self._unread -= paid
                self._bytes_left += paid * BYTES_PER_BYTE
                self._nodes_left += paid * NODES_PER_BYTE
                yield chunk
        yield b""


class _Parser:
    """Builds no tree, so it holds no more than the elements that are open."""

    def __init__(self) -> None:
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._ended: list[Element] = []
        self._text: list[str] = []
        self._characters = self._fed = 0
        self.nodes = 0  # the elements and attributes in the last chunk
        self.unfinished = 0  # the bytes of a tag that has not ended, which expat reads again with each chunk
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._add_text
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes) -> list[Element]:
        """Returns the elements that ended in it."""
        self._ended, self.nodes = [], 0
        self._expat.Parse(chunk, not chunk)
        self._fed += len(chunk)
        self.unfinished = self._fed - self._expat.CurrentByteIndex if chunk else 0
        if self.unfinished > MAX_TAG_BYTES:
            raise InvalidInputError(f"It has an XML tag longer than the limit of {MAX_TAG_BYTES:,} bytes.")
        return self._ended

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise InvalidInputError(f"Its XML is nested deeper than the limit of {MAX_DEPTH} levels.")
        self._open.append((name.rpartition(":")[2], attributes))
        self.nodes += 1 + len(attributes)
        self._text, self._characters = [], 0

    def _end(self, _name: str) -> None:
        name, attributes = self._open.pop()
        self._ended.append((self._open[-1][0], name, attributes, "".join(self._text)))
        self._text, self._characters = [], 0

    def _add_text(self, text: str) -> None:
        self._text.append(text)
        self._characters += len(text)
        if self._characters > MAX_ROW_CHARACTERS:
            raise text_too_long()

    def _refuse_doctype(self, *_declared: object) -> None:
        raise InvalidInputError("Its XML declares a document type or entities, which a workbook may not do.")


def text_too_long() -> InvalidInputError:
    return InvalidInputError(f"It has a cell or a row longer than the limit of {MAX_ROW_CHARACTERS:,} characters.")
