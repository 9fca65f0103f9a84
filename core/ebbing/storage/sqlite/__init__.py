"""The SQLite back end: a store in one file."""

from sqlite3 import sqlite_version

__all__ = ["sqlite_version"]
