"""Rewriting the file, and zeroing a large one behind SQLite's back, must reach every copy and change no row."""

import random
import re
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest

from ebbing.model.errors import StoreFileError
from ebbing.storage.sqlite import pages, scrub
from ebbing.storage.sqlite.connection import failure
from ebbing.storage.sqlite.database import SqliteDatabase, create_file
from ebbing.storage.sqlite.zero_fill import zero_unused_space
from support.files import files_holding

ROWS = "SELECT * FROM revisions ORDER BY memory"


@pytest.fixture
def database(path):
    create_file(path, "0" * 32)
    with closing(SqliteDatabase(path)) as opened:
        yield opened


@pytest.fixture
def large(monkeypatch):
    """Any store counts as too large to rewrite."""
    monkeypatch.setattr(scrub, "REWRITE_UP_TO_BYTES", 0)


def tag(number):
    return f"<{number:05}>"  # shorter than the byte search can see


def fill(database, seed=0, count=3_000):
    """Rows in random order move between pages often. Some that left a copy are then deleted; returns those."""
    chance = random.Random(seed)
    with database.write_connection() as connection:
        for number in chance.sample(range(count), count):
            text = tag(number) + "x" * chance.choice([5, 40, 90, 200, 200, 6_000 if number % 50 == 1 else 0])
            connection.execute("INSERT INTO revisions VALUES (?, 1, 0, '', ?, '', '', '')", (number, text))
    deleted = [51, *with_copies(database)[::2]]
    with database.write_connection() as connection:
        connection.executemany("DELETE FROM revisions WHERE memory = ?", zip(deleted))
    return deleted


def tags_in_the_file(database):
    assert database.scrubber.truncate_log()
    return Counter(map(int, re.findall(rb"<(\d{5})>", database.raw.read(0, database.raw.size()))))


def with_copies(database):
    return [number for number, count in tags_in_the_file(database).items() if count > 1]


def still_there(database, numbers):
    return sorted(tags_in_the_file(database).keys() & set(numbers))


def rows_of(database):
    with database.read_connection() as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute(ROWS).fetchall()


def outside(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement).fetchall()


def test_a_rewrite_takes_the_copies_and_keeps_every_row_with_its_number(database):
    deleted = fill(database)
    with database.write_connection() as connection:
        connection.executemany("INSERT INTO labels VALUES (?, ?, 1, x'')", [(3, "three"), (9, "nine")])
    before = rows_of(database)
    assert still_there(database, deleted)
    assert database.scrubber.clear_unused_space() is None
    assert (still_there(database, deleted), rows_of(database)) == ([], before)
    with database.read_connection() as connection:
        assert connection.execute("SELECT rowid FROM labels ORDER BY rowid").fetchall() == [(3,), (9,)]


def test_only_tables_whose_rows_nothing_refers_to_can_be_renumbered_by_a_rewrite(database):
    query = """SELECT name FROM sqlite_schema AS each WHERE type = 'table' AND rootpage > 0
               AND NOT EXISTS (SELECT 1 FROM pragma_table_list(each.name) WHERE wr)
               AND (SELECT group_concat(type) FROM pragma_table_info(each.name) WHERE pk) IS NOT 'INTEGER'"""
    with database.read_connection() as connection:
        keyless = {name for (name,) in connection.execute(query)}
    assert keyless == {"store", "carried_ledger", "claims_indexed", "checkpoint", "sqlite_sequence"}


