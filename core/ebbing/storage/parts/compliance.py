"""Tables for compliance."""

TABLES = """
CREATE TABLE papers (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL
) STRICT;
CREATE INDEX events_of_papers ON events (action) WHERE action BETWEEN 70 AND 72;
CREATE TABLE carried_ledger (text TEXT NOT NULL) STRICT
"""
