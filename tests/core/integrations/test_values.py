"""What was put comes back the same, also after a person revises it. `repr` tells types and the order of keys apart."""

import random
from datetime import date

import pytest

from ebbing import EbbingError
from ebbing.entries.store import EntryStore
from ebbing.write import updates
from ebbing.write.entry_text import corrected, text_of
from support.values import JSON_SCALARS, PYTHON_SCALARS, deep, nested

KEY = ("users", "priya", "profile")
PRIYA = {"name": "Priya", "city": "Leeds", "age": 34}
PETS = {"pets": [{"name": "Tom", "kind": "cat"}, {"name": "Kit", "kind": "cat"}], "tags": ["a", None, "b"]}


@pytest.fixture
def entries(agent):
    return EntryStore(agent, "test")


def test_seeded_values_come_back_the_same(entries, store):
    dice = random.Random(1)
    values = [*(nested(dice, JSON_SCALARS + PYTHON_SCALARS) for _ in range(150)), deep(11), deep(21), deep(200)]
    with entries.together():
        for number, value in enumerate(values):
            entries.put((str(number),), value)
    assert [repr(entry.value) for entry in entries.listed(where=lambda _: True)[::-1]] == list(map(repr, values))
    assert store.verify().ok


def test_a_value_that_is_too_deep_or_holds_itself_is_refused(entries):
    endless = {}
    endless["self"] = endless
    for value in (deep(201), endless):
        with pytest.raises(EbbingError, match="200 levels"):
            entries.put(KEY, value)


def test_a_name_that_a_picture_spells_by_chance_is_not_a_mention(entries, reviewer):
    picture = {"image": "data:image/png;base64," + "iVBORw0K" * 200 + "/Ana+" + "GgoAAAAN" * 200}
    entries.put(("picture",), picture)
    entries.put(("paths",), {"text": "files", "all": "/home/ana/cv" * 200})
    reviewer.erase(subject="Ana")
    assert [entry.value for entry in entries.listed()] == [picture]


@pytest.mark.parametrize(
    ("value", "old", "new", "expected"),
    [
        (PRIYA, "Leeds", "York", PRIYA | {"city": "York"}),
        (PRIYA, "34", "35", PRIYA | {"age": 35}),
        (PRIYA, "Leeds", "12", PRIYA | {"city": "12"}),
        (PRIYA, "Leeds", "1 High St\nYork", PRIYA | {"city": "1 High St\nYork"}),
        (PRIYA, "city: Leeds\n", "", {"name": "Priya", "age": 34}),
        (PRIYA, "34", "34\nhome.street: High St", PRIYA | {"home": {"street": "High St"}}),
        (
            {"nick": None, "ok": True, "kg": 1.5},
            "ok: True\nkg: 1.5",
            "nick: Pri\nok: false\nkg: 2",
            {"nick": "Pri", "ok": False, "kg": 2.0},
        ),
        ({"born": date(1990, 1, 2), "at": (1, 2)}, "01-02", "02-01", {"born": date(1990, 2, 1), "at": (1, 2)}),
        (PETS, "Kit", "Kat", PETS | {"pets": [PETS["pets"][0], {"name": "Kat", "kind": "cat"}]}),
        (PETS, "pets.name: Tom\npets.kind: cat\n", "", PETS | {"pets": PETS["pets"][1:]}),
        (PETS, "tags: b", "tags: b\ntags: c", PETS | {"tags": ["a", None, "b", "c"]}),
        (PETS, "tags: a", "tags: c\ntags: a", PETS | {"tags": ["c", "a", None, "b"]}),
        ({"bio": "Leeds\nage: old", "age": 3}, "Leeds", "York", {"bio": "York\nage: old", "age": 3}),
        (
            {"log": "a\r\nb\xa0", "city": "Leeds"},
            "\r\nb\xa0\ncity: Leeds",
            "\nb \ncity: York",
            {"log": "a\r\nb\xa0", "city": "York"},
        ),
        ({"url": "Leeds," + "iVB0" * 300}, "Leeds", "York", {"url": "York," + "iVB0" * 300}),
        ({"n": 1, "content": '{"to":"Leeds\\n"}'}, "Leeds", "York", {"n": 1, "content": '{"to":"York\\n"}'}),
    ],
)
def test_a_revision_keeps_the_shape(entries, reviewer, store, value, old, new, expected):
    memory = entries.put(KEY, value)
    revised = reviewer.revise(memory.id, memory.text.replace(old, new))
    assert repr(entries.get(KEY).value) == repr(expected)
    assert ("Leeds" in str(revised.fields)) <= ("Leeds" in str(expected))
    assert store.verify().ok


def test_an_edit_leaves_the_rest_of_a_seeded_value_alone():
    dice, edited = random.Random(2), 0
    for _ in range(600):
        value = nested(dice, [*JSON_SCALARS, *PYTHON_SCALARS, *["Leeds"] * 4])
        listing, place = text_of(value)
        if not place:
            edited += "Leeds" in listing
            assert repr(corrected(value, listing.replace("Leeds", "York"))) == repr(value).replace("Leeds", "York")
    assert edited > 50


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("She moved to York", "must start with a key"),
        ("name: Priya\ncity: York\nage: old", "'age' must stay a value like 34"),
        ("name: Priya\ncity: York\ncity: Hull\nage: 34", "'city' is no plain list"),
        ("name: Priya\ncity: York\nage: 34\nage.exact: no", "not clear where"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(entries, reviewer, text, why):
    with pytest.raises(EbbingError, match=why):
        reviewer.revise(entries.put(KEY, PRIYA).id, text)
    assert entries.get(KEY).value == PRIYA


@pytest.mark.parametrize(
    ("text", "expected"),
    [("name: Priya\ncity: York\nage: 34", PRIYA | {"city": "York"}), ("Is in York", {"text": "Is in York"})],
)
def test_a_revision_of_the_text_alone_as_in_the_first_release_is_served(entries, reviewer, monkeypatch, text, expected):
    memory = entries.put(KEY, PRIYA)
    with monkeypatch.context() as patched:
        patched.setattr(updates, "reworded_entry", lambda record, text: None)
        reviewer.revise(memory.id, text)
    assert entries.get(KEY).value == expected
    assert "Leeds" not in str(reviewer.revise(memory.id, text.replace("York", "Hull")).fields)
    assert str(entries.get(KEY).value) == str(expected).replace("York", "Hull")