def test_the_limit_is_on_what_stays_so_a_file_that_is_mostly_free_shrinks(path, database, monkeypatch):
    fill(database)
    database.scrubber.truncate_log()
    monkeypatch.setattr(scrub, "REWRITE_UP_TO_BYTES", limit := path.stat().st_size // 2)
    assert database.scrubber.clear_unused_space() > 0
    outside(path, "PRAGMA secure_delete = ON", "DELETE FROM revisions WHERE memory > 100")
    assert database.scrubber.clear_unused_space() is None
    assert not still_there(database, range(101, 3_000))
    assert path.stat().st_size < limit


def test_an_ordinary_rewrite_keeps_its_working_copy_in_memory(database):
    statements = []
    with database.writer() as connection:
        connection.set_trace_callback(statements.append)
    database.scrubber.clear_unused_space()
    assert statements[statements.index("VACUUM") - 1] == "PRAGMA temp_store = MEMORY"


def test_a_reader_keeps_its_view_through_a_rewrite(database):
    fill(database)
    with database.read_connection() as reader:
        before = reader.execute(ROWS).fetchall()
        with database.write_connection() as connection:
            connection.execute("DELETE FROM revisions WHERE memory > 100")
        assert database.scrubber.clear_unused_space() is None
        assert reader.execute(ROWS).fetchall() == before


def test_without_room_for_a_rewrite_the_file_is_zeroed(path, database, monkeypatch):
    def full(*_):
        raise failure(path, sqlite3.SQLITE_FULL)

    deleted, before = fill(database), rows_of(database)
    with monkeypatch.context() as patch:
        patch.setattr(scrub, "patiently", full)
        with pytest.raises(StoreFileError, match="disk is full"):
            database.scrubber.clear_unused_space(rewrite=True)
        assert database.scrubber.clear_unused_space() > 0
    assert (still_there(database, deleted), rows_of(database)) == ([], before)


@pytest.mark.parametrize("seed", range(4))
def test_copies_that_secure_delete_leaves_go_and_every_row_stays(database, seed):
    deleted = fill(database, seed)
    before = rows_of(database)
    assert still_there(database, deleted)
    assert zero_unused_space(database, 1) > 0
    assert not still_there(database, deleted)
    assert rows_of(database) == before
    assert zero_unused_space(database, 1) == 0


@pytest.mark.parametrize("size", [512, 65_536])
def test_any_page_size_will_do(path, size):
    create_file(path, "0" * 32)
    outside(path, "PRAGMA journal_mode = DELETE", f"PRAGMA page_size = {size}", "VACUUM", "PRAGMA journal_mode = WAL")
    with closing(SqliteDatabase(path)) as database:
        deleted, before = fill(database), rows_of(database)
        assert zero_unused_space(database, 1) > 0
        assert (still_there(database, deleted), rows_of(database)) == ([], before)


@pytest.mark.parametrize("whose", ["own", "another"])
@pytest.mark.parametrize("limit", [0, scrub.REWRITE_UP_TO_BYTES], ids=["zeroed", "rewritten"])
def test_no_connection_writes_back_a_page_as_it_had_cached_it(path, database, whose, limit, monkeypatch):
    monkeypatch.setattr(scrub, "REWRITE_UP_TO_BYTES", limit)
    deleted = fill(database)
    with closing(SqliteDatabase(path)) as another:
        writer = database if whose == "own" else another
        with writer.writer() as connection:
            connection.execute(ROWS).fetchall()
        assert (database.scrubber.clear_unused_space() is None) == bool(limit)
        with writer.write_connection() as connection:
            connection.execute("UPDATE revisions SET at = 1")
    assert not still_there(database, deleted)


def test_nobody_can_write_meanwhile(path, database):
    with database.at_rest(1) as is_at_rest, closing(sqlite3.connect(path, timeout=0)) as other:
        assert is_at_rest
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            other.execute("BEGIN IMMEDIATE")


def test_it_gives_way_to_a_reader_of_an_earlier_state(database):
    fill(database)
    with database.read_connection() as reader:
        before = reader.execute(ROWS).fetchall()
        with database.write_connection() as connection:
            connection.execute("UPDATE revisions SET at = 1")
        assert zero_unused_space(database, 0) is None
        assert reader.execute(ROWS).fetchall() == before


@pytest.mark.parametrize(
    "statements",
    [
        ["PRAGMA secure_delete = OFF", "DELETE FROM revisions WHERE memory % 100 = 7"],
        ["PRAGMA secure_delete = OFF", "DELETE FROM revisions WHERE memory < 300"],
        ["PRAGMA auto_vacuum = FULL", "VACUUM"],
    ],
    ids=["a careless delete", "careless deletes of whole pages", "pointer maps"],
)
def test_a_file_that_zeroing_does_not_suit_is_rewritten(path, database, large, statements):
    fill(database)
    outside(path, *statements)
    kept = {row[0] for row in rows_of(database)}
    assert database.scrubber.clear_unused_space() is None
    assert not still_there(database, set(range(3_000)) - kept)
    with database.read_connection() as connection:
        assert connection.execute("PRAGMA freelist_count").fetchone() == (0,)


@pytest.mark.parametrize("page_size", [512, 4_096, 65_536])
def test_long_values_of_every_length_need_no_rewrite(path, page_size):
    create_file(path, "0" * 32)
    outside(path, "PRAGMA journal_mode = DELETE", f"PRAGMA page_size = {page_size}", "VACUUM")
    outside(path, "PRAGMA journal_mode = WAL")
    near = [page_size // 4 - 30, page_size - 40, page_size * 9 // 8, 2 * page_size + page_size // 4 - 30]
    lengths = [middle + step for middle in near for step in range(-30, 30)]
    with closing(SqliteDatabase(path)) as database:
        with database.write_connection() as connection:
            for number, length in enumerate(lengths):
                connection.execute("INSERT INTO revisions VALUES (?, 1, 0, '', ?, '', '', '')", (number, "x" * length))
                connection.execute("INSERT INTO vectors VALUES (?1, ?1, 1, 1, ?2)", (number - 7**22, b"x" * length))
        assert zero_unused_space(database, 1) is not None


@pytest.mark.parametrize("table", ["revisions", "vectors"])
@pytest.mark.parametrize("past_its_end", [0, 40])
def test_a_byte_past_the_end_of_a_long_value_has_the_file_rewritten(database, table, past_its_end):
    """Another program leaves such bytes when it reuses a page that it freed without `secure_delete`."""
    value = b"x" * 8_300 + b"<end>"  # a length that leaves its last page partly empty
    row = {"revisions": "1, 1, 0, '', '', '', '', CAST(? AS TEXT)", "vectors": "1, 1, 1, 1, ?"}[table]
    with database.write_connection() as connection:
        connection.execute(f"INSERT INTO {table} VALUES ({row})", [value])
    assert zero_unused_space(database, 1) is not None
    with database.at_rest(1):
        end = database.raw.read(0, database.raw.size()).index(b"<end>") + 5
        file = database.raw._file
        file.seek(end + past_its_end)
        file.write(b"!")
    assert zero_unused_space(database, 1) is None


def test_nothing_is_zeroed_if_a_damaged_page_calls_its_rows_a_gap(database):
    fill(database)
    database.scrubber.truncate_log()
    content = database.raw.read(0, database.raw.size())
    last_leaf = max(start for start in range(0, len(content), 4096) if content[start] == 10 and content[start + 4] > 2)
    database.raw.zero([(last_leaf + 5, last_leaf + 7)])  # its rows now seem to start at its end
    damaged = database.raw.read(4096, len(content))
    assert zero_unused_space(database, 1) is None
    assert database.raw.read(4096, len(content)) == damaged


def test_a_file_that_has_taken_the_stores_place_is_not_written_to(tmp_path, path, database):
    other = tmp_path / "other"
    other.write_text("another file")
    other.replace(path)
    with pytest.raises(StoreFileError, match="taken the place"):
        database.raw.zero([(0, 5)])
    assert path.read_text() == "another file"


def checks_of(receipt):
    return [check["name"] for check in receipt.document["checks"] if check["passed"]]


@pytest.fixture
def copied(engine, agent):
    """The id and the text of a memory with a copy in a page's gap, as SQLite leaves now and then."""
    memory, database = agent.remember("Ana has asthma and hay fever"), engine.database
    with database.at_rest(1):
        start, _ = pages.gap(pages.Pages(database.raw).page(2))
        file = database.raw._file
        file.seek(4096 + start + 10)
        file.write(memory.text.encode())
    return memory.id, memory.text


@pytest.mark.parametrize(
    ("limit", "check"), [(scrub.REWRITE_UP_TO_BYTES, "File rewritten"), (0, "Unused space zeroed")]
)
def test_an_erasure_says_how_it_cleared_the_file(tmp_path, store, reviewer, copied, monkeypatch, limit, check):
    monkeypatch.setattr(scrub, "REWRITE_UP_TO_BYTES", limit)
    receipt = reviewer.erase(id=copied[0])
    assert receipt.complete
    assert check in checks_of(receipt)
    assert not files_holding(tmp_path, copied[1])
    assert store.verify().ok


def test_residue_that_zeroing_missed_has_the_file_rewritten(tmp_path, reviewer, copied, large, monkeypatch):
    monkeypatch.setattr(scrub, "zero_unused_space", lambda *_: 0)
    receipt = reviewer.erase(id=copied[0])
    assert receipt.complete
    assert "File rewritten" in checks_of(receipt)
    assert not files_holding(tmp_path, copied[1])


def test_an_erasure_does_not_take_its_own_reading_for_another_programs(engine, reviewer, copied, large, monkeypatch):
    others, merge = scrub.SqliteScrubber.other_survivors, scrub.SqliteScrubber.merge_index
    reading, scrubbing = threading.Event(), threading.Event()

    def slowly(scrubber):
        with engine.database.read_connection() as connection:
            connection.execute(ROWS).fetchall()
            reading.set()
            scrubbing.wait(0.5)
        yield from others(scrubber)

    def without_waiting(database, wait):
        zeroed = zero_unused_space(database, 0.1)
        scrubbing.set()
        return zeroed

    monkeypatch.setattr(scrub.SqliteScrubber, "other_survivors", slowly)
    monkeypatch.setattr(scrub.SqliteScrubber, "merge_index", lambda self: reading.wait(20) and merge(self))
    monkeypatch.setattr(scrub, "zero_unused_space", without_waiting)
    assert "Unused space zeroed" in checks_of(reviewer.erase(id=copied[0]))
