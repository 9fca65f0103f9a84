from datetime import timedelta

import pytest

from ebbing.decay.status import STATUSES
from ebbing.model.memory import memory_json
from ebbing.model.moments import DAY, NEVER, to_moment
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from ebbing.service.details import get_curves
from ebbing.service.stores import OpenStore
from support.forgetting import set_policy
from support.history import random_history

ALWAYS_PRESENT = ("proposals", "runs", "confidence", "conflicts_with", "read_only", "track_record")


def dated(memory):
    """The history says when a memory was superseded, which its status shows, but not by which one."""
    return {
        name: value for name, value in memory_json(memory).items() if name not in (*ALWAYS_PRESENT, "superseded_by")
    }


def test_the_past_shows_the_text_strength_and_status_of_its_day(store, agent, reviewer, clock):
    start = clock()
    fact = agent.remember("Works at Kestrel", kind="fact", importance=0.5)
    clock.advance(days=10)
    reviewer.revise(fact.id, "Works at Osprey")
    reviewer.confirm(fact.id)
    (then,) = store.memories(at=start + timedelta(7))
    assert (then.text, then.status, round(then.strength, 5)) == ("Works at Kestrel", "pending", 0.25534)
    assert store.memories(at=start - timedelta(seconds=1)) == []


@pytest.mark.forgetful
def test_the_future_is_a_forecast_that_changes_nothing(store, agent, clock):
    note = agent.remember("Invoices by post", importance=0.5)
    assert [store.memories(at=clock() + timedelta(days))[0].status for days in (23.9, 24)] == ["active", "faded"]
    assert store.get(note.id) == note


@pytest.mark.parametrize(("seed", "model"), [(0, "ebbinghaus"), (1, "fademem"), (2, "actr"), (1, "ttl")])
@pytest.mark.forgetful
@pytest.mark.slow
def test_replaying_any_past_moment_gives_what_the_signed_rows_said_then(engine, store, clock, tmp_path, seed, model):
    set_policy(store.reviewer("dana"), tmp_path, model, "[decay.actr]\nthreshold = 0.3")
    seen = {clock(): store.memories() for _ in random_history(store, clock, seed, 110)}
    assert {memory.status for memories in seen.values() for memory in memories} == set(STATUSES) - {"restricted"}
    assert store.verify().ok
    inspector = Inspector(engine)
    drawn = [curve for _, curve in get_curves(OpenStore(engine), range(1, 1_000))]
    for time, memories in seen.items():
        assert list(map(dated, store.memories(at=time))) == list(map(dated, memories))
        at, count = to_moment(time), len(memories)
        states = inspector.frame(ViewFilter(at=at)).states
        assert [STATUSES[code] for code in states.status[:count]] == [memory.status for memory in memories]
        assert [curve.strength([at])[0] for curve in drawn[:count]] == pytest.approx([m.strength for m in memories])
    assert [curve.fades for curve in drawn] == [to_moment(m.fades) if m.fades else NEVER for m in store.memories()]


def test_a_curve_has_a_point_on_both_sides_of_a_recall(engine, agent, clock):
    agent.remember("Invoices by post", importance=0.5)
    clock.advance(days=7)
    agent.recall("invoices")
    now = engine.now()
    ((_, curve),) = get_curves(OpenStore(engine), [1])
    points = dict(zip(*curve.points(0, now + DAY), strict=True))
    assert (min(points), curve.recalls.tolist()) == (now - 7 * DAY, [now])
    assert (points[now - 1], points[now]) == pytest.approx((0.25534, 0.5), abs=5e-6)
