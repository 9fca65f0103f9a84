"""A list sorted by text follows agents' writes without reading every text again."""

import random

import pytest

from ebbing.queries import lookups
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector, SortKey
from support.files import sql

SORTING = "Sorting by text"


@pytest.fixture
def steps():
    return []


@pytest.fixture
def inspector(engine, steps):
    return Inspector(engine, lambda step, done, total: done or steps.append(step))


def by_text(inspector, frame=None):
    frame = frame or inspector.frame(ViewFilter())
    return inspector.ordered(frame, frame.shown, SortKey.TEXT).tolist()


def expected(path):
    return [number for (number,) in sql(path, "SELECT id FROM search_content ORDER BY c0, id")]


@pytest.mark.parametrize("seed", range(3))
def test_new_revised_and_dropped_memories_find_their_place(inspector, steps, agent, path, seed, monkeypatch):
    monkeypatch.setattr(lookups, "_ROWS_A_STEP", 7)
    chance, notes, runs = random.Random(seed), [], []

    def text():  # many tie in their first 48 bytes
        start = chance.choice(["", "a " * 30, "m " * 30, "z " * 30])
        return start + "".join(chance.choices("abxyz", k=8))

    for _ in range(25):
        for _ in range(chance.randrange(5)):
            match chance.randrange(5):
                case 0 if notes:
                    agent.revise(chance.choice(notes).id, text())
                case 1:
                    runs.append(agent.run(text()))
                    runs[-1].add_message("user", text())
                case 2 if runs:
                    runs.pop(chance.randrange(len(runs))).end()
                case _:
                    notes.append(agent.remember(text()))
        assert by_text(inspector) == expected(path)
    assert steps.count(SORTING) == 1


@pytest.mark.parametrize("step", [1, 4, 1_000])
def test_texts_that_start_alike_are_sorted_by_the_rest(inspector, agent, step, monkeypatch):
    monkeypatch.setattr(lookups, "_ROWS_A_STEP", step)
    chance = random.Random(step)
    texts = [chance.choice(["a", "m " * 24, "m " * 300, "z " * 30]) + chance.choice("abcdefgh") for _ in range(40)]
    agent.remember_many(texts)
    assert by_text(inspector) == sorted(range(1, 41), key=lambda number: texts[number - 1])


def test_memories_dropped_since_the_frame_do_not_shift_the_others(inspector, agent, path):
    agent.remember("Pears")
    with agent.run("Task") as run:
        run.add_message("user", "Quinces")
        for fruit in ("Apples", "Melons"):
            agent.remember(fruit)
        outdated = inspector.frame(ViewFilter())
    assert by_text(inspector, outdated) == [2, 3, 4, 1]  # the dropped message has no text
    assert by_text(inspector) == expected(path)


def test_a_flood_of_writes_is_sorted_afresh(inspector, steps, agent, path, monkeypatch):
    monkeypatch.setattr(lookups, "_MOST_PATCHED", 2)
    by_text(inspector)
    for fruit in ("Pears", "Apples", "Melons"):
        agent.remember(fruit)
    assert (by_text(inspector), steps.count(SORTING)) == ([2, 3, 1], 2)
