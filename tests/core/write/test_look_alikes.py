"""Facts that differ only in their numbers."""

import pytest

from ebbing.queries.inspector import Inspector
from ebbing.service.review import get_cases
from ebbing.service.stores import OpenStore
from ebbing.write.conflicts import MOST_RIVALS_MARKED
from support.files import sql
from support.work import sql_steps


def facts(agent, texts):
    return agent.remember_many({"text": text, "kind": "fact"} for text in texts)


def invoices(numbers):
    return (f"Invoice {number} is for {number % 40} euros" for number in numbers)


def test_each_takes_one_event_and_no_more_work_than_the_first(engine, store, agent, path):
    def cost(number):
        return sql_steps(engine, lambda: facts(agent, invoices([number])))

    facts(agent, invoices(range(200)))
    early = cost(200)
    facts(agent, invoices(range(201, 599)))
    assert cost(599) < 1.2 * early
    assert not any(memory.conflicts_with for memory in store.memories())
    assert sql(path, "SELECT count(*) FROM events WHERE memory") == [(600,)]


def test_the_oldest_is_still_contradicted_repeated_and_rejected(engine, agent, reviewer):
    ids = facts(agent, invoices(range(250)))
    reviewer.reject(ids[9])
    assert agent.remember("Invoice 7 is for 12 euros", kind="fact").conflicts_with == (ids[7],)
    assert agent.remember("Invoice 6 is not for 6 euros", kind="fact").conflicts_with == (ids[6],)
    assert agent.remember("The invoice 8 is for eight euros", kind="fact").id == ids[8]
    assert agent.remember("Invoice 9 is for 9 euros", kind="fact", subjects=["Ana"]).status == "rejected"
    assert get_cases(OpenStore(engine), Inspector(engine).queue(None), [250])[250].alike == []


def test_a_fact_is_found_under_its_revised_words(agent):
    (old,) = facts(agent, ["The limit is 5"])
    facts(agent, ["The fee is 5 euros"])
    agent.revise(old, "The quota is 5")
    assert agent.remember("The limit is 6", kind="fact").conflicts_with == ()
    assert agent.remember("The quota is 6", kind="fact").conflicts_with == (old,)


def test_one_statement_about_many_people_is_a_memory_for_each(agent):
    people = [{"text": "Prefers post", "kind": "fact", "subjects": [f"user {number}"]} for number in range(250)]
    ids = agent.remember_many(people)
    assert len(set(ids)) == 250
    assert agent.remember_many([people[0], people[-1]]) == [ids[0], ids[-1]]


def test_many_that_conflict_take_a_few_events_each_and_all_meet_the_confirmed_one(store, agent, reviewer, path):
    confirmed = reviewer.record("acme", "fact", text="The limit is 1000")
    ids = facts(agent, (f"The limit is {number}" for number in range(40)))
    assert set(store.get(confirmed.id).conflicts_with) == set(ids)
    assert sql(path, "SELECT count(*) FROM events")[0][0] <= 41 * (1 + 2 * MOST_RIVALS_MARKED)
    assert store.verify().ok


@pytest.mark.parametrize("change", ["UPDATE claims SET memory = 2 WHERE memory = 1", "DELETE FROM claims"])
def test_an_altered_index_neither_crosses_scopes_nor_lifts_a_rejection(store, agent, reviewer, path, change):
    facts(agent, ["The limit is 5"])
    (foreign,) = facts(store.agent("globex"), ["The limit is 5"])
    facts(agent, ["Parcels need a signature"])
    sql(path, "DELETE FROM claims WHERE memory = 2")
    sql(path, change)
    assert agent.remember("The limit is 6", kind="fact").conflicts_with == ()
    assert facts(agent, ["The limit is 5"]) != [foreign]
    (rejected,) = facts(agent, ["Refunds need no receipt"])
    reviewer.reject(rejected)
    facts(agent, ["Parcels need a signature"])
    sql(path, "DELETE FROM claims")
    assert facts(agent, ["Refunds need no receipt"]) == [rejected]
