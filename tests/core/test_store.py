"""The public interface, as its users call it."""

from datetime import UTC, datetime

import pytest

from ebbing import EbbingError, Store


def test_a_note_is_remembered_with_its_provenance_and_recalled_after_reopening(path, clock):
    with Store.open(path, clock=clock) as store:
        note = store.agent("acme", name="triage").remember(
            "Ana wants invoices by post",
            importance=0.8,
            kind="note",
            origin="trusted",
            subjects=["ana@example.com"],
            request="CR-4410",
            run="r1",
            derived_from=[],
            pins={},
            fields={},
            expires=None,
        )
    assert isinstance(note.id, str)
    assert (note.text, f"{note.status}", f"{note.origin}") == ("Ana wants invoices by post", "active", "trusted")
    assert (note.writer, note.run, note.request, note.subjects) == ("triage", "r1", "CR-4410", ("ana@example.com",))
    with Store.open(str(path), clock=clock) as store:
        (hit,) = store.agent("acme").recall("invoices", k=5)
    assert (hit.id, hit.text, hit.memory) == (note.id, note.text, note)
    assert hit.score == pytest.approx(1 + 0.2 * 0.8 + 0.1)  # nudged for strength and for trust


def test_every_keyword_is_optional(agent):
    note = agent.remember("The printer is on the second floor")
    assert (note.kind, note.origin, note.authority, note.importance) == ("note", "untrusted", "none", 0.5)


def test_proposals_wait_for_a_reviewer(store, agent, reviewer):
    store.set_source_version("acme", "REQ-88", "4", text="Refunds for 60 days", link="REQ-88.html")
    relation = agent.propose_relation("CR-4410", "duplicate_of", "REQ-88", pins={"REQ-88": "4"})
    procedure = agent.propose_procedure("claim_intake", "Check cover", ["Find the policy", "Compare dates"])
    assert procedure.text == "Check cover\n1. Find the policy\n2. Compare dates"
    assert (relation.status, procedure.status, agent.recall("CR-4410 cover")) == ("pending", "pending", [])
    assert reviewer.confirm(relation.id).status == "active"
    assert reviewer.reject(procedure.id, reason="Skips the fraud check").status == "rejected"
    assert [hit.text for hit in agent.recall("CR-4410 cover")] == ["CR-4410 duplicates REQ-88"]
    assert store.verify().ok


def test_without_a_clock_the_system_time_is_used(path):
    before = datetime.now(UTC)
    with Store.open(path) as store:
        assert before <= store.agent("acme").remember("Hello").created <= datetime.now(UTC)


@pytest.mark.parametrize("bad_clock", [datetime.now, "noon", lambda: 5])
def test_a_clock_without_a_time_zone_is_refused_before_anything_is_made(tmp_path, path, bad_clock):
    with pytest.raises(EbbingError, match="time zone"):
        Store.open(path, clock=bad_clock)
    assert list(tmp_path.iterdir()) == []


def test_a_closed_store_says_so(store, agent):
    store.close()
    for call in (store.memories, store.verify, lambda: agent.remember("Late"), lambda: agent.recall("late")):
        with pytest.raises(EbbingError, match="closed"):
            call()


@pytest.mark.parametrize("name", ["~nobody-here.ebbing", "a b?c#d%20.ebbing", "记忆.ebbing"])
def test_unusual_file_names_are_taken_literally(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with Store.open(name) as store:
        store.agent("acme").remember("Hello")
    assert {file.name for file in tmp_path.iterdir()} == {name, "home"}


@pytest.mark.parametrize("name", ["no/such/folder.ebbing", "x" * 300, "x" * 300 + "/a", "nul\0", ""], ids=len)
def test_an_impossible_path_is_explained(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EbbingError, match=r"cannot be (created|used)|NUL|a folder"):
        Store.open(name)
    assert list(tmp_path.iterdir()) == []
