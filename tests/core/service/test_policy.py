"""What a person is shown before signing is what then happens."""

import pytest

from ebbing.policy.edits import Settings, with_settings
from ebbing.policy.parser import parse_policy, policy_text
from ebbing.queries.inspector import Inspector
from ebbing.review.store_decisions import set_policy
from ebbing.service.policy import preview_policy
from ebbing.service.stores import OpenStore


def previewed(engine, text):
    preview = preview_policy(OpenStore(engine), Inspector(engine), parse_policy(text))
    return preview, {number: preview.when(place) for place, number in enumerate(preview.numbers.tolist())}


@pytest.fixture
def notes(agent, clock):
    old = [agent.remember("Her name is Priya"), agent.remember("Small talk", importance=0.1)]
    clock.advance(days=30)
    return [*old, *(agent.remember(f"Note {i}", importance=i) for i in (0.5, 0.8, 0.9))]


def test_it_lists_what_would_go_and_when_and_a_kept_one_stays(engine, store, reviewer, notes, clock):
    preview, goes = previewed(engine, policy_text("forgetful"))
    assert goes == {1: "at once", 3: "within a month", 4: "within six months"}
    assert preview.summary == (
        "Unless they are recalled, it forgets 3 memories: 1 at once, 1 within a month, 1 within six months. "
        "New memories of these kinds expire sooner: working, episode, relation."
    )
    reviewer.keep(notes[0].id)
    assert list(previewed(engine, policy_text("forgetful"))[1]) == [3, 4]
    reviewer.set_policy("forgetful")
    clock.advance(days=183)
    store.sweep()
    assert [memory.id for memory in store.memories()] == [notes[0].id, notes[4].id]


def test_under_a_budget_another_goes_in_place_of_one_that_is_spared(engine, store, reviewer, notes):
    text = with_settings(policy_text("assistant"), Settings(budget=3, strategy="fifo"))
    assert previewed(engine, text)[1] == {1: "at once", 2: "at once"}
    reviewer.keep(notes[0].id)
    assert previewed(engine, text)[1] == {2: "at once", 3: "at once"}
    set_policy(engine, "dana", text)
    assert list(store.sweep().swept) == [notes[1].id, notes[2].id]


@pytest.mark.forgetful
def test_a_policy_that_forgets_less_costs_nothing(engine, notes):
    assert previewed(engine, policy_text("assistant"))[0].summary == ""
