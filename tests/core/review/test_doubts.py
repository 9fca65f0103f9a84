import pytest

from support.stores import recalled, statuses, waiting


@pytest.fixture
def line(agent, reviewer):
    fact = reviewer.record("acme", "fact", text="Cover lasts a year")
    procedure = reviewer.confirm(agent.propose_procedure("intake", "Check cover", ["Look"], derived_from=[fact.id]).id)
    return fact, procedure, agent.remember("Cover was checked", derived_from=[procedure.id])


def test_what_rests_on_a_rejected_fact_is_withheld_and_queued_until_that_is_taken_back(store, agent, reviewer, line):
    fact, procedure, note = line
    reviewer.reject(fact.id)
    assert (recalled(agent, "cover"), waiting(reviewer)) == ([], [(procedure.id, "doubted"), (note.id, "doubted")])
    reviewer.confirm(fact.id)
    assert statuses(store, *line) == ["active"] * 3


def test_a_person_can_confirm_it_regardless(store, reviewer, line):
    reviewer.reject(line[0].id)
    reviewer.confirm(line[1].id)
    assert statuses(store, *line) == ["rejected", "active", "pending"]


def test_a_doubt_stays_while_another_rejection_stands(store, reviewer, line):
    fact, procedure, note = line
    for memory in (note, procedure, fact):
        reviewer.reject(memory.id)
    reviewer.reopen(note.id)
    reviewer.confirm(procedure.id)
    assert statuses(store, *line) == ["rejected", "active", "pending"]


def test_what_is_derived_later_is_held_at_any_remove_and_in_any_wording(agent, reviewer, line):
    reviewer.reject(line[0].id)
    child = agent.remember("One", derived_from=[line[2].id])
    grandchild = agent.remember("Two", derived_from=[child.id])
    assert [m.status for m in (child, grandchild, agent.revise(grandchild.id, "Three"))] == ["quarantined"] * 3
