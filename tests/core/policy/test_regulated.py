import re

import pytest

from ebbing import Store
from ebbing.model.errors import PolicyError
from support.files import files_holding
from support.policies import policy_file
from support.stores import recalled, statuses, waiting

DECISION = {"request": "CR-4410", "relation": "duplicate_of", "requirement": "REQ-88", "verdict": "confirmed"}
FEEDBACK = {"request": "CR-4410", "request_type": "price_change", "question_type": "deadline"}
NAME = "Anastasia Ruiz-Quintana"


@pytest.fixture(autouse=True)
def regulated(store, reviewer):
    reviewer.set_policy("regulated")
    store.set_source_version("acme", "REQ-88", "4")
    store.set_source_version("acme", "instructions", "7")


def decide(reviewer, **changes):
    return reviewer.record("acme", "relation_decision", fields=DECISION | changes)


@pytest.mark.parametrize(("kind", "fields"), [("relation_decision", DECISION), ("question_feedback", FEEDBACK)])
def test_only_a_reviewer_writes(store, kind, fields):
    with pytest.raises(PolicyError, match=f"kinds.{kind}.writers"):
        store.agent("acme", name="reviewer").remember(kind=kind, fields=fields, request="CR-4410")
    assert store.memories() == []


@pytest.mark.parametrize("verdict", ["confirmed", "rejected"])
def test_either_verdict_comes_back_as_a_hint_to_reread_the_source(agent, reviewer, verdict):
    decide(reviewer, verdict=verdict)
    assert [hit.text for hit in agent.recall("CR-4410")] == [
        f'Hint: a reviewer {verdict} "CR-4410 duplicate_of REQ-88" at version 4. '
        "Re-read the current REQ-88 and quote it; do not rely on this alone."
    ]


@pytest.mark.parametrize(
    ("kind", "fields", "pins", "days"),
    [("relation_decision", DECISION, {"REQ-88": "4"}, 180), ("question_feedback", FEEDBACK, {"instructions": "7"}, 90)],
)
def test_a_decision_holds_for_one_version_and_its_term(store, agent, reviewer, clock, kind, fields, pins, days):
    memory, ((source, version),) = reviewer.record("acme", kind, fields=fields), pins.items()
    assert (memory.pins, memory.request) == (pins, "CR-4410")
    store.set_source_version("acme", source, "99")
    assert (recalled(agent, "CR-4410"), waiting(reviewer)) == ([], [(memory.id, "stale")])
    store.set_source_version("acme", source, version)
    clock.advance(days=days, seconds=-1)
    assert recalled(agent, "CR-4410") == [memory.id]
    clock.advance(seconds=1)
    assert (recalled(agent, "CR-4410"), statuses(store, memory)) == ([], ["expired"])


def test_a_later_verdict_replaces_the_earlier_one_on_the_same_relation(store, reviewer):
    first, other = decide(reviewer), decide(reviewer, request="CR-1")
    second = decide(reviewer, verdict="rejected")
    assert statuses(store, first, other, second) == ["superseded", "active", "active"]
    reviewer.retire(second.id)
    assert statuses(store, first, second) == ["superseded", "rejected"]


def test_a_stale_decision_is_reworded_when_it_is_changed_and_repinned(store, reviewer):
    decision = decide(reviewer)
    store.set_source_version("acme", "REQ-88", "5")
    with pytest.raises(PolicyError, match="relation must be one of"):
        reviewer.repin(decision.id, relation="likes")
    changed = reviewer.repin(decision.id, relation="conflicts_with")
    assert (changed.status, changed.expires) == ("active", decision.expires)
    assert '"CR-4410 conflicts_with REQ-88" at version 5' in changed.text


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"text": NAME}, "kinds.relation_decision.text"),
        ({"subjects": [NAME]}, "kinds.relation_decision.text"),
        ({"run": NAME}, "kinds.relation_decision.text"),
        ({"pins": {NAME: "1"}}, "kinds.relation_decision.text"),
        ({"request": "Ruiz-Quintana"}, "kinds.relation_decision.patterns"),
        ({"fields": DECISION | {"request": NAME}}, "kinds.relation_decision.patterns"),
        ({"fields": DECISION | {"verdict": NAME}}, "kinds.relation_decision.values"),
        ({"fields": DECISION | {"comment": NAME}}, "kinds.relation_decision.fields"),
        ({"fields": DECISION | {"requester_name": NAME}}, "never_store"),
        ({"fields": DECISION | {"attachment_text": NAME}}, "never_store"),
        ({"fields": DECISION | {"requirement": "REQ-1"}}, "kinds.relation_decision.pins"),
        ({"kind": "note", "text": NAME}, "kinds"),
    ],
)
def test_the_lists_alone_keep_names_out_and_a_refusal_names_the_rule(tmp_path, store, reviewer, options, rule):
    reviewer.set_policy(policy_file(tmp_path, "regulated", *[('"refuse"', '"allow"')] * 6))
    with pytest.raises(PolicyError, match=re.escape(f"by its rule {rule}:")) as refusal:
        reviewer.record("acme", **{"kind": "relation_decision", "fields": DECISION, **options})
    assert "Quintana" not in str(refusal.value)
    assert (store.memories(), files_holding(tmp_path, NAME)) == ([], [])


def test_a_run_gets_the_decisions_on_its_request_or_type_and_leaves_nothing(store, agent, reviewer):
    decision, feedback = (
        decide(reviewer),
        reviewer.record("acme", "question_feedback", fields=FEEDBACK | {"request": "CR-9"}),
    )
    for task, options, expected in (
        ("Is this a duplicate of REQ-88?", {}, [decision]),
        ("Triage it", {"request": "CR-4410"}, [decision]),
        ("Draft questions", {"task_type": "price_change"}, [feedback]),
        ("Is CR-5 a duplicate_of REQ-2", {}, []),
    ):
        with agent.run(task, **options) as run:
            context = run.context()
            run.end()
        assert [memory for memory in (decision, feedback) if memory.id in context] == expected
    assert [memory.id for memory in store.memories()] == [decision.id, feedback.id]


def test_the_text_of_a_requirement_is_not_kept_with_its_version(tmp_path):
    with Store.open(tmp_path / "intake.ebbing", policy="regulated") as store:
        store.set_source_version(
            "acme", "REQ-88", "4", text="Refunds within sixty days", link="https://reqs.example/88"
        )
    stored = (tmp_path / "intake.ebbing").read_bytes()
    assert b"sixty" not in stored
    assert b"reqs.example/88" in stored
