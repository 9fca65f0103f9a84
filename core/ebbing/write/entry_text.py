"""The text that people read, search and correct for a framework's value, and the value that a correction gives."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from ebbing.model.checks import MAX_TEXT_BYTES
from ebbing.model.errors import InvalidInputError
from ebbing.write.entry_values import PARSERS, Place, container_of, to_json_value, with_opaque_data

_TEXT_KEYS = ("text", "content", "memory", "data", "fact", "output")
# Such as a picture, or a model's encrypted reasoning. The value keeps it; a person has no use for it in the text.
_ENCODED = re.compile(r"(?<![\w+/=-])[\w+/=-]{400,}", re.ASCII)
_PLACEHOLDER = re.compile(r"\([\d,]+ characters of data\)")
_LONGEST_LISTING = MAX_TEXT_BYTES // 5  # in characters, which have up to four bytes
_EMPTY = "(empty)"
_NEW_LABEL = re.compile(r"([\w.-]+): ")


class _Line(NamedTuple):
    """`label: said`. It runs over several lines if the string does."""

    label: str
    said: str


class _Leaf(NamedTuple):
    place: Place
    item: Any
    line: _Line


def text_of(value: Mapping[str, Any]) -> tuple[str, Place]:
    """The value's one text and where it is. With no one text, the whole value is listed, and the place is empty."""
    if place := _place_of_text(value):
        return container_of(value, place)[place[-1]], place
    listing = "\n".join(": ".join(leaf.line) for leaf in _leaves(value, [], "")) or _EMPTY
    return listing if len(listing) <= _LONGEST_LISTING else f"{listing[:_LONGEST_LISTING]}…", []


def corrected(value: dict[str, Any], listing: str) -> dict[str, Any]:
    """The value that an edit of its listing describes. What the edit does not touch stays exactly as it was."""
    leaves = list(_leaves(value, [], ""))
    if sum(len(": ".join(leaf.line)) + 1 for leaf in leaves) > _LONGEST_LISTING + 1:
        raise _unmapped("it is too long to be shown in full")
    lines = _parsed(listing, leaves)
    partners = _paired([leaf.line for leaf in leaves], lines)
    changes: dict[tuple[str | int, ...], list[Any]] = {tuple(leaf.place): [] for leaf in leaves}
    # A new line of a list goes beside the last one with its label, or else before the first.
    beside = {leaf.line.label: leaf for leaf in reversed(leaves)}
    added = []
    for index, line in enumerate(lines):
        if index in partners:
            leaf = beside[line.label] = leaves[partners[index]]
            changes[tuple(leaf.place)].append(_changed(leaf, line.said))
        elif line.label not in beside:
            added.append(line)
        elif isinstance((leaf := beside[line.label]).place[-1], int):
            changes[tuple(leaf.place)].append(_changed(leaf, line.said))
        else:
            raise _unmapped(f"{line.label!r} is no plain list, so it cannot have one more line")
    result: dict[str, Any] = _rebuilt(value, (), changes)
    for line in added:
        _add(result, line)
    return result


def _place_of_text(value: object) -> Place | None:
    if isinstance(value, str):
        fits = not to_json_value(value)[0] and len(value.encode()) <= MAX_TEXT_BYTES
        return [] if fits and with_opaque_data(value) is None and value.strip() else None
    steps: list[tuple[str | int, object]] = []
    if isinstance(value, Mapping):
        steps = [(key, value[key]) for key in _TEXT_KEYS if key in value]
    elif isinstance(value, list) and len(value) == 1:
        steps = [(0, value[0])]
    return next(([step, *inner] for step, item in steps if (inner := _place_of_text(item)) is not None), None)


def _leaves(value: object, place: Place, label: str) -> Iterator[_Leaf]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            name = " ".join(key.splitlines())
            yield from _leaves(item, [*place, key], f"{label}.{name}" if label else name)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _leaves(item, [*place, index], label)
    elif value is not None and value != "":
        yield _Leaf(place, value, _Line(label, _ENCODED.sub(_placeholder, str(to_json_value(value)[1]))))


def _placeholder(data: re.Match[str]) -> str:
    return f"({len(data[0]):,} characters of data)"


def _as_edited(text: str) -> str:
    """An editor changes these by itself, so they are no sign that a person did."""
    return re.sub("\r\n?|[\u2028\u2029]", "\n", text).replace("\xa0", " ")


