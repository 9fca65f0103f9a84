"""Verification finds a change to any column of a memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ebbing.model.words import spaced, words
from support.files import sql, sql_script

LAST = 4
CHANGES = {
    "memories": (
        "number",
        "id + 1, scope + 1, kind + 1, trusted + 1, created + 1, expires - 1, run || 'x', request || 'x', "
        "importance + 1e-15, keep + 1, touched + 1, recalls + 1, tally || '{}', likeness = x'01', salt = x'01', "
        "fingerprint = x'01'",
    ),
    "revisions": (
        "memory",
        "number + 1, at + 1, author || 'x', text || '.', fields || ' ', flags || 'x', quarantine || 'x', "
        "text = CAST(x'ff' AS TEXT)",
    ),
    "search_content": ("id", "c0 || 'x ', c1 || ' x ', c2 || 'x ', c0 = CAST(c0 AS BLOB), c1 = NULL"),
    "subjects": ("memory", "subject || 'x'"),
    "links": ("memory", "link + 1, other_id + 1"),
}
UPDATES = [
    f"UPDATE {table} SET {change if ' = ' in change else f'{change.split()[0]} = {change}'} WHERE {key} = {LAST}"
    for table, (key, changes) in CHANGES.items()
    for change in changes.split(", ")
]
ROWS = [
    *(f"DELETE FROM {table} WHERE {key} = {LAST}" for table, (key, _) in CHANGES.items() if table != "memories"),
    *(f"INSERT INTO revisions VALUES ({LAST}, {number}, 0, '', 'Pay twice', '', '', '')" for number in (0, 2)),
    f"INSERT INTO revisions SELECT memory, 2, at, author, text, fields, '', '' FROM revisions WHERE memory = {LAST}",
    f"INSERT INTO subjects VALUES ({LAST}, '')",
    f"INSERT INTO links VALUES ({LAST}, 2, 7)",
    f"INSERT INTO pins VALUES ({LAST}, 1, 1, '1')",
]


@pytest.fixture
def memories(agent):
    parent = agent.remember("Invoices go out on Fridays")
    agent.remember("Åsa said: “merci”, 東京へ", run="r-1")
    agent.remember("!!!", request="CR-1")
    tags = {"subjects": ["Ana"], "derived_from": [parent.id], "run": "r-2"}
    last = agent.remember("Refunds, too", kind="episode", fields={"outcome": "completed"}, **tags)
    agent.recall("refunds")
    return last


@pytest.mark.parametrize("statement", [*UPDATES, *ROWS])
def test_any_change_to_a_memory_is_reported(path, store, memories, statement):
    assert store.verify().ok
    sql_script(path, statement)
    (id_,) = sql(path, "SELECT id FROM memories WHERE number = ?", LAST)[0]
    assert f"{id_:016x}" in [problem.id for problem in store.verify().problems]


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_spacing_of_ascii_gives_its_words(text):
    assert spaced(text) == (f" {' '.join(words(text))} " if words(text) else "")
