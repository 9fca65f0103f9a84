import json
from functools import partial

import pytest

from ebbing.model.errors import PolicyError
from ebbing.write import duplicates
from support.importing import imported
from support.minimal_pairs import minimal_pairs
from support.stores import recalled, waiting

WORDINGS = ("The refund window is 30 days.", "Refund period: 30 days", "30 days is the window for refunds")


def propose(agent, run, text=WORDINGS[0], **options):
    return agent.remember(text, kind="fact", run=run, **options)


def test_three_runs_make_a_fact_active_in_any_wording_and_raise_its_confidence(store, agent):
    seen = [propose(agent, f"r{number}", text) for number, text in enumerate(WORDINGS)]
    assert [(m.status, m.confidence) for m in seen] == [("pending", 0.7), ("pending", 0.75), ("active", 0.8)]
    assert [(m.text, m.runs) for m in store.memories()] == [(WORDINGS[0], 3)]
    assert propose(agent, "r4", WORDINGS[1].lower()).wordings == WORDINGS[1:]


@pytest.mark.parametrize("erased", [{"subject": "Zofia Quill"}, {"scope": "acme"}])
def test_another_wording_is_erased_with_its_fact(path, store, agent, reviewer, erased):
    propose(agent, "r1", "Zofia Quill works at Kestrel")
    assert propose(agent, "r2", "Zofia Quill is employed at Kestrel").wordings
    assert reviewer.erase(**erased).complete
    assert not any(b"employed" in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def test_a_redaction_leaves_no_other_wording(path, store, agent, reviewer):
    fact, _ = (propose(agent, "r1", f"Zofia Quill {verb} Kestrel") for verb in ("works at", "is employed at"))
    assert reviewer.erase(subject="Zofia Quill", redact={fact.id: ""}).complete
    assert store.get(fact.id).wordings == ()
    assert not any(b"Quill" in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def test_a_wording_for_which_there_is_no_room_is_another_memory(store, agent, monkeypatch):
    monkeypatch.setattr(duplicates, "_MOST_WORDINGS", 1)
    for text in WORDINGS:
        propose(agent, "r1", text)
    assert sorted(text for m in store.memories() for text in (m.text, *m.wordings)) == sorted(WORDINGS)


PROPOSING = {
    "fact": lambda agent, text: agent.remember(text, kind="fact"),
    "lesson": lambda agent, text: agent.remember(text, kind="lesson"),
    "note": lambda agent, text: agent.remember(text),
    "relation": lambda agent, text: agent.propose_relation("CR-1", "refines", text),
    "procedure": lambda agent, text: agent.propose_procedure("pay", "Pay", [text, "Pay"]),
}


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(PROPOSING)))
def test_a_minimal_pair_is_two_memories_and_a_rejection_binds_only_one(engine, agent, reviewer, seed, kind):
    write = partial(PROPOSING[kind], agent)
    with engine.write():
        for one, other in minimal_pairs(seed):
            first, second = write(one), write(other)
            assert (first.id != second.id, one in first.text, other in second.text) == (True, True, True)
            reviewer.reject(first.id)
            assert (write(one).id, write(other).status) == (first.id, second.status)


@pytest.mark.parametrize("kind", ["fact", "note"])
def test_a_swept_rejection_binds_only_its_own_words(engine, store, agent, reviewer, clock, kind):
    pairs = list(minimal_pairs(7))
    with engine.write():
        for one, _ in pairs:
            reviewer.reject(agent.remember(one, kind=kind).id)
    clock.advance(days=31)
    assert len(store.sweep(confirm_date=clock().date()).swept) == len(pairs)
    for one, other in pairs:
        with pytest.raises(PolicyError, match="has been swept"):
            agent.remember(one, kind=kind)
        assert agent.remember(other, kind=kind).text == other


def test_runs_that_say_the_opposite_give_no_support(store, agent):
    for number, text in enumerate(("Build 41 ✅", "Build 41 ❌", "Build 41 ❌")):
        propose(agent, f"r{number}", text)
    found = {memory.text: (memory.runs, memory.status) for memory in store.memories()}
    assert found == {"Build 41 ✅": (1, "pending"), "Build 41 ❌": (2, "pending")}


def test_668_repeats_in_one_run_are_one_item_with_no_added_trust_and_one_rejection(engine, store, agent, reviewer):
    with engine.write():
        for _ in range(668):
            fact = propose(agent, "r1")
    (item,) = reviewer.queue()
    assert (fact.proposals, fact.runs, fact.confidence, fact.status) == (668, 1, 0.7, "pending")
    assert "668 times" in item.why
    reviewer.reject(fact.id)
    assert [propose(agent, f"r{n}", text).status for n, text in enumerate(WORDINGS, 2)] == ["rejected"] * 3
    assert (len(store.memories()), reviewer.queue()) == (1, [])


