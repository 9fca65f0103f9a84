"""Paths as SQLite wants them."""

from pathlib import PurePath


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host name, so a Windows share's goes in the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)
