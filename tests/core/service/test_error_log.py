import sqlite3
from contextlib import closing

from ebbing.service.error_log import log_file, log_unexpected

SECRET = "Ana is allergic to peanuts"


def failure():
    try:
        try:
            with closing(sqlite3.connect(":memory:")) as connection:
                connection.execute(f'SELECT * FROM "{SECRET}"')
        except sqlite3.Error as error:
            error.add_note(SECRET)
            raise ExceptionGroup(SECRET, [KeyError(SECRET), FileNotFoundError(2, SECRET, SECRET)]) from error
    except ExceptionGroup as group:
        return group


def test_the_log_says_where_an_error_arose_and_nothing_of_what_it_said():
    logged = log_unexpected(failure())
    text = log_file().read_text(encoding="utf-8")
    assert text.strip() == logged.details
    for part in ("ExceptionGroup", "KeyError", "(ENOENT)", "sqlite3.OperationalError (SQLITE_ERROR)", "in failure"):
        assert part in text
    assert "Ana" not in text + logged.summary
    assert str(log_file()) in logged.summary


def test_a_long_log_drops_its_oldest_entries_whole(home):
    home.mkdir()
    log_file().write_text("".join(f"entry {number}\n  a frame\n\n" for number in range(20_000)))
    log_unexpected(ValueError())
    text = log_file().read_text(encoding="utf-8")
    assert (text.startswith("entry 1"), "entry 19999" in text, len(text) < 110_000) == (True, True, True)
    assert text.endswith("builtins.ValueError\n\n")


def test_a_log_that_cannot_be_written_is_said_so(home):
    home.write_text("a file where the folder should be")
    logged = log_unexpected(ValueError())
    assert "could not be saved" in logged.summary
    assert "ValueError" in logged.details
