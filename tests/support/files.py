"""Looking at a store's file from outside, with nothing of Ebbing's."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples"


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, parameters).fetchall()


def sql_script(path, script):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(script)


def contents(folder):
    """Every file's bytes. Reading a database drops this process's locks on it, so share it with no other process."""
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def files_holding(folder, text):
    """Only the last 12 bytes are sought, because the search index drops the start that words share."""
    tail = text.encode()[-12:].lower()
    return [file.name for file, raw in contents(folder).items() if tail in raw.lower()]


def sample(name, folder):
    """A private copy of a sample store."""
    (file,) = (file for file in (SAMPLES / name).iterdir() if file.name != "expected.json")
    return Path(shutil.copy(file, folder))


def open_and_close_all(folder):
    """As a file dialog or a backup routine does. On POSIX it drops the process's locks on those files."""
    for file in folder.glob("*.ebbing*"):
        with suppress(FileNotFoundError):
            os.close(os.open(file, os.O_RDONLY))
