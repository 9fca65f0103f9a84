"""The tables, as migrations. A step that has shipped is never edited; a change is a new step."""

import sqlite3
from contextlib import closing
from functools import cache

from ebbing.storage.parts import approvals, compliance, forgetting, recall

APPLICATION_ID = 0x45424247  # "EBBG"

# `memories` holds no long text, so the window can read a million rows of it into arrays.
# Numbers are never reused (AUTOINCREMENT), because events outlive the rows they name.
_FORMAT_1 = f"""
CREATE TABLE store (id TEXT NOT NULL) STRICT;
CREATE TABLE labels (
    number INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE,
    key INTEGER NOT NULL, mac BLOB NOT NULL
) STRICT;
CREATE TABLE memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE,
    scope INTEGER NOT NULL, kind INTEGER NOT NULL, trusted INTEGER NOT NULL,
    created INTEGER NOT NULL, expires INTEGER NOT NULL, run TEXT NOT NULL, request TEXT NOT NULL,
    importance REAL NOT NULL, keep INTEGER NOT NULL, touched INTEGER NOT NULL, recalls INTEGER NOT NULL,
    tally TEXT NOT NULL, likeness BLOB NOT NULL, salt BLOB NOT NULL, fingerprint BLOB NOT NULL
) STRICT;
CREATE INDEX memories_by_fingerprint ON memories (fingerprint) WHERE fingerprint != x'';
CREATE INDEX memories_by_likeness ON memories (likeness);
CREATE TABLE revisions (
    memory INTEGER NOT NULL, number INTEGER NOT NULL, at INTEGER NOT NULL,
    author TEXT NOT NULL, text TEXT NOT NULL, fields TEXT NOT NULL,
    flags TEXT NOT NULL, quarantine TEXT NOT NULL, PRIMARY KEY (memory, number)
) STRICT, WITHOUT ROWID;
CREATE TABLE subjects (
    memory INTEGER NOT NULL, subject TEXT NOT NULL, PRIMARY KEY (memory, subject)
) STRICT, WITHOUT ROWID;
CREATE TABLE links (
    memory INTEGER NOT NULL, link INTEGER NOT NULL, other_id INTEGER NOT NULL, PRIMARY KEY (memory, link, other_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_other ON links (other_id);
CREATE TABLE sources (
    number INTEGER PRIMARY KEY AUTOINCREMENT, scope INTEGER NOT NULL, name TEXT NOT NULL,
    salt BLOB NOT NULL, UNIQUE (scope, name)
) STRICT;
CREATE TABLE source_versions (
    number INTEGER PRIMARY KEY, source INTEGER NOT NULL, at INTEGER NOT NULL,
    version TEXT NOT NULL, text TEXT NOT NULL, link TEXT NOT NULL
) STRICT;
CREATE INDEX source_versions_by_source ON source_versions (source, version);
CREATE TABLE pins (
    memory INTEGER NOT NULL, revision INTEGER NOT NULL, source INTEGER NOT NULL, version TEXT NOT NULL,
    PRIMARY KEY (memory, revision, source)
) STRICT, WITHOUT ROWID;
CREATE INDEX pins_by_source ON pins (source);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, action INTEGER NOT NULL,
    memory INTEGER NOT NULL, memory_id INTEGER NOT NULL, source INTEGER NOT NULL,
    decision INTEGER NOT NULL, actor INTEGER NOT NULL, marks INTEGER NOT NULL, value REAL NOT NULL,
    key INTEGER NOT NULL, digest BLOB NOT NULL, previous BLOB NOT NULL, mac BLOB NOT NULL
) STRICT;
CREATE INDEX events_by_memory ON events (memory);
CREATE INDEX events_by_source ON events (source) WHERE source != 0;
CREATE INDEX events_with_decision ON events (memory) WHERE decision != 0;
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, action INTEGER NOT NULL,
    memory_id INTEGER NOT NULL, revision INTEGER NOT NULL, commitment BLOB NOT NULL,
    detail TEXT NOT NULL, note_digest BLOB NOT NULL,
    key TEXT NOT NULL, previous BLOB NOT NULL, signature BLOB NOT NULL
) STRICT;
CREATE TABLE notes (
    decision INTEGER PRIMARY KEY, salt BLOB NOT NULL, reviewer TEXT NOT NULL, reason TEXT NOT NULL
) STRICT;
CREATE TABLE policies (decision INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;
CREATE TABLE receipts (decision INTEGER PRIMARY KEY, document TEXT NOT NULL) STRICT;
CREATE VIRTUAL TABLE search USING fts5(
    text, fields, rest UNINDEXED,
    tokenize = "porter unicode61 remove_diacritics 0 categories 'L* N* Co M*'"
);
PRAGMA application_id = {APPLICATION_ID}
"""

_FORMAT_2 = ";".join(part.TABLES for part in (compliance, forgetting, recall, approvals) if part.TABLES)
_STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT_VERSION = len(_STEPS)

# Tables with a `memory` column, whose rows live and die with that memory.
MEMORY_PARTS = ("revisions", "subjects", "links", "pins", "vectors", "associations", "entry_vectors")


def migrate(connection: sqlite3.Connection) -> None:
    """Apply the missing steps, inside the caller's transaction."""
    # Imported here because it takes longer than all the rest of opening an up-to-date store.
    from sqlite_utils import Database, Migrations

    migrations = Migrations("ebbing")
    for version, script in enumerate(_STEPS, 1):

        def step(database: Database, script: str = script, version: int = version) -> None:
            for statement in (*script.split(";"), f"PRAGMA user_version = {version}"):
                database.execute(statement)

        migrations(name=f"format_{version}")(step)
    migrations.apply(Database(connection, execute_plugins=False))


def stand_in_for_missing_tables(connection: sqlite3.Connection, version: int) -> None:
    """A read-only file cannot be migrated, so its readers get empty tables in memory."""
    for statement in ";".join(_STEPS[version:]).split(";"):
        if statement.lstrip().startswith("CREATE TABLE"):
            connection.execute(statement.replace("CREATE TABLE", "CREATE TEMP TABLE IF NOT EXISTS", 1))


def changed_objects(connection: sqlite3.Connection) -> list[str]:
    """Tables, indexes, views and triggers that differ from what the migrations make."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    return sorted({name for name, _ in _objects(connection) ^ _expected_objects(version)})


@cache
def _expected_objects(version: int) -> frozenset[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:")) as connection:
        for script in _STEPS[:version]:
            connection.executescript(script)
        return _objects(connection)


def _objects(connection: sqlite3.Connection) -> frozenset[tuple[str, str]]:
    # SQLite, FTS5 and sqlite-utils word their own tables differently from one version to the next.
    return frozenset(
        connection.execute(
            """SELECT name, sql FROM sqlite_schema WHERE type IN ('trigger', 'view') OR NOT (
                name GLOB 'sqlite_*' OR tbl_name GLOB 'search_*' OR tbl_name = '_sqlite_migrations')"""
        )
    )
