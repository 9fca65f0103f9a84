"""Tables for compliance."""

TABLES = """
CREATE TABLE papers (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL
) STRICT;
CREATE TABLE carried_ledger (text TEXT NOT NULL) STRICT
"""
