"""Tables for approvals, and for the vectors that a framework stores with its entries."""

# An approval's number is that of the event that signs it.
TABLES = """
CREATE TABLE approvals (
    number INTEGER PRIMARY KEY, at INTEGER NOT NULL, scope TEXT NOT NULL, run TEXT NOT NULL, request TEXT NOT NULL,
    memories TEXT NOT NULL, agent TEXT NOT NULL, action TEXT NOT NULL, arguments TEXT NOT NULL,
    mentions TEXT NOT NULL, why TEXT NOT NULL, salt BLOB NOT NULL, key INTEGER NOT NULL, call BLOB NOT NULL,
    used INTEGER NOT NULL
) STRICT;
CREATE INDEX approvals_unused ON approvals (at) WHERE used = 0;
CREATE TABLE entry_vectors (memory INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT
"""
