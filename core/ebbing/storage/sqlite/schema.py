"""The tables, as migrations. A step that has shipped is never edited; a change is a new step."""

import sqlite3
from contextlib import closing
from functools import cache

from ebbing.model.enums import Action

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

# Recall's tables are unsigned: they order and explain what is recalled, and admit nothing.
# Vectors are numbered as they arrive, so that a process can fetch just those it lacks.
# An approval's number is that of the event that signs it.
_FORMAT_2 = f"""
CREATE TABLE papers (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL
) STRICT;
CREATE INDEX events_of_papers ON events (action)
    WHERE action BETWEEN {Action.REQUEST_ENTERED:d} AND {Action.EXPORTED:d};
CREATE TABLE carried_ledger (text TEXT NOT NULL) STRICT;
CREATE TABLE stubs (
    number INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, scope TEXT NOT NULL, run TEXT NOT NULL,
    request TEXT NOT NULL, subjects TEXT NOT NULL, parents TEXT NOT NULL, salt BLOB NOT NULL,
    rejection BLOB NOT NULL, fingerprint BLOB NOT NULL
) STRICT;
CREATE INDEX stubs_with_parents ON stubs (id, parents) WHERE parents != '[]';
CREATE INDEX stubs_by_rejection ON stubs (rejection) WHERE rejection != x'';
CREATE INDEX stubs_by_fingerprint ON stubs (fingerprint) WHERE fingerprint != x'';
CREATE INDEX memories_by_scope ON memories (scope);
CREATE INDEX events_that_delete ON events (seq) WHERE action IN ({Action.ERASURE:d}, {Action.SWEEP:d});
CREATE TABLE embedding_model (number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, probe BLOB NOT NULL) STRICT;
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT, memory INTEGER NOT NULL UNIQUE, revision INTEGER NOT NULL,
    model INTEGER NOT NULL, vector BLOB NOT NULL
) STRICT;
CREATE TABLE associations (
    memory INTEGER NOT NULL, other INTEGER NOT NULL, times INTEGER NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, PRIMARY KEY (memory, other)
) STRICT, WITHOUT ROWID;
CREATE TABLE recalls (
    number INTEGER PRIMARY KEY, scope TEXT NOT NULL, run TEXT NOT NULL, request TEXT NOT NULL, memories TEXT NOT NULL,
    at INTEGER NOT NULL, agent TEXT NOT NULL, query TEXT NOT NULL, as_context INTEGER NOT NULL, scores BLOB NOT NULL
) STRICT;
CREATE TABLE approvals (
    number INTEGER PRIMARY KEY, at INTEGER NOT NULL, scope TEXT NOT NULL, run TEXT NOT NULL, request TEXT NOT NULL,
    memories TEXT NOT NULL, agent TEXT NOT NULL, action TEXT NOT NULL, arguments TEXT NOT NULL,
    mentions TEXT NOT NULL, why TEXT NOT NULL, salt BLOB NOT NULL, key INTEGER NOT NULL, call BLOB NOT NULL,
    used INTEGER NOT NULL
) STRICT;
CREATE INDEX approvals_unused ON approvals (at) WHERE used = 0;
CREATE TABLE entry_vectors (memory INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT
"""

# The claims and the counts of repeated recalls are unsigned, and admit nothing. A checkpoint is signed by the owner.
_FORMAT_3 = """
CREATE TABLE claims (
    memory INTEGER PRIMARY KEY, statement BLOB NOT NULL, subjects BLOB NOT NULL, question BLOB NOT NULL,
    rank INTEGER NOT NULL
) STRICT;
CREATE INDEX claims_by_statement ON claims (statement, subjects);
CREATE INDEX claims_rejected ON claims (statement) WHERE rank = 0;
CREATE INDEX claims_by_question ON claims (question, rank) WHERE question != x'';
CREATE TABLE claims_indexed (seq INTEGER NOT NULL, mac BLOB NOT NULL) STRICT;
CREATE TABLE checkpoint (decision INTEGER NOT NULL, key TEXT NOT NULL, signature BLOB NOT NULL) STRICT;
CREATE TABLE repeat_recalls (
    memory INTEGER NOT NULL, hour INTEGER NOT NULL, total INTEGER NOT NULL, PRIMARY KEY (memory, hour)
) STRICT, WITHOUT ROWID;
CREATE INDEX subjects_by_name ON subjects (subject COLLATE NOCASE);
CREATE INDEX memories_imported ON memories (scope) WHERE length(fingerprint) = 16;
CREATE INDEX entries_by_likeness ON memories (likeness, fingerprint) WHERE length(fingerprint) > 16;
CREATE INDEX entries_current ON memories (fingerprint, expires)
    WHERE length(fingerprint) > 16 AND instr(tally, '"superseded_by"') = 0
"""
_STEPS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
FORMAT_VERSION = len(_STEPS)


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
