"""Narrowing down where a person may be named."""

from collections.abc import Iterator
from sqlite3 import Connection

from ebbing.model.names import Name
from ebbing.storage import search
from ebbing.storage.queries import integers

_WORDS_ENOUGH = 20


def candidates(connection: Connection, name: Name) -> set[int]:
    """Includes every memory that is tagged with the name or mentions it."""
    found = {n for tag in (name.given, name.given.strip()) for n in search.with_property(connection, "subject", tag)}
    if forms := name.unspaced_forms:
        anywhere = " OR ".join("instr(joined, ?)" for _ in forms)
        # The OFFSET keeps SQLite from joining the words again for each form.
        query = f"""SELECT id FROM (SELECT id, replace(c0 || c1 || c2, ' ', '') AS joined FROM search_content
                                    LIMIT -1 OFFSET 0) WHERE {anywhere}"""
        found.update(integers(connection, query, *forms))
    elif name.word_starts:
        found.update(search.with_words_starting(connection, name.word_starts[:_WORDS_ENOUGH]))
    return found


def with_words(connection: Connection, words: list[str], scope: str | None) -> set[int]:
    """The memories whose present text has these folded words in a row."""
    phrase = " ".join(words)
    query = """SELECT m.number FROM search CROSS JOIN memories m ON m.number = search.rowid
               WHERE search MATCH ?1 AND instr(search.text, ?2)
                     AND (?3 IS NULL OR scope = (SELECT number FROM labels WHERE text = ?3))"""
    return set(integers(connection, query, f'text : "{phrase}"', f" {phrase} ", scope))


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