def _parsed(listing: str, leaves: list[_Leaf]) -> list[_Line]:
    """A string's own later lines stay in it, even if they look like `label: said`."""
    labels = {_as_edited(leaf.line.label): leaf.line.label for leaf in leaves}
    inner: dict[str, set[str]] = defaultdict(set)
    for label, said in (leaf.line for leaf in leaves):
        inner[label].update(_as_edited(said).split("\n")[1:])
    found: list[tuple[str, list[str]]] = []
    whole = _whole_strings(leaves)
    rows, skip_to = [] if listing.strip() == _EMPTY else _as_edited(listing).strip("\n").split("\n"), 0
    for index, row in enumerate(rows):
        own = inner[found[-1][0]] if found else set()
        starts = (row[: colon.start()] for colon in re.finditer(":(?= |$)", row))
        known = max((start for start in starts if start in labels), key=len, default=None)
        new = None if own else _NEW_LABEL.match(row)
        # A row that also starts a value of its own belongs to a string only as far as that string is unchanged.
        is_inner = index < skip_to or (row in own and row not in whole)
        if not is_inner and (known is not None or new):
            label = new[1] if known is None and new else known or ""
            found.append((labels.get(label, label), [row[len(label) + 2 :]]))
            unchanged = (string for string in whole.get(row, ()) if rows[index : index + len(string)] == string)
            skip_to = index + max(map(len, unchanged), default=0)
        elif found:
            found[-1][1].append(row)
        else:
            raise _unmapped("each line must start with a key and a colon, as before")
    return [_Line(label, "\n".join(said)) for label, said in found]


def _whole_strings(leaves: list[_Leaf]) -> dict[str, list[list[str]]]:
    """Each value's rows, by the first of them."""
    whole = defaultdict(list)
    for line in {leaf.line for leaf in leaves}:
        rows = _as_edited(": ".join(line)).split("\n")
        whole[rows[0]].append(rows)
    return whole


def _paired(old: list[_Line], new: list[_Line]) -> dict[int, int]:
    """For each new line that continues an old one, the index of that."""
    indexes: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((old, new)):
        for index, line in enumerate(lines):
            indexes[line.label][side].append(index)
    pairs = {n: o for olds, news in indexes.values() if len(olds) == len(news) for o, n in zip(olds, news, strict=True)}
    if all(len(olds) == len(news) or not (olds and news) for olds, news in indexes.values()):
        return pairs
    # Where a label has lost or gained lines, the lines around them tell which.
    before, after = ([(line.label, _as_edited(line.said).strip()) for line in lines] for lines in (old, new))
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        free = defaultdict(list)
        for index in reversed(range(old_start, old_end)):
            free[old[index].label].append(index)
        for index in range(new_start, new_end):
            if index not in pairs and free[new[index].label]:
                pairs[index] = free[new[index].label].pop()
    return pairs


def _changed(leaf: _Leaf, said: str) -> object:
    """Of the type that it had."""
    if said.strip() == _as_edited(leaf.line.said).strip():
        return leaf.item
    parser, was = to_json_value(leaf.item)
    if isinstance(leaf.item, str):
        hidden = defaultdict(list)
        for data in reversed(list(_ENCODED.finditer(was))):
            hidden[_placeholder(data)].append(data[0])
        said = _PLACEHOLDER.sub(lambda mark: hidden[mark[0]].pop() if hidden[mark[0]] else mark[0], said)
        return PARSERS[parser](said) if parser else said
    try:
        item = PARSERS[parser](said.strip()) if parser else json.loads(said.lower())
    except (ValueError, LookupError, RecursionError):
        item = None
    if type(item) is int and isinstance(leaf.item, float):
        return float(said)
    if item is None or not (parser or type(item) in ((bool,) if isinstance(leaf.item, bool) else (int, float))):
        raise _unmapped(f"{leaf.line.label!r} must stay a value like {leaf.line.said[:60]}")
    return item


def _rebuilt(value: Any, place: tuple[str | int, ...], changes: Mapping[tuple[str | int, ...], list[Any]]) -> Any:
    def becomes(step: str | int, item: object) -> list[Any]:
        if (*place, step) in changes:
            return changes[(*place, step)]
        inner = _rebuilt(item, (*place, step), changes)
        return [] if isinstance(step, int) and item and not inner else [inner]  # a list's emptied member goes

    if isinstance(value, dict):
        return {key: new for key, item in value.items() for new in becomes(key, item)}
    if isinstance(value, list | tuple):
        return type(value)(new for index, item in enumerate(value) for new in becomes(index, item))
    return value


def _add(value: Any, line: _Line) -> None:
    """A key that had no line: it is new, or was empty."""
    *folders, key = [line.label] if line.label in value else line.label.split(".")
    for folder in folders:
        value = value.setdefault(folder, {}) if isinstance(value, dict) else None
    if not isinstance(value, dict) or not (isinstance(value.get(key), list) or value.get(key) in (None, "")):
        raise _unmapped(f"it is not clear where {line.label!r} belongs")
    value[key] = [*value[key], line.said] if isinstance(value.get(key), list) else line.said


def _unmapped(why: str) -> InvalidInputError:
    return InvalidInputError(f"This memory is a program's structured value, and the edit does not fit it: {why}.")
