"""Random graphs of memories and random erasures, against a model that knows only who is in what."""

import random
import sqlite3
import string
from datetime import timedelta

import pytest

from ebbing import Store
from support.files import contents

PEOPLE = ("Zorvath Quillane", "Ýrsa Brândt", "Олеся Кравець", "欧阳修远", "Thaddeus Oyelaran")
SCOPES = ("acme", "globex")


@pytest.fixture(autouse=True)
def secure_delete_starts_off(monkeypatch):
    """As in many builds of SQLite. One that starts with it on would hide a missing pragma."""
    connect = sqlite3.connect

    def starting_off(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA secure_delete = OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", starting_off)


def marker(chance):
    return "".join(chance.choices(string.ascii_lowercase, k=15)) + "x"


def grow(store, chance, graph, count):
    reviewer = store.reviewer("dana")
    for _ in range(count):
        scope, person = chance.choice(SCOPES), chance.choice((*PEOPLE, None, None, None))
        peers = [id_ for id_, node in graph.items() if node["scope"] == scope]
        node = {
            "scope": scope,
            "person": person,
            "request": f"CR-{chance.randrange(12)}",
            "parents": chance.sample(peers, min(len(peers), chance.choice((0, 0, 0, 1, 2)))),
            "markers": [marker(chance), marker(chance)],
        }
        tagged = person and chance.random() < 0.5
        padding = "and so on " * chance.choice((0, 0, 0, 900))  # past a page
        memory = store.agent(scope).remember(
            f"{'' if tagged else person or ''} {padding}said {node['markers'][0]}",
            subjects=[person] if tagged else [],
            request=node["request"],
            derived_from=node["parents"],
            fields={"topic": node["markers"][1]},
        )
        if chance.random() < 0.4:
            node["markers"].append(marker(chance))
            if chance.random() < 0.5:
                reviewer.revise(memory.id, f"Now {node['markers'][-1]}")
            else:
                reviewer.retire(memory.id, f"Because {node['markers'][-1]}")
        if chance.random() < 0.3:
            store.agent(scope).recall(node["markers"][0])
        graph[memory.id] = node


def with_descendants(graph, ids):
    for id_, node in graph.items():  # parents come first
        if not ids.isdisjoint(node["parents"]):
            ids.add(id_)
    return ids


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 25))])
@pytest.mark.slow
def test_the_targets_bytes_are_gone_and_the_rest_is_intact(seed, path, clock, tmp_path):
    chance, graph = random.Random(seed), {}
    with Store.open(path, clock=clock) as store:
        for _ in range(4):
            grow(store, chance, graph, 25)
            clock.now += timedelta(hours=1)
            person, request, id_ = chance.choice(PEOPLE), f"CR-{chance.randrange(12)}", chance.choice(list(graph))
            aim, key, value = chance.choice(
                (
                    ({"subject": person.upper()}, "person", person),
                    ({"request": request}, "request", request),
                    ({"id": id_}, "", ""),
                )
            )
            doomed = with_descendants(graph, {i for i, node in graph.items() if node[key] == value} if key else {id_})
            before = {memory.id: memory for memory in store.memories()}

            receipt = store.reviewer("dana").erase(**aim)

            assert (receipt.count, receipt.complete) == (len(doomed), True)
            assert {memory.id: memory for memory in store.memories()} == {
                i: m for i, m in before.items() if i not in doomed
            }
            everything = b"\xff".join(contents(tmp_path).values())
            gone = [text for id_ in doomed for text in graph.pop(id_)["markers"]] + (
                [person] if key == "person" else []
            )
            assert [text for text in gone if text.encode()[-10:] in everything] == []
            assert all(text.encode() in everything for node in graph.values() for text in node["markers"][1:2])
        assert store.verify().ok
