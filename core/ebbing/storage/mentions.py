"""Narrowing down where a person may be named."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from sqlite3 import Connection

from ebbing.model.names import Name
from ebbing.storage import search
from ebbing.storage.queries import AMONG, batches, integers, listed

_WORDS_ENOUGH = 20
_FEW_WORDS = 8
_AT_ONCE = 1_000
_TEXTS = """SELECT group_concat(id, ' '),
                   group_concat(iif(length(c0 || c1 || c2) < 2000, c0 || c1 || c2, '*'), char(10))
            FROM search_content WHERE id"""


def candidates(connection: Connection, name: Name) -> set[int]:
    """Includes every memory that is tagged with the name or mentions it, unless its letters are escaped."""
    found = {n for tag in {name.given, name.given.strip()} for n in search.with_property(connection, "subject", tag)}
    if forms := name.unspaced_forms:
        anywhere = " OR ".join("instr(joined, ?)" for _ in forms)
        # The OFFSET keeps SQLite from joining the words again for each form.
        query = f"""SELECT id FROM (SELECT id, replace(c0 || c1 || c2, ' ', '') AS joined FROM search_content
                                    LIMIT -1 OFFSET 0) WHERE {anywhere}"""
        found.update(integers(connection, query, *forms))
    elif pieces := sorted(name.pieces, key=len, reverse=True)[:_WORDS_ENOUGH]:
        each = (f"(instr(c0, ?{n}) OR instr(c1, ?{n}) OR instr(c2, ?{n}))" for n in range(1, len(pieces) + 1))
        found.update(integers(connection, f"SELECT id FROM search_content WHERE {' AND '.join(each)}", *pieces))
    return found


def with_words(
    connection: Connection, beginnings: Iterable[str], accept: Callable[[str], bool], among: Iterable[int] | None = None
) -> set[int]:
    """The memories with a word, in any revision, field or tag, that starts with one of these patterns and is accepted.

    Texts are searched a thousand at a time, since a Python object for each row would cost more than the search.
    """
    starting, is_accepted = re.compile(f" ((?:{'|'.join(beginnings)})\\S*)"), lru_cache(1 << 16)(accept)
    found = set[int]()
    for numbers, joined in _indexed_texts(connection, among):
        if accepted := set(filter(is_accepted, set(starting.findall(joined)))):
            rows: Iterable[tuple[str, str]] = zip(numbers.split(), joined.split("\n"), strict=True)
            if len(accepted) <= _FEW_WORDS:
                rows = ((number, text) for number, text in rows if any(map(text.__contains__, accepted)))
            found.update(int(number) for number, text in rows if not accepted.isdisjoint(starting.findall(text)))
    return found


def _indexed_texts(connection: Connection, among: Iterable[int] | None) -> Iterator[tuple[str, str]]:
    """Numbers with spaces between them, and their words with a line each. A long text comes alone."""
    if among is None:
        (last,) = connection.execute("SELECT coalesce(max(id), 0) FROM search_content").fetchone()
        chosen: Iterable[tuple[str, Sequence[object]]] = (
            ("BETWEEN ? AND ?", (first, first + _AT_ONCE - 1)) for first in range(1, last + 1, _AT_ONCE)
        )
    else:
        chosen = ((AMONG, [listed(some)]) for some in batches(sorted(among)))
    for condition, parameters in chosen:
        numbers, joined = connection.execute(f"{_TEXTS} {condition}", parameters).fetchone()
        if not numbers:
            continue
        yield numbers, joined
        for number, text in zip(numbers.split(), joined.split("\n"), strict=True) if "*" in joined else ():
            if "*" in text:
                query = "SELECT c0 || c1 || c2 FROM search_content WHERE id = ?"
                yield number, connection.execute(query, [int(number)]).fetchone()[0]


def in_runs(connection: Connection, runs: Collection[str]) -> dict[tuple[str, str], list[int]]:
    """By scope and run, oldest first."""
    query = """SELECT (SELECT text FROM labels WHERE labels.number = scope), run, number FROM memories
               WHERE run IN (SELECT value FROM json_each(?)) ORDER BY number"""
    found = defaultdict(list)
    for scope, run, number in connection.execute(query, [json.dumps(list(runs))]) if runs else ():
        found[scope, run].append(number)
    return found


def tagged(connection: Connection, tags: Collection[str]) -> list[int]:
    query = "SELECT memory FROM subjects WHERE subject IN (SELECT value FROM json_each(?))"
    return integers(connection, query, json.dumps(list(tags))) if tags else []


def subjects(connection: Connection) -> list[str]:
    return [subject for (subject,) in connection.execute("SELECT DISTINCT subject FROM subjects")]


def tags(connection: Connection) -> Iterator[str]:
    """Every scope, request, run and source name."""
    query = """SELECT text FROM labels UNION SELECT request FROM memories UNION SELECT run FROM memories
               UNION SELECT name FROM sources UNION SELECT request FROM stubs UNION SELECT run FROM stubs
               UNION SELECT scope FROM stubs"""
    return (tag for (tag,) in connection.execute(query))


def numbers_written_since(connection: Connection, number: int) -> list[int]:
    return integers(connection, "SELECT number FROM memories WHERE number > ? ORDER BY number", number)


def numbers_created_since(connection: Connection, moment: int) -> list[int]:
    return integers(connection, "SELECT number FROM memories WHERE created > ? ORDER BY number", moment)
