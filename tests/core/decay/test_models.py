"""The models that follow a history, through the public API and against a plain reading of their formulas."""

import math
import random
from datetime import timedelta

import numpy as np
import pytest

from ebbing.decay import fademem
from ebbing.model.moments import to_moment
from ebbing.service.details import get_curves
from ebbing.service.stores import OpenStore
from support.files import sql
from support.forgetting import set_policy
from support.stores import recalled


@pytest.fixture
def use(reviewer, tmp_path):
    return lambda model, more="": set_policy(reviewer, tmp_path, model, more)


class PlainFadeMem:
    """One memory, walked forward in small steps."""

    def __init__(self, importance):
        self.importance, self.recalls, self.day, self.long = importance, [], 0.0, importance >= 0.7
        self.restart(1.0)

    def score(self):
        f = sum(math.exp(-0.1 * (self.day - day)) for day in self.recalls)
        return 0.4 * self.importance + 0.3 * f / (1 + f) + 0.3 * math.exp(-0.1 * self.day)

    def strength(self):
        return self.start * math.exp(-self.rate * (self.day - self.since) ** (0.8 if self.long else 1.2))

    def restart(self, strength):
        self.start, self.since, self.rate = strength, self.day, 0.1 * math.exp(-self.score())
        self.long = self.long or self.score() >= 0.7

    def wait(self, days):
        for self.day in np.linspace(self.day, self.day + days, 400):  # noqa: B020
            if self.long and self.score() < 0.3:
                self.restart(self.strength())
                self.long = False

    def recall(self):
        strength, recent = self.strength(), sum(self.day - day <= 7 for day in self.recalls)
        self.recalls.append(self.day)
        self.restart(strength + 0.2 * (1 - strength) * math.exp(-recent / 10))


@pytest.mark.parametrize(("long_term", "half_life", "at_ten"), [(True, 11.2469, 0.53208), (False, 5.0198, 0.20497)])
def test_the_bare_fademem_curve_has_its_reference_values(long_term, half_life, at_ten):
    assert fademem.days_until(np.array(0.5), 0, long_term) == pytest.approx(half_life, abs=5e-5)
    assert fademem.remaining(0, long_term, np.array(10)) == pytest.approx(at_ten, abs=5e-6)


@pytest.mark.parametrize("importance", [0.3, 0.6, 0.7, 0.85])
def test_fademem_follows_its_formulas_through_recalls_and_layer_moves(use, store, agent, clock, importance):
    use("fademem")
    note, plain, dice = agent.remember("Invoices", importance=importance), PlainFadeMem(importance), random.Random(1)
    layers = []
    for days in [0.1] * 5 + [dice.uniform(0, 4) for _ in range(6)] + [25, 40, 0.5, 0.5, 9]:
        clock.advance(days=days)
        plain.wait(days)
        memory = store.get(note.id)
        assert (memory.strength, memory.layer == "long") == (pytest.approx(plain.strength(), abs=2e-3), plain.long)
        layers.append(memory.layer)
        agent.recall("invoices", include_faded=True)
        plain.recall()
    assert set(layers) == {0.3: {"short"}, 0.85: {"long"}}.get(importance, {"short", "long"})


def test_a_demotion_is_history_and_makes_no_jump(use, engine, store, agent, clock):
    use("fademem")
    note = agent.remember("Invoices", importance=0.6)
    for _ in range(3):
        clock.advance(hours=1)
        agent.recall("invoices")
    ((_, curve),) = get_curves(OpenStore(engine), [1])
    (_, promoted), (demoted_at, promoted_again) = curve.moves
    assert (promoted, promoted_again) == (True, False)
    before, after = curve.strength([demoted_at - 1, demoted_at + 1])
    assert before == pytest.approx(after)
    then = clock() + timedelta(microseconds=demoted_at - to_moment(clock()))
    assert [store.memories(at=then + timedelta(seconds=s))[0].layer for s in (-1, 1)] == ["long", "short"]
    assert store.get(note.id).fades > then


def test_a_contradiction_weakens_once_however_often_it_is_reported(use, store, agent):
    use("fademem")
    first, second = agent.remember("The term is 30 days"), agent.remember("The term is 14 days")
    for pair in ((first, second), (second, first)) * 2:
        agent.mark_conflict(pair[0].id, pair[1].id)
    assert [memory.strength for memory in store.memories()] == pytest.approx([0.7, 0.7])


def test_actr_has_its_reference_value(use, store, agent, clock):
    use("actr")
    note = agent.remember("Invoices")
    assert note.strength == pytest.approx(1 / (1 + 86_400**-0.5))
    clock.advance(days=3)
    agent.recall("invoices")
    clock.advance(days=1)
    assert store.get(note.id).strength == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("importance", "settings", "days"),
    [(0.39, "", 7), (0.4, "", 30), (0.7, "", None), (0.8, "days = 3", 3), (0.2, "refresh_on_read = true", 9)],
)
def test_a_term_follows_importance_or_the_policy(use, store, agent, clock, importance, settings, days):
    use("ttl", f"[decay.ttl]\n{settings}")
    note = agent.remember("Invoices", importance=importance)
    clock.advance(days=2)
    agent.recall("invoices")
    memory = store.get(note.id)
    assert (memory.strength, memory.fades) == (1, note.created + timedelta(days) if days else None)


@pytest.mark.parametrize("model", ["ebbinghaus", "fademem", "actr", "ttl"])
def test_every_model_fades_a_note_when_it_said_it_would_and_spares_a_kept_one(use, store, agent, clock, model):
    use(model, "" if model == "ttl" else f"[decay.{model}]\nthreshold = 0.2")
    note, vital = agent.remember("Invoices", importance=0.6), agent.remember("Allergy", importance=0.95)
    for _ in range(3):
        clock.advance(hours=5)
        agent.recall("invoices")
    clock.now = store.get(note.id).fades - timedelta(seconds=1)
    assert store.get(note.id).strength == pytest.approx(1 if model == "ttl" else 0.2, abs=1e-5)
    assert recalled(agent, "invoices") == [note.id]
    clock.advance(seconds=2)
    assert (store.get(note.id).status, recalled(agent, "invoices")) == ("faded", [])
    clock.advance(days=5_000)
    assert recalled(agent, "allergy") == [vital.id]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET at = at + 1 WHERE action = 12",
        "DELETE FROM events WHERE action = 12",
        "DELETE FROM events WHERE action = 52",
    ],
)
def test_agents_get_nothing_whose_strength_rests_on_altered_events(use, path, store, agent, reviewer, statement):
    use("fademem")
    note = agent.remember("Invoices")
    agent.recall("invoices")
    agent.mark_conflict(note.id, agent.remember("Receipts").id)
    reviewer.keep(note.id)
    sql(path, statement)
    assert (store.get(note.id).integrity, recalled(agent, "invoices")) == ("tampered", [])