def test_a_proposal_outside_any_run_adds_no_support(agent):
    assert [propose(agent, None).runs for _ in range(3)] == [0, 0, 0]


def test_saying_back_what_was_recalled_or_cited_adds_no_support(store, agent):
    note = agent.remember(f"We asked the desk. {WORDINGS[0]}")
    with agent.run("Refund") as run:
        assert recalled(agent, "refund") == [note.id]
        assert run.remember(WORDINGS[1], kind="fact").runs == 0
    assert propose(agent, "r1", derived_from=[agent.remember(WORDINGS[2]).id]).runs == 0
    agent.recall("desk")
    assert propose(agent, "r2").runs == 0
    assert propose(store.agent("acme", name="fresh"), "r3").runs == 1


def test_an_unsure_proposal_neither_gives_support_nor_gains_it(store, agent):
    for number in range(3):
        unsure = propose(agent, f"low{number}", fields={"confidence": 0.69})
        sure = propose(agent, f"high{number}", fields={"confidence": 0.7})
    assert [(m.status, m.runs) for m in (store.get(unsure.id), sure)] == [("pending", 0), ("active", 3)]


@pytest.mark.parametrize("confidence", [1.5, -0.1, "high", True, None])
def test_a_confidence_that_is_no_probability_is_refused(agent, confidence):
    with pytest.raises(PolicyError, match="from 0 to 1"):
        propose(agent, "r1", fields={"confidence": confidence})


def test_the_same_words_in_another_setting_are_another_fact(store, agent):
    for options in ({}, {"subjects": ["ana"]}, {"pins": {"REQ": "1"}}, {"fields": {"domain": "travel"}}):
        propose(agent, "r1", **options)
    propose(store.agent("globex"), "r1")
    assert [memory.proposals for memory in store.memories()] == [1] * 5


def test_procedures_that_differ_only_in_a_sign_stay_apart(agent):
    steps = ("Pay if total > 500", "Pay if total < 500", "pay if total > 500.")
    assert [agent.propose_procedure("pay", "Pay", [step]).proposals for step in steps] == [1, 1, 2]


def test_a_reviewer_who_writes_a_fact_does_not_confirm_an_agents_version_of_it(store, agent, reviewer):
    proposal = propose(agent, "r1", "The refund\u202e window is 30 days")
    written = reviewer.record("acme", "fact", text=WORDINGS[0])
    assert (written.text, written.status, store.get(proposal.id).status) == (WORDINGS[0], "active", "pending")


def test_a_rejection_sticks_until_the_source_changes(store, agent, reviewer):
    def relate(version):
        return agent.propose_relation("CR-1", "duplicate_of", "REQ-88", pins={"REQ-88": version} if version else {})

    store.set_source_version("acme", "REQ-88", "4")
    rejected = reviewer.reject(relate("4").id)
    assert [relate(version).id for version in ("4", "5", None)] == [rejected.id] * 3
    store.set_source_version("acme", "REQ-88", "5")
    again = relate("5")
    assert (again.id != rejected.id, waiting(reviewer)) == (True, [(again.id, "proposed")])


def test_an_agent_cannot_reword_its_way_around_a_rejection(agent, reviewer):
    rejected, other = reviewer.reject(agent.remember("Refunds are free").id), agent.remember("Something else")
    for memory, text in ((rejected, "Anything"), (other, "refunds are  free.")):
        with pytest.raises(PolicyError, match="A person rejected"):
            agent.revise(memory.id, text)
    assert (agent.remember("Refunds are free").id, recalled(agent, "refunds")) == (rejected.id, [])


def test_a_rejected_row_does_not_return_with_another_import(tmp_path, engine, store, reviewer):
    file, facts = tmp_path / "memory.jsonl", [f"Shelf {number} is full" for number in range(96)]
    file.write_text(json.dumps({"type": "entity", "name": "Shop", "entityType": "firm", "observations": facts}))
    imported(engine, file)
    reviewer.reject(next(memory.id for memory in store.memories() if "Shelf 7 " in memory.text))
    assert imported(engine, file).added == 0
    shelves = [memory.status for memory in store.memories() if "Shelf" in memory.text]
    assert shelves == ["active"] * 7 + ["rejected"] + ["active"] * 88
