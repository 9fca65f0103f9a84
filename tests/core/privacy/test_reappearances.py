import pytest

from ebbing import EbbingError
from ebbing.backup import restore
from ebbing.backup.backups import back_up
from ebbing.privacy import reappearances
from ebbing.storage.memories import MemoryQueries
from support.files import files_holding


@pytest.fixture(autouse=True)
def erased(agent, reviewer):
    agent.remember("Maria Kowalska has asthma")
    reviewer.erase(subject="Maria Kowalska", aliases=["mk@example.com"], reference="DSR-1")


def listed(reviewer):
    return [memory.id for memory in reviewer.new_mentions()]


def test_new_and_reworded_memories_about_an_erased_person_are_found(home, engine, store, agent, reviewer):
    plain = agent.remember("Maria Santos likes tea")
    assert reappearances.find_reappearances(engine) == []
    named = agent.remember("Maria Kowalska lives at 4 Elm Street")
    tagged = agent.remember("Prefers the post", subjects=["mk@example.com"])
    assert listed(reviewer) == [named.id, tagged.id]
    agent.revise(plain.id, "Maria Kowalska likes tea")
    (found,) = reappearances.find_reappearances(engine)
    assert (found.reference, found.memory_ids) == ("DSR-1", (plain.id, named.id, tagged.id))
    assert not files_holding(home, "Kowalska")
    reviewer.dismiss_mentions([plain.id])
    with pytest.raises(EbbingError, match="no new mention"):
        reviewer.dismiss_mentions([plain.id])
    reviewer.erase(id=named.id)
    assert (listed(reviewer), store.verify().ok) == ([tagged.id], True)


def test_only_what_is_new_is_read(agent, reviewer, monkeypatch):
    agent.remember("Maria Kowalska is back")
    listed(reviewer)
    read, each = [], MemoryQueries.each
    monkeypatch.setattr(MemoryQueries, "each", lambda self, numbers: read.extend(numbers) or each(self, numbers))
    agent.remember("Rain")
    assert (len(listed(reviewer)), len(listed(reviewer)), len(read)) == (1, 1, 1)


def test_what_a_second_erasure_spares_or_redacts_is_dealt_with(agent, reviewer):
    spared, shared = agent.remember("Maria Kowalska of Leeds called"), agent.remember("Maria Kowalska met Tom")
    assert len(listed(reviewer)) == 2
    reviewer.erase(subject="Maria Kowalska", spare=[spared.id], redact=[shared.id])
    assert listed(reviewer) == []


def test_a_restore_is_read_afresh(tmp_path, path, engine, agent, reviewer, clock):
    back_up(engine, backup := tmp_path / "backup.ebbing")
    for count in range(5):
        agent.remember(f"Rain on day {count}")
    assert listed(reviewer) == []
    restore.restore(path, backup, "dana", clock)
    back = agent.remember("Maria Kowalska is back")
    assert listed(reviewer) == [back.id]
