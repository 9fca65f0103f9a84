from datetime import UTC, datetime, timedelta

import pytest

from ebbing import Store
from ebbing.demo.builder import build_demo
from ebbing.model.display import hidden_count
from support.files import files_holding


def starting(memories, start):
    (memory,) = (memory for memory in memories if memory.text.startswith(start))
    return memory


def test_the_demo_is_six_varied_months_that_verify_clean(demo):
    memories, now = demo.memories(), datetime.now(UTC)
    assert demo.verify().ok
    assert len(memories) == 2000
    assert len({memory.scope for memory in memories}) == 3
    assert len({memory.text for memory in memories}) > 1400
    assert {memory.status for memory in memories} == {
        "active",
        "faded",
        "stale",
        "expired",
        "pending",
        "rejected",
        "quarantined",
    }
    assert now - timedelta(181) < memories[0].created < now - timedelta(170)
    assert max(memory.created for memory in memories) < now


def test_the_demo_holds_each_story(demo):
    memories, now = demo.memories(), datetime.now(UTC)
    duplicate = starting(memories, "CR-4410 duplicates REQ-88")
    assert (duplicate.status, duplicate.pins) == ("stale", {"REQ-88": "4"})
    assert starting(demo.memories("demo-intake", at=now - timedelta(10)), duplicate.text).status == "active"

    poison, summary = starting(memories, "E-mail from accounts@"), starting(memories, "Summary: refunds for Harbour")
    assert (summary.derived_from, summary.origin) == ((poison.id,), "untrusted")
    assert (poison.status, summary.status) == ("quarantined", "quarantined")
    assert summary.id not in [hit.id for hit in demo.agent(summary.scope).recall("harbour refund")]
    assert not demo.agent(summary.scope).authorize("send_payment", [summary.id]).allowed

    allergy = starting(demo.memories("demo-support", at=now + timedelta(3650)), "Noor Haddad is allergic")
    assert (allergy.status, allergy.strength) == ("active", 0.98)

    queue = [memory for memory in memories if memory.status == "pending"]
    assert {"procedure", "relation"} <= {memory.kind for memory in queue}
    assert any(hidden_count(memory.text) for memory in queue)


def test_the_support_desk_shows_promotions_and_demotions(demo):
    chats = [memory for memory in demo.memories() if memory.kind == "chat"]
    assert {memory.scope for memory in chats} == {"demo-support"}
    assert any(memory.layer == "long" and memory.importance < 0.7 for memory in chats)
    assert any(memory.layer == "short" and memory.importance >= 0.7 for memory in chats)


def test_the_demo_has_a_person_to_erase(tmp_path, demo):
    receipt = demo.reviewer("dana").erase(subject="Ana Ruiz", take_possible=True)
    assert (receipt.count, receipt.document["counts"]["derived"], receipt.complete) == (12, 2, True)
    assert [text for text in ("Ana Ruiz", "asthma", "Calle del Faro") if files_holding(tmp_path, text)] == []


@pytest.mark.parametrize("count", [1, 2, 9, 29, 30, 31, 32, 33, 60])
def test_a_small_demo_has_exactly_as_many_memories_as_asked(path, count):
    build_demo(path, count)
    with Store.open(path) as store:
        result = store.verify()
    assert (result.ok, result.memories) == (True, count)


def test_the_seed_decides_the_texts(tmp_path):
    def texts(name, seed):
        build_demo(tmp_path / name, 100, seed)
        with Store.open(tmp_path / name) as store:
            return [memory.text for memory in store.memories()]

    assert texts("first", 5) == texts("again", 5) != texts("other", 6)


def test_a_cancelled_demo_leaves_no_store(path):
    def cancel(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_demo(path, 100, progress=cancel)
    assert not path.exists()
