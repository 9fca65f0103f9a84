from datetime import timedelta

import pytest

from support.stores import recalled


def test_strength_falls_by_fractions_of_a_day(store, agent, clock):
    note = agent.remember("Invoices by post", importance=0.5)
    clock.advance(hours=12)
    assert store.get(note.id).strength == pytest.approx(0.47657, abs=5e-6)


@pytest.mark.forgetful
def test_a_note_fades_at_the_moment_it_said_it_would(store, agent, clock):
    note = agent.remember("Invoices by post", importance=0.5)
    clock.now = note.fades - timedelta(seconds=1)
    assert recalled(agent, "invoices") == [note.id]
    clock.advance(seconds=2)
    assert recalled(agent, "invoices") == []
    assert store.get(note.id).status == "faded"


@pytest.mark.parametrize("kind", ["episode", "lesson", "fact", "procedure"])
def test_other_kinds_weaken_without_being_withheld(store, agent, reviewer, clock, kind):
    memory = reviewer.confirm(agent.remember("Checked the invoices", kind=kind, importance=0.1).id)
    clock.advance(days=60)
    assert store.get(memory.id).strength < 0.05
    assert recalled(agent, "invoices") == [memory.id]


def test_a_kept_note_never_fades_until_it_is_released(store, agent, reviewer, clock):
    note = reviewer.keep(agent.remember("Invoices by post", importance=0.3).id)
    clock.advance(days=1000)
    kept = store.get(note.id)
    assert (kept.status, kept.strength, kept.fades) == ("active", 0.3, None)
    assert reviewer.keep(note.id, False).status == "faded"


def test_a_kept_note_can_still_expire(store, agent, reviewer, clock):
    note = reviewer.keep(agent.remember("An offer", expires=clock() + timedelta(3)).id)
    clock.advance(days=3)
    assert store.get(note.id).status == "expired"


@pytest.mark.parametrize(("importance", "status"), [(0.9, "active"), (0.89, "faded"), (None, "faded")])
@pytest.mark.forgetful
def test_only_a_stated_importance_from_0_9_implies_keep(store, agent, clock, importance, status):
    note = agent.remember("Important: always mention the emergency allergy medication", importance=importance)
    clock.advance(days=365)
    assert store.get(note.id).status == status


def test_the_layer_follows_importance_and_its_moves_are_history(store, agent, reviewer, clock):
    note = agent.remember("Invoices by post", importance=0.69)
    clock.advance(days=1)
    assert reviewer.set_importance(note.id, 0.7).layer == "long"
    assert store.memories(at=note.created)[0].layer == "short"


def test_the_first_status_that_applies_wins(store, agent, reviewer, clock):
    options = {"importance": 0.1, "pins": {"REQ": "1"}, "expires": clock() + timedelta(20)}
    note, fact = agent.remember("A note", **options), agent.remember("A fact", kind="fact", **options)
    clock.advance(days=10)
    assert store.get(note.id).status == "faded"
    store.set_source_version("acme", "REQ", "2")
    assert store.get(note.id).status == "stale"
    clock.advance(days=10)
    assert (store.get(note.id).status, store.get(fact.id).status) == ("expired", "pending")
    assert reviewer.reject(fact.id).status == "rejected"


def test_a_clock_that_runs_backwards_adds_no_strength(store, agent, clock):
    note = agent.remember("Invoices by post", importance=0.5)
    clock.advance(days=-10)
    assert store.get(note.id).strength == 0.5


def test_looking_every_hour_gives_the_same_strength_as_looking_once(store, agent, clock):
    watched, ignored = (agent.remember(text, importance=0.85) for text in ("Watched", "Ignored"))
    for _ in range(720):
        clock.advance(hours=1)
        store.get(watched.id)
    assert store.get(watched.id).strength == store.get(ignored.id).strength == pytest.approx(0.18295, abs=5e-6)
