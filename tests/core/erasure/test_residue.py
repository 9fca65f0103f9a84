"""The byte search behind a receipt: it must see what is left, and nothing else."""

import random

import pytest

from ebbing import Store
from ebbing.demo.building import build_demo
from ebbing.erasure.residue import Fragments
from ebbing.storage import scrub
from support.files import files_holding, sql

SECRET = "xylophonequartz7391"


def failed(receipt):
    return [check["name"] for check in receipt.document["checks"] if not check["passed"]]


@pytest.mark.parametrize("step", ["merge_index", "truncate_log"])
def test_residue_is_reported_when_a_scrub_step_does_nothing(tmp_path, agent, reviewer, monkeypatch, step):
    monkeypatch.setattr(scrub, step, lambda database: (0, 0))
    receipt = reviewer.erase(id=agent.remember(f"The code is {SECRET}").id)
    assert files_holding(tmp_path, SECRET)
    assert (receipt.complete, failed(receipt)) == (False, ["Bytes searched"])


def test_a_copy_in_a_foreign_table_is_reported_and_finishing_does_not_wave_it_through(path, agent, reviewer):
    note = agent.remember(f"The code is {SECRET}")
    sql(path, "CREATE TABLE spare AS SELECT text FROM revisions")
    assert failed(reviewer.erase(id=note.id)) == ["Bytes searched"]
    assert [receipt.complete for receipt in reviewer.finish_erasures()] == [False]
    sql(path, "DROP TABLE spare")
    assert [receipt.complete for receipt in reviewer.finish_erasures()] == [True]


def test_text_shared_with_a_survivor_is_not_residue(agent, reviewer):
    twins = [agent.remember(f"The code is {SECRET}") for _ in range(2)]
    assert reviewer.erase(id=twins[0].id).complete


@pytest.mark.parametrize("offset", [0, 1, (1 << 18) - 6, 1 << 18])
@pytest.mark.parametrize(("length", "found"), [(12, 1), (11, 0)])
def test_twelve_bytes_are_found_wherever_they_lie(offset, length, found):
    fragments = Fragments()
    fragments.add([SECRET])
    assert fragments.search([bytes(offset) + SECRET.encode()[3 : 3 + length]], []).unexplained == found


@pytest.mark.parametrize("seed", range(1, 5))
def test_erasing_the_demo_person_by_person_raises_no_false_alarm(path, seed):
    build_demo(path, 200, seed)
    with Store.open(path) as store:
        people = sorted({subject for memory in store.memories() for subject in memory.subjects})
        aims = [{"subject": person} for person in random.Random(seed).sample(people, 6)]
        for aim in (*aims, {"request": "CR-4410"}, {"scope": "demo-claims"}):
            assert failed(store.reviewer("dana").erase(**aim)) == [], aim
        assert store.verify().ok
