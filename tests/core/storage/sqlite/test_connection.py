from pathlib import PurePosixPath, PureWindowsPath

import pytest

from ebbing.storage.sqlite.connection import sqlite_uri


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/data/a b?.ebbing"), "file:///data/a%20b%3F.ebbing"),
        (PureWindowsPath(r"C:\data\a.ebbing"), "file:///C:/data/a.ebbing"),
        (PureWindowsPath(r"\\server\share\a.ebbing"), "file:////server/share/a.ebbing"),
    ],
)
def test_sqlite_gets_no_host_name(path, uri):
    assert sqlite_uri(path) == uri
