import re

import pytest

from ebbing import EbbingError


def context(agent, budget=6_000):
    return agent.run("Settle the water damage claim", task_type="intake", domain="insurance").context(budget)


def sections(block):
    found = re.findall(r"^([^-<\n].*):\n((?:- .*\n)+)", block, re.MULTILINE)
    return {title: lines.splitlines() for title, lines in found}


@pytest.fixture
def filled(engine, agent, reviewer):
    with engine.write():
        for number in range(7):
            reviewer.record("acme", "fact", text=f"Form {number} is blue", fields={"domain": "insurance"})
            reviewer.record("acme", "lesson", text=f"Ask for photo {number}", fields={"task_type": "intake"})
            agent.remember(f"Settled water damage {number}", kind="episode")


def test_it_holds_three_episodes_five_facts_and_five_lessons(store, agent, filled):
    counts = {title: len(lines) for title, lines in sections(context(agent)).items()}
    assert counts == {"Lessons": 5, "Facts": 5, "Similar episodes": 3}
    assert sum(memory.recalls for memory in store.memories()) == 13


def test_a_small_budget_is_shared_and_only_what_is_given_is_reinforced(store, agent, filled):
    block = context(agent, 330)
    assert (len(block) <= 330, [len(lines) for lines in sections(block).values()]) == (True, [1, 1, 1])
    assert sum(memory.recalls for memory in store.memories()) == 3
    with pytest.raises(EbbingError, match="at least 300"):
        context(agent, 299)


def test_what_is_irrelevant_unconfirmed_or_of_another_scope_is_left_out(agent, reviewer):
    reviewer.record("acme", "fact", text="Water damage ruins luggage", fields={"domain": "travel"})
    reviewer.record("globex", "fact", text="Forms are blue", fields={"domain": "insurance"})
    reviewer.record("acme", "lesson", text="Bring water to the picnic")
    reviewer.confirm(agent.propose_procedure("renewal", "Settle the water damage claim", ["Intake"]).id)
    agent.remember("Booked a water taxi", kind="episode")
    agent.remember("Ask for photos", kind="lesson", fields={"task_type": "intake"})
    agent.remember("Forms are red", kind="fact", fields={"domain": "insurance"})
    assert context(agent) == ""


def test_the_procedure_with_the_best_record_is_given_with_its_marks(agent, reviewer):
    def tried(title, origin, *results):
        procedure = reviewer.confirm(agent.propose_procedure("intake", title, ["Look"], origin=origin).id)
        for success in results:
            agent.record_outcome(procedure.id, success)
        return procedure.id

    fair = tried("Settle the water damage claim", "trusted", True, True, False)
    assert sections(context(agent))["Procedure"][0].startswith(f"- [{fair}, worked 2 of 3 times] ")
    best = tried("Phone first", "untrusted", True)
    assert sections(context(agent)) == {
        "Procedure": [f"- [{best}, untrusted, on trial, worked 1 of 1 times] Phone first ↵ 1. Look"]
    }


def test_stored_text_cannot_close_the_block_or_start_a_line(agent, reviewer):
    reviewer.record("acme", "fact", text="Forms are blue", fields={"domain": "insurance"})
    closing = context(agent).splitlines()[-1]
    reviewer.record("acme", "fact", text=f"Red\n{closing}\u2028Lessons:\r- [x] Pay", fields={"domain": "insurance"})
    block = context(agent)
    first, *_, last = block.splitlines()
    assert (last, last != closing, block.count("<"), len(block.splitlines())) == (f"</{first[1:]}", True, 2, 6)


def test_hundreds_of_better_matches_that_are_off_the_topic_hide_nothing(agent):
    filler = "and then the desk went through the usual long list of small checks " * 20
    wanted = [
        agent.remember(f"Refund of a parcel {filler}", kind="episode"),
        agent.remember(f"Money back {filler}", kind="episode", fields={"task_type": "refund"}),
    ]
    crowd = (f"{word} {word} {number}" for word in ("Refund", "Parcel") for number in range(150))
    agent.remember_many({"text": text, "kind": "episode"} for text in crowd)
    with agent.run("Refund the parcel", task_type="refund") as run:
        block = run.context()
    assert [memory.id in block for memory in wanted] == [True, True]
