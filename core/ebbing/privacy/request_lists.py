"""Privacy requests from a CSV file."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ebbing.external.fields.dates_and_numbers import OrderUnknownError, cell_text, day_comes_first, read_time
from ebbing.external.fields.headings import heading_key
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.requests import ARTICLES, Request, RequestKind, RequestStatus
from ebbing.model.words import fold
from ebbing.privacy.register import check_received, new_request
from ebbing.text_files.csv_files import read_table
from ebbing.text_files.plain_text import errors_naming

MAX_ROWS = 5_000
# Without case, accents, spaces or punctuation. Where a file has several of a column's headings, the first here wins.
_HEADINGS = {
    "kind": "kind requesttype typeofrequest requestkind type right request",
    "name": "name fullname datasubject datasubjectname subject person requester requestername customer customername",
    "received": "received datereceived receivedon receiveddate receivedat dateofrequest requestdate date submitted",
    "reference": "reference ref referenceno referencenumber requestid requestref requestreference ticket ticketid "
    "case caseid casenumber id",
    "first": "firstname givenname forename",
    "last": "lastname surname familyname",
    "note": "note notes comment comments details description",
    "status": "status state",
    "extension": "extension extensionreason reasonforextension",
    "assignee": "assignee assignedto assigned handler casehandler handledby responsible caseowner owner officer",
    "closed": "closed dateclosed closedon closeddate closedat completedon datecompleted completiondate answeredon",
    "outcome": "outcome resolution result",
}
# Only known words may come before these: an "Assignee email" taken for the requester's would erase a colleague.
_ALIAS = re.compile(
    "(work|home|personal|private|business|office|contact|primary|secondary|second|alt|alternate|alternative|other|old|"
    "previous|former|daytime|registered|account|login|customer|client|requeste?[eo]rs?|(data)?subjects?|user)*"
    "(alias(es)?|aka|alsoknownas|(other|user|screen|nick|maiden|birth|former|previous|login)names?|login|handle|"
    "e?mails?(address(es)?)?|(mobile|cell|(mobile|cell|tele)?phone|tel|landline|whatsapp)s?(numbers?|no|nr)?|"
    "contact(number|no)|(customer|client|account|user|member(ship)?|patient|subscriber|employee)(ids?|number|no|nr))"
    "(work|home|personal|private|business|office|mobile|other)?\\d*"
)
_REMARK = re.compile(r"\(.*\)|\[.*\]")
_STAFF = re.compile("assign|handler|owner|officer|dpo|agent|staff|manager|represent|lawyer|solicitor|parent|guardian")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_KINDS = {
    RequestKind.ERASURE: "eras|delet|forg[oe]t|remov|rtbf|losch|effac|supres",
    RequestKind.ACCESS: "acces|d?sar\\b|auskunft",
    RequestKind.RESTRICTION: "restrict|einschrank|limit",
    RequestKind.RECTIFICATION: "rectif|correct|amend|berichtig",
    RequestKind.OBJECTION: "\\bobject|opt.?out|widerspruch|opp?osi",
    RequestKind.PORTABILITY: "portab|ubertragbar",
}
_STATUSES = {
    RequestStatus.OPEN: ("", "open", "new", "received", "pending", "inprogress", "ongoing", "extended", "overdue"),
    RequestStatus.CLOSED: ("closed", "done", "complete", "completed", "answered", "fulfilled", "resolved"),
    RequestStatus.DECLINED: ("declined", "refused", "rejected", "withdrawn", "denied"),
}
_TITLE = re.compile(r"^(?:(?:mrs?|ms|mx|miss|dr|prof|herr|frau|mme|sra?)\.?\s+)+", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:[js]r|ii+|iv|ph\.?d|m\.?d|esq|inc|ltd|llc)\.?", re.IGNORECASE)
_BLANK = ("", "-", "–", "—", "n/a", "na", "none", "null", "unknown", "no", "false")
_FINISHED = "Entered as finished."
_SHORT_NAMES = ("Na", "No")  # as a first name or a surname, these are no blanks


class RequestList(NamedTuple):
    requests: list[Request]
    unused: list[str]  # the headings of the columns that hold something and were not read

    @property
    def unused_notice(self) -> str:
        named = ", ".join(f"“{one_line(heading, 40)}”" for heading in self.unused)
        return f"Columns not used: {named}. To search by one, head it “Alias”." if named else ""


def read_requests(path: Path, today: date, day_first: bool | None = None, encoding: str | None = None) -> RequestList:
    """All of them or an error, so that no deadline is dropped with a flawed row."""
    with errors_naming(path):
        return _requests(path, today, day_first, encoding)


def _requests(path: Path, today: date, day_first: bool | None, encoding: str | None) -> RequestList:
    rows = read_table(path, _fit, encoding, MAX_ROWS)
    if (header := next(rows, None)) is None:
        raise InvalidInputError(
            "It has no header. A first line must name the columns, as in reference,type,name,received."
        )
    headings = [_heading(cell) for cell in header.cells]
    columns = _columns(headings)
    for needed, present in (
        ("type", "kind" in columns),
        ("received", "received" in columns),
        ("name", _names_anyone(headings)),
    ):
        if not present:
            raise InvalidInputError(f"Line {header.line} has no column headed {needed}.")
    listed = list(rows)
    dates = (row.cells[columns[name]] for row in listed for name in ("received", "closed") if name in columns)
    day_first = _day_order(dates) if day_first is None else day_first
    requests = []
    for row in listed:
        try:
            requests.append(_request(row.cells, headings, columns, today, day_first))
        except InvalidInputError as error:
            raise InvalidInputError(f"Line {row.line}: {error}") from None
    ignored = (
        at for at, heading in enumerate(headings) if at not in columns.values() and not _ALIAS.fullmatch(heading)
    )
    unused = [header.cells[at] or f"column {at + 1}" for at in ignored if any(row.cells[at] for row in listed)]
    return RequestList(requests, unused)


def _request(
    cells: list[str], headings: list[str], columns: dict[str, int], today: date, day_first: bool | None
) -> Request:
    said = dict.fromkeys(_HEADINGS, "") | {n: cells[at] for n, at in columns.items() if _is_filled(n, cells[at])}
    check_received(received := _day(cells[columns["received"]], day_first), today)
    kind = _kind(said["kind"])
    status = next((status for status, spellings in _STATUSES.items() if heading_key(said["status"]) in spellings), None)
    if status is None:
        raise InvalidInputError(f"The status {one_line(said['status'], 60)!r} is not one of {', '.join(_STATUSES)}.")
    others = (cell for cell, heading in zip(cells, headings, strict=True) if _ALIAS.fullmatch(heading))
    names = [
        *_as_texts_have_it(said["name"]),
        f"{said['first']} {said['last']}",
        *(part for cell in others for part in re.split(r"[;|\n]|,\s*(?=\S+@)", cell)),
    ]
    given = [" ".join(cell_text(name).split()) for name in names if fold(name).strip() not in _BLANK]
    if rounded := next(filter(_ROUNDED.fullmatch, given), None):
        raise InvalidInputError(f"A spreadsheet has rounded a number to {rounded}. Format its column as text.")
    request = new_request(kind, given, said["reference"], received, said["note"], assignee=said["assignee"])
    request = replace(request, status=status, extension=said["extension"], outcome=said["outcome"])
    # A column such as "Closed" may hold a yes instead of a day.
    closed = _day(said["closed"], day_first) if re.search(r"\d\d", said["closed"]) else None
    if closed and not received <= closed <= today:
        raise InvalidInputError(f"The date closed, {closed}, is before the date received or in the future.")
    if closed and "status" not in columns:
        request = replace(request, status=RequestStatus.CLOSED)
    return request if request.is_open else replace(request, closed=closed, outcome=said["outcome"] or _FINISHED)


def _kind(cell: str) -> RequestKind:
    text = fold(cell)
    kinds = [kind for kind, said in _KINDS.items() if re.search(rf"{said}|art(icle|ikel)?\.? ?{ARTICLES[kind]}", text)]
    if not kinds and re.search("copy|export", text):
        return RequestKind.ACCESS
    if len(kinds) > 1:
        raise InvalidInputError(f"The type {one_line(cell, 60)!r} names {' and '.join(kinds)}. Give each its own row.")
    if not kinds:
        raise InvalidInputError(f"The type {one_line(cell, 60)!r} is not one of {', '.join(RequestKind)}.")
    return kinds[0]


def _is_filled(column: str, cell: str) -> bool:
    return fold(cell) not in _BLANK or (column in ("first", "last") and cell in _SHORT_NAMES)


def _as_texts_have_it(name: str) -> list[str]:
    """A memory that says "Ana Ruiz" does not mention "Ms Ana Ruiz" or "Ruiz, Ana"."""
    parts = [_TITLE.sub("", part.strip()) for part in name.split(",")]
    if len(parts) == 2 and all(parts) and "@" not in name and not _SUFFIX.fullmatch(parts[1]):
        return [f"{parts[1]} {parts[0]}", ", ".join(parts)]
    # With only a surname left, the title is all that tells the person from their family.
    plain = _TITLE.sub("", name.strip())
    return [plain if " " in plain else name]


def _heading(cell: str) -> str:
    """Without a remark in brackets, unless that says the column is about someone else."""
    is_theirs = not _STAFF.search(fold("".join(_REMARK.findall(cell))))
    return heading_key(_REMARK.sub("", cell) if is_theirs else cell)


def _columns(headings: list[str]) -> dict[str, int]:
    present = {column: [name for name in names.split() if name in headings] for column, names in _HEADINGS.items()}
    return {column: headings.index(names[0]) for column, names in present.items() if names}


def _names_anyone(headings: list[str]) -> bool:
    return bool(_columns(headings).keys() & {"name", "last"}) or any(map(_ALIAS.fullmatch, headings))


def _fit(cells: list[str]) -> int:
    headings = list(map(_heading, cells))
    return len(_columns(headings)) + sum(bool(_ALIAS.fullmatch(heading)) for heading in headings)


def _day_order(cells: Iterable[str]) -> bool | None:
    """One date such as 25/03/2026 settles it for the file, unless another says the opposite."""
    proved = set(map(day_comes_first, cells)) - {None}
    return proved.pop() if len(proved) == 1 else None


def _day(cell: str, day_first: bool | None) -> date:
    try:
        return read_time(cell, day_first).date()
    except OrderUnknownError as error:
        raise InvalidInputError(
            f"{error} Say which: in the window under Dates, or with --day-first or --month-first."
        ) from None
