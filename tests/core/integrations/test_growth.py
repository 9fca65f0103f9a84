"""A call's work does not depend on how many other items there are."""

import random

import pytest

from ebbing.entries.store import EntryStore
from ebbing.integrations.mem0 import Memory
from support.work import sql_steps


@pytest.mark.slow
def test_calls_take_as_many_steps_among_four_times_the_items(engine, agent):
    memory, entries = Memory(agent), EntryStore(agent, "langgraph")
    first = memory.add("The first", user_id="kim")["results"][0]["id"]

    def costs(numbers):
        with engine.write():
            for number in numbers:
                memory.add(f"Item {number}", user_id="kim")
                memory.add("Hello", user_id=f"user {number}")
                entries.put(("notes", str(number)), {"text": "A note"})
                entries.put(("profile", "kim"), {"text": f"Version {number}"})
        calls = {
            "add what many users have": lambda: memory.add("Hello", user_id=f"user {numbers[0]}"),
            "add a repeat": lambda: memory.add("The first", user_id="kim"),
            "get": lambda: memory.get(first),
            "get_all": lambda: memory.get_all(user_id="kim", top_k=3),
            "get what was often put": lambda: entries.get(("profile", "kim")),
            "list": lambda: entries.listed(("notes",), limit=3),
            "folders": entries.folders,
        }
        return {name: sql_steps(engine, call) for name, call in calls.items()}

    few, many = costs(range(100)), costs(range(100, 400))
    assert {name: (few[name], many[name]) for name in few if many[name] > 1.2 * few[name]} == {}


def test_listing_gives_the_newest_first_wherever_the_folder_lies_in_the_scope(engine, agent):
    entries, chance = EntryStore(agent, "langgraph"), random.Random(1)
    folders = ["old"] * 70 + chance.choices(["dense", "dense", "dense", "sparse"], k=120)
    paths = [(folder, str(number)) for number, folder in enumerate(folders)]
    with engine.write():
        for path in paths:
            entries.put(path, {"text": "A note"})
    for folder in set(folders):
        assert [entry.path for entry in entries.listed((folder,))] == [p for p in paths[::-1] if p[0] == folder]
    assert sorted(entries.folders()) == [("dense",), ("old",), ("sparse",)]
