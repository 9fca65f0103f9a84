import json
import random
import sqlite3
from contextlib import closing

import pytest

from ebbing.external.sqlite.unused_space import unused_text

WORDS = ["amber", "brook", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "café", "设备清单"]
STORED_AS = {"plain": str, "json": lambda text: json.dumps({"role": "user", "content": text})}


def sentences(count, seed=1):
    chance = random.Random(seed)
    return [
        f"Ana saw {' '.join(chance.choices(WORDS, k=4))} on day {n} near {chance.choice(WORDS)} bay."
        for n in range(count)
    ]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a.db"


@pytest.fixture
def database(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.executescript(
            """PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF;
               CREATE TABLE notes (id INTEGER PRIMARY KEY, owner, text, uses, at DEFAULT CURRENT_TIMESTAMP);
               CREATE INDEX by_text ON notes (text)"""
        )
        yield connection


def fill(database, texts):
    database.execute("BEGIN")
    database.executemany("INSERT INTO notes (owner, text, uses) VALUES ('ana@example.com', ?, 0)", zip(texts))
    database.execute("COMMIT")


def found_in(file):
    return [leftover.text for leftover in unused_text(file)]


@pytest.mark.parametrize("journal", ["DELETE", "WAL", "PERSIST"])
@pytest.mark.parametrize("way", STORED_AS)
def test_deleted_text_is_found_and_copies_of_live_text_are_not(file, database, way, journal):
    database.execute(f"PRAGMA journal_mode = {journal}")
    texts = sentences(1500)
    fill(database, map(STORED_AS[way], texts))
    database.execute("UPDATE notes SET uses = id * 977, at = '2027-01-01 00:00:00' WHERE id % 3 = 0")
    assert found_in(file) == []
    database.execute("DELETE FROM notes WHERE id % 100 = 1")
    found = found_in(file)
    assert [text for text in texts if any(text in piece for piece in found)] == texts[::100]
    assert len(found) <= 2 * len(texts[::100])


@pytest.mark.parametrize("way", STORED_AS)
def test_text_longer_than_a_page_is_found_in_pieces(file, database, way):
    kept, gone = " ".join(sentences(200)), " ".join(sentences(200, seed=2)).replace("Ana", "Ben")
    fill(database, map(STORED_AS[way], [kept, gone]))
    database.execute("UPDATE notes SET uses = 123456 WHERE id = 1")
    database.execute("DELETE FROM notes WHERE id = 2")
    found = "".join(found_in(file))
    assert found.count("Ben saw") > 150
    assert "Ana saw" not in found


@pytest.mark.parametrize(
    "text",
    ["健二さんは日本語での返信を希望しています。", "Мира живёт в Лидсе у канала", "मीरा लीड्स में नहर के पास रहती है"],
)
@pytest.mark.parametrize("way", STORED_AS)
def test_any_script_is_found(file, database, way, text):
    fill(database, map(STORED_AS[way], ["Another memory stays here", text, "And one more stays too"]))
    database.execute("DELETE FROM notes WHERE id = 2")
    assert text in "".join(found_in(file))


def test_nothing_is_found_after_a_vacuum_or_among_vectors(file, database):
    fill(database, sentences(50))
    database.execute("DELETE FROM notes")
    assert len(found_in(file)) >= 50
    database.execute("VACUUM")
    chance = random.Random(3)
    fill(database, [chance.randbytes(6000) for _ in range(100)])
    database.execute("DELETE FROM notes")
    assert found_in(file) == []
