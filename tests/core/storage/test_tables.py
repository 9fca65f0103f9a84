import re
from dataclasses import replace
from pathlib import Path

import pytest

from ebbing import storage
from ebbing.model.enums import Action
from ebbing.model.ids import parse_id

SQLITE_ONLY = re.compile(
    r"json_each|json_valid|json_extract|group_concat|\b(?:iif|instr)\(|sqlite_|pragma|search_content|rowid|x''"
    r"|\b(?:MATCH|GLOB|CROSS JOIN|INSERT OR)\b|(?<!/\*\+ )(?:INDEXED BY|NOT INDEXED)"
)


@pytest.mark.parametrize("module", sorted(Path(storage.__file__).parent.glob("*.py")), ids=lambda path: path.stem)
def test_the_shared_sql_is_not_in_sqlites_dialect(module):
    assert SQLITE_ONLY.findall(module.read_text(encoding="utf-8")) == []


@pytest.fixture
def copy_of(engine, agent):
    """Adds a copy of one memory to a transaction, under another fingerprint."""
    original = agent.remember("Ana likes tea").id

    def add(tx, record, fingerprint):
        number = tx.tables.memories.next_number()
        tx.add(Action.IMPORTED, replace(record, number=number, id=number, fingerprint=fingerprint), actor="ana")
        return number

    with engine.read() as tx:
        (record,) = tx.records([parse_id(original)])
    return lambda tx, fingerprint: add(tx, record, fingerprint)


def test_queries_see_buffered_rows(engine, copy_of):
    with engine.write() as tx, tx.in_bulk():
        tables = tx.tables
        assert [copy_of(tx, b"a" * 16), copy_of(tx, b"b" * 16)] == [2, 3]
        assert tables.memories.has_fingerprint(b"a" * 16)
        assert tables.entries.values_of(b"k" * 24) == []
        copy_of(tx, b"k" * 24)
        assert tables.entries.values_of(b"k" * 24) == [4]
        copy_of(tx, b"")
        assert tables.memories.numbers_in(None) == [1, 2, 3, 4, 5]
        copy_of(tx, b"")
        assert tables.events.head() == tx.heads.audit


def test_a_query_that_they_cannot_change_leaves_them_buffered(engine, copy_of):
    with engine.write() as tx, tx.in_bulk():
        copy_of(tx, b"a" * 16)
        assert not tx.tables.memories.has_fingerprint(b"b" * 16)
        assert len(tx.tables._db.buffer.memories) == 1
    with engine.read() as tx:
        assert tx.tables.memories.numbers_in(None) == [1, 2]
