import pytest

from ebbing import EbbingError
from ebbing.model.moments import DAY
from ebbing.policy.edits import Settings, with_settings
from ebbing.policy.parser import parse_policy, policy_text
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from ebbing.retention.simulation import Stage
from ebbing.review.store_decisions import set_policy
from ebbing.service.simulation import Simulator
from ebbing.service.stores import OpenStore
from ebbing.storage.arrays import ArrayQueries
from support.history import random_history
from support.policies import edited

pytestmark = pytest.mark.forgetful

PRESET = policy_text("forgetful")


def compare(engine, days, since=0, **settings):
    now, trial = engine.now(), parse_policy(with_settings(PRESET, Settings(**settings)))
    return Simulator(OpenStore(engine), Inspector(engine)).compare(
        ViewFilter(), trial, now + since * DAY, now + days * DAY
    )


def listed(comparison):
    return {name: comparison.numbers[rows].tolist() for name, rows in comparison.lists.items() if len(rows)}


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 0.3},
        {"model": "actr", "threshold": 0.2, "budget": 8},
        {"model": "ttl", "term": 20, "budget": 6, "strategy": "lru"},
        {"model": "fademem", "budget": 7, "strategy": "priority"},
    ],
)
def test_the_forecast_is_what_happens_once_the_policy_is_signed_and_sweeps_run(engine, store, clock, settings):
    for _ in random_history(store, clock, 1, 70):
        pass
    ids, forecast = [memory.id for memory in store.memories()], compare(engine, 45, **settings).trial[1]
    text = with_settings(PRESET + "[decay.fademem]\nfuse_within_days = 0\n", Settings(**settings))
    set_policy(engine, "dana", text)
    store.sweep()
    for _ in range(5):
        clock.advance(days=9)
        store.sweep()
    left = {m.id: Stage[m.layer.name] if m.status == "active" else Stage.WITHHELD for m in store.memories()}
    assert [left.get(id_, Stage.DELETED) for id_ in ids] == forecast.stages.tolist()
    assert 0 < len(left) < len(ids)


def test_it_names_what_is_lost_saved_and_forgotten(engine, agent):
    for importance in (0.3, 0.6, 0.85):  # they fade on days 15, 30 and 55
        agent.remember(f"Note {importance}", importance=importance)
    assert listed(compare(engine, 20)) == {"forgotten": [1]}
    assert listed(compare(engine, 20, threshold=0.2)) == {"lost": [2], "forgotten": [1]}
    assert listed(compare(engine, 20, model="actr")) == {"saved": [1], "forgotten": [1]}


def test_two_dates_show_what_was_gained_and_what_changed_layer(engine, agent, reviewer, clock):
    note = agent.remember("Invoices", importance=0.6)
    clock.advance(days=2)
    reviewer.set_importance(note.id, 0.8)
    agent.remember("Receipts")
    comparison = compare(engine, -1)
    assert listed(comparison) == {"gained": [2], "moved": [1]}
    flows = comparison.in_force[0].flows_to(comparison.in_force[1])
    assert (flows[Stage.SHORT, Stage.LONG], flows[Stage.UNWRITTEN, Stage.SHORT], flows.sum()) == (1, 1, 2)


def test_a_new_expiry_replaces_the_kinds_term_but_not_a_shorter_one_from_the_writer(engine, agent, clock):
    agent.remember("By the policy", kind="episode")
    agent.remember("By its writer", kind="episode", expires=clock().replace(day=30))
    assert listed(compare(engine, 100, kind="episode", expiry=0))["saved"] == [1]
    assert listed(compare(engine, 20, kind="episode", expiry=10))["lost"] == [1, 2]


def test_it_counts_the_real_recalls_that_would_have_come_too_late(engine, agent, clock):
    agent.remember("Invoices", importance=0.5)
    for days in (2, 10):
        clock.advance(days=days)
        agent.recall("invoices")
    trial = parse_policy(with_settings(PRESET, Settings(threshold=0.3)))
    forecasts = Simulator(OpenStore(engine), Inspector(engine)).forecast(
        ViewFilter(), trial, engine.now(), engine.now() + 60 * DAY
    )
    assert [missed for _, missed in forecasts] == [(0, 2), (1, 2)]
    assert [(sizes.stored[0], sizes.active[0], sizes.stored[-1]) for sizes, _ in forecasts] == [(1, 1, 0)] * 2


def test_changing_settings_keeps_every_other_line_and_comment():
    changed = with_settings(PRESET, Settings("working", "fademem", threshold=0.1, expiry=2, budget=9, strategy="lru"))
    lost = [line for line in PRESET.splitlines() if line not in changed.splitlines()]
    assert lost == ["expires_after_days = 1  # in case its run never ends"]
    assert "expires_after_days = 2  # in case its run never ends" in changed
    assert Settings.of(parse_policy(changed), "working") == Settings("working", "fademem", False, 0.1, 0, 2, 9, "lru")
    assert parse_policy(with_settings(changed, Settings(budget=0))).budget is None


@pytest.mark.parametrize(
    "written",
    ["budget = { memories = 5 }\ndecay = { actr = { threshold = 0.2 } }", "budget.memories = 5\ndecay.ttl.days = 3"],
)
def test_inline_tables_and_dotted_keys_can_be_changed_too(written):
    text = edited("forgetful", ("[erasure]", f"{written}\n[erasure]"))
    changed = parse_policy(with_settings(text, Settings(threshold=0.1, budget=7, strategy="fifo")))
    assert Settings.of(changed) == Settings("note", "ebbinghaus", True, 0.1, changed.decay.ttl.days or 0, 0, 7, "fifo")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "nope"}, "no kind 'nope'"),
        ({"threshold": float("nan")}, "decay.ebbinghaus.threshold"),
        ({"threshold": 0.0}, "decay.ebbinghaus.threshold"),
        ({"budget": -1}, "budget.memories"),
        ({"strategy": "lru"}, "needs a budget"),
        ({"model": "ttl", "threshold": 0.1}, "has a term"),
        ({"term": 3}, "has a threshold"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(EbbingError, match=cause):
        with_settings(PRESET, Settings(**settings))


def test_a_hybrid_budget_reads_only_new_texts_and_chooses_as_if_it_had_read_all(engine, agent, monkeypatch):
    trial, simulator = (
        parse_policy(with_settings(PRESET, Settings(budget=2))),
        Simulator(OpenStore(engine), Inspector(engine)),
    )
    agent.remember_many(["The kiln cracked", "Fine", "The kiln is fine"])
    simulator.compare(ViewFilter(), trial, engine.now(), engine.now())
    agent.remember("I moved to Tartu last week")
    read, texts = [], ArrayQueries.texts
    monkeypatch.setattr(ArrayQueries, "texts", lambda self, numbers: read.extend(numbers) or texts(self, numbers))
    lost = listed(simulator.compare(ViewFilter(), trial, engine.now(), engine.now()))
    assert (read, lost) == ([4], {"lost": [2, 3]})
    assert lost == listed(compare(engine, 0, budget=2))
