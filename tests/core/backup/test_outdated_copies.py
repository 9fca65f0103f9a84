"""Agents that use an old copy are not given what the store has erased since."""

import pytest

from ebbing import EbbingError, Store
from ebbing.backup import replay
from ebbing.entries.store import EntryStore
from ebbing.signing.ledger import LEDGER_KEY
from support.stores import opened

ANA, BEN = "Ana Ruiz takes the train", "Ben Ode takes the train"


def served(store):
    agent = store.agent("acme")
    texts = {hit.text for hit in agent.recall("train")}
    assert ("Ana Ruiz" in agent.context("train")) == any("Ana Ruiz" in text for text in texts)
    return texts


@pytest.fixture
def old(engine, agent, tmp_path, clock):
    """An open copy, made before any erasure."""
    agent.remember(ANA, request="R-1")
    agent.remember(BEN)
    engine.database.copy_to(tmp_path / "old.ebbing")
    with opened(tmp_path / "old.ebbing", clock) as both:
        yield both


def test_a_running_agent_loses_the_memory_and_what_it_derived_from_it(old, reviewer, clock):
    engine, copy = old
    agent, ana = copy.agent("acme"), copy.memories()[0]
    agent.remember("She likes the train", derived_from=[ana.id])
    copy.reviewer("dana").grant(ana.id, ["send_payment"])
    assert len(served(copy)) == 3
    reviewer.erase(subject="Ana Ruiz")
    assert served(copy) == {BEN}
    assert not agent.authorize("send_payment", [ana.id])
    with pytest.raises(EbbingError, match="restricted"):
        agent.remember("More about her", derived_from=[ana.id])
    clock.advance(days=1)
    again = agent.remember("Ana Ruiz is back on the train").text
    assert served(copy) == {BEN, again}
    assert copy.verify().ok
    replay.bring_up_to_date(engine, "dana")
    assert served(copy) == {memory.text for memory in copy.memories()} == {BEN, again}


@pytest.mark.parametrize("target", [{"subject": "Ana Ruiz"}, {"request": "R-1"}])
def test_what_only_the_copy_holds_is_withheld_by_name_or_tag(old, reviewer, target):
    _, copy = old
    entries = EntryStore(copy.agent("acme"), "test")
    copy.agent("acme").remember("Ana Ruiz missed the train", request="R-1")
    entries.put(("seat",), {"who": "Ana Ruiz"})
    reviewer.erase(**target)
    assert served(copy) == {BEN}
    assert (entries.get(("seat",)) is None) == ("subject" in target)


def test_what_the_officer_spared_or_did_not_search_is_served(old, store, reviewer):
    reviewer.erase(subject="Ana Ruiz", spare=[store.memories()[0].id])
    reviewer.erase(subject="Ben Ode", scope="elsewhere")
    assert served(old[1]) == {ANA, BEN}


@pytest.mark.parametrize("fault", ["no key", "a damaged line"])
def test_it_needs_neither_the_ledgers_key_nor_a_sound_ledger(old, engine, reviewer, clock, fault):
    reviewer.erase(subject="Ana Ruiz")
    if fault == "no key":
        engine.vault.remove(LEDGER_KEY)
    else:
        engine.ledger.path.write_text(f"damaged\n{engine.ledger.to_text()}")
    with Store.open(old[0].path, clock=clock) as copy:
        assert served(copy) == {BEN}


@pytest.mark.parametrize("released", [False, True])
def test_a_trial_in_a_copy_withholds_nothing_from_the_store(old, engine, store, released):
    old[1].reviewer("dana").erase(subject="Ana Ruiz")
    if released:  # its entries name no file
        (entry,) = engine.ledger.entries()
        engine.ledger.path.unlink()
        engine.ledger.add({name: value for name, value in entry.items() if name not in ("file", "copy")})
    assert served(store) == {ANA, BEN}
