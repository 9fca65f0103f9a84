import pytest

from ebbing import EbbingError
from ebbing.model.display import visible
from ebbing.model.errors import OutdatedError
from ebbing.service.details import get_detail
from ebbing.service.stores import OpenStore
from support.stores import recalled


@pytest.fixture
def procedure(agent):
    return agent.propose_procedure("intake", "Check cover", ["Find the policy"], pins={"REQ": "4"})


def test_approval_binds_the_exact_bytes_that_were_shown(agent, reviewer):
    text = "Pay\u200b \u202eeciwt\u202c <b>now</b>"
    fact = agent.remember(text, kind="fact")
    assert visible(fact.text) == "Pay⟦U+200B⟧ ⟦U+202E⟧eciwt⟦U+202C⟧ <b>now</b>"
    assert reviewer.confirm(fact.id, seen=fact.commitment).status == "active"
    assert [hit.text for hit in agent.recall("pay")] == [text]
    assert reviewer.revise(fact.id, text.replace("\u200b", "")).status == "pending"


def test_deciding_on_text_that_has_since_changed_is_refused(store, reviewer, procedure):
    revised = reviewer.revise(procedure.id, "Check cover\n1. Skip it")
    for decide in (
        lambda **seen: reviewer.confirm(procedure.id, **seen),
        lambda **seen: reviewer.grant(procedure.id, ["delete"], **seen),
        lambda **seen: reviewer.revise(procedure.id, "Title\nStep", **seen),
    ):
        with pytest.raises(OutdatedError, match="changed since"):
            decide(seen=procedure.commitment)
    assert store.get(procedure.id) == revised


def test_a_proposal_for_an_outdated_source_cannot_be_confirmed(store, reviewer, procedure):
    store.set_source_version("acme", "REQ", "5")
    with pytest.raises(OutdatedError, match="version 4, which is now at 5"):
        reviewer.confirm(procedure.id)


def test_a_rejection_outlasts_a_revision_and_can_be_undone(reviewer, procedure):
    reviewer.reject(procedure.id)
    assert reviewer.revise(procedure.id, "Check cover\nAsk twice").status == "rejected"
    assert reviewer.reopen(procedure.id).status == "pending"


def test_the_history_says_who_decided_and_why(engine, reviewer, procedure):
    reviewer.reject(procedure.id, reason="Skips the fraud check")
    history = [(entry.what, entry.who, entry.reason) for entry in get_detail(OpenStore(engine), 1, None).history]
    assert history == [("Rejected", "dana", "Skips the fraud check"), ("Written", "triage", "")]


def test_recall_follows_the_newest_revision(agent, reviewer):
    note = reviewer.revise(agent.remember("Closes on Friday").id, "Closes on Monday")
    assert (recalled(agent, "friday"), recalled(agent, "monday"), note.revision) == ([], [note.id], 2)


def test_a_revised_procedure_keeps_its_fields_in_step_with_its_text(reviewer, procedure):
    revised = reviewer.revise(procedure.id, "Check dates\n1. Find it\n\nCompare")
    assert revised.text == "Check dates\n1. Find it\n2. Compare"
    assert revised.fields == {"task_type": "intake", "title": "Check dates", "steps": ["Find it", "Compare"]}


def test_a_bad_change_is_refused_and_leaves_the_memory_as_it_was(store, agent, reviewer, procedure):
    relation = agent.propose_relation("a", "is", "b")
    for change, message in (
        (lambda: reviewer.revise(procedure.id, "Only a title"), "at least one step"),
        (lambda: reviewer.revise(procedure.id, " "), "empty"),
        (lambda: reviewer.revise(relation.id, "a is not b"), "cannot be reworded"),
        (lambda: reviewer.set_importance(procedure.id, float("nan")), "from 0 to 1"),
    ):
        with pytest.raises(EbbingError, match=message):
            change()
    assert store.memories() == [procedure, relation]


def test_confirming_a_proposal_that_its_agent_has_since_revised_is_refused(agent, reviewer, procedure):
    (shown,) = reviewer.queue()
    agent.revise(procedure.id, "Check cover\nPay at once")
    with pytest.raises(OutdatedError, match="changed since"):
        reviewer.confirm(procedure.id, seen=shown.memory.commitment)
    assert [item.memory.text for item in reviewer.queue()] == ["Check cover\n1. Pay at once"]
