import pytest

from ebbing import EbbingError
from support.stores import recalled, waiting


@pytest.fixture
def procedure(agent):
    return agent.propose_procedure("intake", "Check cover", ["Find the policy", "Compare dates"])


def test_a_confirmed_procedure_is_on_trial_for_three_uses(agent, reviewer, procedure):
    with pytest.raises(EbbingError, match="active procedures"):
        agent.record_outcome(procedure.id, True)
    assert reviewer.confirm(procedure.id).track_record.on_trial
    records = [agent.record_outcome(procedure.id, success).track_record for success in (True, False, True)]
    assert [(r.uses, r.successes, r.on_trial) for r in records] == [(1, 1, True), (2, 1, True), (3, 2, False)]
    assert reviewer.revise(procedure.id, "Check cover\nAsk").track_record.uses == 0


@pytest.mark.parametrize(("results", "flagged"), [("00", False), ("100", True), ("110", False), ("11100", False)])
def test_it_is_flagged_under_sixty_percent_after_three_uses(agent, reviewer, procedure, results, flagged):
    reviewer.confirm(procedure.id)
    for result in results:
        agent.record_outcome(procedure.id, result == "1")
    assert [item.why for item in reviewer.queue()] == ["It worked in 1 of 3 uses, which is under 60%."] * flagged
    assert recalled(agent, "cover") == [procedure.id]
    reviewer.confirm(procedure.id)
    assert reviewer.queue() == []


def test_it_is_flagged_after_sixty_idle_days_and_never_deleted(agent, reviewer, clock, procedure):
    reviewer.confirm(procedure.id)
    clock.advance(days=30)
    agent.record_outcome(procedure.id, True)
    clock.advance(days=60, seconds=-1)
    assert reviewer.queue() == []
    clock.advance(seconds=1)
    assert [item.why for item in reviewer.queue()] == ["No use has been recorded for 60 days."]
    clock.advance(days=3_000)
    assert (waiting(reviewer), recalled(agent, "cover")) == ([(procedure.id, "flagged")], [procedure.id])


def test_only_a_completed_run_proposes_a_procedure(agent):
    for outcome in ("partial", "failed", "unknown", "completed"):
        with agent.run("Take a claim") as run:
            with pytest.raises(EbbingError, match="only from completed runs"):
                agent.propose_procedure("intake", "Check", ["Look"])
            run.end(outcome)
        if outcome != "completed":
            with pytest.raises(EbbingError, match=f"ended as {outcome}"):
                agent.propose_procedure("intake", "Check", ["Look"], run=run.id)
    assert agent.propose_procedure("intake", "Check", ["Look"], run=run.id).status == "pending"
