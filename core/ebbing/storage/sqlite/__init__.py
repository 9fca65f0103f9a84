"""The SQLite back end: connections, locks, the schema, and the bytes of the file."""
