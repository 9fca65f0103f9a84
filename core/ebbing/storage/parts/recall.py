"""Tables for recall. None is signed: they order and explain what is recalled, and admit nothing."""

from ebbing.model.terms import Action

# Vectors are numbered as they arrive, so that a process can fetch just those it lacks.
TABLES = f"""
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
) STRICT
"""
