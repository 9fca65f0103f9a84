import shutil

import pytest

from ebbing import EbbingError, Store
from ebbing.model.errors import TamperedError
from support.files import sql_script


def write(path, text):
    with Store.open(path) as store:
        store.agent("acme").remember(text)


@pytest.fixture(params=["cut", "rolled back", "diverged"])
def shortened(request, tmp_path, path):
    write(path, "first note")
    backup = shutil.copy(path, tmp_path / "backup.ebbing")
    write(path, "second note")
    if request.param == "cut":
        sql_script(
            path,
            """DELETE FROM events WHERE memory = 2; DELETE FROM memories WHERE number = 2;
               DELETE FROM revisions WHERE memory = 2; DELETE FROM search WHERE rowid = 2""",
        )
        return path
    if request.param == "diverged":
        write(backup, "another second")
        write(backup, "and a third")
    return shutil.copy(backup, path)


def test_a_changed_history_stops_agents_until_a_person_accepts_it(shortened):
    with Store.open(shortened) as store:
        agent, result = store.agent("acme"), store.verify()
        assert (result.status, result.anchor, result.needs_acceptance) == ("tampered", "broken", True)
        assert store.memories()[0].text == "first note"
        for call in (agent.remember, agent.recall):
            with pytest.raises(TamperedError, match="accept"):
                call("note")
        store.reviewer("dana").accept_history()
        assert [hit.text for hit in agent.recall("note")] == ["first note"]
    with Store.open(shortened) as store:
        assert (store.verify().status, store.verify().anchor) == ("verified", "matches")


def test_a_fresh_copy_has_no_anchor_and_passes(tmp_path, path):
    write(path, "first note")
    with Store.open(shutil.copy(path, tmp_path / "copy.ebbing")) as copy:
        result = copy.verify()
    assert (result.status, result.anchor) == ("verified", "absent")
    assert "rollback cannot be ruled out" in result.anchor_note


def test_a_history_that_runs_ahead_of_its_anchor_is_clean(home, path):
    write(path, "first note")
    (anchor,) = (home / "anchors").glob("*.json")
    earlier = anchor.read_bytes()
    write(path, "second note")
    anchor.write_bytes(earlier)
    with Store.open(path) as store:
        assert (store.verify().status, store.verify().anchor) == ("verified", "matches")


def test_a_decision_is_anchored_before_the_call_returns(path, agent, reviewer):
    reviewer.reject(agent.remember("A note").id)
    sql_script(path, "DELETE FROM events WHERE decision = 2; DELETE FROM decisions WHERE seq = 2")
    with Store.open(path) as other:
        assert other.verify().anchor == "broken"


def test_a_damaged_anchor_is_explained(home, path):
    write(path, "first note")
    next((home / "anchors").glob("*.json")).write_text("{")
    with Store.open(path) as store, pytest.raises(EbbingError, match="Delete it to start a new one"):
        store.verify()
