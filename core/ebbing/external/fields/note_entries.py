"""The entries of a file of notes: sections, bullets, table rows, lines of prose, or blocks between `§` marks."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby


class NoteEntryKind(Enum):
    FRONT_MATTER = auto()
    HEADING = auto()
    ITEM = auto()  # a bullet, a table's row, or a block after a `§`
    PROSE = auto()


@dataclass
class NoteEntry:
    kind: NoteEntryKind
    start: int
    end: int  # before its last line's ending
    parent: int | None  # the place in the list of the heading, bullet or lead-in that it stands under


_LINE = re.compile(r"[^\r\n]+")
_FRONT_MATTER = re.compile(r"\ufeff?(---[ \t]*\r?\n(?:[\w-]+:.*\n)(?:.*\n)*?---)[ \t]*(?=\r?\n|\Z)")
_HEADING = re.compile(r"(#{1,6})\s")
_BOLD_HEADING = re.compile(r"\*\*[^*]+\*\*:?\s*")
_ITEM = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s|\|)")
_RULE = re.compile(r"\s*(?:([-*_=])(?:\s*\1){2,}|\|[\s:|]*+-[\s:|-]*+)\s*")
_FENCE = re.compile(r"\s*(```|~~~)")
# "§ 12" is a citation.
_MARK = re.compile(r"(?<!\S)§(?!\S)(?! *\d)[ \t]*")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)*]*\s*$")
_WRAPPED_WIDTH = 60
_BELOW_HEADINGS = 10  # the depth of an unindented line


def split(text: str) -> list[NoteEntry]:
    """In order, without overlap. Only space, rules and `§` marks lie between them."""
    entries: list[NoteEntry] = []
    above: list[tuple[int, int]] = []  # the depth and place of each entry that is open to children
    start = len(text) - len(text.removeprefix("\ufeff"))
    if front := _FRONT_MATTER.match(text):
        above.append((0, 0))
        entries.append(NoteEntry(NoteEntryKind.FRONT_MATTER, *front.span(1), None))
        start = front.end()
    blocks = list(_blocks(text, start))
    for block in blocks:
        _read_block(text, block, entries, [*above], is_marked=len(blocks) > 1)
    return entries


def without(text: str, entries: Sequence[NoteEntry], gone: Collection[int]) -> str:
    """Each run of entries goes with the separator on one side of it. Every other character stays."""
    kept, position = [], 0
    for is_gone, run in groupby(range(len(entries)), gone.__contains__):
        if is_gone:
            first, *_, last = (places := list(run))[0], places[-1]
            start, end = entries[first].start, entries[last].end
            before = entries[first - 1].end if first else start
            after = entries[last + 1].start if last + 1 < len(entries) else end
            if first and (after == end or _weight(text[end:after]) > _weight(text[before:start])):
                start = before
            else:
                end = after
            kept.append(text[position:start])
            position = end
    return "".join([*kept, text[position:]])


def _weight(separator: str) -> tuple[bool, int]:
    return bool(separator.strip()), separator.count("\n")


def _blocks(text: str, start: int) -> Iterator[tuple[int, int]]:
    """A mark counts at the start of a line, or anywhere in a file of one line."""
    is_one_line = "\n" not in text.strip()
    for mark in _MARK.finditer(text, start):
        if is_one_line or mark.start() == start or text[mark.start() - 1] in "\r\n":
            yield start, start + len(text[start : mark.start()].rstrip())
            start = mark.end()
    yield start, len(text)


def _read_block(
    text: str, block: tuple[int, int], entries: list[NoteEntry], above: list[tuple[int, int]], *, is_marked: bool
) -> None:
    last: NoteEntry | None = None
    previous, fence = "", ""
    for match in _LINE.finditer(text, *block):
        line = match[0]
        if not line.strip() or (not fence and _RULE.fullmatch(line)):
            continue
        follows = last is not None and text.count("\n", last.end, match.start()) < 2
        heading = _HEADING.match(line)
        depth = _BELOW_HEADINGS + 2 * (len(line) - len(line.lstrip()))
        if heading or (not is_marked and _BOLD_HEADING.fullmatch(line)):
            kind, depth = NoteEntryKind.HEADING, len(heading[1]) if heading else _BELOW_HEADINGS - 2
        else:
            kind = NoteEntryKind.ITEM if is_marked or _ITEM.match(line) else NoteEntryKind.PROSE
        in_body = last is not None and last.kind is not NoteEntryKind.HEADING
        if last and (
            fence or (in_body and (is_marked or (kind is NoteEntryKind.PROSE and follows and _wraps(previous, line))))
        ):
            last.end = match.end()
        else:
            # A lead-in such as "Allergies:" holds the list right below it.
            is_lead_in = kind is NoteEntryKind.PROSE and line.rstrip("* ").endswith(":")
            ends_list = kind is NoteEntryKind.PROSE and not follows and depth == _BELOW_HEADINGS
            while above and above[-1][0] >= depth - (is_lead_in or ends_list):
                above.pop()
            entries.append(last := NoteEntry(kind, *match.span(), above[-1][1] if above else None))
            above.append((depth - is_lead_in, len(entries) - 1))
        if opening := _FENCE.match(line):
            fence = "" if fence == opening[1] else fence or opening[1]
        previous = line


def _wraps(previous: str, line: str) -> bool:
    """Whether the line carries on a sentence, where many files have one fact to a line."""
    if line[0].isspace() or _FENCE.match(line):
        return True
    return not _SENTENCE_END.search(previous) and len(previous) >= _WRAPPED_WIDTH
