"""Tables for forgetting."""

TABLES = """
CREATE TABLE stubs (
    number INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, scope TEXT NOT NULL, run TEXT NOT NULL,
    request TEXT NOT NULL, subjects TEXT NOT NULL, parents TEXT NOT NULL, salt BLOB NOT NULL,
    rejection BLOB NOT NULL, fingerprint BLOB NOT NULL
) STRICT;
CREATE INDEX stubs_by_rejection ON stubs (rejection) WHERE rejection != x'';
CREATE INDEX stubs_by_fingerprint ON stubs (fingerprint) WHERE fingerprint != x''
"""
