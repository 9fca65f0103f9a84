"""The values in a workbook's cells. A formula is never run: its last result is read.

openpyxl's own reader builds each row, and each part but the sheets, as a whole before any limit can be applied.
"""

import posixpath
from array import array
from collections.abc import Generator
from functools import lru_cache
from typing import Any

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601
from openpyxl.utils.escape import unescape

from ebbing.external.tables.xlsx_archive import Archive, text_too_long
from ebbing.model.errors import InvalidInputError
from ebbing.text_files.csv_files import MAX_COLUMNS, MAX_ROW_CHARACTERS

MAX_SHEET_BYTES = 2_000_000_000
MAX_SHEETS = 100
MAX_ROWS = 1_048_576  # as many as a sheet can have
_NAME_CHARACTERS = 255  # of a title or a number format; Excel allows no more
_GAPS_A_NODE = 8  # a cell that is left out is that much less work than one that is written


class Workbook:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._epoch = archive, WINDOWS_EPOCH
        self.sheets: dict[str, str] = {}  # the name of each one's part, by its title
        # In one piece, or each short text would take fifty bytes more.
        self._texts, self._text_ends = bytearray(), array("Q", [0])
        self._read_shared_texts(self._read_sheet_list())
        self._is_duration = self._time_styles()

    def rows(self, title: str) -> Generator[tuple[int, list[Any]]]:
        """Those that hold a value, each with its number and up to its last value."""
        values: dict[int, Any] = {}
        pieces: list[str] = []
        number = rows = column = cells = characters = 0
        written = ""
        for parent, name, attributes, text in self._archive.elements(self.sheets[title], MAX_SHEET_BYTES):
            if name == "c" and parent == "row":
                place, cells = attributes.get("r"), cells + 1
                column = _column_of(place) if place else column + 1
                if column > MAX_COLUMNS or cells > MAX_COLUMNS:
                    raise InvalidInputError(f"The sheet {title!r} has more than the limit of {MAX_COLUMNS:,} columns.")
                if pieces:
                    written, pieces = "".join(pieces), []
                elif written and attributes.get("t") == "s":
                    written = self._shared_text(int(written))
                    characters += len(written)
                if written.strip():
                    values[column] = self._value(written, attributes)
                written = ""
            elif name == "v":
                written = text
                characters += len(text)
            elif name == "t" and parent in ("is", "r"):
                pieces.append(text)
                characters += len(text)
            elif name == "row" and parent == "sheetData":
                number, rows = int(float(attributes.get("r", number + 1))), rows + 1
                if number > MAX_ROWS or rows > MAX_ROWS:
                    raise InvalidInputError(f"The sheet {title!r} has more than the limit of {MAX_ROWS:,} rows.")
                if values:
                    yield number, self._spread(values)
                values, column, cells, characters = {}, 0, 0, 0
            if characters > MAX_ROW_CHARACTERS:
                raise text_too_long()

    def _spread(self, values: dict[int, Any]) -> list[Any]:
        cells: list[Any] = [None] * max(values)
        self._archive.spend(nodes=(len(cells) - len(values)) // _GAPS_A_NODE)
        for column, value in values.items():
            cells[column - 1] = value
        return cells

    def _value(self, written: str, attributes: dict[str, str]) -> Any:
        kind = attributes.get("t", "n")
        if kind == "b":
            return bool(int(written))
        if kind == "d":
            return from_ISO8601(written)
        if kind != "n":
            return unescape(written)
        number = int(written) if written.strip(" +-").isdigit() else float(written)
        if (is_duration := self._is_duration.get(int(attributes.get("s") or 0))) is None:
            return number
        try:
            return from_excel(number, self._epoch, timedelta=is_duration)
        except (OverflowError, ValueError):
            return "#VALUE!"

    def _shared_text(self, index: int) -> str:
        if not 0 <= index < len(self._text_ends) - 1:
            raise ValueError("a cell refers to a text that is missing")
        start, end = self._text_ends[index], self._text_ends[index + 1]
        self._archive.spend(end - start)
        return self._texts[start:end].decode()

    def _read_sheet_list(self) -> str:
        """Returns the name of the part that holds the shared texts."""
        titles, shared = list[tuple[str, str]](), "xl/sharedStrings.xml"
        for parent, name, attributes, _ in self._archive.elements("xl/workbook.xml"):
            if name == "workbookPr" and attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            elif name == "sheet" and parent == "sheets":
                link = next((value for key, value in attributes.items() if key.endswith(":id")), "")
                titles.append((attributes["name"][:_NAME_CHARACTERS], link))
                if len(titles) > MAX_SHEETS:
                    raise InvalidInputError(f"It has more than the limit of {MAX_SHEETS} sheets.")
        targets = dict.fromkeys((link for _, link in titles if link), "")
        for _, _, attributes, _ in self._archive.elements("xl/_rels/workbook.xml.rels"):
            target = posixpath.normpath(posixpath.join("/xl", attributes.get("Target", ""))).lstrip("/")
            if attributes.get("Type", "").endswith("/sharedStrings"):
                shared = target
            elif attributes.get("Id") in targets:
                targets[attributes["Id"]] = target
        for title, link in (sheet for sheet in titles if sheet[1]):  # old macro modules have no link
            if targets[link] not in self._archive or title in self.sheets:
                raise ValueError(f"the sheet {title!r} is missing, or is listed twice")
            self.sheets[title] = targets[link]
        return shared

    def _read_shared_texts(self, part: str) -> None:
        characters = 0
        for parent, name, _, text in self._archive.elements(part):
            if name == "t" and parent in ("si", "r"):  # not the reading aids of Japanese text
                if (characters := characters + len(text)) > MAX_ROW_CHARACTERS:
                    raise text_too_long()
                self._texts += text.encode()
            elif name == "si":
                self._text_ends.append(len(self._texts))
                characters = 0

    def _time_styles(self) -> dict[int, bool]:
        """The styles that show a number as a time, and whether each shows a duration."""
        codes, formats = dict(BUILTIN_FORMATS), array("q")
        for parent, name, attributes, _ in self._archive.elements("xl/styles.xml"):
            if name == "numFmt" and parent == "numFmts":
                codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")[:_NAME_CHARACTERS]
            elif name == "xf" and parent == "cellXfs":
                formats.append(int(attributes.get("numFmtId", 0)))
        kinds = (_shows_duration(codes.get(format_, "")) for format_ in formats)
        return {style: kind for style, kind in enumerate(kinds) if kind is not None}


@lru_cache(maxsize=1024)
def _shows_duration(code: str) -> bool | None:
    """None if it shows no time at all."""
    return is_timedelta_format(code) if is_date_format(code) else None


def _column_of(place: str) -> int:
    letters = place.rstrip("0123456789")
    return column_index_from_string(letters) if len(letters) < 4 else MAX_COLUMNS + 1
