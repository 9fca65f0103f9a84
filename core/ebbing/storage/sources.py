"""Sources and their versions."""

from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection

from ebbing.model.records import Source, SourceVersion
from ebbing.storage.sql import AMONG, integers, listed


def find(connection: Connection, scope: int, name: str) -> int | None:
    found = integers(connection, "SELECT number FROM sources WHERE scope = ? AND name = ?", scope, name)
    return next(iter(found), None)


def numbers(connection: Connection) -> list[int]:
    return integers(connection, "SELECT number FROM sources")


def load(connection: Connection, wanted: Iterable[int]) -> dict[int, Source]:
    among = [listed(wanted)]
    versions = defaultdict(list)
    for source, *version in connection.execute(
        f"SELECT source, at, version, text, link FROM source_versions WHERE source {AMONG} ORDER BY number",
        among,
    ):
        versions[source].append(SourceVersion(*version))
    rows = connection.execute(
        f"""SELECT s.number, coalesce(text, ''), name, salt
            FROM sources s LEFT JOIN labels ON labels.number = scope WHERE s.number {AMONG}""",
        among,
    )
    return {number: Source(number, scope, name, salt, tuple(versions[number])) for number, scope, name, salt in rows}


def save(connection: Connection, source: Source, scope: int) -> None:
    delete(connection, [source.number])
    connection.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", (source.number, scope, source.name, source.salt))
    for version in source.versions:
        add_version(connection, source.number, version)


def add_version(connection: Connection, source: int, version: SourceVersion) -> None:
    connection.execute("INSERT INTO source_versions VALUES (NULL, ?, ?, ?, ?, ?)", (source, *version))


def delete(connection: Connection, doomed: Iterable[int]) -> None:
    among = [listed(doomed)]
    connection.execute(f"DELETE FROM source_versions WHERE source {AMONG}", among)
    connection.execute(f"DELETE FROM sources WHERE number {AMONG}", among)


def pinned_by(connection: Connection, source: int) -> list[int]:
    return integers(connection, "SELECT DISTINCT memory FROM pins WHERE source = ?", source)


def with_stray_versions(connection: Connection) -> list[int]:
    query = "SELECT DISTINCT source FROM source_versions WHERE source NOT IN (SELECT number FROM sources)"
    return integers(connection, query)
